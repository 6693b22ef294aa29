#include "base/units.h"
#include "sandbox/limits/shared_estimate.h"

#include <doctest/doctest.h>

namespace agtsbx {
namespace {

/// A host and a run, in MiB. Each step is one sample.
struct Simulation {
    Simulation() { estimate.update(seen); }

    std::uint64_t step(std::int64_t host_gain, std::uint64_t faulted) {
        seen.unexplained_bytes += host_gain * static_cast<std::int64_t>(mib);
        seen.faulted_bytes += faulted * mib;
        estimate.update(seen);
        return estimate.bytes() / mib;
    }

    SharedEstimate::Observation seen{.unexplained_bytes = 500 * mib};
    SharedEstimate estimate;
};

} // namespace

TEST_CASE("shared memory is charged while the run fills it, and until its last mapping is gone") {
    Simulation run;
    run.seen.mappings[1] = {100 * mib};
    CHECK_EQ(run.step(40, 40), 40);
    CHECK_EQ(run.step(90, 90), 100);
    run.seen.mappings[1] = {4 * kib};
    CHECK_EQ(run.step(0, 0), 100);
    run.seen.mappings.clear();
    CHECK_EQ(run.step(0, 0), 0);
}

TEST_CASE("others' shared memory is not charged to a run that has no room for it, or is idle") {
    Simulation run;
    CHECK_EQ(run.step(300, 300), 0);
    CHECK_EQ(run.step(0, 0), 0);
    run.seen.mappings[1] = {16 * gib};
    run.seen.has_opaque_process = true;
    CHECK_EQ(run.step(300, 0), 0);
    CHECK_EQ(run.step(0, 300), 0);
}

TEST_CASE("what is freed does not add up beside a large reservation") {
    Simulation run;
    run.seen.mappings[1] = {16 * gib};
    CHECK_EQ(run.step(1000, 0), 0);
    for (std::uint64_t inode = 2; inode < 20; ++inode) {
        run.seen.mappings[inode] = {10 * mib};
        CHECK_EQ(run.step(10, 10), 10);
        run.seen.mappings.erase(inode);
        CHECK_EQ(run.step(-10, 0), 0);
    }
}

TEST_CASE("a memfd can be filled without a page fault") {
    Simulation run;
    run.seen.mappings[1] = {30 * mib, true};
    CHECK_EQ(run.step(30, 0), 30);
    run.seen.has_opaque_process = run.seen.opaque_process_is_busy = true;
    CHECK_EQ(run.step(200, 0), 230);
    CHECK_EQ(run.step(-200, 0), 30);
}

} // namespace agtsbx
