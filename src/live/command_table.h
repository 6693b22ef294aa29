#pragma once

#include "live/live_command.h"

namespace agtsbx {

/// The commands of a live sandbox that are running, or still have processes.
class CommandTable {
public:
    explicit CommandTable(const CommandServices& services) : services_(services) {}

    /// Takes the client, unless the request has to wait for its context. Throws InputError for a malformed
    /// request.
    [[nodiscard]] bool try_start(Packet& request, PacketSocket& client);
    void watch(PollSet& round);
    /// To be called between rounds.
    void advance();

    /// Throws Refusal unless this sandbox has given out that id.
    [[nodiscard]] std::uint64_t number_of_id(const std::string& id) const;
    /// Throws Refusal unless that much more can wait for the commands to read it.
    void check_room_for_input(std::size_t bytes) const;
    /// Null if it has no processes.
    [[nodiscard]] LiveCommand* find(std::uint64_t number) const;
    void for_each(const std::function<void(LiveCommand&)>& visit) const;

    [[nodiscard]] bool any_is_running() const;
    [[nodiscard]] bool any_has_processes() const;
    [[nodiscard]] bool any_has_unsent() const;
    /// When a command last ran.
    [[nodiscard]] Instant last_use() const { return last_use_; }

private:
    const CommandServices& services_;
    std::map<std::uint64_t, std::unique_ptr<LiveCommand>> commands_;
    std::map<std::string, std::uint64_t>
        contexts_; ///< The last command of each, which holds its interpreter.
    std::uint64_t last_number_ = 0;
    Instant last_use_ = Clock::now();
};

} // namespace agtsbx
