#include "sandbox/limits/watchdog.h"
#include "sandbox/protocol/endings.h"
#include "sandbox/supervisor/layers.h"
#include "support/scratch.h"
#include "unit/reasons.h"

#include <csignal>
#include <doctest/doctest.h>
#include <sys/wait.h>

namespace agtsbx {
namespace {

/// A made-up /proc, and a cgroup that holds the memory alone.
struct Watching {
    test::Scratch top;
    Fd proc = open_without_links(top.path(), O_PATH);
    Plan plan;
    Handles handles;
    Cgroup cgroup{{.memory = true, .cpu = false, .tasks = false, .note = ""}};
    ProcessTable processes{proc.get(), 1};

    void add_process(int pid, char state, long cpu_seconds = 0) const {
        top.write(fmt::format("{}/stat", pid),
                  fmt::format("{} (a b) {} 1 1 1 0 -1 0 0 0 0 0 {} 0 0 0 20 0 1 0 0 0 0\n", pid, state,
                              cpu_seconds * sysconf(_SC_CLK_TCK)));
    }
    [[nodiscard]] std::string breach() const {
        return word_for(Watchdog(plan, cgroup, processes, handles, true).inspect().value_or(Ending()).reason);
    }
};

} // namespace

TEST_CASE_FIXTURE(Watching, "the process limit counts neither init nor zombies") {
    plan.limits.processes.value = 2;
    add_process(1, 'S');
    add_process(2, 'S');
    add_process(3, 'R');
    add_process(4, 'Z');
    CHECK_EQ(breach(), "");
    add_process(5, 'S');
    CHECK_EQ(breach(), "process_limit");
}

TEST_CASE_FIXTURE(Watching, "without a cgroup for it, the CPU budget is the share of the timeout") {
    plan.limits.cpu_thousandths.value = 500;
    plan.limits.timeout_ms.value = 10'000;
    add_process(2, 'R', 5);
    CHECK_EQ(breach(), "");
    add_process(3, 'R', 1);
    CHECK_EQ(breach(), "cpu_time");
}

TEST_CASE("a command's status is its own, and only a surprising signal is remarked on") {
    CHECK_EQ(ending_for_status(W_EXITCODE(7, 0), false).exit_code, 7);
    CHECK_EQ(ending_for_status(SIGTERM, false).exit_code, 143);
    CHECK_EQ(ending_for_status(SIGTERM, false).message, "the command was ended by SIGTERM");
    CHECK_EQ(ending_for_status(SIGTERM, true).message, "");
    CHECK_EQ(ending_for_status(SIGPIPE, false).message, "");
}

TEST_CASE("a program that is missing is 127, and one that cannot be run is 126") {
    const auto status_for = [](int error) {
        return ending_for_exec_failure(Message::with_text(Message::Type::exec_failed, error, "a")).exit_code;
    };
    CHECK_EQ(status_for(ENOENT), exit_status::not_found);
    CHECK_EQ(status_for(EACCES), exit_status::denied);
}

TEST_CASE("--require refuses a layer that the back end or the host lacks") {
    const auto answer = [](const Backend& backend, Layer layer, bool has_cgroup) {
        Plan plan;
        plan.backend = backend;
        plan.required_layers = {layer};
        return test::reason_from(
            [&] { require_layers(plan, layers_of(plan, abilities_of_container(has_cgroup))); });
    };
    CHECK_EQ(answer(backends::native, Layer::namespaces, false), "allowed");
    CHECK_EQ(answer(backends::landlock, Layer::namespaces, true), "missing_layer");
    CHECK_EQ(answer(backends::docker, Layer::cgroup, true), "allowed");
    CHECK_EQ(answer(backends::docker, Layer::cgroup, false), "missing_layer");
}

} // namespace agtsbx
