#pragma once

#include "os/processes.h"

#include <map>
#include <set>

namespace agtsbx {

/// The memfds of a run. Each is measured exactly from when it is first seen open, for as long as it is open
/// or mapped.
class MemoryFiles {
public:
    explicit MemoryFiles(const ProcessTable& processes) : processes_(processes) {}

    /// Begins a sample. A thread can have descriptors of its own, but looking at every thread is slow.
    void start_search(bool in_all_threads);
    /// `folder` is empty, or that of the thread that stands for the process. Returns false if the process
    /// may hold a memfd that cannot be measured.
    [[nodiscard]] bool search(pid_t pid, const std::string& folder);
    /// Says that a process still has a file, such as by a mapping. Returns whether this class measures it.
    [[nodiscard]] bool note_use(std::uint64_t inode);
    /// Lets go of the files that were not seen in this sample, and returns the bytes in the rest.
    [[nodiscard]] std::uint64_t finish_search();

    [[nodiscard]] bool has(std::uint64_t inode) const { return files_.contains(inode); }

private:
    struct File {
        Fd handle; ///< Empty past the bound on handles. The file is then measured only while it is open.
        std::uint64_t bytes = 0;
        bool is_in_use = false;
    };

    [[nodiscard]] bool search_thread(pid_t pid, const std::string& folder);
    [[nodiscard]] bool search_closed_thread(pid_t pid, const std::string& folder);
    void add(int folder, const std::string& link);
    void mark_in_use(File& file);

    const ProcessTable& processes_;
    std::map<std::uint64_t, File> files_; ///< By inode.
    std::size_t in_use_ = 0;
    bool in_all_threads_ = false;
    std::set<pid_t> with_several_tables_;
    std::set<pid_t> had_several_tables_;
};

} // namespace agtsbx
