#include "sandbox/limits/shared_estimate.h"

#include <algorithm>

namespace agtsbx {
namespace {

/// By how much the first is greater; 0 if it is not.
template <typename Number>
std::uint64_t excess_of(Number first, Number second) {
    return first > second ? static_cast<std::uint64_t>(first - second) : 0;
}

/// A mapping can be of any size, so sums of them could overflow.
void add_saturating(std::uint64_t& sum, std::uint64_t more) {
    sum += std::min(more, UINT64_MAX - sum);
}

} // namespace

void SharedEstimate::update(Observation now) {
    if (!last_) {
        lowest_unexplained_ = now.unexplained_bytes;
        last_ = std::move(now);
        return;
    }
    std::uint64_t room = now.has_opaque_process ? UINT64_MAX : 0;
    std::uint64_t work = excess_of(now.faulted_bytes, last_->faulted_bytes);
    for (auto& [inode, mapping] : now.mappings) {
        const auto earlier = last_->mappings.extract(inode);
        // Unmapping a part of it frees nothing.
        mapping.extent = std::max(mapping.extent, earlier ? earlier.mapped().extent : 0);
        add_saturating(room, mapping.extent);
        add_saturating(work, !earlier && mapping.is_memfd ? mapping.extent : 0);
    }
    std::uint64_t released = 0;
    for (const auto& [inode, mapping] : last_->mappings) {
        add_saturating(released, mapping.extent);
    }

    // The figures are not read at one instant, so work that was seen in the last sample may show only now.
    std::uint64_t fillable = now.opaque_process_is_busy ? UINT64_MAX : work;
    add_saturating(fillable, last_work_);
    bytes_ += std::min(fillable, excess_of(now.unexplained_bytes, last_->unexplained_bytes));
    bytes_ -= std::min({bytes_, released, excess_of(last_->unexplained_bytes, now.unexplained_bytes)});
    lowest_unexplained_ = std::min(lowest_unexplained_, now.unexplained_bytes);
    bytes_ = std::min({bytes_, room, excess_of(now.unexplained_bytes, lowest_unexplained_)});
    last_work_ = work;
    last_ = std::move(now);
}

} // namespace agtsbx
