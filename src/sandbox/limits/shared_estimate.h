#pragma once

#include <cstdint>
#include <map>
#include <optional>

namespace agtsbx {

/// An estimate of the shared memory that a run holds and that nothing can measure: pages of a shared mapping
/// that no page table shows, as after MADV_DONTNEED, and the memfds of a process that cannot be inspected.
///
/// The kernel tells only the host's total. A rise in that is charged to the run as far as the run has room
/// for it and has just done the work of filling it. So memory that is only reserved costs nothing.
class SharedEstimate {
public:
    /// Shared memory that only a mapping holds.
    struct Mapping {
        std::uint64_t extent = 0; ///< The highest offset in it that is mapped.
        bool is_memfd = false;    ///< It may have been filled through a descriptor, without a page fault.
    };
    using Mappings = std::map<std::uint64_t, Mapping>; ///< By inode.

    struct Observation {
        /// The host's shared memory, less what the run is known to hold in files.
        std::int64_t unexplained_bytes = 0;
        std::uint64_t faulted_bytes = 0; ///< A page for each page fault that the run has ever had.
        Mappings mappings = {};
        bool has_opaque_process = false; ///< One that may hold any amount in memfds.
        bool opaque_process_is_busy = false;
    };

    void update(Observation now);
    [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

private:
    std::optional<Observation> last_;
    std::int64_t lowest_unexplained_ = 0;
    std::uint64_t last_work_ = 0;
    std::uint64_t bytes_ = 0;
};

} // namespace agtsbx
