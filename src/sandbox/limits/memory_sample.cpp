#include "sandbox/limits/memory_sample.h"

#include "base/format.h"
#include "base/units.h"
#include "os/files.h"

#include <map>
#include <sys/vfs.h>

namespace agtsbx {
namespace {

/// What /proc/PID/status says of one address space, in KiB.
struct Footprint {
    std::uint64_t anonymous = 0;
    std::uint64_t shared = 0;
    std::uint64_t file = 0;
    std::uint64_t tables = 0;
    std::uint64_t size = 0;
    bool operator==(const Footprint&) const = default;
};

Footprint footprint_in(const std::string& status) {
    return {labelled_number(status, "RssAnon:") + labelled_number(status, "VmSwap:"),
            labelled_number(status, "RssShmem:"), labelled_number(status, "RssFile:"),
            labelled_number(status, "VmPTE:"), labelled_number(status, "VmSize:")};
}

/// A process whose first thread has ended shows its memory only under one of the others.
std::string folder_with_memory(const ProcessTable& processes, pid_t pid) {
    const Strings threads = processes.other_threads(pid);
    return threads.empty() ? "" : threads.front();
}

/// A mapping of anonymous shared memory or of a memfd. Other shared memory is in files that are counted
/// whole.
struct SharedMapping {
    std::uint64_t inode = 0;
    SharedEstimate::Mapping mapping;
    bool is_private = false;
};

/// Reads a line of /proc/PID/maps, or a mapping's first line in smaps.
std::optional<SharedMapping> shared_mapping_in(const std::string& line) {
    enum Field { range, permissions, offset, inode = 4, name };
    const bool may_be_one = line.ends_with(" (deleted)") || line.find("[anon_shmem") != std::string::npos;
    const Strings fields = may_be_one ? split(line) : Strings();
    if (fields.size() <= name) {
        return std::nullopt;
    }
    const bool is_memfd = fields[name].starts_with("/memfd:");
    if (!is_memfd && fields[name] != "/dev/zero" && !fields[name].starts_with("[anon_shmem")) {
        return std::nullopt;
    }
    const auto number = [](const std::string& digits) { return std::strtoull(digits.c_str(), nullptr, 16); };
    const std::uint64_t length =
        number(fields[range].substr(fields[range].find('-') + 1)) - number(fields[range]);
    return SharedMapping{to_unsigned(fields[inode]).value_or(0),
                         {number(fields[offset]) + length, is_memfd},
                         !fields[permissions].ends_with('s')};
}

std::int64_t host_shared_bytes() {
    return static_cast<std::int64_t>(labelled_number(peek_file("/proc/meminfo").value_or(""), "Shmem:") *
                                     kib);
}

std::uint64_t bytes_in_system_v_segments(int table) {
    std::uint64_t bytes = 0;
    if (table < 0 || lseek(table, 0, SEEK_SET) != 0) {
        return bytes;
    }
    for (const std::string& line : split(read_up_to(table, mib), "\n")) {
        const Strings fields = split(line); // The last two are the resident and the swapped bytes.
        for (std::size_t from_end = 1; from_end <= 2 && from_end <= fields.size(); ++from_end) {
            bytes += to_unsigned(fields[fields.size() - from_end]).value_or(0);
        }
    }
    return bytes;
}

} // namespace

std::uint64_t MemorySampler::sample(std::uint64_t of_interest) {
    std::map<pid_t, Footprint> footprints;
    std::map<pid_t, pid_t> parents;
    Folders folders;
    std::uint64_t unshared_at_most = 0;
    std::uint64_t mapped_at_most = 0;
    for (const pid_t pid : processes_.pids()) {
        std::string status = processes_.read(pid, "status");
        const bool first_thread_ended = labelled_number(status, "VmSize:") == 0;
        const std::string folder = first_thread_ended ? folder_with_memory(processes_, pid) : "";
        status = folder.empty() ? status : processes_.read(pid, folder + "status");
        const Footprint& footprint = footprints[pid] = footprint_in(status);
        parents[pid] = static_cast<pid_t>(labelled_number(status, "PPid:"));
        if (footprint.size > 0) {
            folders.emplace_back(pid, folder);
        }
        unshared_at_most += (footprint.anonymous + footprint.tables) * kib;
        mapped_at_most += footprint.shared * kib;
    }
    const std::uint64_t in_files = survey_shared_memory(folders);
    // The estimate covers the pages that are mapped too.
    const std::uint64_t at_most = in_files + unshared_at_most + std::max(mapped_at_most, estimate_.bytes());
    if (at_most <= of_interest || (folders.size() == 1 && mapped_at_most == 0)) {
        return at_most;
    }

    std::uint64_t unshared = 0;
    std::uint64_t mapped = 0;
    for (const auto& [pid, folder] : folders) {
        const Footprint& footprint = footprints[pid];
        // Between vfork and exec, a child is its parent's memory over again. After a fork they differ.
        const auto parent = footprints.find(parents[pid]);
        if (parent == footprints.end() || parent->second != footprint) {
            unshared += private_bytes(pid, folder) + footprint.tables * kib;
            mapped += footprint.shared > 0 ? mapped_bytes(pid, folder) : 0;
        }
    }
    return in_files + unshared + std::max(mapped, estimate_.bytes());
}

std::uint64_t MemorySampler::survey_shared_memory(const Folders& folders) {
    // Threads are searched only once the host has gained shared memory that nothing else explains.
    constexpr std::int64_t worth_a_search = 8 * mib;
    const bool searches_threads = !unexplained_when_searched_;
    files_.start_search(searches_threads);
    std::set<pid_t> opaque;
    for (const auto& [pid, folder] : folders) {
        if (!files_.search(pid, folder)) {
            opaque.insert(pid);
        }
    }
    SharedEstimate::Observation seen;
    for (const auto& [pid, folder] : folders) {
        note_mappings(pid, folder, seen.mappings);
    }
    const std::uint64_t in_files =
        files_.finish_search() + bytes_in_system_v_segments(handles_.shared_memory.get()) + temporary_bytes();
    seen.unexplained_bytes = host_shared_bytes() - static_cast<std::int64_t>(in_files);
    const std::int64_t lowest =
        std::min(unexplained_when_searched_.value_or(INT64_MAX), seen.unexplained_bytes);
    unexplained_when_searched_ =
        seen.unexplained_bytes - lowest < worth_a_search ? std::optional(lowest) : std::nullopt;
    note_work(opaque, seen);
    estimate_.update(std::move(seen));
    return in_files;
}

void MemorySampler::note_mappings(pid_t pid, const std::string& folder, SharedEstimate::Mappings& mappings) {
    for (const std::string& line : split(processes_.read(pid, folder + "maps"), "\n")) {
        const std::optional<SharedMapping> found = shared_mapping_in(line);
        if (found && !files_.note_use(found->inode)) {
            SharedEstimate::Mapping& mapping = mappings[found->inode];
            mapping = {std::max(mapping.extent, found->mapping.extent), found->mapping.is_memfd};
        }
    }
}

void MemorySampler::note_work(const std::set<pid_t>& opaque, SharedEstimate::Observation& seen) {
    constexpr Milliseconds several_ticks(100);
    std::uint64_t faults = processes_.init_state().page_faults;
    std::map<pid_t, std::uint64_t> ticks;
    for (const ProcessState& state : processes_.states()) {
        faults += state.page_faults;
        if (opaque.contains(state.pid)) {
            ticks[state.pid] = state.cpu_ticks + state.reaped_cpu_ticks;
            if (ticks[state.pid] != opaque_ticks_[state.pid]) {
                opaque_busy_until_ = Clock::now() + several_ticks;
            }
        }
    }
    opaque_ticks_ = std::move(ticks);
    seen.faulted_bytes = faults * static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
    seen.has_opaque_process = !opaque.empty();
    seen.opaque_process_is_busy = seen.has_opaque_process && Clock::now() < opaque_busy_until_;
}

/// Pages that processes share since a fork are divided among them.
std::uint64_t MemorySampler::private_bytes(pid_t pid, const std::string& folder) const {
    const std::string totals = processes_.read(pid, folder + "smaps_rollup");
    if (totals.empty()) {
        return footprint_in(processes_.read(pid, folder + "status")).anonymous * kib;
    }
    return (labelled_number(totals, "Pss_Anon:") + labelled_number(totals, "SwapPss:")) * kib;
}

/// The resident pages of shared memory that only a mapping holds.
std::uint64_t MemorySampler::mapped_bytes(pid_t pid, const std::string& folder) const {
    const std::string details = processes_.read(pid, folder + "smaps");
    if (details.empty()) {
        return footprint_in(processes_.read(pid, folder + "status")).shared * kib;
    }
    std::uint64_t bytes = 0;
    bool counts = false;
    for (const std::string& line : split(details, "\n")) {
        if (line.starts_with("Pss:")) {
            bytes += std::exchange(counts, false) ? labelled_number(line, "Pss:") * kib : 0;
        } else if (const std::optional<SharedMapping> found = shared_mapping_in(line)) {
            counts = !found->is_private && !files_.has(found->inode);
        }
    }
    return bytes;
}

std::uint64_t MemorySampler::temporary_bytes() const {
    struct statfs space {};
    return temporary_is_memory_ && fstatfs(handles_.temporary.get(), &space) == 0
               ? (space.f_blocks - space.f_bfree) * static_cast<std::uint64_t>(space.f_bsize)
               : 0;
}

} // namespace agtsbx
