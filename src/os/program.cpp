#include "os/program.h"

#include "base/error.h"
#include "base/paths.h"
#include "os/files.h"

#include <csignal>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

namespace agtsbx {
namespace {

constexpr std::string_view system_path = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";

std::string find_on_system(const std::string& name) {
    for (const std::string& folder : split(system_path, ":")) {
        if (std::string path = join_path(folder, name); exists(path)) {
            return path;
        }
    }
    throw SystemError(ENOENT, fmt::format("find {} in {}", name, system_path));
}

} // namespace

HostProgram::HostProgram(Strings command, const Setup& setup) {
    const std::string program =
        command.front().starts_with('/') ? command.front() : find_on_system(command.front());
    Strings environment = setup.set_variables;
    environment.push_back(fmt::format("PATH={}", system_path));
    for (const std::string& name : split(setup.passed_variables)) {
        if (const char* value = std::getenv(name.c_str())) {
            environment.push_back(fmt::format("{}={}", name, value));
        }
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int stream = 0;
    for (const int source : {setup.input, setup.output, setup.errors}) {
        source < 0 ? posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0)
                   : posix_spawn_file_actions_adddup2(&actions, source, stream);
        ++stream;
    }
    posix_spawn_file_actions_addchdir_np(&actions, "/");
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes); // With an empty signal mask.
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
    const int error = posix_spawn(&pid_, program.c_str(), &actions, &attributes, pointers_to(command).data(),
                                  pointers_to(environment).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) {
        throw SystemError(error, "start " + program);
    }
}

HostProgram::~HostProgram() {
    if (pid_ > 0) {
        kill(-pid_, SIGKILL);
        waitpid(pid_, nullptr, 0);
    }
}

std::optional<int> HostProgram::wait(Instant deadline, const std::function<void(PollSet&)>& also) {
    const Fd process(check(syscall(SYS_pidfd_open, pid_, 0), "wait for a program"));
    int status = 0;
    while (check(waitpid(pid_, &status, WNOHANG), "wait for a program") == 0) {
        if (Clock::now() >= deadline) {
            return std::nullopt;
        }
        PollSet round;
        round.on_ready(process.get(), POLLIN, [] {});
        round.at(deadline, [] {});
        if (also) {
            also(round);
        }
        round.wait();
    }
    pid_ = 0;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

Fd memory_file(std::string_view content) {
    Fd file(check(memfd_create("agtsbx", MFD_CLOEXEC | MFD_ALLOW_SEALING), "make a file in memory"));
    check(write_all(file.get(), content) ? lseek(file.get(), 0, SEEK_SET) : -1, "write a file in memory");
    return file;
}

std::string content_of(const Fd& file, std::size_t limit) {
    check(lseek(file.get(), 0, SEEK_SET), "read a file in memory");
    return read_up_to(file.get(), limit);
}

} // namespace agtsbx
