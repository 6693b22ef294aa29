#pragma once

#include "base/fd.h"
#include "base/json.h"
#include "base/poll_set.h"
#include "run/pipeline.h"

namespace agtsbx {

/// In front of the server's own arguments, this makes agtsbx a runner.
constexpr std::string_view runner_argument = "--as-runner";

/// What every run of one server starts from.
struct ServerSetup {
    Strings arguments; ///< The server's own, which hold the operator's options.
    std::string state_folder;
};

struct RunOrder {
    std::string run_id;
    std::optional<std::string> agent_id;
    Json body; ///< As parse_submission takes it.
    std::string trace_parent = {};
};

/// The process that supervises one run for a server. It is a fresh agtsbx, so it holds nothing of other
/// clients'. It dies with the server, or with this object.
class Runner {
public:
    Runner(const ServerSetup& setup, const RunOrder& order);
    Runner(const Runner&) = delete;
    Runner& operator=(const Runner&) = delete;
    ~Runner();

    void watch(PollSet& round);
    /// Has the run ended, with its records written.
    void cancel();

    /// As `agtsbx ps` has it; empty until the run is admitted or has to wait.
    [[nodiscard]] const std::string& state() const { return state_; }
    /// With the output. Nothing until the process has ended.
    [[nodiscard]] const std::optional<Json>& result() const { return result_; }

private:
    void hear();

    const ServerSetup& setup_;
    std::string run_id_;
    Fd answers_;
    pid_t pid_ = 0;
    std::string heard_;
    std::string state_;
    std::optional<Json> result_;
    Instant next_order_ = Instant::max();
};

/// The runner's own side: reads the order from standard input, and answers on standard output.
[[nodiscard]] int act_as_runner(Request ceiling, Reporting reporting, const Log& log);

} // namespace agtsbx
