#include "backend/guest/proxied_commands.h"

#include "os/relay.h"
#include "sandbox/protocol/monitor_packets.h"

namespace agtsbx {

void ProxiedCommands::add(std::uint32_t number, Fd socket) {
    Fd held = duplicate(socket.get());
    commands_[number] = {PacketSocket(std::move(socket)), std::move(held)};
}

void ProxiedCommands::watch(PollSet& round) {
    for (auto& [number, command] : commands_) {
        command.socket.watch(round, [this, its = number](Packet& packet) { hear_supervisor(its, packet); });
    }
}

void ProxiedCommands::hear_supervisor(std::uint32_t number, Packet& packet) {
    link_.send(GuestLink::Kind::packet, packet.encode(), number);
    if (!packet.is(to_monitor::run)) {
        return;
    }
    auto [input, output, errors] = take_streams(packet).pipe_ends;
    link_.carry_from(link_stream(number, STDIN_FILENO), std::move(input));
    link_.carry_to(link_stream(number, STDOUT_FILENO), std::move(output));
    link_.carry_to(link_stream(number, STDERR_FILENO), std::move(errors));
}

void ProxiedCommands::hear_guest(GuestLink::Kind kind, std::string_view payload, std::uint32_t number) {
    const auto found = commands_.find(number);
    if (found == commands_.end()) {
        return;
    }
    Proxied& command = found->second;
    std::optional<Packet> packet = kind == GuestLink::Kind::packet ? Packet::decode(payload) : std::nullopt;
    if (!packet) {
        command.has_ended = true;
        return;
    }
    if (packet->is(from_monitor::terminal)) {
        auto [own_end, clients_end] = stream_socket_pair();
        check(fcntl(clients_end.get(), F_SETFL, O_NONBLOCK), "set up the terminal");
        link_.carry_from(link_stream(number, terminal_stream), duplicate(own_end.get()));
        link_.carry_to(link_stream(number, terminal_stream), std::move(own_end));
        packet->files.push_back(std::move(clients_end));
    }
    // As for a run's reports, this waits. The supervisor always reads, and a flood must not pile up here.
    command.socket.send_and_wait(std::move(*packet));
}

void ProxiedCommands::forget_ended() {
    for (auto each = commands_.begin(); each != commands_.end();) {
        auto& [number, command] = *each;
        if (!command.socket.is_open() && !std::exchange(command.is_told_to_end, true)) {
            link_.send(GuestLink::Kind::command_ends, "", number);
        }
        for (std::uint32_t stream = 0; command.has_ended && stream < streams_per_command; ++stream) {
            link_.drop(link_stream(number, stream));
        }
        each = command.has_ended ? commands_.erase(each) : std::next(each);
    }
}

} // namespace agtsbx
