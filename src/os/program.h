#pragma once

#include "base/clock.h"
#include "base/text.h"
#include "os/fd.h"
#include "os/poll_set.h"

#include <optional>

namespace agtsbx {

/// A program of the host's, run outside any sandbox. It starts in /, with the system's PATH and few
/// variables, because the caller's may lead into a workspace. It is killed with this object.
class HostProgram {
public:
    struct Setup {
        int input = -1; ///< -1 is /dev/null.
        int output = -1;
        int errors = -1;
        std::string_view passed_variables = {}; ///< Separated by spaces.
        Strings set_variables = {};
    };

    /// Throws SystemError if it is not installed or does not start.
    HostProgram(Strings command, const Setup& setup);
    HostProgram(const HostProgram&) = delete;
    HostProgram& operator=(const HostProgram&) = delete;
    ~HostProgram();

    /// Its exit status as a shell gives it; nothing at the deadline. `also` adds to each round of waiting.
    [[nodiscard]] std::optional<int> wait(Instant deadline = Instant::max(),
                                          const std::function<void(PollSet&)>& also = {});

private:
    pid_t pid_ = 0;
};

/// A file in memory, open at its start.
[[nodiscard]] Fd memory_file(std::string_view content = "");
/// The start of what has been written to such a file.
[[nodiscard]] std::string content_of(const Fd& file, std::size_t limit);

} // namespace agtsbx
