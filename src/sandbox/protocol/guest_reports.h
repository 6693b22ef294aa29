#pragma once

// What an engine's guest tells the supervisor, as one JSON list each.

#include "model/result.h"
#include "sandbox/protocol/recorder.h"

namespace agtsbx {

constexpr std::size_t longest_report = 64U << 10U;

[[nodiscard]] std::string report_of(const Denial& denial);
[[nodiscard]] std::string report_of_exec(Strings argv);
/// For a limit that the guest holds, or a program that it does not find.
[[nodiscard]] std::string report_of(const Ending& ending);

/// Records a report, or returns it if it is an ending. The guest lives beside the command, so what is
/// malformed is an ending too.
[[nodiscard]] std::optional<Ending> take_guest_report(std::string_view report, Recorder& recorder);
/// The same for all that wait on a socket.
[[nodiscard]] std::optional<Ending> take_guest_reports(int socket, Recorder& recorder);

} // namespace agtsbx
