#pragma once

#include "model/command_request.h"
#include "model/result.h"
#include "os/packet.h"

namespace agtsbx {

// A client connects to a live sandbox's socket and sends one request. The last packet that it gets is `done`,
// or `error` with the fields `reason` and `message`.

/// Each request carries it, and a supervisor refuses any other.
constexpr std::uint64_t sandbox_protocol_version = 1;

/// The types of the packets that a client can get before the last one.
namespace reply {
/// `id`: the command's, such as "dev/3". `most_file_bytes`: --max-file-size, if it is set.
constexpr std::string_view started = "started";
/// `stream`: 1 or 2. `bytes`.
constexpr std::string_view output = "output";
/// `value`: one of agtsbx's own lines, such as a denial, without the prefix.
constexpr std::string_view notice = "notice";
} // namespace reply

/// Runs a command, which is killed if the client leaves first. `done` holds a CommandEnd, also for a command
/// that is refused. For a detached command it holds one only then, and otherwise the `id`. A descriptor among
/// the packet's files becomes standard input.
[[nodiscard]] Packet exec_request(const CommandRequest& request);
/// Throws InputError for what no client of this version sends.
[[nodiscard]] CommandRequest command_request_in(const Packet& packet);

/// Adds to the standard input of a command that has `keeps_input_open`.
[[nodiscard]] Packet input_request(const std::string& command_id, std::string bytes, bool closes);

/// `done` comes once the command and all that it started are dead.
[[nodiscard]] Packet kill_request(const std::string& command_id);

/// Sends what is kept of the output of one command, from the byte `offset` on, or with an empty id of all.
/// For one command, `done` has `offset`, to go on from; `skipped`, the bytes that are no longer kept; and if
/// the command has ended, a CommandEnd with its JSON.
[[nodiscard]] Packet logs_request(const std::string& command_id, bool follows, std::uint64_t offset = 0);

/// `done` has `value`: a JSON list of the commands that have processes, each with id, command, state and
/// since.
[[nodiscard]] Packet list_request();

/// `done` comes once nothing is left and the records are written. It holds a CommandEnd with the sandbox's
/// result.
[[nodiscard]] Packet stop_request();

/// How a command ended.
struct CommandEnd {
    Ending ending;
    std::string json = {};    ///< One line, if the request asked for it.
    std::string summary = {}; ///< Likewise.
};

[[nodiscard]] Packet done_with(const CommandEnd& end);
[[nodiscard]] std::optional<CommandEnd> command_end_in(const Packet& done);
[[nodiscard]] Packet error_packet(const std::exception& failure);

/// Such as "dev/3". No agent id or run id has a slash.
[[nodiscard]] std::string command_id_of(const std::string& sandbox, std::uint64_t number);
/// Nothing if the text is no command's id.
[[nodiscard]] std::optional<std::string> sandbox_of_command(std::string_view id);

} // namespace agtsbx
