#pragma once

namespace agtsbx {

/// Replaces this process's arguments with "agtsbx". Whoever can see a process can read them in
/// /proc/PID/cmdline, even if it is not dumpable, and the operator's may hold secrets.
void erase_own_arguments();

} // namespace agtsbx
