#pragma once

// Memory use as the supervisor measures it where there is no cgroup.

#include "sandbox/channel.h"
#include "sandbox/processes.h"

#include <map>

namespace agtsbx {

class MemorySampler {
public:
    /// `temporary_is_memory` is false where temporary space is a folder on the host's disk.
    MemorySampler(const ProcessTable& processes, const Handles& handles, bool temporary_is_memory)
        : processes_(processes), handles_(handles), temporary_is_memory_(temporary_is_memory) {}

    /// The bytes that the run holds: anonymous and shared memory, and files that live in memory. Exact
    /// figures are costly, so while a quick overestimate stays below `of_interest`, that is returned.
    [[nodiscard]] std::uint64_t sample(std::uint64_t of_interest) const;

private:
    using OpenFiles = std::map<std::uint64_t, std::uint64_t>; ///< The bytes of each open memfd, by inode.

    [[nodiscard]] OpenFiles
    open_memory_files(const std::vector<std::pair<pid_t, std::string>>& folders) const;
    [[nodiscard]] std::uint64_t bytes_in_files(const OpenFiles& open_files) const;
    [[nodiscard]] std::uint64_t private_bytes(pid_t pid, const std::string& folder) const;
    [[nodiscard]] std::uint64_t mapped_bytes(pid_t pid, const std::string& folder,
                                             const OpenFiles& open_files) const;

    const ProcessTable& processes_;
    const Handles& handles_;
    bool temporary_is_memory_;
};

} // namespace agtsbx
