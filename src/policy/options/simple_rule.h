#pragma once

#include "model/profile.h"

#include <functional>

namespace agtsbx {

/// A rule's value as text: "true" or "false", one word, or the items of a list.
using RuleValue = std::vector<Sourced<std::string>>;

/// What it does to a run to turn the flag on, to choose a later word, or to add an item.
enum class RuleEffect { allows, restricts };

/// One member of `SimpleRules`. Made by flag_rule, word_rule or list_rule.
struct SimpleRule {
    enum class Type { flag, word, list };

    std::string_view key = {}; ///< In a profile.
    Type type = Type::flag;
    RuleEffect effect = RuleEffect::allows;
    std::string_view words = {};                           ///< What a flag or a word can be.
    std::string (*parse_item)(std::string_view) = nullptr; ///< Of a list.
    std::function<RuleValue(const SimpleRules&)> get = {};
    std::function<void(SimpleRules&, const RuleValue&)> set = {};

    /// The texts as the rule holds them. Throws InputError.
    [[nodiscard]] Strings parse(const Strings& texts) const;
    /// Replaces a flag or a word, and adds to a list.
    void apply(SimpleRules& rules, const Strings& parsed, const std::string& origin) const;
    /// What both allow. Where they agree, it is `one` with its origin.
    [[nodiscard]] RuleValue stricter_of(RuleValue one, const RuleValue& other) const;
    [[nodiscard]] bool allows_more(const RuleValue& value, const RuleValue& bound) const;
    /// The value that allows least. A list that restricts has none, and must not be asked.
    [[nodiscard]] RuleValue strictest(const std::string& origin) const;
};

[[nodiscard]] RuleValue rule_value(const Strings& words, const std::string& origin);
[[nodiscard]] Strings words_of(const RuleValue& value);

/// As an option it takes no value, and turns the flag on.
[[nodiscard]] SimpleRule flag_rule(std::string_view key, Sourced<bool> SimpleRules::*member,
                                   RuleEffect effect);

/// The enumeration has to run from the least of the effect to the most.
template <typename Enum>
[[nodiscard]] SimpleRule word_rule(std::string_view key, Sourced<Enum> SimpleRules::*member,
                                   RuleEffect effect) {
    return {.key = key,
            .type = SimpleRule::Type::word,
            .effect = effect,
            .words = enum_words<Enum>,
            .get =
                [member](const SimpleRules& rules) {
                    return rule_value({word_for((rules.*member).value)}, (rules.*member).origin);
                },
            .set =
                [member](SimpleRules& rules, const RuleValue& value) {
                    rules.*member = {parse_enum<Enum>(value.at(0).value), value.at(0).origin};
                }};
}

/// The items of profiles and options add up. They are compared as text, so none may stand for another.
[[nodiscard]] SimpleRule list_rule(std::string_view key, RuleValue SimpleRules::*member, RuleEffect effect,
                                   std::string (*parse_item)(std::string_view));

} // namespace agtsbx
