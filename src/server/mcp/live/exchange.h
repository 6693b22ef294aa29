#pragma once

#include "control/sandbox_call.h"
#include "server/mcp/tool_result.h"

namespace agtsbx {

/// One request to the live sandbox, and what has come back so far, in bounded memory.
struct SandboxExchange {
    /// With `most_output`, standard output is data: that much of it stays whole, and standard error is kept
    /// apart.
    SandboxExchange(const std::string& state_folder, const SandboxRecord& sandbox, Packet request,
                    std::optional<std::size_t> most_output)
        : output(most_output ? *most_output / 2 : AbridgedText::usual_end),
          call(state_folder, sandbox, std::move(request)), keeps_errors_apart_(most_output.has_value()) {}

    void watch(PollSet& round) {
        call.watch(round, [this](Packet& packet) { take(packet); });
    }

    std::string command_id; ///< Empty until a command has started.
    AbridgedText output;
    AbridgedText errors;
    Strings notices;
    SandboxCall call;

private:
    void take(const Packet& packet) {
        constexpr std::size_t most_notices = 10;
        if (packet.is(reply::started)) {
            command_id = packet.text("id");
        } else if (packet.is(reply::output)) {
            (keeps_errors_apart_ && packet.number("stream") == STDERR_FILENO ? errors : output)
                .add(packet.text("bytes"));
        } else if (packet.is(reply::notice) && notices.size() < most_notices) {
            notices.push_back(packet.text("value"));
        }
    }

    bool keeps_errors_apart_;
};

} // namespace agtsbx
