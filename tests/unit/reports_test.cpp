#include "sandbox/protocol/guest_reports.h"

#include <doctest/doctest.h>

namespace agtsbx {
namespace {

struct CountingRecorder final : Recorder {
    void record(const Denial& /*denial*/) override { ++denials; }
    std::string record_for_shim(const Denial& /*denial*/, std::optional<FileId> /*its_stream*/) override {
        return "";
    }
    void record_exec(Strings /*argv*/) override {}

    int denials = 0;
};

/// The reason of the ending that the report brings, and how many denials.
std::string effect_of(const std::string& report) {
    const auto [near, far] = message_socket_pair();
    REQUIRE(write_all(far.get(), report));
    CountingRecorder recorder;
    const std::string reason = word_for(take_guest_reports(near.get(), recorder).value_or(Ending()).reason);
    return fmt::format("{}/{}", reason, recorder.denials);
}

} // namespace

TEST_CASE("a guest's report with a reason that agtsbx does not have fails the run") {
    CHECK_EQ(effect_of(R"(["ending","killed",137,"made_up",""])"), "init_lost/0");
}

TEST_CASE("a guest's report with a number out of range fails the run") {
    const auto denial = [](const char* sign) {
        return fmt::format(R"(["denial","syscall","mount",[],"source","subject",0,"",{}])", sign);
    };
    const auto ending = [](const char* status) {
        return fmt::format(R"(["ending","killed",{},"process_limit",""])", status);
    };
    CHECK_EQ(effect_of(denial("3")), "/1");
    CHECK_EQ(effect_of(denial("4")), "init_lost/0");
    CHECK_EQ(effect_of(ending("255")), "process_limit/0");
    for (const char* number : {"256", "-1", "1e300", "true"}) {
        CHECK_EQ(effect_of(denial(number)), "init_lost/0");
        CHECK_EQ(effect_of(ending(number)), "init_lost/0");
    }
}

} // namespace agtsbx
