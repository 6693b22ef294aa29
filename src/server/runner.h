#pragma once

#include "base/json.h"
#include "os/fd.h"
#include "os/poll_set.h"
#include "run/pipeline.h"

namespace agtsbx {

/// In front of the server's own arguments, this makes agtsbx a runner.
constexpr std::string_view runner_argument = "--as-runner";

/// How long a server that is stopping waits for its cancelled runs' records, before it kills their processes.
constexpr std::chrono::seconds time_to_obey_cancellation(5);

/// What every run of one server starts from.
struct ServerSetup {
    Strings arguments; ///< The server's own, which hold the operator's options.
    std::string state_folder;
    std::size_t sandboxes_per_agent = 0; ///< For `serve`. With 0 it offers no live sandboxes.
};

struct RunnerRequest {
    std::string run_id;
    std::optional<std::string> agent_id;
    Json body; ///< As parse_submission takes it.
    std::string trace_parent = {};
    /// If set, the runner starts a live sandbox of this name, and the body is for parse_sandbox_submission.
    /// Once the sandbox is ready, both forms of the answer are its sandbox_json, and the runner ends.
    std::string sandbox_name = {};
};

/// A result can be 12 MiB of JSON. The run's own process writes both forms, so the server parses only the
/// outline.
struct RunnerAnswer {
    Json outline;      ///< Without the output, and with long lists cut.
    std::string whole; ///< One line of JSON.
};

/// The process that supervises one run for a server. It is a fresh agtsbx, so it holds nothing of other
/// clients'. It dies with the server, or with this object.
class Runner {
public:
    /// A long result stays in the process until the server asks for it, so that it need not hold many at
    /// once.
    enum class LongResult { none, waiting, being_read };

    Runner(const ServerSetup& setup, const RunnerRequest& request);
    Runner(const Runner&) = delete;
    Runner& operator=(const Runner&) = delete;
    ~Runner();

    void watch(PollSet& round);
    /// Has the run ended, with its records written.
    void cancel();

    /// As `agtsbx ps` has it; empty until the run is admitted or has to wait.
    [[nodiscard]] const std::string& state() const { return state_; }
    [[nodiscard]] LongResult long_result() const { return long_result_; }
    void read_long_result() { long_result_ = LongResult::being_read; }
    /// Whether the process has ended.
    [[nodiscard]] bool is_over() const { return !answers_; }
    /// For a run that is over, once.
    [[nodiscard]] RunnerAnswer take_answer();

private:
    void read_answers();
    void send_cancellation();

    const ServerSetup& setup_;
    std::string run_id_;
    std::optional<std::string> agent_id_;
    Fd answers_;
    pid_t pid_ = 0;
    std::string received_;
    std::string state_;
    LongResult long_result_ = LongResult::none;
    bool is_cancelled_ = false;
    Instant next_cancellation_ = Instant::max();
};

/// The runner's own side: reads the request from standard input, and answers on standard output.
[[nodiscard]] int act_as_runner(Request ceiling, Reporting reporting, const Log& log);

} // namespace agtsbx
