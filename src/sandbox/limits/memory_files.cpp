#include "sandbox/limits/memory_files.h"

#include "os/files.h"
#include "os/program.h"

#include <sys/resource.h>
#include <sys/syscall.h>

#include <fmt/core.h>

namespace agtsbx {
namespace {

std::uint64_t allocated_bytes(const FileStatus& status) {
    constexpr std::uint64_t block = 512;
    return static_cast<std::uint64_t>(status.st_blocks) * block;
}

/// The supervisor needs most of its descriptors for other things.
std::size_t most_handles() {
    rlimit files{};
    return getrlimit(RLIMIT_NOFILE, &files) == 0 ? files.rlim_cur / 4 : 0;
}

/// The kernel's own mount, on which every memfd is.
std::uint64_t memfd_mount_id() {
    static const std::uint64_t id = labelled_number(
        peek_file(fmt::format("/proc/self/fdinfo/{}", memory_file().get())).value_or(""), "mnt_id:");
    return id;
}

bool is_memfd(int folder, const std::string& link) {
    return read_link(link, folder).value_or("").starts_with("/memfd:");
}

Fd open_listing(const ProcessTable& processes, pid_t pid, const std::string& folder) {
    return Fd(openat(processes.proc(), fmt::format("{}/{}", pid, folder).c_str(),
                     O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

} // namespace

void MemoryFiles::start_search(bool in_all_threads) {
    in_all_threads_ = in_all_threads;
    had_several_tables_ = std::exchange(with_several_tables_, {});
    in_use_ = 0;
    for (auto& [inode, file] : files_) {
        file.is_in_use = false;
    }
}

bool MemoryFiles::search(pid_t pid, const std::string& folder) {
    bool is_measured = search_thread(pid, folder);
    if (is_measured && (in_all_threads_ || had_several_tables_.contains(pid))) {
        const std::size_t found_before = in_use_;
        for (const std::string& thread : processes_.other_threads(pid)) {
            is_measured = search_thread(pid, thread) && is_measured;
        }
        if (!is_measured || in_use_ > found_before) {
            with_several_tables_.insert(pid);
        }
    }
    return is_measured;
}

bool MemoryFiles::search_thread(pid_t pid, const std::string& folder) {
    const Fd descriptors = open_listing(processes_, pid, folder + "fd");
    if (!descriptors) {
        return errno != EACCES || search_closed_thread(pid, folder);
    }
    for (const FolderEntry& entry : list_folder(".", descriptors.get())) {
        if (is_memfd(descriptors.get(), entry.name)) {
            add(descriptors.get(), entry.name);
        }
    }
    return true;
}

/// The fd folder of a process that is not dumpable is root's. The owner of its user namespace may still
/// read fdinfo, and copy a descriptor of its first thread.
bool MemoryFiles::search_closed_thread(pid_t pid, const std::string& folder) {
    const Fd descriptions = open_listing(processes_, pid, folder + "fdinfo");
    if (!descriptions) {
        return errno != EACCES;
    }
    bool is_measured = true;
    std::optional<Fd> process;
    for (const FolderEntry& entry : list_folder(".", descriptions.get())) {
        const std::optional<std::string> description = peek_file(entry.name, descriptions.get());
        if (!description) {
            is_measured = is_measured && errno != EACCES;
            continue;
        }
        const std::uint64_t inode = labelled_number(*description, "ino:");
        if (labelled_number(*description, "mnt_id:") != memfd_mount_id() || note_use(inode)) {
            continue;
        }
        if (!process) {
            process = processes_.open_pidfd(pid);
        }
        const Fd copy(syscall(SYS_pidfd_getfd, process->get(), to_unsigned(entry.name).value_or(0), 0));
        if (copy && is_memfd(AT_FDCWD, path_of_descriptor(copy.get()))) {
            add(AT_FDCWD, path_of_descriptor(copy.get()));
        }
        is_measured = is_measured && has(inode);
    }
    return is_measured;
}

void MemoryFiles::add(int folder, const std::string& link) {
    // With O_PATH it takes no part in the file's locks, and does not keep it from being sealed or executed.
    Fd handle(openat(folder, link.c_str(), O_PATH | O_CLOEXEC));
    // The descriptor may have been reused since its link was read.
    if (!handle || !is_memfd(AT_FDCWD, path_of_descriptor(handle.get()))) {
        return;
    }
    const FileStatus status = status_of(handle.get());
    File& file = files_[status.st_ino];
    file.bytes = allocated_bytes(status);
    mark_in_use(file);
    if (!file.handle && files_.size() <= most_handles()) {
        file.handle = std::move(handle);
    }
}

void MemoryFiles::mark_in_use(File& file) {
    in_use_ += std::exchange(file.is_in_use, true) ? 0 : 1;
}

bool MemoryFiles::note_use(std::uint64_t inode) {
    const auto known = files_.find(inode);
    if (known == files_.end() || !(known->second.handle || known->second.is_in_use)) {
        return false;
    }
    mark_in_use(known->second);
    return true;
}

std::uint64_t MemoryFiles::finish_search() {
    std::erase_if(files_, [](const auto& entry) { return !entry.second.is_in_use; });
    std::uint64_t bytes = 0;
    for (const auto& [inode, file] : files_) {
        bytes += file.handle ? allocated_bytes(status_of(file.handle.get())) : file.bytes;
    }
    return bytes;
}

} // namespace agtsbx
