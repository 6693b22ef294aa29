#include "control/control_messages.h"

#include "base/digest.h"
#include "base/paths.h"
#include "base/units.h"
#include "os/files.h"

#include <csignal>
#include <memory>
#include <poll.h>
#include <set>
#include <sys/syscall.h>
#include <tuple>

namespace agtsbx {
namespace {

// A FIFO's name is RUN.AGENT.NAMESPACE.PID.
enum NamePart { run_part, agent_part, namespace_part, pid_part, part_count };

std::string folder_of(const std::string& state_folder) {
    return state_folder + "/running";
}

/// An id may be longer than a file's name.
std::string digest_of(const std::string& agent_id) {
    return sha256(agent_id).substr(0, 32);
}

std::string own_pid_namespace() {
    return std::to_string(status_of("/proc/self/ns/pid").value_or(FileStatus{}).st_ino);
}

} // namespace

Reason parse_kill_reason(std::string_view text) {
    return parse_reason(split(operators_kill_reasons).at(parse_choice(text, operators_kill_reasons)));
}

ControlFifo::ControlFifo(const std::string& state_folder, const std::string& run_id,
                         const std::string& agent_id) {
    const std::string unnamed = join_path(folder_of(state_folder), run_id);
    path_ = fmt::format("{}.{}.{}.{}", unnamed, digest_of(agent_id), own_pid_namespace(), getpid());
    // It is named only once it has its reader. Until then, another process may sweep it as a dead run's.
    constexpr int most_attempts = 100;
    for (int attempt = 1;; ++attempt) {
        if (mkfifo(unnamed.c_str(), 0600) != 0) {
            make_folders(folder_of(state_folder), 0700);
            check(mkfifo(unnamed.c_str(), 0600), "make {}", unnamed);
        }
        // For writing too, or it would read as ended whenever a writer left.
        pipe_ = Fd(open(unnamed.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
        if (pipe_ && rename(unnamed.c_str(), path_.c_str()) == 0) {
            return;
        }
        check(errno == ENOENT && attempt < most_attempts ? 0 : -1, "make {}", path_);
    }
}

ControlFifo::~ControlFifo() {
    unlink(path_.c_str());
}

std::vector<KillRequest> ControlFifo::take() const {
    std::array<char, 64 * kib> buffer; // A whole pipe's worth, so that no order is split.
    const ssize_t count = read(pipe_.get(), buffer.data(), buffer.size());
    const std::string_view text(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    std::vector<KillRequest> requests;
    for (const std::string& line : split(text, "\n")) {
        const Strings words = split(line);
        // A later version's reason still ends the run.
        const auto* const known = std::ranges::find(kill_reasons, words.empty() ? "" : words.front(),
                                                    [](Reason reason) { return word_for(reason); });
        KillRequest& request =
            requests.emplace_back(KillRequest{known != kill_reasons.end() ? *known : Reason::manual, {}});
        if (words.size() > 1) {
            request.delay = Milliseconds(to_unsigned(words[1]).value_or(0));
        }
    }
    return requests;
}

std::vector<LiveRun> LiveRun::list(const std::string& state_folder, const std::string& agent_id) {
    std::vector<LiveRun> runs;
    const std::string digest = digest_of(agent_id);
    for (const FolderEntry& entry : list_folder(folder_of(state_folder))) {
        const LiveRun run(join_path(folder_of(state_folder), entry.name), split(entry.name, "."));
        const bool is_named = run.name_parts_.size() >= part_count;
        const bool is_stray = entry.is_folder || entry.is_link || run.name_parts_.empty();
        if (is_stray || (is_named && !agent_id.empty() && run.name_parts_[agent_part] != digest)) {
            continue;
        }
        if (!run.connect()) {
            unlink(run.path_.c_str());
        } else if (is_named) {
            runs.push_back(run);
        }
    }
    return runs;
}

std::vector<LiveRun> LiveRun::find(const std::string& state_folder, const Strings& run_ids) {
    const std::set<std::string> wanted(run_ids.begin(), run_ids.end());
    std::vector<LiveRun> runs;
    for (const FolderEntry& entry : list_folder(folder_of(state_folder))) {
        if (entry.is_folder || entry.is_link ||
            !wanted.contains(entry.name.substr(0, entry.name.find('.')))) {
            continue;
        }
        if (Strings parts = split(entry.name, "."); parts.size() >= part_count) {
            runs.push_back({join_path(folder_of(state_folder), entry.name), std::move(parts)});
        }
    }
    return runs;
}

Fd LiveRun::connect() const {
    Fd pipe(open(path_.c_str(), O_WRONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC));
    check(pipe || errno == ENXIO || errno == ENOENT ? 0 : -1, "reach the run {}", run_id());
    return pipe;
}

/// Being a reader too rules out SIGPIPE.
Fd LiveRun::open_to_write() const {
    return Fd(open(path_.c_str(), O_RDWR | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC));
}

void LiveRun::send(const KillRequest& request) const {
    if (!connect()) {
        return;
    }
    const Fd pipe = open_to_write();
    std::ignore =
        write_all(pipe.get(), word_for(request.reason) +
                                  (request.delay ? fmt::format(" {}\n", request.delay->count()) : "\n"));
    if (request.delay) {
        resume();
    }
}

void LiveRun::resume() const {
    // The process is pinned first. If the FIFO has its reader afterwards, the id had not been reused.
    const bool is_visible = name_parts_[namespace_part] == own_pid_namespace();
    const Fd process(is_visible ? syscall(SYS_pidfd_open, to_unsigned(name_parts_[pid_part]).value_or(0), 0)
                                : -1);
    if (process && connect()) {
        syscall(SYS_pidfd_send_signal, process.get(), SIGCONT, nullptr, 0);
    }
}

/// An empty line holds no request. One at a time is enough, and leaves a stopped run's FIFO room for
/// requests.
void LiveRun::wake() const {
    if (const Fd pipe = open_to_write(); pipe && poll_now(pipe.get(), POLLIN) == 0) {
        std::ignore = write_all(pipe.get(), "\n");
    }
}

void LiveRun::watch_end(PollSet& round, const std::function<void()>& handle) const {
    const auto pipe = std::make_shared<Fd>(connect());
    if (*pipe) {
        round.on_ready(pipe->get(), 0, [pipe, handle] { handle(); }); // The round keeps it open.
    } else {
        round.at(Clock::now(), handle);
    }
}

bool LiveRun::await_end(Instant deadline) const {
    const Fd pipe = connect();
    pollfd reader_gone{pipe.get(), 0, 0};
    return !pipe || poll(&reader_gone, 1, poll_timeout(deadline)) > 0;
}

} // namespace agtsbx
