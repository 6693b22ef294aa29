#include "backend/guest/start.h"

#include "backend/guest/tracer.h"
#include "os/relay.h"
#include "sandbox/init/lockdown.h"
#include "sandbox/init/spawn.h"

#include <csignal>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <termios.h>

namespace agtsbx {
namespace {

/// Returns whether the key was one that sends a signal.
bool signal_for_key(int terminal, char key) {
    const int number = signal_of_key(terminal, key);
    const pid_t group = number != 0 ? tcgetpgrp(terminal) : 0;
    if (group > 1) {
        kill(-group, number);
    }
    return group > 1;
}

[[noreturn]] void become_step(const Plan& plan, const Step& step, const StartOptions& options,
                              const std::function<void(int)>& prepare, const Channel& channel) {
    try {
        prepare(channel.descriptor());
        check(prctl(PR_SET_DUMPABLE, 1), "open the command to the guest");
        // When memory runs out, the guest has to live to tell.
        std::ignore = write_setting(AT_FDCWD, "/proc/self/oom_score_adj", "1000");
        Handles handles;
        if (kernel_can_notify()) {
            handles.listener = install_filter(plan);
        } else {
            mend_stat_calls();
            install_traced_filter(plan);
        }
        if (channel.send({Message::Type::ready}, &handles) && channel.receive()) {
            const int error = exec_step(plan, step, options);
            channel.send(Message::with_text(Message::Type::exec_failed, error, step.program));
        }
    } catch (const std::exception& error) {
        channel.send(Message::of_failure(error));
    }
    _exit(exit_status::not_run);
}

} // namespace

void confine_guest(const Plan& plan) {
    const bool is_under_runtime = plan.backend.builds_root;
    // A runtime without privileges can start nobody but its own root.
    if (is_under_runtime) {
        check(unshare(CLONE_NEWUSER), "make a user namespace in the container");
        write_id_maps("self", {.inside = plan.identity.inside, .outside = {0, 0}});
    }
    drop_privileges(is_under_runtime);
    check(prctl(PR_SET_DUMPABLE, 0), "close the guest to the command");
    if (getuid() != plan.identity.inside.uid) {
        throw Error(Reason::host_error, "the engine has started the container as another user");
    }
    if (plan.enters_apparmor &&
        !peek_file("/proc/self/attr/apparmor/current").value_or("").starts_with(apparmor_profile_name)) {
        throw Error(Reason::host_error,
                    fmt::format("the engine has not entered the AppArmor profile {}", apparmor_profile_name));
    }
    make_folders(plan.places.start, 0755); // In temporary space, an engine makes only mount points.
    check(chdir(plan.places.start.c_str()), "enter {}", plan.places.start);
}

CommandStreams::CommandStreams(const GuestSetup& setup, GuestLink& link) {
    auto& [input, output, errors] = ends_;
    const auto piped_from = [&](int stream) {
        auto [read_end, write_end] = make_pipe();
        link.carry_from(stream, std::move(read_end));
        return std::move(write_end);
    };
    if (setup.has_terminal) {
        constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
        Fd master(check(open("/dev/ptmx", flags | O_NONBLOCK), "make a terminal"));
        unsigned number = 0;
        check(unlockpt(master.get()) == 0 ? ioctl(master.get(), TIOCGPTN, &number) : -1,
              "unlock the terminal");
        terminal_ = Fd(check(open(fmt::format("/dev/pts/{}", number).c_str(), flags), "open the terminal"));
        setsid(); // It fails if the engine has done this.
        check(ioctl(terminal_.get(), TIOCSCTTY, 0), "take the terminal");
        input = duplicate(terminal_.get());
        output = duplicate(terminal_.get());
        link.carry_to(STDIN_FILENO, duplicate(master.get()),
                      [this, is_needed = setup.plan.engine.is_gvisor](std::string& typed) {
                          std::erase_if(typed, [&](char key) {
                              return is_needed && signal_for_key(terminal_.get(), key);
                          });
                      });
        link.carry_from(STDOUT_FILENO, std::move(master));
    } else {
        auto [read_end, write_end] = make_pipe();
        input = std::move(read_end);
        link.carry_to(STDIN_FILENO, std::move(write_end));
        output = piped_from(STDOUT_FILENO);
    }
    errors = setup.errors_join_output ? duplicate(output.get()) : piped_from(STDERR_FILENO);
    standard_error_ = id_of(status_of(errors.get()));
}

void CommandStreams::install() const {
    check(setpgid(0, 0), "start a process group");
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        check(dup2(ends_.at(stream).get(), stream), "set up a standard stream");
    }
}

void CommandStreams::resize(std::string_view window_size) const {
    const auto size = value_in<winsize>(window_size);
    ioctl(terminal_.get(), TIOCSWINSZ, &size);
}

int signal_of_key(int terminal, char key) {
    termios modes{};
    if (std::iscntrl(static_cast<unsigned char>(key)) == 0 || key == 0 ||
        ioctl(terminal, TCGETS, &modes) != 0 || (modes.c_lflag & ISIG) == 0) {
        return 0;
    }
    for (const auto& [index, number] : {std::pair(VINTR, SIGINT), {VQUIT, SIGQUIT}, {VSUSP, SIGTSTP}}) {
        if (modes.c_cc[index] == static_cast<cc_t>(key)) {
            return number;
        }
    }
    return 0;
}

StartedStep start_step(const Plan& plan, const Step& step, const StartOptions& options,
                       const std::function<void(int)>& prepare) {
    auto [channel, inner_channel] = Channel::make_pair();
    const pid_t pid = check(fork(), "start the command");
    if (pid == 0) {
        become_step(plan, step, options, prepare, inner_channel);
    }
    inner_channel.close();
    Handles handles;
    const std::optional<Message> message = channel.receive(&handles);
    if (!message || message->type != Message::Type::ready) {
        throw Error(Reason::host_error,
                    message ? message->read_text() : "the command was killed before it started");
    }
    if (!handles.listener) {
        start_tracing(pid);
    }
    return {pid, std::move(channel), std::move(handles.listener)};
}

} // namespace agtsbx
