#include "live/control_server.h"

#include <csignal>
#include <sys/socket.h>

namespace agtsbx {
namespace {

/// How many PID namespaces a process is in, as seen from here; 0 if it cannot be seen.
std::size_t namespace_depth_of(const std::string& process) {
    const std::string status = peek_file("/proc/" + process + "/status").value_or("");
    const std::size_t line = status.find("\nNSpid:");
    return line == std::string::npos
               ? 0
               : split(status.substr(line + 1, status.find('\n', line + 1) - line - 1)).size() - 1;
}

} // namespace

ControlServer::ControlServer(Fd listener, const Result& sandbox, CommandTable& commands,
                             const CommandLogs& logs, std::function<void(PacketSocket)> stop)
    : listener_(std::move(listener)), sandbox_(sandbox), commands_(commands), logs_(logs),
      stop_(std::move(stop)), own_namespace_depth_(namespace_depth_of("self")) {}

void ControlServer::watch(PollSet& round) {
    if (Clock::now() >= next_accept_) {
        round.on_ready(listener_.get(), POLLIN, [this] { accept_client(); });
    } else {
        round.at(next_accept_, [] {});
    }
    for (Connection& connection : connections_) {
        connection.socket.watch(round, [&connection](Packet& packet) {
            if (!connection.request) {
                connection.request = std::move(packet);
            }
        });
    }
}

void ControlServer::accept_client() {
    Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!socket) {
        next_accept_ = Clock::now() + Milliseconds(50); // Descriptors have run out, and the client waits.
        return;
    }
    Connection& connection = connections_.emplace_back(Connection{PacketSocket(std::move(socket))});
    connection.request = connection.socket.take();
}

/// No sandbox can see this state folder. Another one, though, may lie where some sandbox of the same user can
/// see it, and every sandbox that can open a socket has a PID namespace of its own.
void ControlServer::check_request(const Connection& connection, const Packet& request) const {
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(connection.socket.descriptor(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
        peer.uid != geteuid() || namespace_depth_of(std::to_string(peer.pid)) != own_namespace_depth_) {
        throw Refusal(Reason::unauthorized,
                      "the sandbox {} answers only the user who started it, in the same PID namespace",
                      sandbox_.sandbox);
    }
    if (request.number("version") != sandbox_protocol_version) {
        throw Refusal(Reason::other_version,
                      "the sandbox {} speaks version {} of the control protocol, and this client another; "
                      "use the agtsbx that started it",
                      sandbox_.sandbox, sandbox_protocol_version);
    }
    if (request.text("run_id") != sandbox_.run_id) {
        throw Refusal(Reason::no_sandbox, "the sandbox {} has stopped, and another has taken its name",
                      sandbox_.sandbox);
    }
}

void ControlServer::advance() {
    for (Connection& connection : connections_) {
        try {
            if (connection.request && !connection.is_answered && connection.socket.is_open()) {
                if (!connection.task) {
                    check_request(connection, *connection.request);
                    connection.task = task_for(connection.socket, *connection.request);
                }
                connection.is_answered = connection.task();
            }
        } catch (const Error& error) {
            connection.socket.send(error_packet(error));
            connection.is_answered = true;
        }
    }
    connections_.remove_if([&](const Connection& connection) {
        return !connection.socket.is_open() ||
               ((connection.is_answered || !listener_) && !connection.socket.has_unsent());
    });
}

void ControlServer::close() {
    listener_.reset();
    advance();
}

LiveCommand& ControlServer::command_named_in(const Packet& request) const {
    const std::string id = request.text("id");
    LiveCommand* command = commands_.find(commands_.number_of_id(id));
    if (command == nullptr) {
        throw Refusal(Reason::not_running, "the command {} has ended", id);
    }
    return *command;
}

ControlServer::Task ControlServer::task_for(PacketSocket& client, Packet& request) {
    if (request.is("exec")) {
        return [&] {
            if (is_stopping_) {
                throw Refusal(Reason::no_sandbox, "the sandbox {} is stopping", sandbox_.sandbox);
            }
            return commands_.try_start(request, client);
        };
    }
    if (request.is("kill")) {
        return kill_task(client, request);
    }
    if (request.is("logs")) {
        return logs_task(client, request);
    }
    if (request.is("stop")) {
        stop_(std::move(client));
    } else if (request.is("input")) {
        commands_.check_room_for_input(request.text("bytes").size());
        command_named_in(request).add_input(request.text("bytes"), request.has("closes"));
        client.send(Packet("done"));
    } else if (request.is("list")) {
        Json list = Json::array();
        commands_.for_each([&](const LiveCommand& command) {
            if (command.has_processes()) {
                list.push_back(command.description());
            }
        });
        client.send(packet_with("done", to_line(list)));
    } else {
        throw InputError("a live sandbox takes no request {}", quote(request.type()));
    }
    return [] { return true; };
}

ControlServer::Task ControlServer::kill_task(PacketSocket& client, const Packet& request) {
    LiveCommand& command = command_named_in(request);
    const bool spares_interpreter = command.is_running() && command.is_in_context();
    command.end(
        {Outcome::killed, exit_status::killed, Reason::manual, "killed: by `agtsbx kill` (manual)", SIGKILL},
        false);
    return [this, &client, spares_interpreter, number = commands_.number_of_id(request.text("id"))] {
        const LiveCommand* left = commands_.find(number);
        if (left != nullptr && (!spares_interpreter || left->is_running())) {
            return false;
        }
        client.send(Packet("done"));
        return true;
    };
}

ControlServer::Task ControlServer::logs_task(PacketSocket& client, const Packet& request) {
    const std::string id = request.text("id");
    const std::uint64_t number = id.empty() ? 0 : commands_.number_of_id(id);
    if (number != 0 && commands_.find(number) == nullptr && !logs_.all().contains(number)) {
        throw Refusal(Reason::not_running,
                      "nothing is kept of {}: its client took its output, or newer logs have taken its room",
                      id);
    }
    const bool follows = request.has("follows");
    return [this, &client, number, follows,
            reader = LogReader(logs_, number, request.number("offset"), follows)]() mutable {
        while (!client.has_unsent()) {
            if (std::optional<Packet> piece = reader.next()) {
                client.send(std::move(*piece));
            } else if (follows && listener_ && (number == 0 || commands_.find(number) != nullptr)) {
                return false;
            } else {
                client.send(reader.done());
                return true;
            }
        }
        return false;
    };
}

} // namespace agtsbx
