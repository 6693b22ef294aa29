#include "policy/options/simple_rule.h"

#include <set>

namespace agtsbx {
namespace {

/// Those of the items that the other list has too.
RuleValue common_items(RuleValue items, const RuleValue& others) {
    const Strings words = words_of(others);
    const std::set<std::string> known(words.begin(), words.end());
    std::erase_if(items, [&](const Sourced<std::string>& item) { return !known.contains(item.value); });
    return items;
}

} // namespace

Strings SimpleRule::parse(const Strings& texts) const {
    Strings parsed;
    for (const std::string& text : texts) {
        parsed.push_back(type == Type::list ? parse_item(text) : split(words).at(parse_choice(text, words)));
    }
    return parsed;
}

void SimpleRule::apply(SimpleRules& rules, const Strings& parsed, const std::string& origin) const {
    RuleValue value = type == Type::list ? get(rules) : RuleValue();
    append(value, rule_value(parsed, origin));
    set(rules, value);
}

RuleValue SimpleRule::stricter_of(RuleValue one, const RuleValue& other) const {
    if (type != Type::list) {
        return allows_more(one, other) ? other : one;
    }
    if (effect == RuleEffect::allows) {
        return common_items(std::move(one), other);
    }
    append(one, other);
    return one;
}

bool SimpleRule::allows_more(const RuleValue& value, const RuleValue& bound) const {
    const auto exceeds = [&](const RuleValue& one, const RuleValue& other) {
        return type == Type::list
                   ? common_items(one, other).size() < one.size()
                   : parse_choice(one.at(0).value, words) > parse_choice(other.at(0).value, words);
    };
    return effect == RuleEffect::allows ? exceeds(value, bound) : exceeds(bound, value);
}

RuleValue SimpleRule::strictest(const std::string& origin) const {
    if (type == Type::list) {
        return {};
    }
    return rule_value({effect == RuleEffect::allows ? split(words).front() : split(words).back()}, origin);
}

RuleValue rule_value(const Strings& words, const std::string& origin) {
    RuleValue value;
    for (const std::string& word : words) {
        value.push_back({word, origin});
    }
    return value;
}

Strings words_of(const RuleValue& value) {
    Strings words;
    std::ranges::transform(value, std::back_inserter(words), &Sourced<std::string>::value);
    return words;
}

SimpleRule flag_rule(std::string_view key, Sourced<bool> SimpleRules::*member, RuleEffect effect) {
    return {.key = key,
            .type = SimpleRule::Type::flag,
            .effect = effect,
            .words = "false true",
            .get =
                [member](const SimpleRules& rules) {
                    return rule_value({(rules.*member).value ? "true" : "false"}, (rules.*member).origin);
                },
            .set =
                [member](SimpleRules& rules, const RuleValue& value) {
                    rules.*member = {value.at(0).value == "true", value.at(0).origin};
                }};
}

SimpleRule list_rule(std::string_view key, RuleValue SimpleRules::*member, RuleEffect effect,
                     std::string (*parse_item)(std::string_view)) {
    return {.key = key,
            .type = SimpleRule::Type::list,
            .effect = effect,
            .parse_item = parse_item,
            .get = [member](const SimpleRules& rules) { return rules.*member; },
            .set = [member](SimpleRules& rules, const RuleValue& value) { rules.*member = value; }};
}

} // namespace agtsbx
