#include "sandbox/init/streams.h"

#include "sandbox/init/root.h"

namespace agtsbx {
namespace {

/// Returns the command's end. The supervisor's ends go into the handles.
Fd make_terminal(const Plan& plan, const TerminalSetup& setup, int terminals, Handles& handles) {
    const bool on_host = !plan.backend.builds_root;
    const Fd unlisted = on_host || terminals >= 0 ? Fd() : new_terminals();
    const int master = check(openat(unlisted ? unlisted.get() : terminals, on_host ? "/dev/ptmx" : "ptmx",
                                    O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC),
                             "make a terminal");
    handles.terminal_master = Fd(master);
    check(unlockpt(master), "unlock the terminal");
    constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    unsigned number = 0;
    check(ioctl(master, TIOCGPTN, &number), "ask for the terminal's number");
    const auto open_slave = [&](int its_flags) {
        // By name where there is one, because gVisor lacks TIOCGPTPEER.
        return Fd(check(terminals >= 0 ? openat(terminals, std::to_string(number).c_str(), its_flags)
                                       : ioctl(master, TIOCGPTPEER, its_flags),
                        "open the terminal"));
    };
    handles.terminal_slave = open_slave(flags | O_NONBLOCK);
    Fd terminal = open_slave(flags);
    if (setup.modes) {
        check(tcsetattr(terminal.get(), TCSANOW, &*setup.modes), "set the terminal's modes");
    }
    if (setup.size) {
        check(ioctl(terminal.get(), TIOCSWINSZ, &*setup.size), "set the terminal's size");
    }
    return terminal;
}

} // namespace

Fd reopen_input(const Plan& plan, StreamSetup& setup) {
    if (!setup.input_file || (plan.identity.idmapped && !setup.input_tree)) {
        return {};
    }
    const Fd tree = setup.input_tree ? std::move(setup.input_tree) : clone_source(*setup.input_file);
    Fd input(open(path_of_descriptor(tree.get()).c_str(), O_RDONLY | O_CLOEXEC));
    if (input) {
        check(lseek(input.get(), lseek(STDIN_FILENO, 0, SEEK_CUR), SEEK_SET), "seek in standard input");
    }
    return input;
}

void install_streams(const Plan& plan, const StreamSetup& setup, int terminals, Handles& handles) {
    const Fd terminal = setup.terminal ? make_terminal(plan, *setup.terminal, terminals, handles) : Fd();
    // With a session of its own the command has no hold on the caller's terminal or process group.
    check(setsid(), "start a session");
    if (terminal) {
        check(ioctl(terminal.get(), TIOCSCTTY, 0), "take the terminal");
    }
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        const StreamWay way = setup.ways.at(stream);
        const Fd null = way == StreamWay::null_device ? open_null_device() : Fd();
        const Fd& replacement = way == StreamWay::terminal                ? terminal
                                : way == StreamWay::pipe                  ? setup.pipe_ends.at(stream)
                                : stream == STDIN_FILENO && handles.input ? handles.input
                                                                          : null;
        if (replacement) {
            check(dup2(replacement.get(), stream), "set up standard {}", stream_names.at(stream));
        }
    }
}

} // namespace agtsbx
