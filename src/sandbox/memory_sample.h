#pragma once

// Memory use as the supervisor measures it where there is no cgroup.

#include "sandbox/channel.h"
#include "sandbox/processes.h"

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
    [[nodiscard]] std::uint64_t
    bytes_in_files(const std::vector<std::pair<pid_t, std::string>>& folders) const;
    [[nodiscard]] std::uint64_t exact_bytes(pid_t pid, const std::string& folder, bool has_shared) const;

    const ProcessTable& processes_;
    const Handles& handles_;
    bool temporary_is_memory_;
};

} // namespace agtsbx
