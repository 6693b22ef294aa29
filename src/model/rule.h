#pragma once

#include <string>
#include <utility>

namespace agtsbx {

/// What decides that something is allowed or denied. Code looks at its kind; only `text` makes words of it.
struct Rule {
    enum class Kind {
        plain,
        denied_command, ///< The subject is an entry of a list of denied commands, such as "git push".
        needs_approval, ///< The same, but the command is not forbidden: a person has to approve it.
    };

    std::string
        source; ///< A key of a profile or of the configuration, or a layer. Empty if none is to blame.
    std::string subject; ///< The entry or value there, or what the rule says.
    Kind kind = Kind::plain;

    /// Something that holds whatever the settings are, such as "the gateway carries only TCP".
    Rule(const char* statement = "") : subject(statement) {}
    Rule(std::string its_source, std::string its_subject, Kind its_kind = Kind::plain)
        : source(std::move(its_source)), subject(std::move(its_subject)), kind(its_kind) {}

    /// Such as "commands.deny: git push".
    [[nodiscard]] std::string text() const { return source.empty() ? subject : source + ": " + subject; }
    bool operator==(const Rule&) const = default;
};

} // namespace agtsbx
