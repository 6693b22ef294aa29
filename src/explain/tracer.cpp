#include "explain/tracer.h"

#include "base/error.h"
#include "base/paths.h"
#include "sandbox/notify/blocked_thread.h"
#include "seccomp/file_calls.h"

#include <climits>
#include <csignal>
#include <set>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unordered_set>

namespace agtsbx {
namespace {

std::optional<std::string> socket_path(BlockedThread& caller, std::uint64_t address) {
    const sa_family_t family = AF_UNIX;
    const bool is_local = caller.read_bytes(address, sizeof family) ==
                          std::string_view(reinterpret_cast<const char*>(&family), sizeof family);
    return is_local ? caller.read_string(address + sizeof family) : std::nullopt;
}

class TraceLoop {
public:
    TraceLoop(int socket, bool keeps_all) : socket_(socket), keeps_all_(keeps_all) {}

    void follow() {
        int status = 0;
        for (pid_t thread = 0; (thread = waitpid(-1, &status, __WALL)) > 0;) {
            if (WIFSTOPPED(status)) {
                resume(thread, status >> 16, WSTOPSIG(status));
            } else {
                calls_.erase(thread);
                processes_.erase(thread);
            }
        }
    }

private:
    void resume(pid_t thread, int event, long signal) {
        constexpr long end_of_call = SIGTRAP | 0x80;
        if (event == PTRACE_EVENT_SECCOMP) {
            calls_[thread] = details_of(thread);
            ptrace(PTRACE_SYSCALL, thread, 0L, 0L);
            return;
        }
        if (signal == end_of_call) {
            judge_call(thread);
        } else if (event == PTRACE_EVENT_EXEC && keeps_all_) {
            BlockedThread caller(thread);
            tell({TracedAccess::Kind::started, false, caller.started_by().value_or("")});
            tell({TracedAccess::Kind::running, false, caller.own_program()});
        } else if ((event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK) && keeps_all_) {
            count_child_of(thread);
        }
        const bool is_job_stop = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
        ptrace(is_job_stop ? PTRACE_LISTEN : PTRACE_CONT, thread, 0L,
               event == 0 && signal != end_of_call ? signal : 0L);
    }

    static __ptrace_syscall_info details_of(pid_t thread) {
        __ptrace_syscall_info details{};
        ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof details, &details);
        return details;
    }

    void judge_call(pid_t thread) {
        const __ptrace_syscall_info end = details_of(thread);
        // Next time the folder may not be there yet, so trying to make it counts as making it.
        const bool failed = end.exit.is_error != 0 && end.exit.rval != -EEXIST;
        if (failed ? !contains(std::array<long, 4>{ENOENT, EACCES, EROFS, EBUSY}, -end.exit.rval)
                   : !keeps_all_) {
            return;
        }
        const auto& call = calls_[thread].seccomp;
        BlockedThread caller(thread);
        for (const FileCall& use : file_calls_numbered(static_cast<int>(call.nr))) {
            const std::uint64_t flags = use.flags < 0 ? 0 : call.args[use.flags];
            const bool writes =
                use.use >= FileCall::Use::change || (flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC)) != 0;
            const bool only_looks = use.use == FileCall::Use::look || (flags & O_PATH) != 0;
            const std::optional<std::string> path = use.use == FileCall::Use::bind
                                                        ? socket_path(caller, call.args[use.path])
                                                        : caller.read_string(call.args[use.path]);
            const int folder = use.folder < 0 ? AT_FDCWD : static_cast<int>(call.args[use.folder]);
            if (const auto whole = path && !path->empty() ? caller.whole_path(folder, *path) : std::nullopt) {
                // Changing to a folder is told afterwards, when a relative path no longer starts from the
                // same one.
                const bool has_moved = !failed && use.name == std::string_view("chdir");
                tell({writes       ? TracedAccess::Kind::write
                      : only_looks ? TracedAccess::Kind::look
                                   : TracedAccess::Kind::read,
                      failed, has_moved ? caller.whole_path(AT_FDCWD, "").value_or("") : *whole});
            }
        }
    }

    void count_child_of(pid_t thread) {
        unsigned long child = 0;
        // The child's end may have been heard of first.
        if (ptrace(PTRACE_GETEVENTMSG, thread, 0L, &child) == 0 &&
            exists(fmt::format("/proc/{}/exe", child))) {
            processes_.insert(static_cast<pid_t>(child));
        }
        if (processes_.size() > most_processes_) {
            most_processes_ = processes_.size();
            tell({TracedAccess::Kind::processes, false, std::to_string(most_processes_)});
        }
    }

    /// What succeeded is told once.
    void tell(const TracedAccess& traced) {
        constexpr std::size_t most_remembered = 1'000'000;
        const std::string record =
            std::string{static_cast<char>(traced.kind), traced.failed ? 'y' : 'n'} + traced.text;
        if (told_.size() == most_remembered) {
            told_.clear();
        }
        if (traced.text.size() < PATH_MAX &&
            (traced.failed || told_.insert(std::hash<std::string>()(record)).second)) {
            send(socket_, record.data(), record.size(), MSG_NOSIGNAL);
        }
    }

    int socket_;
    bool keeps_all_;
    std::map<pid_t, __ptrace_syscall_info> calls_;
    std::set<pid_t> processes_;
    std::size_t most_processes_ = 0;
    std::unordered_set<std::size_t> told_;
};

[[noreturn]] void be_tracer(pid_t init, bool keeps_all, int socket) {
    constexpr long options = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK |
                             PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC |
                             PTRACE_O_EXITKILL;
    try {
        close_all_but({socket});
        setsid();
        // If the supervisor no longer reads, it is waiting for init, which this process has to let go of.
        constexpr timeval patience{10, 0};
        setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
        const int error = ptrace(PTRACE_SEIZE, init, 0L, options) == 0 ? 0 : errno;
        if (send(socket, &error, sizeof error, MSG_NOSIGNAL) > 0 && error == 0) {
            TraceLoop(socket, keeps_all).follow();
        }
    } catch (const std::exception&) {
        _exit(1); // The run dies with it, which the supervisor tells.
    }
    _exit(0);
}

} // namespace

TracerProcess::TracerProcess(pid_t init, bool keeps_all) {
    auto [own_end, their_end] = message_socket_pair();
    pid_ = check(fork(), "start the tracer");
    if (pid_ == 0) {
        be_tracer(init, keeps_all, their_end.get());
    }
    their_end.reset();
    socket_ = std::move(own_end);
    int error = ECHILD;
    recv(socket_.get(), &error, sizeof error, 0);
    if (error != 0) {
        waitpid(pid_, nullptr, 0);
        throw Error(Reason::host_error,
                    fmt::format("cannot trace the run: {}; is agtsbx itself being traced, or "
                                "kernel.yama.ptrace_scope above 1?",
                                describe_errno(error)));
    }
}

TracerProcess::~TracerProcess() {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
}

std::optional<TracedAccess> TracerProcess::take() {
    std::array<char, PATH_MAX + 2> record;
    const ssize_t size = recv(socket_.get(), record.data(), record.size(), MSG_DONTWAIT);
    if (size == 0) {
        socket_.reset();
    }
    if (size < 2) {
        return std::nullopt;
    }
    return TracedAccess{static_cast<TracedAccess::Kind>(record[0]),
                        record[1] == 'y',
                        {record.data() + 2, static_cast<std::size_t>(size) - 2}};
}

} // namespace agtsbx
