#include "sandbox/protocol/endings.h"

#include "base/error.h"
#include "base/escape.h"

#include <csignal>
#include <cstring>
#include <sys/wait.h>

namespace agtsbx {

Ending ending_for_status(int status, bool was_asked_for) {
    if (WIFEXITED(status)) {
        return {Outcome::exited, WEXITSTATUS(status), Reason::none, "", {}};
    }
    const int signal = WTERMSIG(status);
    const char* name = sigabbrev_np(signal);
    Ending ending{Outcome::signalled, exit_status::first_signal + signal, Reason::none,
                  name != nullptr ? fmt::format("the command was ended by SIG{}", name)
                                  : fmt::format("the command was ended by signal {}", signal),
                  signal};
    if (signal == SIGSYS) {
        ending.message += "; a sandbox refuses system calls of other ABIs, such as 32-bit ones";
    } else if (signal == SIGXFSZ) {
        ending.message += ": a file grew past its limit; raise it with --max-file-size";
    } else if (was_asked_for || signal == SIGPIPE || signal == SIGINT) {
        ending.message.clear(); // No shell remarks on these either.
    }
    return ending;
}

Ending ending_for_exec_failure(const Message& message) {
    const std::string program = quote(message.read_text());
    if (message.value == ENOENT) {
        return {
            Outcome::setup_failed,
            exit_status::not_found,
            Reason::not_found,
            fmt::format("cannot run {}: its interpreter or loader is not in the sandbox; add it with --ro",
                        program),
            {}};
    }
    return {Outcome::setup_failed,
            exit_status::denied,
            Reason::not_executable,
            fmt::format("cannot run {}: {}", program, describe_errno(message.value)),
            {}};
}

} // namespace agtsbx
