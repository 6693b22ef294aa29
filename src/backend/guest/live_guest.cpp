#include "backend/guest/live_guest.h"

#include "backend/guest/container.h"
#include "backend/guest/guest_monitor.h"
#include "backend/guest/proxied_commands.h"
#include "backend/guest/tracer.h"
#include "base/units.h"
#include "os/relay.h"
#include "sandbox/init/lockdown.h"
#include "sandbox/protocol/guest_reports.h"

namespace agtsbx {
namespace {

MonitorInputs inputs_in_container() {
    const auto open_folder = [](const char* path) {
        return Fd(check(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), "open the container's {}", path));
    };
    return {open_folder("/proc"), open_folder("/dev/pts"), Fd()};
}

} // namespace

LiveGuest::LiveGuest(Plan plan, GuestLink& link)
    : plan_(std::move(plan)), link_(link), inputs_(inputs_in_container()),
      host_(plan_, inputs_,
            [this](Fd socket) { return std::make_unique<GuestMonitor>(plan_, inputs_, std::move(socket)); }),
      processes_(inputs_.processes.get(), 1),
      cgroup_(plan_.backend.has_image ? container_cgroup(plan_.limits)
                                      : std::make_unique<Cgroup>(abilities_of_container(true))) {
    handles_.temporary = Fd(open(plan_.places.temp.c_str(), O_PATH | O_CLOEXEC));
    handles_.shared_memory = Fd(openat(inputs_.processes.get(), "sysvipc/shm", O_RDONLY | O_CLOEXEC));
    protect_init_from_commands();
    // Whoever traces a process answers its calls, so that has to be its monitor alone.
    plan_.filter.debugging = plan_.filter.debugging && kernel_can_notify();
    end_with(plan_.backend.has_image ? complete_from_image(plan_) : std::nullopt);
}

void LiveGuest::run() {
    link_.send({Message::Type::booted, cgroup_->abilities().all() ? 1 : 0});
    while (link_.is_open() && !must_end_ && !host_.is_over()) {
        wait_once();
    }
    kill_descendants();
    Message last{Message::Type::alone};
    getrusage(RUSAGE_CHILDREN, &last.usage);
    last.usage = watchdog_ ? rusage_of(watchdog_->usage(last.usage)) : last.usage;
    link_.send(last);
}

void LiveGuest::begin(bool has_cpu_cgroup) {
    inputs_.has_cpu_cgroup = has_cpu_cgroup && cgroup_->abilities().cpu;
    if (!plan_.backend.has_image) {
        // Around an OCI runtime, the supervisor holds the memory.
        cgroup_ = std::make_unique<Cgroup>(CgroupAbilities{true, has_cpu_cgroup, true, ""});
    }
    watchdog_ = std::make_unique<Watchdog>(plan_, *cgroup_, processes_, handles_, true);
    watchdog_->is_monitor = [this](const ProcessState& state) { return host_.is_monitor(state.pid); };
    watchdog_->on_kill = [this](const Ending& breach) {
        for (const auto& [number, command] : commands_) {
            link_.send(GuestLink::Kind::packet, packet_with(from_monitor::breach, report_of(breach)).encode(),
                       number);
        }
    };
}

void LiveGuest::obey(GuestLink::Kind kind, std::string_view payload, std::uint32_t number) {
    const auto command = commands_.find(number);
    std::optional<Packet> packet = kind == GuestLink::Kind::packet ? Packet::decode(payload) : std::nullopt;
    if (kind == GuestLink::Kind::message) {
        const auto message = value_in<Message>(payload);
        if (message.type == Message::Type::begin) {
            begin(message.value != 0);
        } else if (message.type == Message::Type::terminate) {
            host_.terminate();
        }
    } else if (packet && packet->is(to_monitor::run)) {
        start_command(number, *packet);
    } else if (command == commands_.end()) {
        link_.send(GuestLink::Kind::command_ends, "", number);
    } else if (packet) {
        command->second.socket.send(std::move(*packet));
    } else {
        command->second.is_killed = true;
        host_.kill(command->second.monitor);
    }
}

void LiveGuest::start_command(std::uint32_t number, Packet& request) {
    const Strings ways = request.list("streams");
    for (std::uint32_t stream = 0; stream < ways.size(); ++stream) {
        if (ways[stream] != "pipe") {
            continue;
        }
        auto [read_end, write_end] = make_pipe();
        if (stream == STDIN_FILENO) {
            link_.carry_to(link_stream(number, stream), std::move(write_end));
            request.files.push_back(std::move(read_end));
        } else {
            link_.carry_from(link_stream(number, stream), std::move(read_end));
            request.files.push_back(std::move(write_end));
        }
    }
    auto [own_end, monitors_end] = message_socket_pair();
    Hosted& command = commands_[number] = {host_.start(std::move(monitors_end), static_cast<int>(number)),
                                           PacketSocket(std::move(own_end))};
    command.socket.send(std::move(request));
}

void LiveGuest::carry_terminal(std::uint32_t number, Packet& packet) {
    const auto slave = std::make_shared<Fd>(std::move(packet.files.at(1)));
    const auto send_signals = [this, number, slave](std::string& typed) {
        std::erase_if(typed, [&](char key) {
            const int signal = plan_.engine.is_gvisor ? signal_of_key(slave->get(), key) : 0;
            if (signal != 0) {
                commands_.at(number).socket.send(order_packet({Message::Type::signal_group, signal}));
            }
            return signal != 0;
        });
    };
    link_.carry_to(link_stream(number, terminal_stream), duplicate(packet.files.at(0).get()), send_signals);
    link_.carry_from(link_stream(number, terminal_stream), std::move(packet.files.at(0)));
}

void LiveGuest::hear_monitor(std::uint32_t number, Packet& packet) {
    if (packet.is(from_monitor::exited)) {
        end_with(watchdog_->check_cgroup_memory());
        commands_.at(number).unsent_exit = std::move(packet);
        return;
    }
    if (packet.is(from_monitor::terminal)) {
        carry_terminal(number, packet);
    } else {
        link_.pull(); // A denial stands behind the output that came before it.
    }
    link_.send(GuestLink::Kind::packet, packet.encode(), number);
}

bool LiveGuest::has_delivered_output(std::uint32_t number, Hosted& command) const {
    std::uint64_t delivered = 0;
    bool is_all = true;
    for (std::uint32_t stream = STDOUT_FILENO; stream < streams_per_command; ++stream) {
        delivered += link_.delivered_bytes(link_stream(number, stream));
        is_all = is_all && link_.has_delivered_all(link_stream(number, stream));
    }
    // Another process may write without a pause. No pipes hold this much, so the rest is that one's.
    constexpr std::uint64_t most_held = 3 * mib;
    command.delivered_at_end = command.delivered_at_end.value_or(delivered);
    return is_all || command.is_killed || delivered > *command.delivered_at_end + most_held;
}

bool LiveGuest::report_end(std::uint32_t number, Hosted& command) {
    if ((!command.unsent_exit && command.socket.is_open()) || !has_delivered_output(number, command)) {
        return false;
    }
    command.delivered_at_end.reset();
    if (const std::optional<Packet> exited = std::exchange(command.unsent_exit, std::nullopt)) {
        link_.send(GuestLink::Kind::packet, exited->encode(), number);
    }
    if (command.socket.is_open()) {
        return false;
    }
    end_with(watchdog_->check_cgroup_memory());
    link_.send(GuestLink::Kind::command_ends, "", number);
    for (std::uint32_t stream = 0; stream < streams_per_command; ++stream) {
        link_.drop(link_stream(number, stream));
    }
    return true;
}

void LiveGuest::wait_once() {
    PollSet round;
    link_.watch(round);
    host_.watch(round);
    // A flood of denials waits until those before it have left.
    if (link_.unsent_bytes() < mib) {
        for (auto& [number, command] : commands_) {
            command.socket.watch(round, [this, its = number](Packet& packet) { hear_monitor(its, packet); });
        }
    }
    if (watchdog_ && !host_.is_empty()) {
        round.at(watchdog_->next_inspection(), [this] {
            end_with(watchdog_->check_cgroup_memory());
            end_with(watchdog_->inspect());
        });
    }
    round.wait();
    for (auto each = commands_.begin(); each != commands_.end();) {
        each = report_end(each->first, each->second) ? commands_.erase(each) : std::next(each);
    }
}

void LiveGuest::end_with(const std::optional<Ending>& ending) {
    if (ending) {
        link_.send(GuestLink::Kind::report, report_of(*ending));
        must_end_ = true;
    }
}

} // namespace agtsbx
