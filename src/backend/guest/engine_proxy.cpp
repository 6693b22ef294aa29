#include "backend/guest/engine_proxy.h"

#include "backend/guest/link.h"
#include "backend/guest/proxied_commands.h"
#include "backend/guest/setup.h"
#include "base/escape.h"
#include "base/paths.h"
#include "base/units.h"
#include "os/program.h"
#include "os/relay.h"
#include "sandbox/protocol/guest_reports.h"

#include <csignal>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <termios.h>

namespace agtsbx {
namespace {

std::string why_it_did_not_start(const Plan& plan, int errors) {
    constexpr std::size_t longest = 600;
    const std::string engine = name_of(plan.engine.program);
    const Strings lines = split(peek_file(path_of_descriptor(errors)).value_or(""), "\r\n");
    const std::string said = lowercase(join(lines, " "));
    const std::string& image = plan.engine.image;
    if (!image.empty() && (said.find("no such image") != std::string::npos ||
                           said.find("image not known") != std::string::npos)) {
        return fmt::format("{} has no image {}; {}", engine, image,
                           image == default_image
                               ? fmt::format("name one with --image, or in agtsbx's source run: {} build -t "
                                             "{} -f docker/Dockerfile.sandbox .",
                                             engine, image)
                               : fmt::format("fetch it with: {} pull {}", engine, image));
    }
    return fmt::format("{} did not start the sandbox: {}", engine,
                       lines.empty() ? "it ended without a word; is --memory too small?"
                                     : escape(join(lines, " ").substr(0, longest)));
}

class EngineProxy {
public:
    EngineProxy(const Plan& plan, const Channel& channel, int reports, Fd from_guest, Fd to_guest)
        : channel_(channel), reports_(reports),
          link_(std::move(from_guest), std::move(to_guest), 2 * longest_report,
                [this](GuestLink::Kind kind, std::string_view payload, std::uint32_t stream) {
                    hear_guest(kind, payload, stream);
                }),
          has_terminal_(isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0), is_live_(plan.is_live) {
        sigset_t signals;
        sigemptyset(&signals);
        sigaddset(&signals, SIGALRM);
        sigprocmask(SIG_UNBLOCK, &signals, nullptr); // For read_briefly.
        sigemptyset(&signals);
        // The private terminal sends these here, and they are the command's.
        for (const int number : {SIGINT, SIGQUIT, SIGTSTP, SIGWINCH}) {
            sigaddset(&signals, number);
        }
        keyboard_signals_ = Fd(check(signalfd(-1, &signals, SFD_CLOEXEC), "watch the terminal"));
        link_.send(GuestLink::Kind::setup,
                   pack_setup({plan, has_terminal_,
                               id_of(status_of(STDOUT_FILENO)) == id_of(status_of(STDERR_FILENO))}));
    }

    void run() {
        while (!must_end_ && ((link_.is_open() && !usage_) || (!is_live_ && link_.has_undelivered()))) {
            PollSet round;
            round.on_ready(channel_.descriptor(), POLLIN, [this] { hear_supervisor(); });
            round.on_ready(keyboard_signals_.get(), POLLIN, [this] { hear_terminal(); });
            link_.watch(round);
            commands_.watch(round);
            round.wait();
            commands_.forget_ended();
        }
    }

    [[nodiscard]] bool has_answered() const { return has_answered_; }
    [[nodiscard]] const std::optional<rusage>& usage() const { return usage_; }

private:
    void hear_guest(GuestLink::Kind kind, std::string_view payload, std::uint32_t stream) {
        if (kind == GuestLink::Kind::packet || kind == GuestLink::Kind::command_ends) {
            commands_.hear_guest(kind, payload, stream);
            return;
        }
        if (kind == GuestLink::Kind::report) {
            ::send(reports_, payload.data(), payload.size(), MSG_NOSIGNAL);
            return;
        }
        const auto message = value_in<Message>(payload);
        using enum Message::Type;
        if (message.type == alone) {
            usage_ = message.usage;
        } else if (message.type == stopped && poll_now(channel_.descriptor(), POLLOUT) != 0) {
            channel_.send(message);
        } else if (contains(std::array{booted, setup_failed, exec_failed, finished}, message.type)) {
            has_answered_ = true;
            has_finished_ = message.type != booted;
            channel_.send(message);
        }
    }

    void hear_supervisor() {
        Handles handles;
        const std::optional<Message> message = channel_.receive(&handles);
        if (message && message->type == Message::Type::start_monitor) {
            commands_.add(message->value, std::move(handles.input));
            return;
        }
        if (message && message->type == Message::Type::begin) {
            take_over_streams();
        }
        message ? pass_on(*message) : void(must_end_ = true);
    }

    /// Once the command has ended, a signal is for giving up on a reader that is stuck.
    void pass_on(const Message& message) {
        const bool is_signal =
            message.type == Message::Type::signal_command || message.type == Message::Type::signal_group;
        must_end_ = must_end_ ||
                    (has_finished_ && is_signal && message.value != SIGWINCH && message.value != SIGCONT);
        link_.send(message);
    }

    void hear_terminal() {
        signalfd_siginfo event{};
        check(read(keyboard_signals_.get(), &event, sizeof event), "hear the terminal");
        const int number = static_cast<int>(event.ssi_signo);
        if (number == SIGWINCH) {
            send_window_size();
        } else if (number == SIGTSTP) {
            channel_.send(
                {Message::Type::stopped, number}); // The supervisor then has the guest freeze the run.
        } else {
            pass_on({Message::Type::signal_group, number});
        }
    }

    void send_window_size() {
        if (winsize size{}; has_terminal_ && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0) {
            link_.send(GuestLink::Kind::window_size, payload_of(size));
        }
    }

    void take_over_streams() {
        // The guest has a terminal of its own, which does the echoing and the editing.
        if (termios modes{}; has_terminal_ && tcgetattr(STDIN_FILENO, &modes) == 0) {
            cfmakeraw(&modes);
            check(tcsetattr(STDIN_FILENO, TCSANOW, &modes), "set up the terminal");
        }
        send_window_size();
        link_.carry_from(STDIN_FILENO, Fd(STDIN_FILENO));
        link_.carry_to(STDOUT_FILENO, Fd(STDOUT_FILENO));
        link_.carry_to(STDERR_FILENO, Fd(STDERR_FILENO));
    }

    const Channel& channel_;
    int reports_;
    GuestLink link_;
    ProxiedCommands commands_{link_};
    Fd keyboard_signals_;
    std::optional<rusage> usage_;
    bool has_terminal_;
    bool is_live_;
    bool has_answered_ = false;
    bool has_finished_ = false;
    bool must_end_ = false;
};

} // namespace

std::optional<rusage> run_engine_proxy(const Plan& plan, const EngineCommand& command, const Channel& channel,
                                       int reports) {
    // Sockets, because gVisor would let the command open the guest's pipes through /proc.
    auto [engines_input, to_guest] = stream_socket_pair();
    auto [from_guest, engines_output] = stream_socket_pair();
    HostProgram engine(command.arguments,
                       {engines_input.get(), engines_output.get(), command.errors, "", command.variables});
    engines_input.reset();
    engines_output.reset();
    std::optional<rusage> usage;
    bool has_answered = false;
    {
        EngineProxy proxy(plan, channel, reports, std::move(from_guest), std::move(to_guest));
        proxy.run();
        usage = proxy.usage();
        has_answered = proxy.has_answered();
    }
    // With the link closed, a guest that is still there ends.
    constexpr std::chrono::seconds patience(10);
    const bool has_ended =
        (has_answered && !command.removes_container) || engine.wait(Clock::now() + patience);
    if (!has_answered) {
        throw Error(Reason::host_error, why_it_did_not_start(plan, command.errors));
    }
    return has_ended ? usage : std::nullopt;
}

} // namespace agtsbx
