#include "policy/rules/row_rules.h"

#include "policy/rules/ceiling.h"

namespace agtsbx {
namespace {

/// Any ring may ask for a rule's strictest value.
bool asks_for_more_than_least(const SimpleRule& rule, const RuleOverride& given) {
    return given.key == rule.key && rule.allows_more(rule_value(given.words, ""), rule.strictest(""));
}

bool is_beyond_ring(const OptionRow& row, const Request& request, Ring ring) {
    if (ring <= row.needs.ring) {
        return false;
    }
    if (!row.rule) {
        return row.store.is_given(request);
    }
    return std::ranges::any_of(
        request.rules, [&](const RuleOverride& given) { return asks_for_more_than_least(*row.rule, given); });
}

std::string listed_or_none(const Strings& words) {
    return words.empty() ? "none" : escape(join(words, ", "));
}

} // namespace

void drop_beyond_ring(const OptionRow& row, Request& request, Ring ring) {
    if (!is_beyond_ring(row, request, ring)) {
        return;
    }
    if (row.rule) {
        std::erase_if(request.rules, [&](const RuleOverride& given) { return given.key == row.rule->key; });
    } else {
        row.store.forget(request);
    }
}

void refuse_beyond_ring(const OptionRow& row, const Request& request, Ring ring) {
    if (is_beyond_ring(row, request, ring)) {
        const int needed = number_of(row.needs.ring);
        throw RingBreach(needed, "{} is refused: ring {} {}; --ring {} allows it", row.spelling(),
                         number_of(ring), row.needs.reason, needed);
    }
}

void apply_rule(const OptionRow& row, Policy& policy) {
    if (!row.rule) {
        return;
    }
    const SimpleRule& rule = *row.rule;
    Profile& profile = policy.agent_trust.profile;
    for (const RuleOverride& given : policy.request.rules) {
        if (given.key == rule.key) {
            rule.apply(profile, given.words, row.spelling());
        }
    }
    if (policy.ring() <= row.needs.ring) {
        return;
    }
    const std::string ring = fmt::format("ring {}", number_of(policy.ring()));
    if (const RuleValue value = rule.get(profile); rule.allows_more(value, rule.strictest(ring))) {
        if (const std::string& origin = value.front().origin; !origin.empty()) {
            policy.notices.push_back(fmt::format("{} ({}) has no effect, because {} {}", rule.key, origin,
                                                 ring, row.needs.reason));
        }
        rule.set(profile, rule.strictest(ring));
    }
}

void narrow_rule(const OptionRow& row, Profile& profile, const Narrowing& wanted) {
    for (const RuleOverride& given : wanted.rules) {
        if (!row.rule || given.key != row.rule->key) {
            continue;
        }
        const SimpleRule& rule = *row.rule;
        const RuleValue asked = rule_value(given.words, "the request");
        const RuleValue most = rule.get(profile);
        // A request adds to the operator's restrictions, and need not repeat them.
        const bool only_adds = rule.type == SimpleRule::Type::list && rule.effect == RuleEffect::restricts;
        if (!only_adds && rule.allows_more(asked, most)) {
            throw BeyondCeiling("{} {} is refused: the most is {}", row.field.name,
                                listed_or_none(given.words), listed_or_none(words_of(most)));
        }
        rule.set(profile, rule.stricter_of(most, asked));
    }
}

} // namespace agtsbx
