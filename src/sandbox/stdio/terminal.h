#pragma once

#include "os/processes.h"
#include "os/relay.h"
#include "sandbox/protocol/stream_setup.h"

#include <sys/ioctl.h>
#include <termios.h>

namespace agtsbx {

/// Joins the caller's terminal to the sandbox's private one. The command never holds the caller's.
///
/// The caller's terminal is left as it is, and lines are passed on only when the command waits for one.
/// So typing ahead, pipelines into a pager and parallel runs all work. Once the command changes its own
/// terminal's modes, as an editor or a prompt does, the caller's is made raw until the run ends.
class Terminal {
public:
    /// `keyboard` and `screen` are the caller's descriptors. `shared` says that standard output goes
    /// to another program, which may be using the terminal too.
    Terminal(int keyboard, int screen, bool shared);
    Terminal(const Terminal&) = delete;
    Terminal& operator=(const Terminal&) = delete;
    ~Terminal() { release(); }

    /// The caller's modes and size, for the private terminal.
    [[nodiscard]] TerminalSetup setup() const;

    /// Without `processes`, the command is taken always to be polling, as an engine is. Without a `slave`,
    /// the private terminal is in a container, `master` only carries its bytes, and the caller's is raw
    /// throughout.
    void attach(int master, int slave, const ProcessTable* processes, const Relay::Filter& observe);

    void watch(PollSet& round);
    [[nodiscard]] Relay& output() { return *output_; }
    /// Is told the size where `master` cannot take it.
    std::function<void(const winsize&)> on_resize;
    void copy_size() const;
    /// As if the key for INT, QUIT or TSTP had been typed on the private terminal. False if that is out of
    /// reach.
    [[nodiscard]] bool press(int signal) const;
    /// Gives the caller's terminal its modes back.
    void release();

    [[nodiscard]] bool is_raw() const { return modes_to_restore_.has_value(); }
    [[nodiscard]] bool was_typed_on_just_now() const;

private:
    [[nodiscard]] bool in_foreground() const;
    [[nodiscard]] bool command_wants_input() const;
    void follow_modes();
    void take_input();
    void pass_line(std::string line);
    void undo_line_endings(std::string& piece) const;

    int keyboard_;
    int screen_;
    bool shared_;
    bool started_in_foreground_;
    termios first_modes_;
    std::optional<termios> modes_to_restore_;
    int master_ = -1;
    int slave_ = -1;
    const ProcessTable* processes_ = nullptr;
    std::optional<Relay> output_;
    std::string typed_; ///< Read from the keyboard, and not yet taken by the private terminal.
    Instant next_look_;
    Instant last_typed_;
    bool input_is_waiting_ = false;
    bool keyboard_gone_ = false;
};

} // namespace agtsbx
