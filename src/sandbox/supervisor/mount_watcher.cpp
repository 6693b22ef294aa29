#include "sandbox/supervisor/mount_watcher.h"

#include "base/paths.h"
#include "base/units.h"

#include <csignal>
#include <sys/inotify.h>

namespace agtsbx {
namespace {

// A short run is over before anything is set up.
constexpr Milliseconds first_check(10);
// inotify misses what another machine changes on a network file system.
constexpr Milliseconds interval_with_events(1000);
constexpr Milliseconds interval_without_events(50);
// Git and some editors save a file by removing it first.
constexpr Milliseconds longest_save(200);

/// As opposed to a stand-in for a denied program or a system file, which keeps nothing of the user's safe.
bool protects_a_file(const Node& node) {
    return node.kind != Node::Kind::shim && node.kind != Node::Kind::file;
}

} // namespace

MountWatcher::MountWatcher(const Plan& plan, pid_t init, int user_namespace)
    : plan_(plan), user_namespace_(user_namespace) {
    if (plan.backend.is_native()) {
        const std::string path = fmt::format("/proc/{}/ns/mnt", init);
        mount_namespace_ = Fd(check(open(path.c_str(), O_RDONLY | O_CLOEXEC), "open the mount namespace"));
    } else if (plan.backend.is_engine) {
        find_mounts();
        const bool protects_any = std::ranges::any_of(host_paths_, [&](const auto& entry) {
            return protects_a_file(plan.view.nodes().at(entry.first));
        });
        check(renew_watches() || !protects_any ? 0 : -1,
              "watch the hidden and protected files (see the sysctls fs.inotify.max_user_*)");
    }
}

/// A mount on an overlay, as in a stage, stays whatever happens below.
void MountWatcher::find_mounts() {
    for (const auto& [place, node] : plan_.view.nodes()) {
        const auto* below = plan_.view.provider_of(parent_of(place));
        if (node.ground != Node::Ground::foreign || node.writable || below->second.kind != Node::Kind::host) {
            continue;
        }
        const std::string& top = below->second.source;
        for (std::string path = host_paths_[place] = rebase(place, below->first, top); path != top;
             path = parent_of(path)) {
            names_by_folder_[parent_of(path)].insert(name_of(path));
        }
    }
    events_ = Fd(host_paths_.empty() ? -1 : inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
}

bool MountWatcher::renew_watches() {
    const unsigned events = IN_CREATE | IN_MOVED_TO | (mount_namespace_ ? IN_DELETE | IN_MOVED_FROM : 0) |
                            IN_ONLYDIR | IN_DONT_FOLLOW;
    bool watches_all = static_cast<bool>(events_);
    for (auto each = names_by_folder_.begin(); events_ && each != names_by_folder_.end(); ++each) {
        const int watch = inotify_add_watch(events_.get(), each->first.c_str(), events);
        if (watch >= 0) {
            folders_by_watch_[watch].insert(each->first);
        }
        watches_all = watches_all && (watch >= 0 || errno == ENOENT || errno == ENOTDIR);
    }
    return watches_all;
}

Strings MountWatcher::read_events() {
    Strings replaced;
    alignas(inotify_event) std::array<char, 16 * kib> records;
    const ssize_t size = read(events_.get(), records.data(), records.size());
    for (ssize_t at = 0; at < size;) {
        const auto* event = reinterpret_cast<const inotify_event*>(records.data() + at);
        at += static_cast<ssize_t>(sizeof *event + event->len);
        if ((event->mask & IN_Q_OVERFLOW) != 0) {
            replaced.emplace_back("/"); // It could have been anything.
        } else if (event->len == 0) {
            folders_by_watch_.erase(event->wd); // The folder is gone.
        } else {
            for (const std::string& folder : folders_by_watch_[event->wd]) {
                if (names_by_folder_.at(folder).contains(event->name)) {
                    add_once(replaced, join_path(folder, event->name));
                }
            }
        }
    }
    return replaced;
}

void MountWatcher::watch(PollSet& round, const RunControls& controls) {
    round.on_ready(events_.get(), POLLIN, [&] { take_events(controls); });
    next_check_ = next_check_.value_or(Clock::now() + first_check);
    // After an idle time the check is overdue, and so comes before the next command's exec is answered.
    if (!mount_namespace_ || controls.is_idle) {
        return;
    }
    round.at(*next_check_, [&] {
        if (host_paths_.empty()) {
            find_mounts();
        }
        restore(controls);
    });
}

void MountWatcher::take_events(const RunControls& controls) {
    const Strings replaced = read_events();
    if (replaced.empty()) {
        return;
    }
    if (mount_namespace_) {
        restore(controls);
        return;
    }
    for (const auto& [place, path] : host_paths_) {
        if (is_within_any(path, replaced)) {
            note_replacement(place, controls);
        }
    }
}

void MountWatcher::restore(const RunControls& controls) {
    if (host_paths_.empty()) {
        next_check_ = Instant::max();
        return;
    }
    const Instant start = Clock::now();
    const bool watches_all = renew_watches(); // First, so that nothing falls between the check and the watch.
    Strings places;
    std::ranges::transform(host_paths_, std::back_inserter(places),
                           [](const auto& entry) { return entry.first; });
    const MountCheck found = restore_mounts(plan_, places, {user_namespace_, mount_namespace_.get()});
    for (const std::string& place : found.restored) {
        note_replacement(place, controls);
    }
    note_missing(found.missing, controls);
    const Milliseconds interval =
        watches_all && missing_since_.empty() ? interval_with_events : interval_without_events;
    next_check_ = Clock::now() + std::max<Clock::duration>(interval, 10 * (Clock::now() - start));
}

void MountWatcher::note_missing(const Strings& places, const RunControls& controls) {
    // With its whole folder gone, what comes later is another repository, as if it had been cloned elsewhere.
    std::erase_if(removed_,
                  [&](const std::string& place) { return !exists(parent_of(host_paths_.at(place))); });
    const std::map<std::string, Instant> earlier = std::exchange(missing_since_, {});
    for (const std::string& place : places) {
        const Node& node = plan_.view.nodes().at(place);
        if (node.kind != Node::Kind::pinned || !plan_.view.is_writable(parent_of(place)) ||
            removed_.contains(place)) {
            continue;
        }
        const auto known = earlier.find(place);
        const Instant since = known == earlier.end() ? Clock::now() : known->second;
        if (Clock::now() - since < longest_save) {
            missing_since_[place] = since;
            continue;
        }
        removed_.insert(place);
        count_gap(place, false);
        controls.announce(
            fmt::format("{} was removed outside the sandbox, so whatever takes its place will be moved "
                        "aside after the run ({})",
                        host_paths_.at(place), node.why.text()));
    }
}

void MountWatcher::note_replacement(const std::string& place, const RunControls& controls) {
    if (removed_.contains(place)) {
        return;
    }
    const Node& node = plan_.view.nodes().at(place);
    const bool is_restored = static_cast<bool>(mount_namespace_);
    count_gap(place, is_restored);
    const std::string event = fmt::format("{} was replaced outside the sandbox", host_paths_.at(place));
    if (is_restored) {
        controls.announce(fmt::format("{}, so it was unprotected for a moment ({})", event, node.why.text()));
    } else if (!protects_a_file(node)) {
        controls.announce(fmt::format("{}, so the command now sees the host's ({})", event, node.why.text()));
    } else {
        controls.end({Outcome::killed, exit_status::killed, Reason::protection_lost,
                      fmt::format("killed: {}, and only the native back end can protect it again ({})", event,
                                  node.why.text()),
                      SIGKILL});
    }
}

void MountWatcher::count_gap(const std::string& place, bool is_restored) {
    ProtectionGap& gap = gaps_[place];
    gap = {host_paths_.at(place), plan_.view.nodes().at(place).why.text(), is_restored, gap.count + 1};
}

void MountWatcher::run_is_over(const RunControls& controls) {
    // What was replaced in the last moments is a gap too, but no reason to end anything.
    const RunControls only_records{
        .end = [](const Ending&) {}, .cpu_seconds = {}, .announce = controls.announce};
    if (events_) {
        take_events(only_records);
    }
    mount_namespace_.reset(); // Else the kernel could not begin to dismantle it.
    // Closing an inotify descriptor waits some milliseconds for its watches to go, so they go ahead.
    for (const auto& [watch, folders] : folders_by_watch_) {
        inotify_rm_watch(events_.get(), watch);
    }
}

std::vector<ProtectionGap> MountWatcher::gaps() const {
    std::vector<ProtectionGap> all;
    std::ranges::transform(gaps_, std::back_inserter(all), [](const auto& entry) { return entry.second; });
    return all;
}

std::vector<GuardedPath> MountWatcher::removed_paths() const {
    std::vector<GuardedPath> paths;
    std::ranges::transform(removed_, std::back_inserter(paths), [&](const std::string& place) {
        return GuardedPath{host_paths_.at(place), plan_.view.nodes().at(place).why.text(), false};
    });
    return paths;
}

} // namespace agtsbx
