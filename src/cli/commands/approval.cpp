#include "cli/console.h"
#include "govern/approvals/approvals.h"
#include "govern/views.h"

namespace agtsbx {
namespace {

constexpr std::string_view verdict_notes =
    R"(ID is that of a run in `agtsbx approvals`. Exits with 1 if it is no longer waiting.
)";

template <Verdict verdict>
struct VerdictCommand : ConsoleCommand {
    std::string reason;

    [[nodiscard]] CommandUsage usage() const override {
        return {.forms = {{{Term::operand("ID"), Term::options("[--reason TEXT]")}}},
                .notes = verdict_notes,
                .shown_names = {"approve", "reject"}};
    }

    std::vector<Option> own_options() override {
        return {
            {"reason", 0, "TEXT", "why, for the record", [&](Text text) { reason = parse_remark(text); }}};
    }

    int work(Console& console) override {
        const std::string& prefix = console.operand();
        State& state = console.state();
        std::optional<std::string> id;
        state.change([&] {
            std::map<std::string, Subject> waiting;
            Strings ids;
            for (const PendingApproval& pending : pending_approvals(state)) {
                waiting[ids.emplace_back(pending.run.subject.run_id)] = pending.run.subject;
            }
            id = complete_run_id(prefix, ids);
            if (id) {
                decide_approval(state, waiting.at(*id), verdict, "command", reason);
            }
        });
        if (!id) {
            return console.decline(
                Reason::not_pending,
                fmt::format("no run with the id {} is waiting; see `agtsbx approvals`", quote(prefix)));
        }
        console.answer({{"ok", true}, {"run_id", *id}, {"verdict", word_for(verdict)}},
                       fmt::format("The run {} is {}.\n", *id, word_for(verdict)));
        return 0;
    }
};

struct ApprovalsCommand : ConsoleCommand {
    [[nodiscard]] CommandUsage usage() const override {
        return {.forms = {{{Term::optional("ID")}, "the runs that wait for a person, each with its plan"}}};
    }

    int work(Console& console) override {
        console.expect(console.operands().size() <= 1);
        Json objects = Json::array();
        Strings pages;
        for (const PendingApproval& pending : pending_approvals(console.state())) {
            if (is_named_by(pending.run, console.operands())) {
                objects.push_back(json_of(pending));
                pages.push_back(fmt::format("{}\nUntil {}: agtsbx approve {}\n", pending.plan,
                                            iso_time(pending.expires), pending.run.subject.run_id));
            }
        }
        console.answer(objects, pages.empty() ? "Nothing waits for approval.\n" : join(pages, "\n\n"));
        return 0;
    }
};

} // namespace

constexpr Subcommand approvals_subcommand = {"approvals", "lists the runs that wait for a person",
                                             make_command<ApprovalsCommand>};
constexpr Subcommand approve_subcommand = {"approve", "lets one of them start",
                                           make_command<VerdictCommand<Verdict::approved>>};
constexpr Subcommand reject_subcommand = {"reject", "refuses one of them",
                                          make_command<VerdictCommand<Verdict::rejected>>};

} // namespace agtsbx
