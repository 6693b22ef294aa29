#pragma once

#include "os/packet.h"
#include "plan/command_plan.h"
#include "sandbox/protocol/channel.h"
#include "sandbox/protocol/stream_setup.h"

namespace agtsbx {

// Each command of a live sandbox has a monitor: a child of init that starts it, adopts its orphans and
// reports how it ended. The supervisor talks to it over a socket of their own. If the supervisor stops
// sending, init kills the monitor and all beneath it. Init keeps the monitor's end open until those are dead.

namespace to_monitor {
constexpr std::string_view run = "run";     ///< The first packet; see run_packet.
constexpr std::string_view begin = "begin"; ///< The answer to `terminal`, once the client has taken it over.
constexpr std::string_view order = "order"; ///< See order_packet.
constexpr std::string_view resize = "resize"; ///< `value` is a winsize.
/// A context is about to run a command. What runs now is not that command's.
constexpr std::string_view mark = "mark";
/// `value` is a signal for what has started since the mark, and `interpreter` one for the interpreter.
constexpr std::string_view interrupt = "interrupt";
/// That command has ended. Its reports come before `flushed`.
constexpr std::string_view flush = "flush";
} // namespace to_monitor

namespace from_monitor {
/// Its files are the terminal's master and, unless that is an engine's, its slave.
constexpr std::string_view terminal = "terminal";
/// The next exec is the planned one, with `argv`. The first has the seccomp listener as its file, and
/// `is_shell`.
constexpr std::string_view starting = "starting";
constexpr std::string_view report = "report"; ///< `value` is a denial or an exec, as in guest_reports.h.
constexpr std::string_view breach =
    "breach"; ///< `value` reports the ending for which a guest killed a process.
constexpr std::string_view stopped = "stopped"; ///< `value` is the signal.
constexpr std::string_view marked = "marked";
constexpr std::string_view flushed = "flushed";
constexpr std::string_view exited = "exited"; ///< `value` is the wait status, and `usage` an rusage.
constexpr std::string_view failed = "failed"; ///< `value` reports why the command did not start.
} // namespace from_monitor

/// Without the streams.
[[nodiscard]] Packet run_packet(const CommandPlan& command);
[[nodiscard]] CommandPlan command_plan_in(const Packet& packet);

/// Moves the pipes into the packet's files.
void put_streams(Packet& packet, StreamSetup& streams);
/// The opposite. Throws InputError if the packet does not hold what it says.
[[nodiscard]] StreamSetup take_streams(Packet& packet);

/// For a signal, a freeze, a thaw, or the TERM of a timeout.
[[nodiscard]] Packet order_packet(const Message& message);
[[nodiscard]] Message order_in(const Packet& packet);

/// What a command may go on to start. At ring 3 only a shell may start anything.
[[nodiscard]] ExecRules exec_rules_for(const Plan& plan, bool is_shell);

} // namespace agtsbx
