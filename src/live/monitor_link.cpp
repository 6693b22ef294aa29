#include "live/monitor_link.h"

#include "base/units.h"
#include "os/relay.h"
#include "sandbox/protocol/guest_reports.h"
#include "sandbox/stdio/streams.h"

namespace agtsbx {
namespace {

Fd without_blocking(Fd file) {
    check(fcntl(file.get(), F_SETFL, O_NONBLOCK), "set up a pipe");
    return file;
}

} // namespace

MonitorLink::MonitorLink(const Sandbox& sandbox, std::uint64_t number) : plan_(sandbox.plan()) {
    auto [own_end, monitors_end] = message_socket_pair();
    Handles handles;
    handles.input = std::move(monitors_end);
    if (!sandbox.channel().send({Message::Type::start_monitor, static_cast<int>(number)}, &handles)) {
        throw Error(Reason::busy, "the sandbox's init does not take another command now; try again");
    }
    socket_ = PacketSocket(std::move(own_end));
}

void MonitorLink::run(const CommandPlan& command, StreamSetup streams, bool has_input, bool joins_errors) {
    Fd& input = streams.pipe_ends[STDIN_FILENO];
    if (has_input) {
        auto [read_end, write_end] = make_pipe();
        input = std::move(read_end);
        input_ = without_blocking(std::move(write_end));
    }
    if (input) {
        open_to_host_user(plan_.identity, input.get(), S_IROTH);
        streams.ways[STDIN_FILENO] = StreamWay::pipe;
    } else if (streams.ways[STDIN_FILENO] != StreamWay::terminal) {
        streams.ways[STDIN_FILENO] = StreamWay::null_device;
    }
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
        StreamWay& way = streams.ways.at(stream);
        if (stream == STDERR_FILENO && joins_errors) {
            way = StreamWay::null_device; // The monitor replaces it.
        } else if (way != StreamWay::terminal) {
            auto [read_end, write_end] = make_pipe();
            open_to_host_user(plan_.identity, write_end.get(), S_IWOTH);
            standard_error_ = id_of(status_of(write_end.get()));
            outputs_.at(stream) = without_blocking(std::move(read_end));
            streams.pipe_ends.at(stream) = std::move(write_end);
            way = StreamWay::pipe;
        } else {
            standard_error_ = {}; // The terminal's, once there is one.
        }
    }
    Packet packet = run_packet(command);
    packet.set_flag("joins_errors", joins_errors);
    put_streams(packet, streams);
    socket_.send(std::move(packet));
}

void MonitorLink::watch(PollSet& round, bool reads_output, const std::function<void()>& after_exec) {
    for (int stream = 0; reads_output && stream <= STDERR_FILENO; ++stream) {
        round.on_ready(outputs_.at(stream).get(), POLLIN, [this, stream] { read_output(stream); });
    }
    round.on_ready(unwritten_input_.empty() ? -1 : input_.get(), POLLOUT, [this] { write_input(); });
    socket_.watch(round, [this](Packet& packet) { hear(packet); });
    round.on_ready(handler_ ? handler_->listener() : -1, POLLIN, [this, after_exec] {
        hear_monitor(); // It announces a planned exec before it makes one.
        if (handler_->answer_next()) {
            after_exec();
        }
    });
}

void MonitorLink::hear_monitor() {
    // More than the socket holds, yet a flood cannot hold up the supervisor.
    constexpr int most_at_once = 1024;
    for (int count = 0; count < most_at_once && socket_.is_open(); ++count) {
        std::optional<Packet> packet = socket_.take();
        if (!packet) {
            return;
        }
        hear(*packet);
    }
}

void MonitorLink::hear(Packet& packet) {
    if (packet.is(from_monitor::starting)) {
        expect_exec(packet);
    } else if (packet.is(from_monitor::report)) {
        if (take_guest_report(packet.text("value"), *this)) {
            kill(); // It was malformed.
        }
    } else {
        if (packet.is(from_monitor::terminal) && !packet.files.empty()) {
            terminal_ = duplicate(packet.files.front().get());
            standard_error_ =
                standard_error_ == FileId() ? id_of(status_of(packet.files.back().get())) : standard_error_;
        }
        has_exited_ = has_exited_ || packet.is(from_monitor::exited) || packet.is(from_monitor::failed);
        owner_->hear(packet);
    }
}

void MonitorLink::expect_exec(Packet& starting) {
    if (!handler_ && !starting.files.empty()) {
        listener_ = std::move(starting.files.front());
        exec_rules_ = exec_rules_for(plan_, starting.has("is_shell"));
        handler_ = std::make_unique<SeccompNotifyHandler>(plan_, exec_rules_, *this);
        handler_->listen_on(listener_.get());
        handler_->on_missing_program(tell_of_missing_);
    }
    if (handler_) {
        handler_->expect_planned_exec(starting.list("argv"));
    }
}

std::size_t MonitorLink::read_output(int stream) {
    Fd& source = outputs_.at(stream);
    std::array<char, 64 * kib> buffer;
    const ssize_t count = read(source.get(), buffer.data(), buffer.size());
    if (count > 0) {
        owner_->take_output(std::max(stream, STDOUT_FILENO),
                            {buffer.data(), static_cast<std::size_t>(count)});
        return static_cast<std::size_t>(count);
    }
    if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
        source.reset();
    }
    return 0;
}

void MonitorLink::drain() {
    for (int stream = 0; stream <= STDERR_FILENO; ++stream) {
        read_what_is_there(outputs_.at(stream).get(), [&] { return read_output(stream); });
    }
}

void MonitorLink::add_input(std::string_view bytes, bool closes) {
    if (!takes_input()) {
        throw Refusal(Reason::not_running, "the command's standard input is closed");
    }
    unwritten_input_ += bytes;
    closes_input_ = closes;
    write_input();
}

void MonitorLink::write_input() {
    const ssize_t count = write(input_.get(), unwritten_input_.data(), unwritten_input_.size());
    const bool has_failed = count < 0 && errno != EAGAIN && errno != EINTR;
    unwritten_input_.erase(0, has_failed ? std::string::npos
                                         : static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    if (unwritten_input_.empty()) {
        unwritten_input_.shrink_to_fit();
        input_ = has_failed || closes_input_ ? Fd() : std::move(input_);
    }
}

} // namespace agtsbx
