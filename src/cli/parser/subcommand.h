#pragma once

#include "cli/parser/options.h"
#include "cli/parser/usage.h"

#include <memory>

namespace agtsbx {

/// What a subcommand takes, and what it does. An object serves one call, and its options fill in its members.
class CliCommand {
public:
    CliCommand() = default;
    CliCommand(const CliCommand&) = delete;
    CliCommand& operator=(const CliCommand&) = delete;
    virtual ~CliCommand() = default;

    [[nodiscard]] virtual CommandUsage usage() const = 0;
    [[nodiscard]] virtual std::vector<OptionGroup> options() = 0;
    /// Takes the subcommand's name and the arguments after it, and returns the exit status.
    [[nodiscard]] virtual int run(std::string_view name, const Strings& arguments) = 0;

protected:
    [[nodiscard]] Option help_option();
    [[nodiscard]] bool wants_help() const { return wants_help_; }
    void print_help(std::string_view name);

private:
    bool wants_help_ = false;
};

/// A constant, so that only the subcommand that was called costs any time.
struct Subcommand {
    std::string_view name;
    std::string_view summary;
    std::unique_ptr<CliCommand> (*make)();
};

template <typename Kind>
[[nodiscard]] std::unique_ptr<CliCommand> make_command() {
    return std::make_unique<Kind>();
}

struct SubcommandArguments {
    std::string_view name;
    Strings operands;
    bool json = false;
};

/// A subcommand that takes operands, --json, --help and options of its own.
class SimpleCommand : public CliCommand {
public:
    [[nodiscard]] std::vector<OptionGroup> options() override { return with_common_options({}); }
    [[nodiscard]] int run(std::string_view name, const Strings& arguments) final;

protected:
    [[nodiscard]] std::vector<OptionGroup> with_common_options(std::vector<Option> own);
    [[nodiscard]] virtual int act(const SubcommandArguments& arguments) = 0;

private:
    bool wants_json_ = false;
};

} // namespace agtsbx
