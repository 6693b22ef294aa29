#include "live/client/attached_command.h"

#include "live/client/input_relay.h"
#include "os/log.h"
#include "sandbox/protocol/monitor_packets.h"
#include "sandbox/supervisor/foreground.h"

#include <csignal>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

namespace agtsbx {
namespace {

class AttachedCommand {
public:
    AttachedCommand(const std::string& state_folder, const SandboxRecord& sandbox, CommandRequest request,
                    int output_copy)
        : request_(std::move(request)), output_copy_(output_copy),
          call_(state_folder, sandbox, make_request()) {}

    AttachedEnd run() {
        while (!call_.is_over()) {
            wait_once();
        }
        const Packet& done = call_.answer();
        AttachedEnd result{command_end_in(done).value_or(CommandEnd()), done.has("was_announced")};
        if (input_) {
            input_->finish();
        }
        if (is_attached_) {
            std::ignore = terminal_->output().release_source();
        }
        // A slow reader is waited for, as the command itself would have.
        while (has_pending_output() && !gives_up_) {
            wait_once();
        }
        terminal_.reset();
        result.was_interrupted = foreground_.was_interrupted() && result.end.ending.signal == SIGINT;
        result.loss = loss_;
        return result;
    }

private:
    Packet make_request() {
        StreamSetup streams;
        std::vector<int> terminals;
        for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
            const bool is_captured = stream != STDIN_FILENO && request_.captures_output;
            if (!request_.context && !is_captured && isatty(stream) != 0) {
                streams.ways.at(stream) = StreamWay::terminal;
                terminals.push_back(stream);
            }
        }
        const FileStatus output = status_of(STDOUT_FILENO);
        if (!terminals.empty()) {
            const int screen = contains(terminals, STDOUT_FILENO) ? STDOUT_FILENO : terminals.back();
            streams.terminal =
                terminal_
                    .emplace(terminals.front(), screen, S_ISFIFO(output.st_mode) || S_ISSOCK(output.st_mode))
                    .setup();
        }
        if (!request_.context && !contains(terminals, STDIN_FILENO)) {
            route_input(streams);
        }
        errors_are_on_terminal_ = contains(terminals, STDERR_FILENO);
        request_.joins_errors = !request_.captures_output && !errors_are_on_terminal_ &&
                                id_of(output) == id_of(status_of(STDERR_FILENO));
        request_.streams_output = !request_.captures_output || output_copy_ >= 0;
        Packet packet = exec_request(request_);
        put_streams(packet, streams);
        return packet;
    }

    void route_input(StreamSetup& streams) {
        const FileStatus status = status_of(STDIN_FILENO);
        if (!S_ISCHR(status.st_mode) || status.st_rdev != makedev(1, 3)) {
            streams.ways[STDIN_FILENO] = StreamWay::pipe;
            streams.pipe_ends[STDIN_FILENO] = input_.emplace().commands_end();
        }
    }

    [[nodiscard]] bool has_pending_output() {
        return std::ranges::any_of(outputs_, &Relay::pending_bytes) ||
               (is_attached_ && terminal_->output().pending_bytes() > 0);
    }

    void wait_once() {
        PollSet round;
        round.on_ready(signals_.descriptor(), POLLIN, [this] { hear_signal(); });
        if (is_attached_) {
            call_.is_over() ? terminal_->output().watch(round) : terminal_->watch(round);
        }
        for (Relay& output : outputs_) {
            output.watch(round);
        }
        if (input_ && !call_.is_over()) {
            input_->watch(round);
        }
        const bool has_room = std::ranges::none_of(outputs_, &Relay::pending_bytes);
        call_.watch(
            round, [this](Packet& packet) { hear(packet); }, has_room);
        round.wait();
        for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
            const Relay& output = outputs_.at(stream - 1);
            if (!output.has_sink()) {
                close_output(stream, output.failure());
            }
        }
    }

    void hear_signal() {
        if (!has_started_) {
            signals_.obey_while_waiting();
        } else if (const std::optional<CaughtSignal> caught = signals_.take(); caught && call_.is_over()) {
            gives_up_ = gives_up_ || caught->number != SIGWINCH;
        } else if (caught) {
            foreground_.pass_on(*caught);
        }
    }

    void hear(Packet& packet) {
        if (packet.is(reply::started)) {
            has_started_ = true;
            records_output_ = packet.has("records_output");
            for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
                if (packet.has("most_file_bytes") && S_ISREG(status_of(stream).st_mode)) {
                    room_.at(stream - 1) = packet.number("most_file_bytes");
                }
            }
        } else if (packet.is(reply::output)) {
            take_output(packet.number("stream") == STDERR_FILENO ? STDERR_FILENO : STDOUT_FILENO,
                        packet.text("bytes"));
        } else if (packet.is(reply::notice)) {
            say(packet.text("value"));
        } else if (packet.is(from_monitor::terminal) && terminal_ && !packet.files.empty()) {
            attach_terminal(packet);
        } else if (packet.is(from_monitor::stopped)) {
            foreground_.has_stopped(static_cast<int>(packet.number("value")));
        }
    }

    void take_output(int stream, std::string_view bytes) {
        copy_output(bytes);
        if (request_.captures_output || is_closed_.at(stream - 1)) {
            return;
        }
        std::uint64_t& room = room_.at(stream - 1);
        outputs_.at(stream - 1).insert(bytes.substr(0, room));
        if (bytes.size() > room) {
            close_output(stream, EFBIG);
        }
        room -= std::min<std::uint64_t>(room, bytes.size());
    }

    void copy_output(std::string_view bytes) {
        if (output_copy_ >= 0 && !write_unless_stuck(output_copy_, bytes)) {
            loss_ = "cannot write --output-file: " + describe_errno(errno);
            output_copy_ = -1;
        }
    }

    /// The command then gets SIGPIPE, as it would from the stream itself.
    void close_output(int stream, int failure) {
        if (std::exchange(is_closed_.at(stream - 1), true)) {
            return;
        }
        call_.send(packet_with("close_output", stream));
        if (failure != 0) {
            loss_ = "cannot write the command's output: " + describe_errno(failure) +
                    (failure == EFBIG ? "; raise the limit with --max-file-size" : "");
        }
    }

    void say(std::string_view text) {
        std::string line = Log::line(text);
        if (terminal_ && terminal_->is_raw() && isatty(STDERR_FILENO) != 0) {
            line.insert(line.size() - 1, "\r");
        }
        (is_attached_ && errors_are_on_terminal_ ? terminal_->output() : outputs_.back()).insert(line);
    }

    void attach_terminal(Packet& packet) {
        terminal_ends_ = std::move(packet.files);
        terminal_->on_resize = [this](const winsize& size) {
            call_.send(packet_with(to_monitor::resize, std::string(payload_of(size))));
        };
        terminal_->attach(terminal_ends_.front().get(),
                          terminal_ends_.size() > 1 ? terminal_ends_.back().get() : -1, nullptr,
                          [this](const std::string& piece) {
                              copy_output(piece);
                              if (records_output_) {
                                  call_.send(packet_with("terminal_output", piece));
                              }
                          });
        is_attached_ = true;
        call_.send(Packet(to_monitor::begin));
    }

    CommandRequest request_;
    int output_copy_;
    SignalWatcher signals_;
    std::vector<Fd> terminal_ends_;
    std::optional<Terminal> terminal_;
    std::optional<InputRelay> input_;
    std::array<Relay, 2> outputs_ = {Relay(Fd(), duplicate(STDOUT_FILENO)),
                                     Relay(Fd(), duplicate(STDERR_FILENO))};
    std::array<std::uint64_t, 2> room_ = {UINT64_MAX, UINT64_MAX};
    std::array<bool, 2> is_closed_ = {};
    std::optional<std::string> loss_;
    bool errors_are_on_terminal_ = false;
    bool records_output_ = false;
    bool has_started_ = false;
    bool is_attached_ = false;
    bool gives_up_ = false;
    SandboxCall call_;
    Foreground foreground_{[this] { return is_attached_ ? &*terminal_ : nullptr; },
                           [this](const Message& order) { call_.send(order_packet(order)); },
                           [this] { std::ignore = is_attached_ && terminal_->output().flush(); }};
};

} // namespace

AttachedEnd run_attached(const std::string& state_folder, const SandboxRecord& sandbox,
                         CommandRequest request, int output_copy) {
    return AttachedCommand(state_folder, sandbox, std::move(request), output_copy).run();
}

int report_attached_end(const AttachedEnd& attached, const Log& log) {
    const Ending& ending = attached.end.ending;
    if (!ending.message.empty() && !attached.was_announced) {
        const bool never_ran = ending.outcome == Outcome::refused || ending.outcome == Outcome::setup_failed;
        never_ran ? log.error(ending.message) : log.warning(ending.message);
    }
    if (attached.loss) {
        log.error(*attached.loss);
    }
    return attached.loss && ending.exit_code == 0 ? exit_status::not_run : ending.exit_code;
}

} // namespace agtsbx
