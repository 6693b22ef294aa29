#pragma once

#include "plan/view.h"

#include <array>
#include <sys/ioctl.h>
#include <termios.h>

namespace agtsbx {

constexpr std::array<const char*, 3> stream_names = {"input", "output", "error"};

/// How one of the caller's standard streams reaches the command.
enum class StreamWay { direct, null_device, terminal, pipe };

/// What the sandbox's own terminal starts with.
struct TerminalSetup {
    std::optional<termios> modes;
    std::optional<winsize> size;
};

/// What the supervisor has decided about standard input, output and error, for init to carry out.
struct StreamSetup {
    std::array<StreamWay, 3> ways = {};
    std::array<Fd, 3> pipe_ends;    ///< The command's end of each stream that goes through a pipe.
    std::optional<Node> input_file; ///< Set if standard input is a file that init opens anew, read-only.
    Fd input_tree;                  ///< That file's idmapped mount, if it needs one.
    std::optional<TerminalSetup> terminal;
};

} // namespace agtsbx
