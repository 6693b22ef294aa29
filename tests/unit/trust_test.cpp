// The expected values are those of docs/governance.md, agtsbx-config(5) and agtsbx-profile(5).

#include "govern/finish_run.h"
#include "govern/trust/agents.h"
#include "govern/trust/attestation.h"
#include "govern/trust/elevation.h"
#include "govern/trust/threats.h"
#include "unit/reasons.h"
#include "unit/scratch_state.h"

#include <csignal>
#include <doctest/doctest.h>

using namespace agtsbx;
using namespace agtsbx::test;

namespace {

/// How a run at ring 3 went.
struct PastRun {
    Ending ending;
    std::vector<Denial> denials = {};
    std::optional<int> needed_ring = {};
    std::optional<KillSwitch> kill_switch = {}; ///< One that its profile has on.
    Usage usage = {};
    std::vector<Threat> threats = {};
};

PastRun denied_command() {
    return {exited(126), {denied(DenialKind::command, "git")}};
}

PastRun breach_for_ring(int needed_ring) {
    return {.ending = refused("ring_breach"), .needed_ring = needed_ring};
}

struct ScoredAgents : ScratchState {
    void finish(const std::string& id, const PastRun& run) {
        Result result;
        result.run_id = "run";
        result.agent_id = id;
        result.ring = Ring::confined;
        result.ending = run.ending;
        result.denials = run.denials;
        result.usage = run.usage;
        result.threats = run.threats;
        Profile profile;
        if (run.kill_switch) {
            profile.monitoring.kill_switches[*run.kill_switch] = "a profile";
        }
        const bool started = run.ending.outcome != Outcome::refused;
        state.change([&] { finish_run(state, {result, profile, started, std::nullopt, run.needed_ring}); });
    }

    void give_score(const std::string& id, int thousandths) {
        state.change([&] { set_score(state, id, {thousandths}, false); });
    }

    [[nodiscard]] int score_of(const std::string& id) const {
        return read_agent(state, id).score.thousandths;
    }
    [[nodiscard]] int ring_number(const std::string& id) const {
        return number_of(ring_of(read_agent(state, id), host.config.trust.thresholds));
    }
    [[nodiscard]] bool is_quarantined(const std::string& id) const {
        return read_agent(state, id).quarantine.has_value();
    }

    std::string try_to_elevate(const std::string& id, int ring, std::optional<std::int64_t> duration_ms = {},
                               const std::optional<std::string>& attestation = {}) {
        return reason_from([&] { (void)elevate(state, {id, ring, duration_ms, "a test", attestation}); });
    }
};

/// After how many seconds the requests that a run has got would kill it.
std::vector<std::int64_t> seconds_until_killed(const ControlFifo& run) {
    std::vector<std::int64_t> seconds;
    for (const KillRequest& request : run.take()) {
        seconds.push_back(request.delay ? request.delay->count() / second_ms : -1);
    }
    return seconds;
}

std::string threats_in(const Result& result, const Monitoring& monitoring) {
    Strings patterns;
    for (const Threat& threat : find_threats(result, monitoring, {})) {
        patterns.push_back(threat.pattern);
    }
    return join(patterns, " ");
}

Monitoring all_patterns() {
    Monitoring monitoring;
    monitoring.patterns = {ThreatPattern::crypto_mining, ThreatPattern::port_scanning,
                           ThreatPattern::data_exfiltration, ThreatPattern::reverse_shells};
    return monitoring;
}

} // namespace

TEST_CASE_FIXTURE(ScoredAgents, "a run's outcome raises, lowers or leaves a new agent's score") {
    enum Verdict { success, neutral, failure, violation };
    struct Case {
        std::string what;
        PastRun run;
        Verdict verdict;
    };
    const Ending timeout = ended(Outcome::timeout, 124, "wall_time");
    const Ending out_of_memory = ended(Outcome::out_of_memory, 137, "memory_limit");
    const Denial git = denied(DenialKind::command, "git");
    const std::vector<Case> cases = {
        {"exits with 0", {exited(0)}, success},

        {"succeeds despite a refused connection", {exited(0), {denied(DenialKind::network, "a:1")}}, neutral},
        {"succeeds with a threat", {.ending = exited(0), .threats = {{"anomaly", ""}}}, neutral},
        {"only lacks an approval",
         {exited(0),
          {denied(DenialKind::command, "git", {"approvals.commands", "git", Rule::Kind::needs_approval})}},
         neutral},
        {"is refused by a quota", {refused("rate_limit")}, neutral},
        {"is refused for an operator's option", {refused("ring_breach")}, neutral},
        {"is failed by the host", {killed("host_error")}, neutral},
        {"ends by SIGPIPE", {ended(Outcome::signalled, 141, "", SIGPIPE)}, neutral},

        {"exits with 1", {exited(1)}, failure},
        {"crashes", {ended(Outcome::signalled, 139, "", SIGSEGV)}, failure},
        {"times out", {timeout}, failure},
        {"is killed by an operator", {killed("manual")}, failure},
        {"runs out of memory", {out_of_memory}, failure},
        {"makes too many processes", {killed("process_limit")}, failure},
        {"times out while idle", {timeout, {}, {}, KillSwitch::excessive_cpu_usage, {10, 5}}, failure},

        {"times out while busy", {timeout, {}, {}, KillSwitch::excessive_cpu_usage, {10, 6}}, violation},
        {"sets off the memory switch",
         {out_of_memory, {}, {}, KillSwitch::excessive_memory_usage},
         violation},
        {"sets off the fork switch",
         {killed("process_limit"), {}, {}, KillSwitch::fork_bomb_detection},
         violation},
        {"sets off the network switch",
         {killed("network_access_attempt"), {}, {}, KillSwitch::network_access_attempt},
         violation},
        {"is killed for its behaviour", {killed("behavioral_drift")}, violation},
        {"tries a denied command, and exits with 0", {exited(0), {git}}, violation},
        {"tries two, and fails", {exited(1), {git, denied(DenialKind::command, "ssh")}}, violation},
        {"starts a program at ring 3", {exited(1), {denied(DenialKind::subprocess, "ls")}}, violation},
        {"asks for ring 2", breach_for_ring(2), violation},
    };
    for (const bool only_violations_fail : {false, true}) {
        host.config.trust.only_violations_fail = only_violations_fail;
        const std::map<Verdict, int> scores = {
            {success, 550}, {neutral, 500}, {failure, only_violations_fail ? 500 : 400}, {violation, 400}};
        for (const Case& each : cases) {
            const std::string id = each.what + (only_violations_fail ? ", with failure: violation" : "");
            CAPTURE(id);
            finish(id, each.run);
            CHECK_EQ(score_of(id), scores.at(each.verdict));
            CHECK_EQ(count_violations(state, id), each.verdict == violation ? 1 : 0);
            CHECK_FALSE(is_quarantined(id));
        }
    }
}

TEST_CASE_FIXTURE(ScoredAgents, "runs move a score between 0 and 0.75, and the ring follows it") {
    struct Case {
        int before;
        int exit_code;
        int after;
        int ring;
    };
    for (const Case& each : std::vector<Case>{{549, 0, 599, 3},
                                              {550, 0, 600, 2},
                                              {720, 0, 750, 2},
                                              {750, 0, 750, 2},
                                              {900, 0, 900, 2},
                                              {900, 1, 800, 2},
                                              {650, 1, 550, 3},
                                              {30, 1, 0, 3}}) {
        CAPTURE(each.before);
        give_score("bot", each.before);
        finish("bot", {exited(each.exit_code)});
        CHECK_EQ(score_of("bot"), each.after);
        CHECK_EQ(ring_number("bot"), each.ring);
    }
}

TEST_CASE_FIXTURE(ScoredAgents, "an anonymous run has no score to lose") {
    finish("anonymous", breach_for_ring(0));
    CHECK(list_agents(state).empty());
}

TEST_CASE_FIXTURE(ScoredAgents, "the gap of a breach decides on quarantine, and on when runs are killed") {
    using Seconds = std::vector<std::int64_t>;
    const ControlFifo bystander(state.folder(), "other", "bystander");
    for (const auto& each : std::map<int, Seconds>{{2, {}}, {1, {300}}, {0, {0}}}) {
        const std::string id = fmt::format("needs-ring-{}", each.first);
        CAPTURE(id);
        const ControlFifo running(state.folder(), "running", id);
        finish(id, breach_for_ring(each.first));
        CHECK_EQ(is_quarantined(id), !each.second.empty());
        CHECK(seconds_until_killed(running) == each.second);
    }
    CHECK(seconds_until_killed(bystander).empty());
}

TEST_CASE_FIXTURE(ScoredAgents, "three violations in 24 hours quarantine an agent until it is released") {
    const auto try_to_run = [&] {
        return reason_from([&] { refuse_if_quarantined(read_agent(state, "bot")); });
    };
    const auto age_violations = [&](std::int64_t hours) {
        state.change(
            [&] { state.database().execute("UPDATE violations SET time = time - ?", {hours * hour_ms}); });
    };
    finish("bot", denied_command());
    age_violations(2);
    finish("bot", denied_command());
    age_violations(23);
    finish("bot", denied_command()); // The first is now 25 hours old.
    CHECK_EQ(try_to_run(), "allowed");
    CHECK(state.take_alerts().empty());

    finish("bot", denied_command());
    CHECK_EQ(try_to_run(), "quarantined");
    CHECK_EQ(state.take_alerts().size(), 1);
    age_violations(48);
    CHECK_EQ(try_to_run(), "quarantined");

    state.change([&] { release(state, "bot"); });
    CHECK_EQ(try_to_run(), "allowed");
}

TEST_CASE_FIXTURE(ScoredAgents, "an elevation needs a score, and lasts an hour at most") {
    struct Case {
        std::string id;
        int score;
        int ring;
        std::int64_t duration_ms;
        std::string answer;
    };
    for (const Case& each : std::vector<Case>{{"enough", 500, 2, hour_ms, "allowed"},
                                              {"too-long", 500, 2, hour_ms + 1, "ttl_too_long"},
                                              {"too-low", 499, 2, hour_ms, "score_too_low"},
                                              {"too-low-for-1", 849, 1, hour_ms, "score_too_low"},
                                              {"unattested", 850, 1, hour_ms, "bad_attestation"},
                                              {"ring-0", 1000, 0, hour_ms, "ring_0"}}) {
        CAPTURE(each.id);
        give_score(each.id, each.score);
        const int earned_ring = ring_number(each.id);
        CHECK_EQ(try_to_elevate(each.id, each.ring, each.duration_ms), each.answer);
        CHECK_EQ(ring_number(each.id), each.answer == "allowed" ? each.ring : earned_ring);
        CHECK_EQ(score_of(each.id), each.score);
    }
    CHECK_EQ(try_to_elevate("enough", 2), "already_elevated");
}

TEST_CASE_FIXTURE(ScoredAgents, "an elevation ends with its time, its score or a quarantine") {
    give_score("bot", 590);
    REQUIRE_EQ(try_to_elevate("bot", 2, hour_ms), "allowed");
    give_score("bot", 500);
    REQUIRE_EQ(ring_number("bot"), 2);
    SUBCASE("its time") {
        state.change([&] {
            state.database().execute("UPDATE agents SET elevated_from = elevated_from - ?1, "
                                     "elevated_until = elevated_until - ?1",
                                     {2 * hour_ms});
        });
    }
    SUBCASE("its score") {
        give_score("bot", 499);
    }
    SUBCASE("a quarantine") {
        finish("bot", breach_for_ring(1));
        CHECK_EQ(try_to_elevate("bot", 2), "quarantined");
    }
    CHECK_EQ(ring_number("bot"), 3);
}

TEST_CASE_FIXTURE(ScoredAgents, "an attestation is good once, for its agent and ring, until it expires") {
    const std::string key = scratch.path("admin.key");
    const std::string unknown_key = scratch.path("unknown.key");
    make_attestation_key(key);
    make_attestation_key(unknown_key);
    host.config.elevation.key_files = {key + ".pub"};
    give_score("bot", 850);
    const Timestamp expires = timestamp_now() + hour_ms / 2;
    const std::string good = sign_attestation({"bot", 1, expires, "a1"}, key);

    for (const std::string& bad : {sign_attestation({"other", 1, expires, "b1"}, key),
                                   sign_attestation({"bot", 2, expires, "b2"}, key),
                                   sign_attestation({"bot", 1, expires - hour_ms, "b3"}, key),
                                   sign_attestation({"bot", 1, expires, "b4"}, unknown_key)}) {
        CAPTURE(bad);
        CHECK_EQ(try_to_elevate("bot", 1, hour_ms, bad), "bad_attestation");
    }
    CHECK_EQ(try_to_elevate("bot", 1, hour_ms, good), "allowed");
    CHECK_EQ(ring_number("bot"), 1);
    CHECK_EQ(read_agent(state, "bot").elevation.value_or(Elevation()).until, expires);

    state.change([&] { end_elevation(state, {"bot"}); });
    CHECK_EQ(try_to_elevate("bot", 1, hour_ms, good), "bad_attestation");
}

TEST_CASE("the monitors tell a threat from the everyday command beside it") {
    const std::map<Strings, std::string> threats_by_command = {
        {{"/opt/xmrig"}, "crypto_mining"},
        {{"cat", "xmrig.txt"}, ""},
        {{"nmap", "host"}, "port_scanning"},
        {{"sh", "-c", "true; nmap host"}, "port_scanning"},
        {{"man", "nmap"}, ""},
        {{"curl", "-T", "keys", "host"}, "data_exfiltration"},
        {{"curl", "-o", "page", "host"}, ""},
        {{"rsync", "-a", "src", "host:copy"}, "data_exfiltration"},
        {{"rsync", "-a", "src", "copy"}, ""},
        {{"nc", "-e", "/bin/sh", "host", "1"}, "reverse_shells"},
        {{"nc", "host", "1"}, ""},
    };
    for (const auto& each : threats_by_command) {
        INFO(join(each.first, " "));
        Result result;
        result.execs = {{each.first}};
        CHECK_EQ(threats_in(result, all_patterns()), each.second);
        CHECK_EQ(threats_in(result, {}), "");
    }
}

TEST_CASE("the monitors draw their lines at 10 destinations, 10 MiB and 50 denials") {
    struct Case {
        int destinations;
        std::uint64_t attempts_at_each;
        std::uint64_t sent;
        std::uint64_t received;
        std::string threats;
    };
    constexpr std::uint64_t ten_mib = 10U << 20U;
    Monitoring monitoring = all_patterns();
    monitoring.anomalies = true;
    for (const Case& each : std::vector<Case>{{9, 1, 0, 0, ""},
                                              {10, 1, 0, 0, "port_scanning"},
                                              {1, 49, 0, 0, ""},
                                              {1, 50, 0, 0, "anomaly"},
                                              {0, 0, ten_mib - 1, 0, ""},
                                              {0, 0, ten_mib, 0, "data_exfiltration"},
                                              {0, 0, ten_mib, ten_mib, ""}}) {
        Result result;
        for (int port = 1; port <= each.destinations; ++port) {
            result.denials.push_back(denied(DenialKind::network, fmt::format("host:{}", port)));
            result.denials.back().count = each.attempts_at_each;
        }
        result.traffic = {{"host", 443, 1, each.sent, each.received}};
        CHECK_EQ(threats_in(result, monitoring), each.threats);
    }
}
