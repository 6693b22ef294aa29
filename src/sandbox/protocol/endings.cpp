#include "sandbox/protocol/endings.h"

#include "base/error.h"
#include "base/escape.h"
#include "base/units.h"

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

std::optional<Ending> ending_for_denial(const Denial& denial, const Monitoring& monitoring) {
    const std::optional<KillSwitch> set_off = monitoring.switch_for(denial);
    if (!set_off) {
        return std::nullopt;
    }
    return Ending{Outcome::killed, exit_status::killed, reason_for(*set_off),
                  fmt::format("killed: it tried {}, and kill_switches has {} ({})", what_was_tried(denial),
                              word_for(*set_off), monitoring.kill_switches.at(*set_off)),
                  SIGKILL};
}

Ending ending_for_supervisor_failure(const Error& error) {
    return {Outcome::killed, exit_status::killed, error.reason(),
            fmt::format("killed: the supervisor {}", error.what()), SIGKILL};
}

Ending ending_for_lost_init() {
    return {Outcome::killed, exit_status::killed, Reason::init_lost,
            "killed: the sandbox's init process was ended", SIGKILL};
}

Usage usage_in(const rusage& reaped) {
    const auto seconds_in = [](const timeval& time) {
        return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
    };
    return {.cpu_seconds = seconds_in(reaped.ru_utime) + seconds_in(reaped.ru_stime),
            .peak_memory_bytes = static_cast<std::uint64_t>(reaped.ru_maxrss) * kib};
}

} // namespace agtsbx
