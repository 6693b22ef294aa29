#pragma once

#include "base/units.h"
#include "control/sandbox_protocol.h"

#include <deque>

namespace agtsbx {

/// The output that no client took: that of detached commands, and of what other commands left running.
class CommandLogs {
public:
    /// Of each command the newest part is kept. When all together have more, the oldest commands' logs go.
    static constexpr std::size_t bytes_per_command = mib;
    static constexpr std::size_t bytes_in_all = 16 * mib;
    static constexpr std::size_t most_commands = 1000;

    struct Piece {
        int stream = 0;
        std::uint64_t offset = 0; ///< Among all that the command has written.
        std::string bytes;
    };

    struct CommandLog {
        std::deque<Piece> pieces;
        std::uint64_t end = 0; ///< The offset of the next byte.
        std::size_t cost = 0;
        std::optional<CommandEnd> ending;
    };

    /// `offset` is how much the command has written before, which its log may have forgotten.
    void add(std::uint64_t command, int stream, std::string_view bytes, std::uint64_t offset = 0);
    void set_ending(std::uint64_t command, CommandEnd end);

    [[nodiscard]] const std::map<std::uint64_t, CommandLog>& all() const { return logs_; }
    /// The first that is kept from `offset` on. It starts later if the bytes there are gone.
    [[nodiscard]] std::optional<Piece> read(std::uint64_t command, std::uint64_t offset) const;

private:
    void make_room(std::uint64_t spared);

    std::map<std::uint64_t, CommandLog> logs_;
    std::size_t cost_ = 0;
};

/// Sends logs to one client, no faster than that reads.
class LogReader {
public:
    /// With `command` 0 it reads all. Unless it `follows`, it reads only what is there now.
    LogReader(const CommandLogs& logs, std::uint64_t command, std::uint64_t offset, bool follows);

    /// Nothing if it has caught up.
    [[nodiscard]] std::optional<Packet> next();
    [[nodiscard]] Packet done() const;

private:
    const CommandLogs& logs_;
    std::uint64_t command_;
    bool follows_;
    std::map<std::uint64_t, std::uint64_t> offsets_;
    std::map<std::uint64_t, std::uint64_t> ends_;
    std::uint64_t skipped_ = 0;
    bool had_ended_ = false;
};

[[nodiscard]] Packet output_packet(int stream, std::string bytes);

} // namespace agtsbx
