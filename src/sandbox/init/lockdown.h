#pragma once

#include "plan/plan.h"
#include "seccomp/compile.h"

namespace agtsbx {

/// Takes on the sandbox's user and group. Capabilities in the new user namespace survive this.
void become_user(const Identity& identity);

/// Empties all five capability sets for good, and sets no-new-privileges. `bounding_set_too` may be
/// false only where the process has no capability to drop that set with.
void drop_privileges(bool bounding_set_too);

/// Returns what seccomp(2) does.
[[nodiscard]] long load_filter(BpfProgram instructions, unsigned long flags = 0);

/// Loads the plan's seccomp filter, for this process and all that it starts. Returns the listener.
[[nodiscard]] Fd install_filter(const Plan& plan);

/// The same for a kernel without notification: what would be reported stops for a tracer instead.
void install_traced_filter(const Plan& plan);

/// Writes the id maps of a new user namespace, for the one user and group.
void write_id_maps(const std::string& process, const Identity& identity);

/// Enters the plan's AppArmor profile, if it has one. `proc` shows this process.
void enter_apparmor(const Plan& plan, int proc);

void install_gateway_filter();

/// Keeps all that this process starts from lowering the resource limits or the priority of PID 1. The kernel
/// asks only for the same user there, and kills even PID 1 at a limit on CPU time.
void protect_init_from_commands();

} // namespace agtsbx
