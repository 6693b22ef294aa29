#include "cli/console.h"
#include "govern/approvals/approvals.h"
#include "govern/views.h"

namespace agtsbx {
namespace {

constexpr std::string_view approvals_usage = R"(Usage:
  agtsbx approvals [ID]  the runs that wait for a person, each with its plan
)";

constexpr std::string_view verdict_usage = R"(Usage:
  agtsbx approve ID [--reason TEXT]
  agtsbx reject ID [--reason TEXT]

ID is that of a run in `agtsbx approvals`. Exits with 1 if it is no longer waiting.
)";

int decide(const Strings& arguments, Verdict verdict) {
    std::string reason;
    const Option option{"reason", 0, "TEXT", "why, for the record",
                        [&](Text text) { reason = parse_remark(text); }};
    return at_console(arguments, verdict_usage, {option}, [&](Console& console) {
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
                "not_pending",
                fmt::format("no run with the id {} is waiting; see `agtsbx approvals`", quote(prefix)));
        }
        console.answer({{"ok", true}, {"run_id", *id}, {"verdict", word_for(verdict)}},
                       fmt::format("The run {} is {}.\n", *id, word_for(verdict)));
        return 0;
    });
}

} // namespace

int approvals_command(const Strings& arguments) {
    return at_console(arguments, approvals_usage, {}, [](Console& console) {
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
    });
}

int approve_command(const Strings& arguments) {
    return decide(arguments, Verdict::approved);
}

int reject_command(const Strings& arguments) {
    return decide(arguments, Verdict::rejected);
}

} // namespace agtsbx
