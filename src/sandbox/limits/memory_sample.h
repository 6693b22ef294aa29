#pragma once

// Memory use as the supervisor measures it where there is no cgroup.

#include "base/clock.h"
#include "sandbox/limits/memory_files.h"
#include "sandbox/limits/shared_estimate.h"
#include "sandbox/protocol/channel.h"

#include <map>

namespace agtsbx {

class MemorySampler {
public:
    /// `temporary_is_memory` is false where temporary space is a folder on the host's disk.
    MemorySampler(const ProcessTable& processes, const Handles& handles, bool temporary_is_memory)
        : processes_(processes), handles_(handles), temporary_is_memory_(temporary_is_memory),
          files_(processes) {}

    /// The bytes that the run holds: anonymous and shared memory, and files that live in memory. Exact
    /// figures are costly, so while a quick overestimate stays below `of_interest`, that is returned.
    [[nodiscard]] std::uint64_t sample(std::uint64_t of_interest);

private:
    /// Each process with memory, and the folder beneath its own that shows it.
    using Folders = std::vector<std::pair<pid_t, std::string>>;

    /// Returns the bytes in files that live in memory, and updates the estimate of the rest.
    [[nodiscard]] std::uint64_t survey_shared_memory(const Folders& folders);
    void note_mappings(pid_t pid, const std::string& folder, SharedEstimate::Mappings& mappings);
    void note_work(const std::set<pid_t>& opaque, SharedEstimate::Observation& seen);
    [[nodiscard]] std::uint64_t temporary_bytes() const;
    [[nodiscard]] std::uint64_t private_bytes(pid_t pid, const std::string& folder) const;
    [[nodiscard]] std::uint64_t mapped_bytes(pid_t pid, const std::string& folder) const;

    const ProcessTable& processes_;
    const Handles& handles_;
    bool temporary_is_memory_;
    MemoryFiles files_;
    SharedEstimate estimate_;
    /// The host's unexplained shared memory at its lowest since every thread was searched. Nothing if
    /// another such search is due.
    std::optional<std::int64_t> unexplained_when_searched_;
    std::map<pid_t, std::uint64_t> opaque_ticks_;
    Instant opaque_busy_until_;
};

} // namespace agtsbx
