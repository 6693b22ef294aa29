#include "base/paths.h"
#include "base/units.h"
#include "cli/views/changes.h"
#include "cli/views/session_page.h"
#include "govern/trust/agents.h"
#include "report/table.h"
#include "run/dry_run.h"

#include <tuple>

namespace agtsbx {
namespace {

struct Choices {
    SessionRules rules;
    Request place;
    std::string agent_id;
    Preference preference = Preference::none;
    LockMode mode = LockMode::write;
    std::int64_t lock_ms = 5 * minute_ms;
    std::int64_t wait_ms = 0;
    bool apply = false;
    Strings given; ///< The names of the options.
};

std::vector<Option> options_for(Choices& c) {
    std::vector<Option> options = {
        {"isolation", 0, "LEVEL", "snapshot (the default), read-committed or serializable",
         [&](Text t) { c.rules.isolation = parse_enum<Isolation>(t); },
         value_is::one_of(enum_words<Isolation>)},
        {"max-participants", 0, "N", "how many agents (10)",
         [&](Text t) {
             c.rules.most_participants =
                 static_cast<std::int64_t>(parse_allowance(t, parse_count).value_or(INT64_MAX));
         }},
        {"max-duration", 0, "TIME", "then its runs are killed (1h)",
         [&](Text t) { c.rules.duration_ms = parse_period(t); }},
        {"min-score", 0, "0..1", "the stored score that an agent needs (0.6)",
         [&](Text t) { c.rules.least_score = parse_score(t).thousandths; }},
        {"workspace", 0, "DIR", "the shared folder (default: the current one)", set(c.place.workspace),
         value_is::folder()},
        {"agent-id", 0, "ID", "whose writes or lock", [&](Text t) { c.agent_id = parse_agent_id(t); }},
        {"resolve", 0, "mine|theirs", "whose version of each conflicting path stays",
         [&](Text t) { c.preference = static_cast<Preference>(parse_choice(t, "mine theirs") + 1); },
         value_is::one_of("mine theirs")},
        {"mode", 0, "MODE", "read, write (the default) or exclusive",
         [&](Text t) { c.mode = parse_enum<LockMode>(t); }, value_is::one_of(enum_words<LockMode>)},
        {"ttl", 0, "TIME", "when the lock lapses (5m)", [&](Text t) { c.lock_ms = parse_period(t); }},
        {"wait", 0, "TIME", "how long to wait for it (default: not at all)",
         [&](Text t) { c.wait_ms = parse_period(t); }},
        {"apply", 0, "", "writes the committed state to the real folder", turn_on(c.apply)}};
    for (Option& option : options) {
        option.take = [&c, name = option.name, take = option.take](Text text) {
            c.given.push_back(name);
            take(text);
        };
    }
    return options;
}

/// One use of the subcommand.
class SessionCall {
public:
    SessionCall(Console& console, const Choices& choices)
        : console_(console), choices_(choices), name_(parse_name(console.operands().at(1))),
          folder_(state_folder(console.host())) {}

    int create() {
        const Session session = Session::create(
            folder_, name_, workspace_to_stage(choices_.place, console_.host()), choices_.rules);
        const Json object = session_json(name_, session);
        record("session_created", {{"workspace", object["workspace"]},
                                   {"isolation", object["isolation"]},
                                   {"until", object["ends"]}});
        console_.answer(object, fmt::format("The session {} is open until {}.\n", name_,
                                            iso_time(session.metadata().ends())));
        return 0;
    }

    int show() {
        const Json object = session_json(name_, Session(folder_, name_));
        console_.answer(object, session_page(object));
        return 0;
    }

    int diff() {
        const Fd idle = await_agent(choices_.agent_id);
        std::optional<Session> session(std::in_place, folder_, name_);
        const std::optional<WorkLayer> layer = session->uncommitted_layer(choices_.agent_id);
        const Changes changes = layer ? changes_to_show(*layer, console_.host()) : Changes();
        const std::string scratch = fmt::format("{}/patch-{}", session->folder(), getpid());
        session.reset(); // A pager may take its time.
        print_changes(console_, changes, scratch);
        return 0;
    }

    int commit() {
        const Fd idle = await_agent(choices_.agent_id);
        const SessionCommitReport report = Session(folder_, name_).commit(free_agent(), choices_.preference);
        Json conflicts = Json::array();
        for (const auto& [path, other, number] : report.conflicts) {
            conflicts.push_back(
                {{"path", path}, {"agents", Json::array({choices_.agent_id, other})}, {"commit", number}});
            if (conflicts.size() <= 10) {
                Log().error(fmt::format("conflict on {}: {} wrote it without having seen the commit {} of {}",
                                        path, choices_.agent_id, number, other));
            }
        }
        if (!report.is_made) {
            Log().error("nothing was committed, and the writes are kept; choose with --resolve mine or "
                        "--resolve theirs");
        }
        record(report.is_made ? "session_committed" : "session_conflict",
               {{"change_count", report.applied.size()}, {"conflict_count", conflicts.size()}});
        console_.answer(
            {{"ok", report.is_made}, {"changes", changes_json(report.applied)}, {"conflicts", conflicts}},
            report.is_made ? change_lines(report.applied) : "");
        return report.is_made ? 0 : exit_status::negative_answer;
    }

    int discard() {
        const Fd idle = await_agent(choices_.agent_id);
        discard_and_record(
            console_, [&] { Session(folder_, name_).discard(choices_.agent_id); },
            [&] { record("session_discarded", Json::object()); });
        console_.answer({{"ok", true}},
                        fmt::format("The uncommitted writes of {} are discarded.\n", choices_.agent_id));
        return 0;
    }

    int lock() {
        const Instant deadline = Clock::now() + Milliseconds(choices_.wait_ms);
        IntentLock wanted{choices_.agent_id, locked_path(), choices_.mode};
        std::optional<IntentLock> in_the_way;
        wait_for("the lock", [&] {
            const bool may_wait = Clock::now() < deadline;
            wanted.expires = timestamp_now() + choices_.lock_ms;
            in_the_way = Session(folder_, name_).lock(free_agent(), wanted, may_wait);
            return !in_the_way || !may_wait;
        });
        if (in_the_way) {
            return console_.decline(Reason::path_locked,
                                    fmt::format("{} has a {} lock on {} until {}", in_the_way->agent,
                                                word_for(in_the_way->mode),
                                                quote(in_the_way->path.empty() ? "." : in_the_way->path),
                                                iso_time(in_the_way->expires)));
        }
        record("session_locked",
               {{"path", wanted.path}, {"mode", word_for(wanted.mode)}, {"until", iso_time(wanted.expires)}});
        console_.answer({{"ok", true}, {"expires", iso_time(wanted.expires)}},
                        fmt::format("Locked until {}.\n", iso_time(wanted.expires)));
        return 0;
    }

    int unlock() {
        const auto path = console_.operands().size() > 2 ? std::optional(locked_path()) : std::nullopt;
        if (Session(folder_, name_).unlock(choices_.agent_id, path) == 0) {
            return console_.decline(Reason::not_locked, choices_.agent_id + " holds no such lock");
        }
        record("session_unlocked", {{"path", or_null(path)}});
        console_.answer({{"ok", true}}, "Unlocked.\n");
        return 0;
    }

    int close() {
        const std::vector<Fd> idle = end_all_runs();
        const Strings protected_paths =
            protected_paths_in(Session(folder_, name_).metadata().workspace, console_.host());
        const Closing closing = Session(folder_, name_).close(choices_.apply, protected_paths);
        record(closing.commit.conflicts.empty() ? "session_closed" : "session_conflict",
               {{"change_count", closing.commit.applied.size()}, {"stages", closing.stages}});
        if (!closing.stages.empty()) {
            Log().warning("what was not applied is kept as a stage: " + join(closing.stages, ", "));
        }
        if (choices_.apply || !closing.commit.applied.empty()) {
            return report_commit(console_, closing.commit, {{"stages", closing.stages}});
        }
        console_.answer({{"ok", true}, {"stages", closing.stages}},
                        fmt::format("The session {} is closed.\n", name_));
        return 0;
    }

private:
    [[nodiscard]] Agent free_agent() {
        Agent agent = read_agent(console_.state(), choices_.agent_id);
        refuse_if_quarantined(agent);
        return agent;
    }

    [[nodiscard]] Fd await_agent(const std::string& agent) const {
        if (!Session(folder_, name_).metadata().participants.contains(agent)) {
            throw Refusal(Reason::not_a_participant, "{} takes no part in the session {}", agent, name_);
        }
        Fd lock;
        wait_for("the run of " + agent,
                 [&] { return static_cast<bool>(lock = Session(folder_, name_).try_lock_agent(agent)); });
        return lock;
    }

    [[nodiscard]] std::vector<Fd> end_all_runs() const {
        Session(folder_, name_).set_closing(true);
        std::vector<Fd> locks;
        const SessionMetadata metadata = Session(folder_, name_).metadata();
        for (const auto& entry : metadata.participants) {
            // A run that has only just entered cannot be reached yet, so the order is repeated.
            wait_for("the run of " + entry.first, [&] {
                for (const LiveRun& run : LiveRun::list(folder_, entry.first)) {
                    if (run.run_id() == entry.second.last_run_id) {
                        run.send({Reason::session_timeout, Milliseconds(0)});
                    }
                }
                return static_cast<bool>(
                    locks.emplace_back(Session(folder_, name_).try_lock_agent(entry.first)));
            });
        }
        return locks;
    }

    /// From the workspace. A relative path starts at the current folder if that is in the workspace.
    [[nodiscard]] std::string locked_path() const {
        const std::string workspace = Session(folder_, name_).metadata().workspace;
        const std::string& here = console_.host().current_folder;
        const std::string path =
            resolve(join_path(is_within(here, workspace) ? here : workspace, console_.operands().at(2))).path;
        if (!is_within(path, workspace)) {
            throw InputError("{} is not in the session's workspace, {}", quote(path), workspace);
        }
        return path.substr(std::min(workspace.size() + 1, path.size()));
    }

    void record(const char* type, const Json& fields) {
        Json all = {{"session", name_}};
        all.update(fields);
        console_.state().change([&] { console_.state().record(type, {choices_.agent_id}, all); });
    }

    Console& console_;
    const Choices& choices_;
    std::string name_;
    std::string folder_;
};

struct SessionAction {
    std::string_view verb;
    int (SessionCall::*act)();
    std::string_view options;
};

constexpr auto session_actions = std::to_array<SessionAction>({
    {"create", &SessionCall::create, "isolation max-participants max-duration min-score workspace"},
    {"show", &SessionCall::show, ""},
    {"diff", &SessionCall::diff, "agent-id"},
    {"commit", &SessionCall::commit, "agent-id resolve"},
    {"discard", &SessionCall::discard, "agent-id"},
    {"lock", &SessionCall::lock, "agent-id mode ttl wait"},
    {"unlock", &SessionCall::unlock, "agent-id"},
    {"close", &SessionCall::close, "apply"},
});

int list_sessions(Console& console) {
    const std::string folder = state_folder(console.host());
    Json objects = Json::array();
    std::vector<Strings> rows;
    const int status = list_each(Session::names(folder), [&](Text name) {
        const Json& object = objects.emplace_back(session_json(name, Session(folder, name)));
        rows.push_back({name, object["state"], object["isolation"],
                        std::to_string(object["participants"].size()), object["workspace"]});
    });
    console.answer(objects, table_of({"SESSION", "STATE", "ISOLATION", "AGENTS", "WORKSPACE"}, rows,
                                     "There is no session."));
    return status;
}

constexpr std::string_view session_notes =
    R"(`agtsbx --session NAME --agent-id ID -- COMMAND` runs in one. A conflict or a refused lock exits with 1.
)";

struct SessionCommand : ConsoleCommand {
    Choices choices;

    [[nodiscard]] CommandUsage usage() const override {
        return {
            .forms = {{{Term::verb("create"), Term::operand("NAME"),
                        Term::options("[--isolation LEVEL] [--max-participants N] [--max-duration TIME] "
                                      "[--min-score SCORE] [--workspace DIR]")}},
                      {{Term::verb("list")}},
                      {{Term::verb("show"), Term::operand("NAME")},
                       "its agents, locks, and commits in causal order"},
                      {{Term::verb("diff"), Term::operand("NAME"), Term::options("--agent-id ID")},
                       "the agent's uncommitted writes, as a patch"},
                      {{Term::verb("commit"), Term::operand("NAME"),
                        Term::options("--agent-id ID [--resolve mine|theirs]")}},
                      {{Term::verb("discard"), Term::operand("NAME"), Term::options("--agent-id ID")}},
                      {{Term::verb("lock"), Term::operand("NAME"), Term::operand("PATH", value_is::file()),
                        Term::options(
                            "--agent-id ID [--mode read|write|exclusive] [--ttl TIME] [--wait TIME]")}},
                      {{Term::verb("unlock"), Term::operand("NAME"), Term::optional("PATH", value_is::file()),
                        Term::options("--agent-id ID")}},
                      {{Term::verb("close"), Term::operand("NAME"), Term::options("[--apply]")},
                       "what is not applied is kept as a stage"}},
            .notes = session_notes,
            .purpose_gap = 8};
    }

    std::vector<Option> own_options() override { return options_for(choices); }

    int work(Console& console) override {
        const std::string& verb = console.verb();
        if (verb == "list") {
            console.expect(choices.given.empty());
            return list_sessions(console);
        }
        const auto* action = std::ranges::find(session_actions, verb, &SessionAction::verb);
        console.expect(action != session_actions.end());
        const Strings allowed = split(action->options);
        for (const std::string& option : choices.given) {
            if (!contains(allowed, option)) {
                throw InputError("session {} takes no --{}", verb, option);
            }
        }
        if (contains(allowed, "agent-id") && choices.agent_id.empty()) {
            throw InputError("session {} needs --agent-id", verb);
        }
        // What could not be recorded is not begun. A discard may have to make room for its record first.
        if (verb != "discard") {
            std::ignore = console.state();
        }
        return (SessionCall(console, choices).*action->act)();
    }
};

} // namespace

constexpr Subcommand session_subcommand = {"session", "a workspace that several agents share",
                                           make_command<SessionCommand>};

} // namespace agtsbx
