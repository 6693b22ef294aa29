#pragma once

#include "os/relay.h"

#include <optional>

namespace agtsbx {

/// Carries standard input to a command through a pipe of its own, so that what the command leaves running
/// cannot read what is meant for the caller. What the command does not read stays for the next reader: a file
/// is rewound, and the start of a pipe or a socket is only peeked at until the command has taken it.
class InputRelay {
public:
    /// Throws InputError if standard input is no stream.
    InputRelay();

    [[nodiscard]] Fd commands_end() const { return duplicate(read_end_.get()); }
    void watch(PollSet& round);
    /// Once the command has ended.
    void finish();

private:
    void offer();
    void consume(std::size_t count);
    void stop_peeking();

    off_t start_ = lseek(STDIN_FILENO, 0, SEEK_CUR); ///< Negative unless it is a file.
    bool is_pipe_ = false;
    Fd read_end_;
    Fd write_end_; ///< Empty once it has stopped peeking.
    std::optional<Relay> relay_;
    std::size_t offered_ = 0;
    std::size_t consumed_ = 0;
};

} // namespace agtsbx
