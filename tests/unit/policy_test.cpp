#include "policy/rules/policy.h"
#include "support/scratch.h"

#include <doctest/doctest.h>

namespace agtsbx {
namespace {

Policy policy_for(Request request) {
    request.job.arguments = {"true"};
    return make_policy(request, find_agent_trust(request, {}));
}

std::string agent_trust_for(const Request& request) {
    const Policy policy = policy_for(request);
    return fmt::format("{}/{}", word_for(policy.rules().level), number_of(policy.ring()));
}

Request scored(const char* score, bool consensus = false) {
    Request request;
    request.score = parse_score(score);
    request.consensus = consensus;
    return request;
}

bool is_denied(const char* rule, const char* line) {
    const Strings argv = split(line);
    return judge_command({parse_command_rule(rule, "commands.deny", "")}, {argv.front()}, argv).has_value();
}

} // namespace

TEST_CASE("a score picks level and ring, exactly at each threshold") {
    CHECK_EQ(agent_trust_for(scored("0.4999")), "high/3");
    CHECK_EQ(agent_trust_for(scored("0.5")), "medium/3");
    CHECK_EQ(agent_trust_for(scored("0.5999999999")), "medium/3");
    CHECK_EQ(agent_trust_for(scored("0.60")), "medium/2");
    CHECK_EQ(agent_trust_for(scored(".8")), "low/2");
    CHECK_EQ(agent_trust_for(scored("1")), "low/2");
    CHECK_EQ(agent_trust_for(scored("0.949", true)), "low/2");
    CHECK_EQ(agent_trust_for(scored("0.95", true)), "low/1");
    CHECK_ERROR(parse_score("1.0001"), "between 0 and 1");
    CHECK_ERROR(parse_score("-0"), "not a number");
}

TEST_CASE("a level or a ring beside a score replaces just that one") {
    Request request = scored("0.9");
    request.level = RiskLevel::high;
    CHECK_EQ(agent_trust_for(request), "high/2");
    request.level.reset();
    request.ring = Ring::confined;
    CHECK_EQ(agent_trust_for(request), "low/3");
    CHECK(policy_for(request).rules().workspace.value == WorkspaceMode::none);
}

TEST_CASE("a new agent starts at ring 3, unless a level is named") {
    Request request;
    CHECK_EQ(agent_trust_for(request), "medium/2");
    request.agent_id = "a";
    CHECK_EQ(agent_trust_for(request), "medium/3");
    request.level = RiskLevel::low;
    CHECK_EQ(agent_trust_for(request), "low/2");
}

TEST_CASE("agent ids") {
    CHECK_EQ(parse_agent_id("did:web:a%20b_c-d.e"), "did:web:a%20b_c-d.e");
    CHECK_EQ(parse_agent_id(std::string(256, 'a')).size(), 256);
    for (const std::string& id : Strings{"", "-a", "a.", "a/b", "a b", "é", std::string(257, 'a')}) {
        CHECK_ERROR(parse_agent_id(id), "is not an agent id");
    }
}

TEST_CASE("an option that ring 3 forbids is refused, and allowed at ring 2") {
    const std::vector<std::function<void(Request&)>> options = {
        [](Request& request) {
            request.paths.push_back({"x", "", true, "--rw"});
        },
        [](Request& request) { request.workspace = "x"; },
        [](Request& request) { request.workspace_mode = WorkspaceMode::read_only; },
        [](Request& request) { request.kept_home = "x"; },
        [](Request& request) { request.devices = {"/dev/null"}; },
        [](Request& request) { request.job.code_file = "x.go"; },
    };
    for (const auto& add : options) {
        Request request = scored("0.55");
        add(request);
        CHECK_ERROR(policy_for(request), "ring 3");
        request.ring = Ring::standard;
        CHECK_EQ(agent_trust_for(request), "medium/2");
    }
}

TEST_CASE("a rule's words match the leading operands") {
    CHECK(is_denied("git push", "git push origin"));
    CHECK(is_denied("git push", "git -C dir -c a=b --no-pager push"));
    CHECK(is_denied("git push", "git-push"));
    CHECK(is_denied("cargo publish", "cargo +nightly publish"));
    CHECK(is_denied("git remote add", "git remote -v add x"));
    CHECK_FALSE(is_denied("git push", "git commit -m push"));
    CHECK_FALSE(is_denied("git push", "git stash push"));
    CHECK_FALSE(is_denied("git push", "git"));
    CHECK_FALSE(is_denied("git push", "gitk push"));
}

TEST_CASE("a rule's operand may start with a plus") {
    CHECK(is_denied("chmod +x", "chmod -R +x file"));
    CHECK(is_denied("git push origin +main", "git push origin +other +main"));
    CHECK_FALSE(is_denied("chmod +x", "chmod +r file"));
}

TEST_CASE("a rule's options match anywhere") {
    CHECK(is_denied("git push --force", "git push origin main --force"));
    CHECK(is_denied("rm -rf", "rm x -f -r"));
    CHECK_FALSE(is_denied("git push --force", "git push --force-with-lease"));
    CHECK_FALSE(is_denied("rm -rf", "rm -r --preserve-root x"));
}

TEST_CASE("a loader or a multi-call binary is judged by what it would run") {
    CHECK(is_denied("wget", "busybox wget x"));
    CHECK(is_denied("git push", "ld-linux-x86-64.so.2 --library-path /x /usr/bin/git push"));
    CHECK_FALSE(is_denied("wget", "busybox echo wget"));
}

TEST_CASE("allowing a command lifts its rules, but not a narrower denial beside it") {
    Request request;
    request.allowed_commands = {parse_command_rule("curl", "", "")};
    request.denied_commands = {parse_command_rule("curl -T", "", "")};
    const CommandRules rules = policy_for(request).rules().denied_commands;
    CHECK_FALSE(judge_command(rules, {"curl"}, {"curl", "-V"}));
    CHECK(judge_command(rules, {"curl"}, {"curl", "-T", "file"}));
    request.allowed_commands = {parse_command_rule("kubectl get", "", "")};
    CHECK_ERROR(policy_for(request), "all of kubectl is denied");
}

TEST_CASE("a flood of denials takes bounded room, and none goes uncounted") {
    DenialTally tally;
    constexpr int attempts = 20'000;
    for (int at = 0; at < attempts; ++at) {
        tally.add({DenialKind::command,
                   std::to_string(at / 20),
                   {std::to_string(at), std::string(9000, 'x')},
                   "rule",
                   ""});
    }
    std::uint64_t counted = 0;
    for (const Denial& denial : tally.entries()) {
        counted += denial.count;
        CHECK_LT(join(denial.argv, "").size(), 4200);
    }
    CHECK_EQ(counted, attempts);
    CHECK_LE(tally.entries().size(), 257);
}

} // namespace agtsbx
