#pragma once

#include "base/clock.h"
#include "model/actions.h"
#include "model/code_scan.h"
#include "model/request.h"

namespace agtsbx {

namespace exit_status {
constexpr int negative_answer = 1;
constexpr int timed_out = 124;
constexpr int not_run = 125;
constexpr int denied = 126;
constexpr int not_found = 127;
constexpr int first_signal = 128;
constexpr int killed = 137;
} // namespace exit_status

enum class Outcome { exited, signalled, timeout, out_of_memory, killed, refused, setup_failed, stopped };
template <>
inline constexpr std::string_view enum_words<Outcome> =
    "exited signalled timeout out_of_memory killed refused setup_failed stopped";

/// How a run ended.
struct Ending {
    Outcome outcome = Outcome::setup_failed;
    int exit_code = exit_status::not_run;
    Reason reason = Reason::none;
    std::string message; ///< The line that tells the caller; empty when there is nothing to explain.
    std::optional<int> signal;
};

struct Usage {
    double wall_seconds = 0;
    double cpu_seconds = 0;
    std::uint64_t peak_memory_bytes = 0;
};

struct LayerState {
    Layer layer = Layer::namespaces;
    bool enforced = false;
    std::string note; ///< How it is enforced, or why it is not.
};

struct HostTraffic {
    std::string host;
    Port port = 0;
    std::uint64_t connections = 0;
    std::uint64_t bytes_sent = 0;
    std::uint64_t bytes_received = 0;
};

/// A program that was started, under a profile that records them.
struct Exec {
    Strings argv;
    std::uint64_t count = 1;
};

/// Something that a monitor's heuristic took for a sign of ill intent.
struct Threat {
    std::string pattern;
    std::string evidence;
};

/// A hidden or protected file that the host replaced during the run, which took its protection away.
struct ProtectionGap {
    std::string path;
    std::string rule;
    bool is_restored = false;
    std::uint64_t count = 0;
};

enum class ChangeKind { added, modified, deleted };
template <>
inline constexpr std::string_view enum_words<ChangeKind> = "added modified deleted";

struct ChangedPath {
    std::string path; ///< From the workspace. A folder's ends in a slash.
    ChangeKind kind = ChangeKind::added;
};

/// The start of one of the command's output streams.
struct CapturedOutput {
    std::string bytes;
    bool truncated = false;

    /// Keeps the first MiB.
    void add(std::string_view piece) {
        constexpr std::size_t most_bytes = 1U << 20U;
        truncated = truncated || bytes.size() + piece.size() > most_bytes;
        bytes += piece.substr(0, most_bytes - bytes.size());
    }
};

/// A value that code in a context has given: that of its last expression, or a figure.
struct ContextValue {
    bool is_picture = false;
    std::string content; ///< Text, or a PNG in base64.
};

/// Everything that is known about a run once it is over. Level and ring are missing only when the
/// request was too malformed to have them. The table in store/result_json.cpp turns it into JSON.
struct Result {
    std::string run_id;
    std::string trace_id;
    std::string agent_id;
    std::optional<RiskLevel> level;
    std::optional<Ring> ring;
    std::optional<Score> score;
    std::optional<Action> action;
    Job job;
    CodeScan scan;
    std::string artifact; ///< Where an agent's code is kept.
    Strings command;
    WallTime started_at;

    Ending ending;
    bool interrupted = false; ///< Ctrl-C reached agtsbx, and the command died of it.
    std::optional<std::int64_t> retry_after_ms;
    Usage usage;
    std::vector<Denial> denials;
    std::vector<Exec> execs;
    std::vector<Threat> threats;
    std::vector<ProtectionGap> protection_gaps;
    std::optional<std::string> stage;
    std::optional<std::string> session;
    std::vector<ChangedPath> changes; ///< All that waits in the stage, from earlier runs too.
    NetworkMode network = NetworkMode::none;
    std::vector<HostTraffic> traffic;
    std::vector<LayerState> layers; ///< Empty if no sandbox was built.
    CapturedOutput standard_output;
    CapturedOutput standard_error;
    std::string log_file;

    std::string sandbox;    ///< The name of a live sandbox.
    std::string command_id; ///< Set if this is the result of one command in that.
    std::vector<ContextValue> values;
};

} // namespace agtsbx
