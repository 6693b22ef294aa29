#pragma once

#include "os/packet_socket.h"
#include "sandbox/notify/handler.h"
#include "sandbox/protocol/monitor_packets.h"
#include "sandbox/supervisor/sandbox.h"

namespace agtsbx {

/// A monitor and its processes, as the supervisor holds them: the socket, the seccomp listener and the pipes.
/// They can outlast a command, and a context's serve one command after another.
class MonitorLink final : public Recorder {
public:
    /// The command that answers for the processes now.
    class Owner {
    public:
        Owner() = default;
        Owner(const Owner&) = delete;
        Owner& operator=(const Owner&) = delete;
        virtual ~Owner() = default;

        [[nodiscard]] virtual Recorder& recorder() = 0;
        virtual void take_output(int stream, std::string_view bytes) = 0;
        /// Gets the monitor's packets, but for those about system calls.
        virtual void hear(Packet& packet) = 0;
    };

    /// Has init fork the monitor, which then waits for `run`. Throws Error if init does not listen.
    MonitorLink(const Sandbox& sandbox, std::uint64_t number);
    /// Before `run`, that means it has failed.
    [[nodiscard]] bool has_spoken() const { return poll_now(socket_.descriptor(), POLLIN) != 0; }

    /// `streams` says what the client has brought. The rest are pipes that are made here.
    void run(const CommandPlan& command, StreamSetup streams, bool has_input, bool joins_errors);
    void hand_to(Owner& owner) { owner_ = &owner; }
    void on_missing_program(std::function<void(const std::string&)> tell) {
        tell_of_missing_ = std::move(tell);
    }

    /// `after_exec` is called when a program has been let start. Without `reads_output`, the writers wait.
    void watch(PollSet& round, bool reads_output, const std::function<void()>& after_exec);
    void send(Packet packet) { socket_.send(std::move(packet)); }
    /// Takes in the packets that are there now.
    void hear_monitor();
    /// Passes on the output that is there now.
    void drain();

    [[nodiscard]] std::size_t waiting_input() const { return unwritten_input_.size(); }
    [[nodiscard]] bool takes_input() const { return input_ && !closes_input_; }
    /// Throws Refusal if the input is closed.
    void add_input(std::string_view bytes, bool closes);
    /// So that its writer gets SIGPIPE.
    void close_output(int stream) { outputs_.at(stream).reset(); }
    [[nodiscard]] bool has_terminal() const { return static_cast<bool>(terminal_); }
    /// For when no client reads the terminal any longer.
    void read_terminal() { outputs_.front() = std::exchange(terminal_, Fd()); }

    void kill() { socket_.stop_sending(); }
    /// Whether the monitor and all its processes are dead.
    [[nodiscard]] bool is_gone() const { return !socket_.is_open(); }
    /// Whether the program that the monitor started has ended.
    [[nodiscard]] bool has_exited() const { return has_exited_ || is_gone(); }
    [[nodiscard]] bool is_standard_error(FileId file) const { return file == standard_error_; }

    void record(const Denial& denial) override { owner_->recorder().record(denial); }
    void record_exec(Strings argv) override { owner_->recorder().record_exec(std::move(argv)); }
    [[nodiscard]] std::string record_for_shim(const Denial& denial,
                                              std::optional<FileId> its_stream) override {
        return owner_->recorder().record_for_shim(denial, its_stream);
    }

private:
    void hear(Packet& packet);
    void expect_exec(Packet& starting);
    std::size_t read_output(int stream);
    void write_input();

    const Plan& plan_;
    Owner* owner_ = nullptr;
    PacketSocket socket_;
    ExecRules exec_rules_;
    Fd listener_;
    std::unique_ptr<SeccompNotifyHandler> handler_;
    std::function<void(const std::string&)> tell_of_missing_;
    Fd input_;
    std::string unwritten_input_;
    bool closes_input_ = false;
    std::array<Fd, 3> outputs_; ///< By stream. The first is the terminal, once it is read here.
    Fd terminal_;
    FileId standard_error_;
    bool has_exited_ = false;
};

} // namespace agtsbx
