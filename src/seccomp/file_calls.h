#pragma once

#include "seccomp/compile.h"

#include <span>

namespace agtsbx {

/// A system call that names a file.
struct FileCall {
    enum class Use { look, open, change, bind };

    const char* name;
    Use use;
    int folder; ///< Which argument is the folder that the path starts from, or -1.
    int path;
    int flags = -1; ///< Of an open.
};

/// By its number here. A call that names two files has two entries.
[[nodiscard]] std::vector<FileCall> file_calls_numbered(int number);

/// Stops a thread for its tracer at each of those calls.
[[nodiscard]] BpfProgram compile_file_trace();

} // namespace agtsbx
