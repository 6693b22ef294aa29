// The tables of options and limits hold together, and each kind of row does what it declares.

#include "policy/options/table.h"
#include "policy/profile/keys.h"
#include "policy/rules/row_rules.h"
#include "server/submission.h"
#include "support/scratch.h"

#include <doctest/doctest.h>
#include <set>

namespace agtsbx {
namespace {

std::string repeated_in(const Strings& names) {
    std::set<std::string> seen;
    Strings repeated;
    std::ranges::copy_if(names, std::back_inserter(repeated),
                         [&](const std::string& name) { return !seen.insert(name).second; });
    return join(repeated, " ");
}

Submission submission_with(const std::string& field, const Json& value) {
    return parse_submission({{"command", "true"}, {field, value}});
}

// Rows of each kind, on members that every profile has.

OptionRow flag_row() {
    return {.name = "custom",
            .rule = flag_rule("a.custom", &Profile::custom_variables, RuleEffect::allows),
            .needs = {Ring::standard, "has none"},
            .field = {"custom"}};
}

OptionRow word_row() {
    return {.name = "calls",
            .rule = word_rule("a.calls", &Profile::syscalls, RuleEffect::restricts),
            .needs = {Ring::privileged, "cannot debug"},
            .field = {"calls"}};
}

OptionRow list_row(RuleEffect effect) {
    return {.name = "names",
            .hints = {.is_list = true},
            .rule = list_rule("a.names", &Profile::fixed_variables, effect, parse_name),
            .needs = {effect == RuleEffect::allows ? Ring::standard : Ring::confined, "has no names"},
            .field = {"names"}};
}

/// After each of the texts was given as the option.
Policy policy_with(const OptionRow& row, Ring ring, const Strings& texts, const Profile& profile = {}) {
    Policy policy{};
    policy.agent_trust.ring.value = ring;
    policy.agent_trust.profile = profile;
    for (const std::string& text : texts) {
        row.take(policy.request, text);
    }
    refuse_beyond_ring(row, policy.request, ring);
    apply_rule(row, policy);
    return policy;
}

std::string described(const RuleValue& value) {
    Strings items;
    for (const auto& [word, origin] : value) {
        items.push_back(fmt::format("{} ({})", word, origin));
    }
    return join(items, ", ");
}

std::string value_in(const OptionRow& row, const Profile& profile) {
    return row.rule ? described(row.rule->get(profile)) : "no rule";
}

std::string narrowed(const OptionRow& row, Profile profile, const Strings& texts) {
    Narrowing wanted;
    row.take(wanted, texts);
    narrow_rule(row, profile, wanted);
    return value_in(row, profile);
}

Profile profile_with_names() {
    Profile profile;
    profile.fixed_variables = {{"a", "p:1"}, {"b", "p:1"}};
    return profile;
}

} // namespace

TEST_CASE("no two rows share a name, a letter, a profile key, a request field or a JSON name") {
    Strings spellings;
    Strings fields = split("command language code args stdin files action agent_id wait limits");
    Strings json_names;
    for (const OptionRow& row : option_table()) {
        append(spellings, split(row.name));
        append(spellings, row.letter == 0 ? Strings() : Strings{{'-', row.letter}});
        append(fields, split(row.field.name));
    }
    for (const LimitKind& kind : limit_kinds()) {
        append(fields, request_fields_of(kind));
        json_names.emplace_back(kind.json_name);
    }
    CHECK_EQ(repeated_in(spellings), "");
    CHECK_EQ(repeated_in(fields), "");
    CHECK_EQ(repeated_in(json_names), "");
    CHECK_EQ(repeated_in(profile_key_names()), "");
}

TEST_CASE("each row has what its kind needs") {
    for (const OptionRow& row : option_table()) {
        const std::string name(row.rule ? row.rule->key : row.name);
        CAPTURE(name);
        CHECK_NE(row.rule.has_value(), static_cast<bool>(row.store.take));
        CHECK_EQ(row.name.empty(), row.help.empty());
        CHECK_EQ(row.name.empty(), row.section.empty());
        const bool needs_ring = row.needs.ring != Ring::confined;
        CHECK_NE(needs_ring, row.needs.reason.empty());
        CHECK((row.field.tool_help.empty() || !row.field.name.empty()));
        if (const std::optional<SimpleRule>& rule = row.rule) {
            CHECK(contains(profile_key_names(), name));
            CHECK_EQ(row.placeholder.empty(), row.name.empty() || rule->type == SimpleRule::Type::flag);
            CHECK_FALSE((needs_ring && rule->type == SimpleRule::Type::list &&
                         rule->effect == RuleEffect::restricts));
        } else {
            CHECK((!needs_ring || (row.store.is_given && row.store.forget)));
            CHECK_EQ(row.field.name.empty(), row.field.take == nullptr);
        }
    }
}

TEST_CASE("an option takes each word that it offers, and offers each word that it takes") {
    for (const OptionRow& row : option_table()) {
        CAPTURE(row.spelling());
        const ValueHints hints = row.all_hints();
        Request request;
        for (const std::string& word : hints.choices) {
            CHECK_NOTHROW(row.take(request, hints.is_list ? fmt::format("{0},{0}", word) : word));
        }
        const std::string complaint = test::error_from([&] { row.take(request, "?"); });
        if (complaint.find("is not one of") != std::string::npos) {
            CHECK_EQ(complaint, "'?' is not one of " + join(hints.choices, ", "));
        }
    }
}

TEST_CASE("a request can set an option only by the field that its row names") {
    for (const OptionRow& row : option_table()) {
        const std::string name = join(split(row.name, "-"), "_");
        CAPTURE(name);
        if (!row.field.name.empty()) {
            const std::string field(row.field.name);
            CHECK_NOTHROW((void)submission_with(field, nullptr));
            CHECK_ERROR(submission_with(field, Json::object()), field);
        } else if (!name.empty() && name != "action" && name != "agent_id" &&
                   !row.section.starts_with("Limits")) {
            CHECK_ERROR(submission_with(name, "x"), "only the operator can set that");
        }
    }
}

TEST_CASE("each limit has a member of its own, and takes the ends of its range") {
    Limits limits;
    for (const LimitKind& kind : limit_kinds()) {
        CAPTURE(std::string(kind.option));
        CHECK_EQ(std::exchange((limits.*kind.member).origin, "taken"), "");
        CHECK(parse_limit(kind, format_limit(kind, kind.least)) == kind.least);
        CHECK(parse_limit(kind, format_limit(kind, kind.most)) == kind.most);
        CHECK((kind.tool_help.empty() || !kind.request_help.empty()));
        for (const std::string& field : request_fields_of(kind)) {
            const LimitOverride asked =
                submission_with(field, format_limit(kind, kind.least)).narrowing.limits.at(0);
            CHECK((asked.kind == &kind && asked.value == kind.least));
        }
    }
    CHECK(limit_kinds().front().member == &Limits::timeout_ms);
}

TEST_CASE("an option turns a flag on, replaces a word and adds to a list") {
    Profile profile = profile_with_names();
    profile.custom_variables = {false, "p:2"};
    const auto given = [&](const OptionRow& row, const Strings& texts) {
        return value_in(row, policy_with(row, Ring::privileged, texts, profile).rules());
    };
    CHECK_EQ(given(flag_row(), {}), "false (p:2)");
    CHECK_EQ(given(flag_row(), {""}), "true (--custom)");
    CHECK_EQ(given(word_row(), {"strict", "Default"}), "default (--calls)");
    CHECK_EQ(given(list_row(RuleEffect::allows), {"c,d", "e"}),
             "a (p:1), b (p:1), c (--names), d (--names), e (--names)");
    CHECK_ERROR(given(word_row(), {"loose"}), "is not one of default, strict");
    CHECK_ERROR(given(list_row(RuleEffect::allows), {"a/b"}), "is not a name");
}

TEST_CASE("a ring refuses an option that asks for more, and cuts the profile's value down") {
    CHECK_ERROR(policy_with(flag_row(), Ring::confined, {""}),
                "--custom is refused: ring 3 has none; --ring 2 allows it");
    CHECK_NOTHROW(policy_with(flag_row(), Ring::standard, {""}));
    CHECK_ERROR(policy_with(word_row(), Ring::standard, {"default"}),
                "--calls is refused: ring 2 cannot debug; --ring 1 allows it");
    CHECK_NOTHROW(policy_with(word_row(), Ring::standard, {"strict"}));
    const OptionRow names = list_row(RuleEffect::allows);
    CHECK_ERROR(policy_with(names, Ring::confined, {"a"}), "ring 3 has no names");

    const Policy policy = policy_with(names, Ring::confined, {}, profile_with_names());
    CHECK_EQ(value_in(names, policy.rules()), "");
    CHECK_EQ(join(policy.notices, "; "), "a.names (p:1) has no effect, because ring 3 has no names");
    CHECK_EQ(value_in(flag_row(), policy_with(flag_row(), Ring::confined, {}).rules()), "false (ring 3)");
}

TEST_CASE("an operator's option is dropped only for a ring that forbids it") {
    Request request;
    flag_row().take(request, "");
    word_row().take(request, "default");
    drop_beyond_ring(flag_row(), request, Ring::standard);
    CHECK_EQ(request.rules.size(), 2);
    drop_beyond_ring(flag_row(), request, Ring::confined);
    REQUIRE_EQ(request.rules.size(), 1);
    CHECK(request.rules.front().key == "a.calls");
}

TEST_CASE("a request can narrow a rule, and cannot widen it") {
    Profile open = profile_with_names();
    open.syscalls.value = SyscallSet::standard;
    Profile closed;
    closed.custom_variables.value = false;
    CHECK_EQ(narrowed(flag_row(), open, {"false"}), "false (the request)");
    CHECK_ERROR(narrowed(flag_row(), closed, {"true"}), "custom true is refused: the most is false");
    CHECK_EQ(narrowed(word_row(), open, {"strict"}), "strict (the request)");
    CHECK_ERROR(narrowed(word_row(), closed, {"default"}), "calls default is refused: the most is strict");
    CHECK_EQ(narrowed(list_row(RuleEffect::allows), open, {"b"}), "b (p:1)");
    CHECK_ERROR(narrowed(list_row(RuleEffect::allows), open, {"b", "c"}),
                "names b, c is refused: the most is a, b");
    CHECK_EQ(narrowed(list_row(RuleEffect::restricts), open, {"c"}), "a (p:1), b (p:1), c (the request)");
}

} // namespace agtsbx
