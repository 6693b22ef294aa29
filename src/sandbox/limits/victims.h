#pragma once

#include "os/processes.h"
#include "plan/plan.h"

#include <map>
#include <set>

namespace agtsbx {

// Which processes end when a limit is reached and the sandbox is to go on. Each function is given the
// sandbox's processes without init, and `monitors`: those that only look after a live sandbox's commands.

/// Whether a breach of that limit ends only some processes. A kill switch for it ends everything.
[[nodiscard]] bool spares_sandbox(const Plan& plan, Reason limit);

/// The process with the most resident memory, and all beneath it.
[[nodiscard]] std::set<pid_t> victims_for_memory(const std::vector<ProcessState>& all,
                                                 const std::set<pid_t>& monitors);

/// The process with the most children and all beneath it, again and again until `limit` are left.
[[nodiscard]] std::set<pid_t> victims_for_processes(std::vector<ProcessState> all,
                                                    const std::set<pid_t>& monitors, std::uint64_t limit);

/// The whole command whose processes have used the most CPU time. `ticks` has what each has used lately.
[[nodiscard]] std::set<pid_t> victims_for_cpu(const std::vector<ProcessState>& all,
                                              const std::map<pid_t, std::uint64_t>& ticks);

} // namespace agtsbx
