#pragma once

#include "cli/commands/commands.h"
#include "cli/parser/subcommand.h"
#include "govern/runs.h"
#include "govern/state.h"
#include "report/page.h"

namespace agtsbx {

/// What a subcommand that works on the shared state is given.
class Console {
public:
    Console(SubcommandArguments arguments, CommandUsage usage);

    [[nodiscard]] const Strings& operands() const { return arguments_.operands; }
    [[nodiscard]] bool wants_json() const { return arguments_.json; }
    [[nodiscard]] Host& host() { return host_; }
    /// Opens the state if need be.
    [[nodiscard]] State& state();

    /// Throws InputError with the usage unless the arguments are right.
    void expect(bool arguments_are_right) const;
    /// The first operand. Throws InputError with the usage unless a form accepts the operands.
    [[nodiscard]] const std::string& verb() const;
    /// The one operand.
    [[nodiscard]] const std::string& operand() const;
    /// Prints the JSON or the text, whichever is wanted.
    void answer(const Json& json, std::string_view text) const;
    /// Says no, and why. Returns the exit status for that.
    [[nodiscard]] int decline(Reason reason, const std::string& message) const;

    void send_alerts();

private:
    SubcommandArguments arguments_;
    CommandUsage usage_;
    Host host_;
    std::optional<State> state_;
};

/// A mistake in the configuration must not keep anyone from stopping an agent.
enum class Urgency { ordinary, emergency };

/// A subcommand that works on the shared state, and so takes --config. A Refusal is a negative answer.
class ConsoleCommand : public SimpleCommand {
public:
    [[nodiscard]] std::vector<OptionGroup> options() final;

protected:
    [[nodiscard]] virtual std::vector<Option> own_options() { return {}; }
    [[nodiscard]] virtual Urgency urgency() const { return Urgency::ordinary; }
    [[nodiscard]] virtual int work(Console& console) = 0;
    [[nodiscard]] bool has_config_option() const { return config_file_.has_value(); }

private:
    [[nodiscard]] int act(const SubcommandArguments& arguments) final;

    std::optional<std::string> config_file_;
};

/// The one of the ids that starts with `prefix`, which needs six characters. Throws InputError if several do.
[[nodiscard]] std::optional<std::string> complete_run_id(const std::string& prefix, const Strings& ids);
/// Calls `take` with each name, and says so of those that cannot be read. Returns the exit status.
[[nodiscard]] int list_each(const Strings& names, const std::function<void(const std::string&)>& take);
/// Whether the first operand, if there is one, is the run's agent or the start of its id.
[[nodiscard]] bool is_named_by(const ListedRun& run, const Strings& operands);
/// A duration above zero that can be added to a time.
[[nodiscard]] std::int64_t parse_period(std::string_view text);

} // namespace agtsbx
