#include "run/admit.h"

#include "base/units.h"

namespace agtsbx {
namespace {

/// No quota bounds how often a request is rejected, so this bounds what it leaves in the audit trail.
constexpr std::size_t largest_page_for_client = 512 * kib;

bool needs_approval(const Prepared& prepared) {
    return !prepared.policy.approval_rule.empty() && !prepared.plan.obstacle;
}

std::string approval_page(const Prepared& prepared, const Preview& shown, RunRecords& records) {
    const std::string page = prepared.needs_sandbox ? preview_page(shown) : host_task_page(shown);
    // A person cannot be asked to approve a part of it.
    if (prepared.request.narrowing && page.size() > largest_page_for_client) {
        throw InputError("the request is too large for a person to approve: the limit is {} of text",
                         format_size(largest_page_for_client));
    }
    const std::optional<std::string> code = records.show_code();
    return page + (code ? "\nThe code is in " + escape(*code) + "\n" : "");
}

/// `approved` is the fingerprint of what a person has approved, if anyone was asked.
void renew_after_waiting(Preparation& preparation, const std::optional<std::string>& approved) {
    preparation.renew();
    const Prepared& prepared = preparation.prepared();
    if (approved ? fingerprint_of(prepared.preview()) != *approved : needs_approval(prepared)) {
        throw Refusal(Reason::plan_changed,
                      "the plan, or a file that the command names, has changed while the run waited; "
                      "an approval covers only what was shown");
    }
}

} // namespace

void admit(Preparation& preparation, Governor& governor, const SignalWatcher& signals, RunRecords& records) {
    const Prepared& prepared = preparation.prepared();
    records.name_code();
    std::optional<std::string> approved;
    if (needs_approval(prepared)) {
        const Preview shown = prepared.preview();
        approved = fingerprint_of(shown);
        governor.await_approval(prepared.policy, approval_page(prepared, shown, records), signals);
        renew_after_waiting(preparation, approved);
    }
    while (!governor.admit(prepared.policy, signals)) {
        renew_after_waiting(preparation, approved);
        records.name_code();
    }
    records.keep_code();
}

} // namespace agtsbx
