// The expected values are those of agtsbx-saga(5).

#include "os/files.h"
#include "saga/next_action.h"
#include "support/scratch.h"
#include "unit/reasons.h"

#include <doctest/doctest.h>

using namespace agtsbx;
using namespace agtsbx::test;

namespace {

/// Each step is an id, and after it the ids that it depends on.
Saga saga_of(const Strings& steps, const std::string& fan_out = "") {
    std::string text = "id: release\nsteps:\n";
    for (const std::string& step : steps) {
        const Strings ids = split(step);
        text += fmt::format("  - {{id: {}, run: make, depends_on: [{}]}}\n", ids.front(),
                            join(Strings(ids.begin() + 1, ids.end()), ", "));
    }
    return parse_saga(text + (fan_out.empty() ? "" : "fan_outs: [{" + fan_out + "}]\n"), "/saga.yaml", {});
}

/// Steps that start together are joined by "+".
std::string step_order(const Saga& saga) {
    Strings groups;
    for (const StepGroup& group : saga.groups) {
        Strings ids;
        for (const std::size_t step : group.steps) {
            ids.push_back(saga.steps[step].id);
        }
        groups.push_back(join(ids, "+"));
    }
    return join(groups, " ");
}

std::string ids_of(const std::vector<const SagaStep*>& steps) {
    Strings ids;
    for (const SagaStep* step : steps) {
        ids.push_back(step->id);
    }
    return join(ids, " ");
}

struct ScratchJournal {
    Scratch scratch;
    Journal journal = Journal::create(scratch.path(), setting(), "the definition");

    /// Such as "a:committed b:failed".
    void record(const std::string& changes) {
        for (const std::string& change : split(changes)) {
            const Strings parts = split(change, ":");
            journal.set(parts.at(0), {parse_enum<StepState>(parts.at(1))});
        }
    }

    /// As another process finds it after a crash.
    [[nodiscard]] Journal reopened() const { return {scratch.path(), "first"}; }

    void append_bytes(std::string_view bytes) const {
        const Fd file(open(scratch.path("sagas/v1/first/journal").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
        REQUIRE(write_all(file.get(), bytes));
    }

private:
    static SagaSetting setting() {
        SagaSetting made;
        made.instance = "first";
        return made;
    }
};

} // namespace

TEST_CASE("steps run in the file's order, as far as their dependencies allow") {
    struct Case {
        Strings steps;
        std::string fan_out;
        std::string order;
    };
    const std::vector<Case> cases = {
        {{"c", "a", "b"}, "", "c a b"},
        {{"a c", "b", "c"}, "", "b c a"},
        {{"a b", "b", "c"}, "", "b a c"},
        {{"a b c", "b d", "c d", "d"}, "", "d b c a"},
        {{"a", "b", "c", "d"}, "steps: [b, d]", "a b+d c"},
        {{"a", "b c", "c"}, "steps: [a, b]", "c a+b"},
        {{"a tests", "b", "c"}, "id: tests, steps: [b, c]", "b+c a"},
        {{"a b", "b", "c d", "d"}, "steps: [b, c]", "d b+c a"},
    };
    for (const Case& each : cases) {
        CHECK_EQ(step_order(saga_of(each.steps, each.fan_out)), each.order);
    }
    CHECK_ERROR(saga_of({"a b", "b c", "c a"}), "a cycle: a -> b -> c -> a");
    CHECK_ERROR(saga_of({"a b"}), "unknown step");
    CHECK_ERROR(saga_of({"a", "a"}), "is repeated");
    CHECK_ERROR(saga_of({"a", "b a"}, "steps: [a, b]"), "at the same time");
}

TEST_CASE_FIXTURE(ScratchJournal,
                  "a fan-out's policy decides when it succeeds, and when it ends its commands") {
    struct Case {
        std::string policy;
        int committed; ///< Of four steps. The others that have not failed are executing.
        int failed;
        bool succeeds;
        bool cancels;
    };
    const std::vector<Case> cases = {
        {"fail-fast", 4, 0, true, false},
        {"fail-fast", 3, 0, false, false},
        {"fail-fast", 0, 1, false, true},
        {"all_must_succeed", 3, 1, false, true},
        {"quorum", 3, 1, true, false},
        {"quorum", 2, 1, false, false},
        {"quorum", 0, 2, false, true},
        {"majority_must_succeed", 2, 2, false, true},
        {"quorum, quorum: 2", 2, 2, true, false},
        {"quorum, quorum: 2", 0, 3, false, true},
        {"best-effort", 1, 3, true, false},
        {"any_must_succeed", 0, 4, false, false},
    };
    for (const Case& each : cases) {
        INFO(each.policy, " with ", each.committed, " committed and ", each.failed, " failed");
        const Saga saga = saga_of({"a", "b", "c", "d"}, "steps: [a, b, c, d], policy: " + each.policy);
        for (int step = 0; step < 4; ++step) {
            journal.set(saga.steps[step].id, {step < each.committed                 ? StepState::committed
                                              : step < each.committed + each.failed ? StepState::failed
                                                                                    : StepState::executing});
        }
        CHECK_EQ(has_group_succeeded(saga, saga.groups.at(0), journal), each.succeeds);
        CHECK_EQ(should_cancel_group(saga, saga.groups.at(0), journal), each.cancels);
    }
}

TEST_CASE("a resumed saga repeats no step that ended, and undoes the committed ones in reverse") {
    struct Case {
        std::string journal;
        std::string to_run;
        std::string to_undo;
    };
    const std::vector<Case> cases = {
        {"", "a b c", ""},
        {"a:executing a:committed b:executing", "b c", "a"},
        {"a:committed b:failed c:committed", "", "c a"},
        {"b:committed c:committed a:committed", "", "a c b"},
        {"a:committed b:committed c:failed b:compensating", "", "b a"},
        {"a:committed b:committed c:failed b:compensated", "", "a"},
        {"a:committed b:committed c:failed b:compensation_failed a:compensated", "", "b"},
    };
    const Saga saga = saga_of({"a", "b", "c"}, "steps: [a, b, c]");
    for (const Case& each : cases) {
        CAPTURE(each.journal);
        ScratchJournal crashed;
        crashed.record(each.journal);
        CHECK_EQ(ids_of(steps_to_run(saga, saga.groups.at(0), crashed.reopened())), each.to_run);
        CHECK_EQ(ids_of(steps_to_undo(saga, crashed.reopened())), each.to_undo);
    }
}

TEST_CASE("a step that was executing resumes with its check, if it has one") {
    SagaStep step;
    CHECK(first_phase(step, {StepState::executing}) == StepPhase::running);
    step.check.job = Job();
    CHECK(first_phase(step, {StepState::executing}) == StepPhase::rechecking);
    CHECK(first_phase(step, {StepState::pending}) == StepPhase::running);
}

TEST_CASE_FIXTURE(ScratchJournal, "a journal keeps what a resume needs, and only one process can resume it") {
    journal.set("a", {StepState::executing, 3, 2, true});
    journal.set(SagaState::compensating);
    Journal other = reopened();
    CHECK(other.state() == SagaState::compensating);
    CHECK_EQ(other.definition(), "the definition");
    CHECK_EQ(other.progress("a").attempts, 3);
    CHECK_EQ(other.progress("a").failures, 2);
    CHECK(other.progress("a").is_handed_over);
    CHECK_FALSE(other.try_lock());
    journal = reopened(); // That gives up the lock.
    CHECK(other.try_lock());
}

TEST_CASE_FIXTURE(ScratchJournal,
                  "a journal drops a line that a crash cut short, and refuses a damaged one") {
    record("a:committed");
    append_bytes(R"({"step": "b", "state": "comm)");
    journal = reopened();
    record("c:committed");
    CHECK_EQ(join(reopened().commit_order(), " "), "a c");
    append_bytes("damage\n");
    CHECK_ERROR(reopened(), "is damaged");
}

TEST_CASE("a failed command is retried, waited for, handed over or given up") {
    using enum AfterFailure;
    struct Case {
        std::string what;
        Ending ending;
        AfterFailure next;
        int earlier_failures = 0;
        StepPhase phase = StepPhase::running;
        std::optional<std::int64_t> retry_after_ms = {};
        bool has_substitute = false;
        bool is_handed_over = false;
        bool is_cancelled = false;
    };
    const Ending quota = refused("rate_limit");
    const Ending quarantine = refused("quarantined");
    // The step has two retries, and the default timeout of 300 s.
    const std::vector<Case> cases = {
        {"the first failure", exited(1), retry},
        {"the second", exited(1), retry, 1},
        {"the third", exited(1), give_up, 2},
        {"a timeout", ended(Outcome::timeout, 124, "wall_time"), retry},
        {"a failed check", exited(1), retry, 1, StepPhase::checking},
        {"an undo's second failure", exited(1), retry, 1, StepPhase::undoing},
        {"an undo's third", exited(1), give_up, 2, StepPhase::undoing},
        {"the check on resuming", exited(1), not_counted, 2, StepPhase::rechecking},
        {"a refusal", refused("action_denied"), give_up},
        {"a kill", killed("manual"), give_up},
        {"a quarantine", quarantine, give_up},
        {"a quota, for less than the timeout", quota, wait_for_quota, 2, StepPhase::running, 299 * second_ms},
        {"a quota, for longer", quota, give_up, 0, StepPhase::running, 301 * second_ms},
        {.what = "a quarantine, with a substitute",
         .ending = quarantine,
         .next = hand_over,
         .has_substitute = true},
        {.what = "a kill, with a substitute",
         .ending = killed("manual"),
         .next = hand_over,
         .has_substitute = true},
        {.what = "a failure, with a substitute", .ending = exited(1), .next = retry, .has_substitute = true},
        {.what = "the substitute's quarantine",
         .ending = quarantine,
         .next = give_up,
         .has_substitute = true,
         .is_handed_over = true},
        {.what = "ended by its fan-out", .ending = exited(143), .next = not_counted, .is_cancelled = true},
    };
    for (const Case& each : cases) {
        CAPTURE(each.what);
        SagaStep step;
        step.retries = 2;
        step.substitute = each.has_substitute ? std::optional<std::string>("deputy") : std::nullopt;
        const StepProgress progress{.failures = each.earlier_failures, .is_handed_over = each.is_handed_over};
        CHECK_EQ(after_failure(step, progress, each.phase, {each.ending, "run", each.retry_after_ms},
                               each.is_cancelled),
                 each.next);
    }
}
