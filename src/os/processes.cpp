#include "os/processes.h"

#include "base/format.h"
#include "os/files.h"

#include <csignal>
#include <set>
#include <sys/syscall.h>
#include <sys/wait.h>

namespace agtsbx {
namespace {

Fd open_proc() {
    return Fd(open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC));
}

/// What a process is known by in every /proc: its innermost PID namespace, and its number there.
std::optional<std::pair<FileId, std::string>> identity_of(int proc, const std::string& pid) {
    const std::optional<FileStatus> space = status_of(pid + "/ns/pid", proc);
    for (const std::string& line : split(space ? peek_file(pid + "/status", proc).value_or("") : "", "\n")) {
        if (space && line.starts_with("NSpid:")) {
            return std::pair(id_of(*space), split(line).back());
        }
    }
    return std::nullopt;
}

bool is_polling_call(std::uint64_t number) {
#ifdef SYS_poll
    if (number == SYS_poll || number == SYS_select || number == SYS_epoll_wait) {
        return true;
    }
#endif
    return number == SYS_ppoll || number == SYS_pselect6 || number == SYS_epoll_pwait ||
           number == SYS_epoll_pwait2 || number == SYS_restart_syscall;
}

} // namespace

std::vector<pid_t> ProcessTable::all_pids() const {
    std::vector<pid_t> found;
    for (const FolderEntry& entry : list_folder(".", proc_)) {
        if (const auto pid = static_cast<pid_t>(to_unsigned(entry.name).value_or(0));
            pid > 0 && pid != init_) {
            found.push_back(pid);
        }
    }
    return found;
}

std::vector<pid_t> ProcessTable::pids() const {
    if (init_ == 1) {
        return all_pids();
    }
    std::vector<pid_t> found;
    std::ranges::transform(states(), std::back_inserter(found), &ProcessState::pid);
    return found;
}

std::vector<ProcessState> ProcessTable::states() const {
    std::vector<ProcessState> all;
    std::ranges::transform(all_pids(), std::back_inserter(all), [&](pid_t pid) { return state_of(pid); });
    if (init_ == 1) {
        return all;
    }
    const std::set<pid_t> own = with_descendants({init_}, all);
    std::erase_if(all, [&](const ProcessState& state) { return !own.contains(state.pid); });
    return all;
}

ProcessState ProcessTable::state_of(pid_t pid) const {
    const std::string line = read(pid, "stat");
    // The process chooses its name, which may hold anything; the fields come after the last ")".
    const Strings fields = split(line.substr(line.rfind(')') + 1));
    enum Field {
        state = 0,
        parent = 1,
        faults = 7,
        children_faults,
        user = 11,
        kernel,
        children_user,
        children_kernel,
        threads = 17,
        resident = 21
    };
    if (fields.size() <= resident) {
        return {.pid = pid};
    }
    const auto number = [&](Field field) { return to_unsigned(fields[field]).value_or(0); };
    return {pid,
            static_cast<pid_t>(number(parent)),
            (fields[state] != "Z" && fields[state] != "X") || number(threads) > 1,
            number(threads),
            number(user) + number(kernel),
            number(children_user) + number(children_kernel),
            number(faults) + number(children_faults),
            number(resident),
            fields[state] == "T"};
}

std::string ProcessTable::read(pid_t pid, std::string_view file) const {
    constexpr std::size_t longest = 64U << 20U;
    return peek_file(fmt::format("{}/{}", pid, file), proc_, longest).value_or("");
}

Strings ProcessTable::other_threads(pid_t pid) const {
    Strings folders;
    for (const FolderEntry& thread : list_folder(fmt::format("{}/task", pid), proc_)) {
        if (thread.name != std::to_string(pid)) {
            folders.push_back("task/" + thread.name + "/");
        }
    }
    return folders;
}

Fd ProcessTable::open_pidfd(pid_t pid) const {
    const auto wanted = identity_of(proc_, std::to_string(pid));
    const Fd own_proc = open_proc();
    std::vector<pid_t> candidates = ProcessTable(own_proc.get(), getpid()).all_pids();
    std::ranges::reverse(candidates); // It is likely to be among the newest.
    for (const pid_t candidate : candidates) {
        if (wanted && identity_of(own_proc.get(), std::to_string(candidate)) == wanted) {
            return Fd(syscall(SYS_pidfd_open, candidate, 0));
        }
    }
    return {};
}

void ProcessTable::kill(pid_t pid) const {
    if (getpid() == 1) {
        ::kill(pid, SIGKILL); // gVisor has no pidfd.
    } else if (const Fd folder{openat(proc_, std::to_string(pid).c_str(), O_DIRECTORY | O_CLOEXEC)}) {
        syscall(SYS_pidfd_send_signal, folder.get(), SIGKILL, nullptr, 0);
    }
}

std::set<pid_t> with_descendants(std::set<pid_t> tops, const std::vector<ProcessState>& all) {
    for (std::size_t known = 0; known != tops.size();) {
        known = tops.size();
        for (const ProcessState& state : all) {
            if (tops.contains(state.parent)) {
                tops.insert(state.pid);
            }
        }
    }
    return tops;
}

bool ProcessTable::any_is_polling() const {
    return std::ranges::any_of(pids(), [&](pid_t pid) {
        const std::string call = read(pid, "syscall");
        const std::optional<std::uint64_t> number = to_unsigned(call.substr(0, call.find(' ')));
        return call.empty() || (number && is_polling_call(*number));
    });
}

void signal_descendants(int signal, int proc) {
    if (getpid() == 1) {
        kill(-1, signal);
        return;
    }
    const Fd own = proc < 0 ? open_proc() : Fd();
    for (const pid_t pid : ProcessTable(own ? own.get() : proc, getpid()).pids()) {
        kill(pid, signal);
    }
}

void kill_descendants(int proc) {
    // Whatever was forked after the list was made becomes an orphan, and is found the next time round.
    while (waitpid(-1, nullptr, WNOHANG | __WALL) >= 0) {
        signal_descendants(SIGKILL, proc);
        waitpid(-1, nullptr, __WALL);
        while (waitpid(-1, nullptr, WNOHANG | __WALL) > 0) {
        }
    }
}

std::uint64_t count_own_tasks() {
    std::uint64_t tasks = 0;
    for (const FolderEntry& entry : list_folder("/proc")) {
        const std::string status =
            to_unsigned(entry.name) ? peek_file("/proc/" + entry.name + "/status").value_or("") : "";
        tasks += labelled_number(status, "Uid:") == getuid() ? labelled_number(status, "Threads:") : 0;
    }
    return tasks;
}

} // namespace agtsbx
