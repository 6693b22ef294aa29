#pragma once

#include "control/sandbox_protocol.h"
#include "control/sandbox_registry.h"

namespace agtsbx {

/// One request to a live sandbox, from the client's side. Destroying it closes the connection.
class SandboxCall {
public:
    /// Gets each packet before the last.
    using Handler = PacketSocket::Handler;

    /// Throws Refusal if the sandbox has gone, or is not ready. It does not wait.
    SandboxCall(const std::string& state_folder, const SandboxRecord& sandbox, Packet request);

    /// While there is no room for more output, the command waits. `on_answer` is called as soon as the last
    /// packet is here, and may destroy this object.
    void watch(PollSet& round, const Handler& handle = {}, bool has_room = true,
               const std::function<void()>& on_answer = {});
    [[nodiscard]] bool is_over() const { return answer_ || !socket_.is_open(); }
    /// For a call that is over: the `done` packet. Throws the supervisor's Error, or one that says it has
    /// gone.
    [[nodiscard]] const Packet& answer() const;
    /// Watches until the call is over, and returns the answer. Throws Error at the deadline.
    const Packet& wait(const Handler& handle = {}, Instant deadline = Instant::max());

    /// For steering a command that this call has started.
    void send(Packet packet) { socket_.send(std::move(packet)); }

private:
    std::string name_;
    PacketSocket socket_;
    std::optional<Packet> answer_;
};

} // namespace agtsbx
