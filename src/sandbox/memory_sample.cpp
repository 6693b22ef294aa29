#include "sandbox/memory_sample.h"

#include "base/files.h"
#include "base/format.h"
#include "base/units.h"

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
    for (const FolderEntry& thread : list_folder(fmt::format("{}/task", pid), processes.proc())) {
        if (thread.name != std::to_string(pid)) {
            return "task/" + thread.name + "/";
        }
    }
    return "";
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

std::uint64_t MemorySampler::sample(std::uint64_t of_interest) const {
    std::map<pid_t, Footprint> footprints;
    std::map<pid_t, pid_t> parents;
    std::vector<std::pair<pid_t, std::string>> folders;
    std::uint64_t at_most = 0;
    for (const pid_t pid : processes_.pids()) {
        std::string status = processes_.read(pid, "status");
        const bool first_thread_ended = labelled_number(status, "VmSize:") == 0;
        const std::string folder = first_thread_ended ? folder_with_memory(processes_, pid) : "";
        status = folder.empty() ? status : processes_.read(pid, folder + "status");
        const Footprint& footprint = footprints[pid] = footprint_in(status);
        parents[pid] = static_cast<pid_t>(labelled_number(status, "PPid:"));
        folders.emplace_back(pid, folder);
        at_most += (footprint.anonymous + footprint.shared + footprint.tables) * kib;
    }
    const OpenFiles open_files = open_memory_files(folders);
    const std::uint64_t in_files = bytes_in_files(open_files);
    if (at_most + in_files <= of_interest ||
        (folders.size() == 1 && footprints.begin()->second.shared == 0)) {
        return at_most + in_files;
    }

    std::uint64_t exactly = in_files;
    for (const auto& [pid, folder] : folders) {
        // Between vfork and exec, a child is its parent's memory over again. After a fork they differ.
        const auto parent = footprints.find(parents[pid]);
        if (parent == footprints.end() || parent->second != footprints[pid]) {
            exactly += private_bytes(pid, folder) + footprints[pid].tables * kib;
            exactly += footprints[pid].shared > 0 ? mapped_bytes(pid, folder, open_files) : 0;
        }
    }
    return exactly;
}

/// Pages that processes share since a fork are divided among them.
std::uint64_t MemorySampler::private_bytes(pid_t pid, const std::string& folder) const {
    const std::string totals = processes_.read(pid, folder + "smaps_rollup");
    if (totals.empty()) {
        const Footprint footprint = footprint_in(processes_.read(pid, folder + "status"));
        return (footprint.anonymous + footprint.shared) * kib;
    }
    return (labelled_number(totals, "Pss_Anon:") + labelled_number(totals, "SwapPss:")) * kib;
}

/// Shared memory that only a mapping holds. Other shared mappings are of files that are counted whole.
std::uint64_t MemorySampler::mapped_bytes(pid_t pid, const std::string& folder,
                                          const OpenFiles& open_files) const {
    constexpr std::size_t inode_field = 4;
    constexpr std::size_t name_field = 5;
    std::uint64_t bytes = 0;
    bool counts = false;
    for (const std::string& line : split(processes_.read(pid, folder + "smaps"), "\n")) {
        if (line.starts_with("Pss:")) {
            bytes += std::exchange(counts, false) ? labelled_number(line, "Pss:") * kib : 0;
        } else if (const Strings fields =
                       contains(line, '/') || contains(line, '[') ? split(line) : Strings();
                   fields.size() > name_field) {
            const std::string& name = fields[name_field];
            counts = fields[1].ends_with('s') &&
                     (name == "/dev/zero" || name.starts_with("[anon_shmem") ||
                      (name.starts_with("/memfd:") &&
                       !open_files.contains(to_unsigned(fields[inode_field]).value_or(0))));
        }
    }
    return bytes;
}

MemorySampler::OpenFiles
MemorySampler::open_memory_files(const std::vector<std::pair<pid_t, std::string>>& folders) const {
    constexpr std::uint64_t block = 512;
    OpenFiles memory_files;
    for (const auto& [pid, folder] : folders) {
        const Fd descriptors(
            openat(processes_.proc(), fmt::format("{}/{}fd", pid, folder).c_str(), O_PATH | O_CLOEXEC));
        for (const FolderEntry& entry : list_folder(".", descriptors.get())) {
            if (read_link(entry.name, descriptors.get()).value_or("").starts_with("/memfd:")) {
                const FileStatus status = status_of(entry.name, descriptors.get()).value_or(FileStatus{});
                memory_files[status.st_ino] = static_cast<std::uint64_t>(status.st_blocks) * block;
            }
        }
    }
    return memory_files;
}

std::uint64_t MemorySampler::bytes_in_files(const OpenFiles& open_files) const {
    std::uint64_t bytes = bytes_in_system_v_segments(handles_.shared_memory.get());
    for (const auto& [inode, size] : open_files) {
        bytes += size;
    }
    if (struct statfs space{}; temporary_is_memory_ && fstatfs(handles_.temporary.get(), &space) == 0) {
        bytes += (space.f_blocks - space.f_bfree) * static_cast<std::uint64_t>(space.f_bsize);
    }
    return bytes;
}

} // namespace agtsbx
