#include "base/paths.h"
#include "control/sandbox_registry.h"
#include "govern/admission/quotas.h"
#include "govern/trust/agents.h"
#include "live/command_logs.h"
#include "plan/command_plan.h"
#include "sandbox/limits/victims.h"
#include "unit/reasons.h"
#include "unit/scratch_state.h"

#include <doctest/doctest.h>

using namespace agtsbx;
using namespace agtsbx::test;

namespace {

/// Init is 1, and the monitors are 10 and 20.
struct TwoCommands {
    std::set<pid_t> monitors = {10, 20};
    std::vector<ProcessState> all;

    TwoCommands() {
        add(10, 1, 900);
        add(20, 1, 900);
    }

    void add(pid_t pid, pid_t parent, std::uint64_t pages = 1, bool alive = true) {
        all.push_back({.pid = pid, .parent = parent, .alive = alive, .resident_pages = pages});
    }

    [[nodiscard]] static std::string listed(const std::set<pid_t>& pids) {
        Strings numbers;
        std::ranges::transform(pids, std::back_inserter(numbers),
                               [](pid_t pid) { return std::to_string(pid); });
        return join(numbers, " ");
    }
    [[nodiscard]] std::string for_memory() const { return listed(victims_for_memory(all, monitors)); }
    [[nodiscard]] std::string for_processes(std::uint64_t limit) const {
        return listed(victims_for_processes(all, monitors, limit));
    }
    [[nodiscard]] std::string for_cpu(const std::map<pid_t, std::uint64_t>& ticks) const {
        return listed(victims_for_cpu(all, ticks));
    }
};

/// Each piece with its stream in front, such as "1:out 2:error".
std::string pieces_from(LogReader& reader) {
    Strings pieces;
    while (const std::optional<Packet> piece = reader.next()) {
        pieces.push_back(piece->text("stream") + ":" + piece->text("bytes"));
    }
    return join(pieces, " ");
}

std::string kept_of(const CommandLogs& logs, std::uint64_t command) {
    LogReader reader(logs, command, 0, false);
    std::string bytes;
    while (const std::optional<Packet> piece = reader.next()) {
        bytes += piece->text("bytes");
    }
    return bytes;
}

/// A sandbox at medium risk, whose commands may take two minutes.
struct CommandPlanning {
    Scratch top;
    Policy policy;
    Plan plan;

    CommandPlanning() {
        Host host;
        host.environment = {{"PATH", "/usr/bin:/bin"}};
        host.current_folder = parent_of(top.write("work/file", ""));
        host.home = top.path("home");
        host.executable = "/usr/bin/true";
        host.caller = {1234, 1234};
        host.most_open_files = 512;
        Request request;
        request.live_name = "dev";
        policy = make_policy(request, find_agent_trust(request, {}));
        plan = make_plan(policy, host, {});
    }

    [[nodiscard]] CommandPlan planned(CommandRequest request) const {
        return make_command_plan(policy, plan, request, 1);
    }
    [[nodiscard]] std::string verdict_on(const CommandRequest& request) const {
        return reason_from([&] { std::ignore = planned(request); });
    }

    [[nodiscard]] static CommandRequest program() {
        CommandRequest request;
        request.job.arguments = {"true"};
        return request;
    }
    [[nodiscard]] static CommandRequest code(const std::string& file, const std::string& text = "1") {
        CommandRequest request;
        request.job.code_file = file;
        request.job.code = text;
        return request;
    }
    [[nodiscard]] static CommandRequest in_context(CommandRequest request) {
        request.context = "main";
        return request;
    }
};

/// An agent at ring 3, which has ten calls a minute.
struct LiveUsage : ScratchState {
    AgentTrust trust;

    LiveUsage() {
        trust.agent_id = "bot";
        trust.profile.level = RiskLevel::medium;
        trust.ring.value = Ring::confined;
    }

    void run_commands(int count) {
        state.change([&] {
            for (int command = 0; command < count; ++command) {
                charge_command(state.database(), trust);
            }
        });
    }
    void start_run() {
        state.change([&] { std::ignore = charge_run(state.database(), trust); });
    }
    void use_cpu(double seconds, const std::string& agent_id = "bot", RiskLevel level = RiskLevel::medium) {
        state.change([&] { charge_recent_cpu(state.database(), agent_id, level, seconds); });
    }
    void let_minutes_pass(std::int64_t minutes) {
        state.change([&] {
            state.database().execute("UPDATE usage SET started = started - ?1, ended = ended - ?1",
                                     {minutes * minute_ms});
        });
    }

    /// Rounded up; 0 if it may start.
    [[nodiscard]] std::int64_t minutes_before(Charge charge) const {
        try {
            check_quotas(state.database(), host.config.caps, trust, charge);
        } catch (const Throttled& refusal) {
            return (refusal.retry_after_ms() + minute_ms - 1) / minute_ms;
        }
        return 0;
    }
    [[nodiscard]] HourlyUse this_hour() const {
        return hourly_use(state.database(), "bot", RiskLevel::medium);
    }
    [[nodiscard]] std::int64_t rows() const {
        return state.database().number("SELECT count(*) FROM usage").value_or(-1);
    }
};

struct SandboxNames {
    Scratch state;

    [[nodiscard]] std::string verdict_on_claiming(const std::string& name) const {
        return reason_from([&] { const SandboxRegistration claim(state.path(), {name}); });
    }
    [[nodiscard]] std::string verdict_on_finding(const std::string& name) const {
        return reason_from([&] { std::ignore = require_sandbox(state.path(), name); });
    }
    [[nodiscard]] std::string listed() const {
        Strings names;
        std::ranges::transform(list_sandboxes(state.path()), std::back_inserter(names), &SandboxRecord::name);
        return join(names, " ");
    }
    [[nodiscard]] static std::string record_of_version(std::uint64_t version) {
        Packet record("sandbox");
        record.set_number("version", version);
        return record.encode();
    }
};

} // namespace

TEST_CASE_FIXTURE(TwoCommands, "when memory runs out, the largest process ends with all beneath it") {
    CHECK_EQ(for_memory(), ""); // A monitor is never picked, however large.
    add(11, 10, 5);
    add(12, 11, 50);
    add(13, 12);
    add(21, 20, 40);
    add(22, 20, 99, false);
    CHECK_EQ(for_memory(), "12 13");
    add(23, 20, 50);
    CHECK_EQ(for_memory(), "23");
}

TEST_CASE_FIXTURE(TwoCommands, "when processes run out, the largest families end until the rest fit") {
    add(11, 10);
    add(21, 20);
    for (const pid_t pid : {12, 13, 14}) {
        add(pid, 11);
    }
    add(22, 21);
    add(23, 21);
    add(24, 21, 1, false);
    add(25, 21, 1, false);
    CHECK_EQ(for_processes(7), ""); // Monitors and zombies do not count.
    CHECK_EQ(for_processes(6), "11 12 13 14");
    CHECK_EQ(for_processes(3), "11 12 13 14");
    CHECK_EQ(for_processes(2), "11 12 13 14 21 22 23");
}

TEST_CASE_FIXTURE(TwoCommands, "a storm of orphans ends its command, and never init") {
    add(21, 20);
    for (const pid_t pid : {11, 12, 13}) {
        add(pid, 10);
    }
    CHECK_EQ(for_processes(3), "10 11 12 13");
    for (const pid_t pid : {31, 32, 33, 34}) {
        add(pid, 1);
    }
    CHECK_EQ(for_processes(4), "31 32 33 34");
}

TEST_CASE_FIXTURE(TwoCommands, "when CPU time runs out, the command that has used most in all ends") {
    add(11, 10);
    add(12, 11);
    add(21, 20);
    CHECK_EQ(for_cpu({{11, 30}, {12, 30}, {21, 50}}), "10 11 12");
    CHECK_EQ(for_cpu({{11, 30}, {12, 30}, {21, 70}}), "20 21");
    CHECK_EQ(for_cpu({{11, 0}, {99, 70}}), "");
}

TEST_CASE("a limit spares the sandbox only with --on-limit process and without its kill switch") {
    Plan plan;
    plan.on_limit = OnLimit::sandbox;
    CHECK_FALSE(spares_sandbox(plan, Reason::memory_limit));
    plan.on_limit = OnLimit::process;
    CHECK(spares_sandbox(plan, Reason::process_limit));
    plan.monitoring.kill_switches[KillSwitch::fork_bomb_detection] = "";
    CHECK_FALSE(spares_sandbox(plan, Reason::process_limit));
    CHECK(spares_sandbox(plan, Reason::memory_limit));
    plan.engine.is_gvisor = true;
    CHECK_FALSE(spares_sandbox(plan, Reason::memory_limit));
}

TEST_CASE("a log keeps the order of both streams, and is read from any offset") {
    CommandLogs logs;
    logs.add(1, 1, "ab");
    logs.add(2, 1, "other");
    logs.add(1, 1, "c");
    logs.add(1, 2, "de");
    logs.add(1, 1, "f");
    const Strings from_offset = {
        "1:abc 2:de 1:f", "1:bc 2:de 1:f", "1:c 2:de 1:f", "2:de 1:f", "2:e 1:f", "1:f", ""};
    for (std::uint64_t offset = 0; offset < from_offset.size(); ++offset) {
        LogReader reader(logs, 1, offset, false);
        CHECK_EQ(pieces_from(reader), from_offset[offset]);
        CHECK_EQ(reader.done().number("offset"), 6);
        CHECK_EQ(reader.done().number("skipped"), 0);
    }
    CHECK_EQ(kept_of(logs, 0), "abcdefother");
}

TEST_CASE("a log keeps its newest MiB, and a reader learns how much it has missed") {
    CommandLogs logs;
    std::string written;
    for (int line = 0; written.size() < 3 * mib; ++line) {
        const std::string text = fmt::format("{:999}\n", line);
        logs.add(1, 1, text);
        written += text;
    }
    const std::string kept = kept_of(logs, 1);
    CHECK(written.ends_with(kept));
    CHECK_LE(kept.size(), mib);
    CHECK_GT(kept.size(), mib - 64 * kib);
    LogReader reader(logs, 1, 5, false);
    std::ignore = pieces_from(reader);
    CHECK_EQ(reader.done().number("skipped"), written.size() - kept.size() - 5);
    CHECK_EQ(reader.done().number("offset"), written.size());
}

TEST_CASE("single bytes on alternate streams do not take a log past its bound") {
    CommandLogs logs;
    for (int byte = 0; byte < 50'000; ++byte) {
        logs.add(1, 1 + byte % 2, "x");
    }
    CHECK_LE(logs.all().at(1).pieces.size() * sizeof(CommandLogs::Piece), mib);
}

TEST_CASE("the oldest commands' logs make room, but never the one that is being written") {
    CommandLogs logs;
    const auto fill = [&](std::uint64_t command) {
        for (int piece = 0; piece < 30; ++piece) {
            logs.add(command, 1, std::string(32 * kib, 'x'));
        }
    };
    for (std::uint64_t command = 2; command <= 21; ++command) {
        fill(command);
    }
    CHECK_EQ(logs.all().begin()->first, 5); // 17 of that size fit.
    fill(1);
    CHECK_EQ(kept_of(logs, 1).size(), 30 * 32 * kib);
    CHECK_FALSE(logs.all().contains(5));
    CHECK_LE(kept_of(logs, 0).size(), 16 * mib);
}

TEST_CASE("results count towards the bounds of the logs") {
    CommandLogs logs;
    for (std::uint64_t command = 1; command <= 1005; ++command) {
        logs.set_ending(command, {exited(0)});
    }
    CHECK_EQ(logs.all().size(), 1000);
    CHECK_EQ(logs.all().begin()->first, 6);
    for (std::uint64_t command = 2001; command <= 2020; ++command) {
        logs.set_ending(command, {exited(0), std::string(mib, 'x')});
    }
    CHECK_EQ(logs.all().size(), 16);
}

TEST_CASE("only a reader that follows gets later output, and the ending that comes after it") {
    CommandLogs logs;
    logs.add(1, 1, "early");
    LogReader once(logs, 1, 0, false);
    LogReader follower(logs, 1, 0, true);
    CHECK_EQ(pieces_from(once), "1:early");
    CHECK_EQ(pieces_from(follower), "1:early");
    logs.add(1, 1, "late");
    logs.set_ending(1, {exited(3)});
    CHECK_EQ(pieces_from(once), "");
    CHECK_FALSE(once.done().has("exit_code"));
    CHECK_EQ(pieces_from(follower), "1:late");
    CHECK_EQ(follower.done().number("exit_code"), 3);

    LogReader again(logs, 1, once.done().number("offset"), false);
    CHECK_EQ(pieces_from(again), "1:late");
    CHECK_EQ(again.done().number("exit_code"), 3);
}

TEST_CASE_FIXTURE(CommandPlanning, "a request is for one thing") {
    CHECK_ERROR(planned({}), "no command was given");
    CommandRequest shell;
    shell.is_interactive_shell = true;
    CommandRequest file;
    file.file_operation = {"read", "/tmp/a"};
    for (CommandRequest request : {shell, file}) {
        CHECK_EQ(verdict_on(request), "allowed");
        request.detaches = true;
        CHECK_ERROR(planned(request), "only a command can be detached");
        request.detaches = false;
        request.job = program().job;
        CHECK_ERROR(planned(request), "a command, a shell or a file");
    }
}

TEST_CASE_FIXTURE(CommandPlanning, "a context takes code for an interpreter, and nothing beside it") {
    const CommandRequest python = in_context(code("/a.py"));
    CHECK(planned(python).is_context);
    CHECK_ERROR(planned(in_context(program())), "it needs -c or --code");
    CHECK_ERROR(planned(in_context(code("/a.go"))), "and not go");
    CHECK_ERROR(planned(in_context(code("/a.py", {"a\0b", 3}))), "holds a NUL");
    CommandRequest request = python;
    request.detaches = true;
    CHECK_ERROR(planned(request), "--detach does not go with --context");
    std::vector<CommandRequest> with_more(3, python);
    with_more[0].job.arguments = {"a"};
    with_more[1].job.input = "a";
    with_more[2].keeps_input_open = true;
    for (const CommandRequest& each : with_more) {
        CHECK_ERROR(planned(each), "no arguments and no standard input");
    }
}

TEST_CASE_FIXTURE(CommandPlanning, "a command can only lower the timeout, unless it is detached") {
    CommandRequest request = program();
    CHECK(planned(request).timeout_ms == 120'000);
    request.timeout_ms = Limit(500);
    CHECK(planned(request).timeout_ms == 500);
    for (const Limit longer : {Limit(120'001), Limit()}) {
        request.timeout_ms.emplace(longer);
        request.detaches = false;
        CHECK_EQ(verdict_on(request), "beyond_ceiling");
        request.detaches = true;
        CHECK(planned(request).timeout_ms == longer);
    }
}

TEST_CASE_FIXTURE(CommandPlanning, "a command's variables are held to the sandbox's rules") {
    CommandRequest request = program();
    request.variables = {{"PATH", "/opt"}, {"TOKEN", "mine"}};
    CHECK_EQ(planned(request).variables.at("PATH"), plan.places.shims() + ":/opt");
    policy.request.secrets.emplace_back().variable = "TOKEN";
    CHECK_ERROR(planned(request), "it is a secret of this sandbox");
    request.variables.erase("TOKEN");
    CHECK_EQ(verdict_on(request), "allowed");
    policy.agent_trust.profile.custom_variables.value = false;
    CHECK_EQ(verdict_on(request), "profile_forbids");
}

TEST_CASE_FIXTURE(CommandPlanning, "a command's language is held to the sandbox's rules") {
    CHECK_EQ(verdict_on(code("/a.py")), "allowed");
    CHECK_EQ(verdict_on(code("/a.go")), "allowed");
    policy.agent_trust.profile.languages[Language::python].enabled.value = false;
    policy.agent_trust.profile.compilation.value = false;
    CHECK_EQ(verdict_on(code("/a.py")), "language_forbidden");
    CHECK_EQ(verdict_on(in_context(code("/a.py"))), "language_forbidden");
    CHECK_EQ(verdict_on(code("/a.go")), "language_forbidden");
}

TEST_CASE_FIXTURE(LiveUsage,
                  "commands and runs share the ring's calls a minute, which spare file operations") {
    start_run();
    run_commands(8);
    CHECK_EQ(minutes_before(Charge::command), 0);
    run_commands(1);
    CHECK_EQ(minutes_before(Charge::command), 1);
    CHECK_EQ(minutes_before(Charge::run), 1);
    CHECK_EQ(minutes_before(Charge::file_operation), 0);
    let_minutes_pass(2);
    CHECK_EQ(minutes_before(Charge::command), 0);
    run_commands(1);
    CHECK_EQ(rows(), 2); // The run, and the one command that still counts.
}

TEST_CASE_FIXTURE(LiveUsage, "commands do not count as runs, and no quota of runs holds them up") {
    Quotas& quotas = trust.profile.quotas;
    quotas.runs_per_hour.value = quotas.runs_per_day.value = host.config.caps.runs_per_hour = 1;
    quotas.cooldown_ms.value = 10 * minute_ms;
    run_commands(3);
    use_cpu(1);
    CHECK_EQ(minutes_before(Charge::run), 0);
    CHECK_EQ(this_hour().runs, 0);
    start_run();
    CHECK_EQ(minutes_before(Charge::run), 24 * 60);
    CHECK_EQ(minutes_before(Charge::command), 0);
    CHECK_EQ(this_hour().runs, 1);
}

TEST_CASE_FIXTURE(LiveUsage, "a live sandbox's CPU time counts for an hour from when it was used") {
    trust.profile.quotas.cpu_ms_per_hour.value = minute_ms;
    start_run();
    use_cpu(20);
    use_cpu(20);
    CHECK_EQ(rows(), 2); // The run, and one for the minute.
    let_minutes_pass(40);
    use_cpu(19);
    use_cpu(60, "other");
    use_cpu(60, "bot", RiskLevel::high);
    CHECK_EQ(minutes_before(Charge::command), 0);
    use_cpu(1);
    for (const Charge charge : {Charge::run, Charge::command, Charge::file_operation}) {
        CHECK_EQ(minutes_before(charge), 20);
    }
    CHECK_EQ(this_hour().level_cpu_ms, 60'000);
    let_minutes_pass(21);
    CHECK_EQ(minutes_before(Charge::command), 0);
    CHECK_EQ(this_hour().level_cpu_ms, 20'000);
}

TEST_CASE_FIXTURE(LiveUsage, "a release forgives a live sandbox's CPU time so far, and not what follows") {
    trust.profile.quotas.cpu_ms_per_hour.value = minute_ms;
    use_cpu(60);
    state.change([&] { release(state, "bot"); });
    CHECK_EQ(minutes_before(Charge::command), 0);
    use_cpu(60);
    CHECK_EQ(minutes_before(Charge::command), 60);
}

TEST_CASE_FIXTURE(SandboxNames, "a sandbox's name is in use for as long as it is registered") {
    {
        SandboxRegistration dev(state.path(), {"dev", "first"});
        CHECK_EQ(verdict_on_claiming("dev"), "name_in_use");
        CHECK_EQ(verdict_on_claiming("other"), "allowed");
        CHECK_EQ(listed(), "dev");
        CHECK_EQ(require_sandbox(state.path(), "dev").run_id, "first");
        CHECK_FALSE(connect_to_sandbox(state.path(), "dev"));

        const Fd listener = dev.listen({.name = "dev", .run_id = "first", .is_ready = true});
        CHECK_EQ(verdict_on_claiming("dev"), "name_in_use");
        CHECK(require_sandbox(state.path(), "dev").is_ready);
        CHECK(static_cast<bool>(connect_to_sandbox(state.path(), "dev")));
    }
    CHECK_EQ(verdict_on_finding("dev"), "no_sandbox");
    CHECK(list_folder(state.path("sandboxes/v1")).empty());
    CHECK_EQ(verdict_on_claiming("dev"), "allowed");
}

TEST_CASE_FIXTURE(SandboxNames, "what a killed supervisor has left holds no name") {
    state.write("sandboxes/v1/dev.record", record_of_version(sandbox_protocol_version));
    state.write("sandboxes/v1/dev.socket", "");
    state.write("sandboxes/v1/not a name.record", "");
    CHECK_EQ(verdict_on_finding("dev"), "no_sandbox");
    SandboxRegistration dev(state.path(), {"dev"});
    CHECK(static_cast<bool>(dev.listen({"dev"})));
    CHECK_EQ(listed(), "dev");
}

TEST_CASE_FIXTURE(SandboxNames, "another version's sandbox keeps its name, is refused, and hides no other") {
    const SandboxRegistration newer(state.path(), {"newer"});
    const SandboxRegistration own(state.path(), {"own"});
    // In place, because the lock is on the file.
    const Fd record(open(state.path("sandboxes/v1/newer.record").c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
    REQUIRE(write_all(record.get(), record_of_version(sandbox_protocol_version + 1)));
    CHECK_EQ(verdict_on_finding("newer"), "other_version");
    CHECK_EQ(verdict_on_claiming("newer"), "name_in_use");
    CHECK_EQ(listed(), "own");
}
