#include "control/sandbox_call.h"

namespace agtsbx {

SandboxCall::SandboxCall(const std::string& state_folder, const SandboxRecord& sandbox, Packet request)
    : name_(sandbox.name), socket_(sandbox.is_ready ? connect_to_sandbox(state_folder, name_) : Fd()) {
    if (!socket_.is_open()) {
        throw Refusal(Reason::no_sandbox, "the sandbox {} {}", name_,
                      sandbox.is_ready ? "has stopped"
                                       : "has not started yet; `agtsbx ps` shows what it waits for");
    }
    request.set_number("version", sandbox_protocol_version);
    request.set("run_id", sandbox.run_id); // Another sandbox may have taken the name meanwhile.
    socket_.send(std::move(request));
}

void SandboxCall::watch(PollSet& round, const Handler& handle, bool has_room,
                        const std::function<void()>& on_answer) {
    if (is_over()) {
        return;
    }
    if (!has_room) {
        socket_.watch(round, {});
        return;
    }
    socket_.watch(round, [this, handle, on_answer](Packet& packet) {
        if (packet.is("done") || packet.is("error")) {
            answer_ = std::move(packet);
            if (on_answer) {
                on_answer();
            }
        } else if (handle) {
            handle(packet);
        }
    });
}

const Packet& SandboxCall::answer() const {
    if (!answer_) {
        throw Error(Reason::init_lost,
                    fmt::format("the sandbox {} has ended: its supervisor has gone", name_));
    }
    if (answer_->is("error")) {
        throw Error(parse_reason(answer_->text("reason")), answer_->text("message"));
    }
    return *answer_;
}

const Packet& SandboxCall::wait(const Handler& handle, Instant deadline) {
    while (!is_over()) {
        if (Clock::now() >= deadline) {
            throw Error(Reason::host_error,
                        fmt::format("the supervisor of the sandbox {} does not answer", name_));
        }
        PollSet round;
        watch(round, handle);
        round.at(deadline, [] {});
        round.wait();
    }
    return answer();
}

} // namespace agtsbx
