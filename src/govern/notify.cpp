#include "govern/notify.h"

#include "base/files.h"
#include "base/paths.h"
#include "base/poll_set.h"
#include "base/units.h"

#include <csignal>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

namespace agtsbx {
namespace {

/// The caller's PATH and folder may lead into a workspace, which a run may have written.
constexpr std::string_view system_path = "/usr/local/bin:/usr/bin:/bin";

std::string find_on_system(const std::string& name) {
    for (const std::string& folder : split(system_path, ":")) {
        if (std::string path = join_path(folder, name); exists(path)) {
            return path;
        }
    }
    throw SystemError(ENOENT, fmt::format("find {} in {}", name, system_path));
}

pid_t start(Strings command, int input) {
    const std::string program =
        command.front().starts_with('/') ? command.front() : find_on_system(command.front());
    Strings environment = {"PATH=" + std::string(system_path)};
    for (const char* name : {"HOME", "LANG", "TZ", "HTTPS_PROXY", "NO_PROXY", "DBUS_SESSION_BUS_ADDRESS"}) {
        if (const char* value = std::getenv(name)) {
            environment.push_back(fmt::format("{}={}", name, value));
        }
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    posix_spawn_file_actions_addchdir_np(&actions, "/");
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes); // With an empty signal mask.
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
    pid_t pid = 0;
    const int error = posix_spawn(&pid, program.c_str(), &actions, &attributes, pointers_to(command).data(),
                                  pointers_to(environment).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) {
        throw SystemError(error, "start " + program);
    }
    return pid;
}

/// Returns what went wrong, if anything.
std::string send(const std::string& line, const AlertRules& rules) {
    // A file, so that a program that does not read holds nothing up.
    const Fd input(check(memfd_create("alert", MFD_CLOEXEC), "make its input"));
    check(write_all(input.get(), line + "\n") ? lseek(input.get(), 0, SEEK_SET) : -1, "write its input");
    const pid_t pid = start(rules.command, input.get());

    const Fd process(syscall(SYS_pidfd_open, pid, 0));
    const Instant deadline = Clock::now() + Milliseconds(rules.command_timeout_ms);
    int status = 0;
    while (waitpid(pid, &status, WNOHANG) == 0) {
        if (Clock::now() >= deadline) {
            kill(-pid, SIGKILL);
            waitpid(pid, nullptr, 0);
            return "it took longer than notify.timeout, " + format_duration(rules.command_timeout_ms);
        }
        PollSet round;
        round.on_ready(process.get(), POLLIN, [] {});
        round.at(deadline, [] {});
        round.wait();
    }
    return status == 0         ? ""
           : WIFEXITED(status) ? fmt::format("it exited with {}", WEXITSTATUS(status))
                               : "a signal ended it";
}

} // namespace

void send_alerts(const Strings& lines, const AlertRules& rules, const Log& log) {
    for (const std::string& line : rules.command.empty() ? Strings() : lines) {
        std::string failure;
        try {
            failure = send(line, rules);
        } catch (const SystemError& error) {
            failure = error.what();
        }
        if (!failure.empty()) {
            log.warning("notify.command failed: " + failure);
        }
    }
}

} // namespace agtsbx
