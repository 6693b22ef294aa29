#include "cli/views/events.h"
#include "control/control_messages.h"
#include "control/sandbox_call.h"
#include "govern/views.h"
#include "report/table.h"

namespace agtsbx {
namespace {

std::vector<LiveRun> runs_named(const std::string& folder, const std::string& id) {
    std::vector<LiveRun> runs = id.empty() ? std::vector<LiveRun>() : LiveRun::list(folder, id);
    if (runs.empty()) {
        runs = LiveRun::list(folder);
        Strings ids;
        std::ranges::transform(runs, std::back_inserter(ids), &LiveRun::run_id);
        const std::optional<std::string> named = complete_run_id(id, ids);
        std::erase_if(runs, [&](const LiveRun& run) { return run.run_id() != named; });
    }
    return runs;
}

/// The kill requests go out first, and need no database, so that a run can be ended whatever state that is
/// in.
int kill_runs(Console& console, Reason reason) {
    const std::string& id = console.operand();
    const std::string folder = state_folder(console.host());
    std::vector<LiveRun> runs = runs_named(folder, id);
    for (const SandboxRecord& sandbox :
         runs.empty() ? list_sandboxes(folder) : std::vector<SandboxRecord>()) {
        if (sandbox.name == id) {
            runs = LiveRun::find(folder, {sandbox.run_id});
        }
    }
    if (runs.empty()) {
        return console.decline(Reason::not_running,
                               fmt::format("no run under way has the agent or the id {}", quote(id)));
    }
    for (const LiveRun& run : runs) {
        run.send({reason, Milliseconds(0)});
    }
    const Instant deadline = Clock::now() + std::chrono::seconds(10);
    Strings ended;
    for (const LiveRun& run : runs) {
        if (!run.await_end(deadline)) {
            throw Error(
                Reason::host_error,
                fmt::format("the run {} has been told to end, but its launcher is stuck", run.run_id()));
        }
        ended.push_back(run.run_id());
    }
    console.answer({{"ok", true}, {"reason", word_for(reason)}, {"killed", ended}},
                   "Killed " + join(ended, "\nKilled ") + "\n");
    return 0;
}

int kill_command(Console& console, const std::string& sandbox) {
    const std::string& id = console.operand();
    const std::string folder = state_folder(console.host());
    try {
        SandboxCall(folder, require_sandbox(folder, sandbox), kill_request(id))
            .wait({}, Clock::now() + std::chrono::minutes(1));
    } catch (const Error& error) {
        if (error.reason() != Reason::not_running) {
            throw;
        }
        return console.decline(error.reason(), error.what());
    }
    console.answer({{"ok", true}, {"reason", word_for(Reason::manual)}, {"killed", {id}}},
                   "Killed " + id + "\n");
    return 0;
}

/// None if its supervisor does not answer, so that one which is stuck does not hide the others.
Json commands_of(const std::string& folder, const SandboxRecord& sandbox) {
    try {
        return parse_json(SandboxCall(folder, sandbox, list_request())
                              .wait({}, Clock::now() + std::chrono::seconds(1))
                              .text("value"));
    } catch (const Error&) {
        return Json::array();
    }
}

struct PsCommand : ConsoleCommand {
    [[nodiscard]] CommandUsage usage() const override {
        return {.forms = {{{Term::optional("ID")}, "the runs under way, of all agents or of one"}}};
    }

    [[nodiscard]] Urgency urgency() const override { return Urgency::emergency; }

    int work(Console& console) override {
        console.expect(console.operands().size() <= 1);
        Json objects = Json::array();
        std::vector<Strings> rows;
        const std::string folder = state_folder(console.host());
        const std::vector<SandboxRecord> sandboxes = list_sandboxes(folder);
        for (const ListedRun& run : list_runs(console.state())) {
            const auto sandbox = std::ranges::find(sandboxes, run.subject.run_id, &SandboxRecord::run_id);
            const bool is_live = sandbox != sandboxes.end();
            if (!is_named_by(run, console.operands()) &&
                !(is_live && contains(console.operands(), sandbox->name))) {
                continue;
            }
            Json object = json_of(run);
            rows.push_back({run.subject.run_id.substr(0, 12), run.subject.agent_id, run.state, run.level,
                            std::to_string(run.ring),
                            fmt::format("{}s", (timestamp_now() - run.since) / second_ms),
                            is_live ? "(the live sandbox " + sandbox->name + ")" : run.command});
            if (is_live) {
                object.update({{"name", sandbox->name}, {"commands", commands_of(folder, *sandbox)}});
            }
            for (const Json& command : object.value("commands", Json::array())) {
                rows.push_back({"  " + command.at("id").get<std::string>(), "", command.at("state"), "", "",
                                "", command_line(command.at("command"))});
            }
            objects.push_back(std::move(object));
        }
        console.answer(objects, table_of({"RUN", "AGENT", "STATE", "LEVEL", "RING", "FOR", "COMMAND"}, rows,
                                         "Nothing is running."));
        return 0;
    }
};

constexpr std::string_view kill_notes =
    R"(Exits with 1 if there is no such run.
)";

struct KillCommand : ConsoleCommand {
    std::optional<Reason> reason;
    bool history = false;

    [[nodiscard]] CommandUsage usage() const override {
        return {.forms = {{{Term::operand("ID"), Term::options("[--reason REASON]")},
                           "ends an agent's runs, one run, or a live sandbox's command"},
                          {{Term::options("--history"), Term::optional("AGENT")}, "earlier kills"}},
                .notes = kill_notes};
    }

    std::vector<Option> own_options() override {
        return {{"reason", 0, "REASON",
                 join(split(operators_kill_reasons), ", ") + "; the first three are violations",
                 [&](Text text) { reason = parse_kill_reason(text); },
                 value_is::one_of(operators_kill_reasons)},
                {"history", 0, "", "lists earlier kills", turn_on(history)}};
    }

    [[nodiscard]] Urgency urgency() const override { return Urgency::emergency; }

    int work(Console& console) override {
        if (const auto sandbox = history ? std::nullopt : sandbox_of_command(console.operand())) {
            if (reason) {
                throw InputError("--reason is for a whole run or sandbox, and {} is one command",
                                 quote(console.operand()));
            }
            return kill_command(console, *sandbox);
        }
        if (!history) {
            return kill_runs(console, reason.value_or(Reason::manual));
        }
        console.expect(!reason && console.operands().size() <= 1);
        print_events(console, {{"kill"}, console.operands().empty() ? "" : console.operand()});
        return 0;
    }
};

} // namespace

constexpr Subcommand ps_subcommand = {"ps", "lists the runs and live sandboxes under way",
                                      make_command<PsCommand>};
constexpr Subcommand kill_subcommand = {"kill", "ends a run, or all of an agent's",
                                        make_command<KillCommand>};

} // namespace agtsbx
