#include "sandbox/init/init.h"

#include "os/process_title.h"
#include "os/processes.h"
#include "os/relay.h"
#include "sandbox/init/command_host.h"
#include "sandbox/init/landlock.h"
#include "sandbox/init/lockdown.h"
#include "sandbox/init/reaper.h"
#include "sandbox/init/root.h"
#include "sandbox/init/streams.h"

#include <csignal>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>

namespace agtsbx {
namespace {

Message await_supervisor(const InitInputs& inputs, Handles* handles = nullptr) {
    const std::optional<Message> message = inputs.channel.receive(handles);
    if (!message) {
        throw SystemError(EPIPE, "hear from the supervisor");
    }
    return *message;
}

/// The supervisor has made these meanwhile. Returns whether a cgroup holds the CPU share.
bool join_network_and_cgroup(const InitInputs& inputs) {
    Handles handles;
    const Message message = await_supervisor(inputs, &handles);
    for (const Fd& entrance : handles.cgroup_entrances) {
        check(!entrance || write_all(entrance.get(), "0") ? 0 : -1, "enter the cgroup");
    }
    if (inputs.plan.backend.builds_root) {
        // Only now, so that the run's own cgroup is the top of what it sees.
        check(unshare(CLONE_NEWCGROUP), "make a cgroup namespace");
        check(inputs.plan.network.mode == NetworkMode::host ? 0 : setns(handles.network.get(), CLONE_NEWNET),
              "enter the network namespace");
    }
    inputs.steps.note("init: network and cgroup entered");
    return message.value != 0;
}

/// Sources are opened with the caller's identity, which can reach them.
void open_sources_and_await_id_maps(const InitInputs& inputs) {
    try {
        check(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make the mounts private");
        clone_remaining_sources(inputs.plan, inputs.mounts);
    } catch (const Error&) {
        await_supervisor(inputs); // It would fail to write a dead process's maps, and report that instead.
        throw;
    }
    inputs.steps.note("init: sources opened");
    await_supervisor(inputs);
}

RootHandles enter_namespaces(const InitInputs& inputs, Handles& handles) {
    const Plan& plan = inputs.plan;
    open_sources_and_await_id_maps(inputs);
    // The tree is built with the sandbox's identity, so that it owns what is made.
    become_user(plan.identity);
    // A change of user clears this, so it comes after. If the supervisor has died already, the
    // channel says so before anything runs.
    check(prctl(PR_SET_PDEATHSIG, SIGKILL), "tie the sandbox to the launcher");

    constexpr std::string_view hostname = "sandbox";
    // Podman's filter refuses this. The name protects nothing, so the container's then stays.
    check(sethostname(hostname.data(), hostname.size()) == 0 || errno == EPERM ? 0 : -1, "set the host name");
    handles.input = reopen_input(plan, inputs.streams);
    RootHandles root =
        (inputs.engine != nullptr ? build_root_in_bundle : build_and_enter_root)(plan, inputs.mounts);
    handles.shared_memory = Fd(openat(root.processes.get(), "sysvipc/shm", O_RDONLY | O_CLOEXEC));
    inputs.steps.note("init: root built");
    return root;
}

void report_ready(const InitInputs& inputs, Handles& handles) {
    const Message ready = Message::with_text(Message::Type::ready, 0, inputs.steps.lines());
    check(inputs.channel.send(ready, &handles) ? 0 : -1, "reach the supervisor");
}

void give_up_privileges(const InitInputs& inputs, const RootHandles& root) {
    const Plan& plan = inputs.plan;
    enter_apparmor(plan, root.processes.get());
    drop_privileges(plan.backend.has_namespaces);
    // Init has the command's user, and the launcher's environment in its memory.
    check(prctl(PR_SET_DUMPABLE, 0), "close init to the command");
    check(chdir(plan.places.start.c_str()), "enter {}", plan.places.start);
    inputs.steps.note("init: privileges dropped");
}

/// The command takes on the Landlock ruleset. Init stays outside it, out of its reach.
StartOptions build_sandbox(const InitInputs& inputs) {
    const Plan& plan = inputs.plan;
    Handles handles;
    RootHandles root =
        plan.backend.has_namespaces ? enter_namespaces(inputs, handles) : open_host_handles(plan);
    check(prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt orphans");
    install_streams(plan, inputs.streams, root.terminals.get(), handles);
    StartOptions options{make_landlock_ruleset(plan), inputs.streams.terminal.has_value(),
                         !join_network_and_cgroup(inputs)};
    give_up_privileges(inputs, root);
    handles.listener = install_filter(plan);
    inputs.steps.note("init: filter loaded");

    handles.processes = std::move(root.processes);
    handles.temporary = std::move(root.temporary);
    handles.reports = std::move(root.reports);
    report_ready(inputs, handles);
    return options;
}

/// Here init itself takes on the Landlock ruleset. Processes under separate ones could not signal each other,
/// and a command has to be able to end the server that an earlier one started. Each monitor loads the seccomp
/// filter.
MonitorInputs build_live_sandbox(const InitInputs& inputs) {
    const Plan& plan = inputs.plan;
    MonitorInputs monitors;
    monitors.init_oom_score =
        Fd(check(open("/proc/self/oom_score_adj", O_RDWR | O_CLOEXEC), "open init's oom_score_adj"));
    Handles handles;
    RootHandles root = enter_namespaces(inputs, handles);
    install_streams(plan, inputs.streams, -1, handles);
    monitors.terminals = root.terminals ? std::move(root.terminals) : new_terminals();
    monitors.processes = duplicate(root.processes.get());
    const Fd ruleset = make_landlock_ruleset(plan, monitors.processes.get(), monitors.terminals.get());
    monitors.has_cpu_cgroup = join_network_and_cgroup(inputs);
    give_up_privileges(inputs, root);
    check(ruleset ? syscall(SYS_landlock_restrict_self, ruleset.get(), 0) : 0, "enter the Landlock ruleset");
    protect_init_from_commands();
    install_growth_filter(plan);
    monitors.has_growth_filter = true;

    handles.processes = std::move(root.processes);
    handles.temporary = std::move(root.temporary);
    report_ready(inputs, handles);
    return monitors;
}

/// The engine's guest takes on the rest of init's work, inside.
rusage run_engine(const InitInputs& inputs) {
    Handles handles;
    RootHandles root;
    if (inputs.plan.backend.builds_root) {
        root = enter_namespaces(inputs, handles);
    } else {
        check(prctl(PR_SET_PDEATHSIG, SIGKILL), "tie the container to the launcher");
        root.processes = open_without_links("/proc", O_PATH);
        root.temporary = open_without_links(inputs.plan.places.run_folder, O_PATH);
    }
    install_streams(inputs.plan, inputs.streams, -1, handles);
    std::ignore = join_network_and_cgroup(inputs);
    auto [their_end, reports] = message_socket_pair();
    handles.processes = std::move(root.processes);
    handles.temporary = std::move(root.temporary);
    handles.reports = std::move(their_end);
    report_ready(inputs, handles);
    handles = {};
    close_all_but({STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, inputs.channel.descriptor(), reports.get()});
    return inputs.engine->run(inputs.channel, reports.get());
}

void run_sandbox(const InitInputs& inputs) {
    const StartOptions options = build_sandbox(inputs);
    close_all_but({STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, inputs.channel.descriptor(),
                   options.landlock_ruleset.get()});
    run_steps(inputs.plan, options, inputs.channel);
}

void run_live_sandbox(const InitInputs& inputs) {
    const MonitorInputs monitors = build_live_sandbox(inputs);
    close_all_but({STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, inputs.channel.descriptor(),
                   monitors.processes.get(), monitors.terminals.get(), monitors.init_oom_score.get()});
    host_commands(inputs.plan, monitors, inputs.channel);
}

} // namespace

void run_init(const InitInputs& inputs) {
    Message last{Message::Type::alone};
    try {
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_SETMASK, &all, nullptr);
        erase_own_arguments();
        if (!inputs.plan.backend.builds_root) {
            await_supervisor(inputs);
        }
        if (inputs.engine != nullptr) {
            last.usage = run_engine(inputs);
        } else if (inputs.plan.is_live) {
            run_live_sandbox(inputs);
        } else {
            run_sandbox(inputs);
        }
    } catch (const std::exception& error) {
        inputs.channel.send(Message::of_failure(error));
    }
    // What Docker starts is not the run's to kill.
    if (!inputs.plan.backend.has_image) {
        kill_descendants();
    }
    if (inputs.engine == nullptr) {
        getrusage(RUSAGE_CHILDREN, &last.usage);
    }
    inputs.channel.send(last);
    _exit(0); // The supervisor's objects are not this process's to destroy.
}

} // namespace agtsbx
