#pragma once

#include <functional>
#include <sys/types.h>

namespace agtsbx {

/// Runs `work` in a new process that borrows this one's memory and descriptors while this one waits. It
/// is for what cannot be undone, such as entering a user namespace. Whatever `work` throws is thrown
/// here. `afterwards` gets the process id, before the ended process is reaped.
void in_helper_process(int clone_flags, const std::function<void()>& work,
                       const std::function<void(pid_t)>& afterwards = {});

} // namespace agtsbx
