#include "run/planning_guard.h"

#include "base/units.h"

namespace agtsbx {
namespace {

/// A timeout that is meant for a very short command should still let that command start.
constexpr std::uint64_t least_planning_ms = 1000;

Ending planning_timeout(const Sourced<Limit>& timeout_ms) {
    return {Outcome::timeout,
            exit_status::timed_out,
            Reason::wall_time,
            fmt::format("timed out after {} ({}) while the run was being planned; the command did not start",
                        format_duration(timeout_ms.value.value_or(0)), timeout_ms.origin),
            {}};
}

} // namespace

PlanningGuard::PlanningGuard(const SignalWatcher* signals, const Sourced<Limit>& timeout_ms)
    : scope_([signals, timeout_ms, start = Clock::now()] {
          if (signals != nullptr) {
              signals->obey_while_waiting();
          }
          if (timeout_ms.value &&
              Clock::now() - start > Milliseconds(std::max(*timeout_ms.value, least_planning_ms))) {
              throw Cancelled(planning_timeout(timeout_ms));
          }
      }) {}

Sourced<Limit> timeout_option(const Request& request) {
    Sourced<Limit> timeout;
    for (const auto& [kind, value] : request.limits) {
        if (kind->member == &Limits::timeout_ms) {
            timeout = {value, "--timeout"};
        }
    }
    return timeout;
}

} // namespace agtsbx
