#include "base/units.h"
#include "cli/views/events.h"
#include "govern/records/verification.h"
#include "govern/state_watch.h"
#include "model/result.h"

namespace agtsbx {
namespace {

Head parse_saved_head(Text text) {
    const bool is_file = !parse_head(text) && exists(text);
    const std::optional<Head> head =
        parse_head(trim(is_file ? read_named_file(text, "the file", kib) : text));
    if (!head) {
        throw InputError(
            "{} is neither SEQ:HASH, as `agtsbx audit head` prints it, nor a file that holds that",
            quote(text));
    }
    return *head;
}

Verification verify_file(Console& console, const std::string& path, const Anchors& anchors) {
    const Fd file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file || S_ISDIR(status_of(file.get()).st_mode)) {
        throw InputError("cannot read {}: {}", path, describe_errno(file ? EISDIR : errno));
    }
    const bool compares = anchors.heads.empty() && Database::exists_in(state_folder(console.host()));
    return verify_export(file.get(), compares ? &console.state().database() : nullptr, anchors);
}

int verify(Console& console, const Anchors& anchors) {
    const Strings& operands = console.operands();
    if (const std::string folder = state_folder(console.host());
        operands.size() == 1 && !Database::exists_in(folder)) {
        Log().warning("nothing has been recorded in " + folder);
    }
    const auto [chain, is_anchored] = operands.size() == 2
                                          ? verify_file(console, operands[1], anchors)
                                          : verify_database(console.state().database(), anchors);
    const bool holds = chain.bad_seq() == 0;
    if (holds && !is_anchored) {
        Log().warning("there is no saved head for this chain here, so a cut or a rewrite would not show; "
                      "give one with --head");
    }
    console.answer(
        {{"ok", holds},
         {"anchored", is_anchored},
         {"events", chain.count()},
         {"head", chain.head().text()},
         {"bad_event", holds ? Json() : Json(chain.bad_seq())},
         {"cause", text_or_null(chain.cause())}},
        holds ? fmt::format("The chain holds: {} events, up to {}\n", chain.count(), chain.head().text())
              : fmt::format("The chain is broken at event {}: {}.\n", chain.bad_seq(), chain.cause()));
    return holds ? 0 : exit_status::negative_answer;
}

int go_on_after_loss(Console& console) {
    bool had_loss = false;
    console.state().change([&] {
        had_loss = accept_loss(console.state().database(), trace_id_from(console.host().environment));
    });
    if (!had_loss) {
        return console.decline(Reason::no_loss, "the database has lost no event");
    }
    console.answer({{"ok", true}},
                   "The loss is on record. Check the scores and quarantines, which may have gone back.\n");
    return 0;
}

void export_chain(Database& database) {
    std::string pending;
    for_each_event(database, INT64_MIN, begin_export(database), [&](const std::string& line) {
        pending += line + "\n";
        if (pending.size() > 64 * kib) {
            print(pending);
            pending.clear();
        }
        return true;
    });
    print(pending);
}

/// Until it is interrupted, or its reader has gone.
void follow(Console& console, const EventFilter& filter, std::int64_t seen) {
    const StateWatch changes(console.state().folder());
    for (bool has_reader = true; has_reader;) {
        if (const std::int64_t last = last_seq(console.state().database()); last > seen) {
            print_events(console, filter, std::exchange(seen, last) + 1, last);
        }
        PollSet round;
        round.on_ready(STDOUT_FILENO, 0, [&] { has_reader = false; });
        changes.watch(round, [] {});
        round.wait();
    }
}

struct AuditCommand : ConsoleCommand {
    EventFilter filter;
    std::optional<std::uint64_t> last;
    Anchors anchors;

    [[nodiscard]] CommandUsage usage() const override {
        return {
            .forms = {{{Term::verb("list"), Term::options("[FILTERS] [--last N]")},
                       "the events, oldest first"},
                      {{Term::verb("follow"), Term::options("[FILTERS] [--last N]")},
                       "each new one as it comes"},
                      {{Term::verb("export")}, "the whole chain, as JSON Lines"},
                      {{Term::verb("head")}, "SEQ:HASH of the last event, to keep elsewhere"},
                      {{Term::verb("verify"), Term::optional("FILE", value_is::file()),
                        Term::options("[--head HEAD] [--from N]")},
                       "the database, or an export; exits with 1 if it is broken"},
                      {{Term::verb("accept-loss")}, "goes on with a database that has lost its last events"}},
            .purpose_gap = 3};
    }

    std::vector<Option> own_options() override {
        return {{"agent-id", 0, "ID", "only this agent's events", [&](Text text) { filter.agent_id = text; }},
                {"run-id", 0, "ID", "only this run's", [&](Text text) { filter.run_id = text; }},
                {"trace-id", 0, "ID", "only this trace's", [&](Text text) { filter.trace_id = text; }},
                {"type", 0, "TYPE,...", "only these types, such as violation",
                 [&](Text text) { append(filter.types, split(text, ", ")); }, value_is::comma_list()},
                {"last", 0, "N", "only the latest N", [&](Text text) { last = parse_count(text); }},
                {"head", 0, "HEAD|FILE", "a saved head that the chain has to reach",
                 [&](Text text) { anchors.heads.push_back(parse_saved_head(text)); }, value_is::file()},
                {"from", 0, "N", "starts checking at that event", [&](Text text) {
                     anchors.first_seq =
                         static_cast<std::int64_t>(std::max<std::uint64_t>(parse_count(text), 1));
                 }}};
    }

    int work(Console& console) override {
        const std::string& action = console.verb();
        const bool lists = action == "list" || action == "follow";
        const bool has_filter =
            last || !filter.types.empty() || !(filter.agent_id + filter.run_id + filter.trace_id).empty();
        console.expect(lists || !has_filter);
        if (action == "verify") {
            return verify(console, anchors);
        }
        console.expect(anchors.heads.empty() && anchors.first_seq == 1);
        if (action == "accept-loss") {
            return go_on_after_loss(console);
        }
        Database& database = console.state().database();
        const std::int64_t end = last_seq(database);
        if (action == "export") {
            export_chain(database);
        } else if (action == "head") {
            const std::optional<Head> saved = saved_head(database);
            if (!saved && end > 0) {
                database.fail("has lost its saved head; `agtsbx audit verify` prints the last event's");
            }
            console.answer({{"head", saved.value_or(Head()).text()}}, saved.value_or(Head()).text() + "\n");
        } else {
            const bool from_start = action == "list" && !last;
            print_events(console, filter,
                         from_start ? 0 : start_of_last(database, filter, last.value_or(0), end), end);
        }
        if (action == "follow") {
            follow(console, filter, end);
        }
        return 0;
    }
};

} // namespace

constexpr Subcommand audit_subcommand = {"audit", "lists, verifies, exports and follows the audit trail",
                                         make_command<AuditCommand>};

} // namespace agtsbx
