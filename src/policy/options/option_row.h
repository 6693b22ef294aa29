#pragma once

#include "model/request.h"
#include "model/value_hints.h"
#include "policy/options/simple_rule.h"

namespace agtsbx {

/// How an option that is no simple rule gets into a `Request`.
struct OptionStore {
    std::function<void(Request&, const std::string&)> take = {};
    // Only an option that needs a ring has to have these two.
    std::function<bool(const Request&)> is_given = {};
    std::function<void(Request&)> forget = {};
};

/// A run in a less trusted ring is refused the option, and gets the strictest value of its rule.
struct RingNeed {
    Ring ring = Ring::confined;
    std::string_view reason = {}; ///< Follows "is refused: ring 3".
};

/// How a request to a server may narrow an option. A simple rule needs only the name.
struct RequestField {
    std::string_view name = {};      ///< Empty if only the operator can set the option.
    std::string_view tool_help = {}; ///< For MCP. Without it, the tools do not offer the field.
    void (*take)(Narrowing&,
                 std::string_view) = nullptr; ///< policy/rules/ceiling.cpp applies what it stores.
    std::string_view schema = {};             ///< As JSON, if the choices do not tell it.
};

/// Everything about one option but how it is enforced. It has either a `rule` or a `store`.
struct OptionRow {
    std::string_view name = {}; ///< Without the dashes; empty for a rule that only a profile can set.
    char letter = 0;
    std::string_view placeholder = {}; ///< Empty for an option that takes no value.
    std::string_view help = {};
    ValueHints hints = {}; ///< A rule's words need not be repeated here.
    std::optional<SimpleRule> rule = {};
    OptionStore store = {};
    RingNeed needs = {};
    RequestField field = {};
    bool is_shown = true;          ///< Whether the preview and `profile show` list the rule by its key.
    std::string_view section = {}; ///< The heading in --help, which the table fills in.

    /// With the dashes.
    [[nodiscard]] std::string spelling() const { return "--" + std::string(name); }
    [[nodiscard]] ValueHints all_hints() const;
    /// Takes one use of the option. Throws InputError.
    void take(Request& request, const std::string& text) const;
    /// Takes the value of its field: one text, or a list's. Throws InputError.
    void take(Narrowing& narrowing, const Strings& texts) const;
};

} // namespace agtsbx
