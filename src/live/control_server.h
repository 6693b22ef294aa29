#pragma once

#include "live/command_table.h"

#include <list>

namespace agtsbx {

/// Answers the requests that come to a live sandbox's socket. It never waits for a client.
class ControlServer {
public:
    /// `stop` is given a client that asks for that, and has to answer it.
    ControlServer(Fd listener, const Result& sandbox, CommandTable& commands, const CommandLogs& logs,
                  std::function<void(PacketSocket)> stop);

    void watch(PollSet& round);
    /// To be called between rounds, after the commands have advanced.
    void advance();
    /// From now on only a request to stop or to read is served.
    void refuse_commands() { is_stopping_ = true; }
    /// Takes no more clients, and lets those that follow logs finish.
    void close();
    [[nodiscard]] bool has_clients() const { return !connections_.empty(); }

private:
    /// Does the next part of a request. Returns whether that was the last.
    using Task = std::function<bool()>;

    struct Connection {
        PacketSocket socket;
        std::optional<Packet> request = {};
        Task task = {};
        bool is_answered = false;
    };

    void accept_client();
    void check_request(const Connection& connection, const Packet& request) const;
    [[nodiscard]] Task task_for(PacketSocket& client, Packet& request);
    [[nodiscard]] Task kill_task(PacketSocket& client, const Packet& request);
    [[nodiscard]] Task logs_task(PacketSocket& client, const Packet& request);
    [[nodiscard]] LiveCommand& command_named_in(const Packet& request) const;

    Fd listener_;
    const Result& sandbox_;
    CommandTable& commands_;
    const CommandLogs& logs_;
    std::function<void(PacketSocket)> stop_;
    std::list<Connection> connections_;
    std::size_t own_namespace_depth_;
    Instant next_accept_;
    bool is_stopping_ = false;
};

} // namespace agtsbx
