#include "run/preparation.h"
#include "support/scratch.h"
#include "unit/reasons.h"

#include <doctest/doctest.h>

namespace agtsbx {
namespace {

/// Takes nothing, and notes what it is asked for.
struct NotedResources final : Resources {
    std::string open_result_file(const std::string& /*path*/) override { return note("result"); }
    const SignalWatcher* take_signals() override { return nullptr; }
    std::optional<Agent> look_up_agent() override { return agent; }
    Staging enter_stage() override {
        note("stage");
        throw Refusal(Reason::session_busy, "the stage is busy");
    }
    void leave_stage() override {}
    void open_records() override { note("records"); }
    std::string open_output_copy(const std::string& /*path*/) override { return note("copy"); }
    void make_kept_home(const std::string& /*folder*/) override {}
    bool make_exposed_own_folders() override {
        note("folders");
        return false;
    }

    std::string note(const char* resource) {
        taken.emplace_back(resource);
        return "";
    }

    Strings taken;
    std::optional<Agent> agent;
};

struct Preparing {
    test::Scratch top;
    Prepared prepared;
    NotedResources resources;
    Reporting reporting{.log_folder = top.path("logs"), .result_file = "result", .output_file = "copy"};
    Log log;
    Result result;
    Preparation preparation{prepared, resources, reporting, log, result};

    Preparing() {
        top.write("work/file", "");
        prepared.request.job.arguments = {"true"};
        prepared.request.workspace = top.path("work");
        prepared.request.config_file = top.write("config.yaml", "trust: {}\n");
    }

    /// The reason, and what was taken by then.
    std::string prepare(const std::optional<Error>& complaint = std::nullopt) {
        const std::string reason = test::reason_from([&] { preparation.prepare(complaint); });
        return reason + ": " + join(resources.taken, " ");
    }
};

} // namespace

TEST_CASE_FIXTURE(Preparing, "a run opens its records before it is planned") {
    CHECK_EQ(prepare(), "allowed: result records copy folders");
    CHECK(prepared.plan.view.shows(top.path("work")));
    CHECK_EQ(result.command, Strings{"true"});
}

TEST_CASE_FIXTURE(Preparing, "a mistake in the options is reported only once --result is open") {
    CHECK_EQ(prepare(InputError("no such option")), "bad_input: result");
}

TEST_CASE_FIXTURE(Preparing, "a request that its ring refuses does not wait for its stage") {
    prepared.request.stage = "fix";
    SUBCASE("allowed") {
        CHECK_EQ(prepare(), "session_busy: result stage");
    }
    SUBCASE("refused") {
        prepared.request.network = NetworkMode::host;
        CHECK_EQ(prepare(), "ring_breach: result");
        CHECK_EQ(result.ring, Ring::standard);
    }
}

TEST_CASE_FIXTURE(Preparing, "a run that has waited gets the ring that its agent has by then") {
    prepared.request.agent_id = "bot";
    resources.agent = Agent{"bot", parse_score("0.9")};
    REQUIRE_EQ(prepare(), "allowed: result records copy folders");
    CHECK_FALSE(prepared.plan.exec.confined);

    resources.agent = Agent{"bot", parse_score("0.1")};
    prepared.request.workspace.reset();
    preparation.renew();
    CHECK_EQ(result.ring, Ring::confined);
    CHECK(prepared.plan.exec.confined);
}

TEST_CASE("a failure of the host is no refusal, and a cancelled run keeps its ending") {
    CHECK_EQ(ending_for(InputError("wrong")).outcome, Outcome::refused);
    CHECK_EQ(ending_for(SystemError(EIO, "read")).outcome, Outcome::setup_failed);
    CHECK_EQ(ending_for(std::bad_alloc()).reason, Reason::host_error);
    CHECK_EQ(ending_for(Cancelled(test::killed("manual"))).exit_code, exit_status::killed);
}

TEST_CASE("each reason has a word of its own, which leads back to it") {
    const std::size_t count = split(reason_names, ", ").size();
    for (std::size_t number = 0; number < count; ++number) {
        const auto reason = static_cast<Reason>(number);
        CHECK_EQ(parse_reason(word_for(reason)), reason);
    }
    CHECK_EQ(word_for(Reason::bad_input), "bad_input");
    CHECK_EQ(word_for(Reason::stopping), "stopping");
    CHECK_ERROR(parse_reason("none"), "is not a reason");
}

} // namespace agtsbx
