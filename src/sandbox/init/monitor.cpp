#include "sandbox/init/monitor.h"

#include "base/paths.h"
#include "os/log.h"
#include "os/relay.h"
#include "sandbox/init/landlock.h"
#include "sandbox/init/lockdown.h"
#include "sandbox/init/streams.h"
#include "sandbox/protocol/endings.h"
#include "sandbox/protocol/guest_reports.h"
#include "sandbox/protocol/module_reports.h"

#include <csignal>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

namespace agtsbx {

bool remove_job_folder_named(const Plan& plan, const std::string& name) {
    return remove_tree(find_folder(plan.places.jobs()).get(), name);
}

Monitor::Monitor(const Plan& plan, const MonitorInputs& inputs, Fd socket)
    : plan_(plan), inputs_(inputs), socket_(std::move(socket)) {}

bool Monitor::run() {
    try {
        // Older versions of gVisor lack this. There the monitor traces the command, and so knows its orphans
        // anyway.
        check(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 || plan_.engine.is_gvisor ? 0 : -1, "adopt orphans");
        // Ahead of the command if it can be, but Landlock's rules take a call that the filter refuses.
        if (!plan_.backend.is_engine && plan_.exec.mode == ExecRules::Mode::any) {
            load_own_filter();
        }
        std::optional<Packet> request = socket_.receive();
        if (!request) {
            return true;
        }
        command_ = command_plan_in(*request);
        take_over_streams(*request);
        enter_start_folder();
        write_job_files();
        process_tree_.start_clock(command_.is_context ? Limit() : command_.timeout_ms);
        run_steps();
    } catch (const Error& error) {
        socket_.send_and_wait(
            packet_with(from_monitor::failed,
                        report_of(Ending{
                            Outcome::setup_failed, exit_status::not_run, error.reason(), error.what(), {}})));
        return false;
    }
    while ((has_children_ || socket_.has_unsent()) && goes_on()) {
        wait_once();
    }
    return !has_children_ && remove_job_folder();
}

void Monitor::load_own_filter() {
    if (!std::exchange(has_filter_, true)) {
        listener_ = install_filter(plan_);
    }
}

bool Monitor::remove_job_folder() {
    return !std::exchange(has_job_folder_, false) ||
           remove_job_folder_named(plan_, name_of(command_.job_folder));
}

/// A link that a command has planted could lead through this process's own descriptors, to what the plan
/// hides.
void Monitor::enter_start_folder() const {
    const std::string& path = command_.start_folder;
    if (const std::optional<FileStatus> wanted = status_of(path), here = status_of(".");
        wanted && here && id_of(*wanted) == id_of(*here)) {
        return;
    }
    check(chdir("/"), "enter the root");
    for (const std::string& name : split(resolve(path).path, "/")) {
        const Fd folder(open(name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
        check(folder ? fchdir(folder.get()) : -1, "enter {}", quote(path));
    }
}

void Monitor::take_over_streams(Packet& request) {
    Handles handles;
    install_streams(plan_, take_streams(request), inputs_.terminals.get(), handles);
    if (request.has("joins_errors")) {
        check(dup2(STDOUT_FILENO, STDERR_FILENO), "set up standard error");
    }
    standard_error_ = id_of(status_of(STDERR_FILENO));
    if (command_.is_context) {
        constexpr int out_of_the_way = 60; // Scripts use the low numbers.
        context_input_ =
            Fd(check(fcntl(STDIN_FILENO, F_DUPFD, out_of_the_way), "set up the context's input"));
        check(dup2(open_null_device().get(), STDIN_FILENO), "set up standard input");
        command_.steps.back().argv.push_back(std::to_string(context_input_.get()));
    }
    if (!handles.terminal_master) {
        return;
    }
    terminal_ = duplicate(handles.terminal_slave.get());
    Packet made(from_monitor::terminal);
    made.files.push_back(std::move(handles.terminal_master));
    made.files.push_back(std::move(handles.terminal_slave));
    socket_.send(std::move(made));
    // The client notes the terminal's modes before the command can change them.
    for (auto answer = socket_.receive(); answer && !answer->is(to_monitor::begin);) {
        answer = socket_.receive();
    }
}

void Monitor::write_job_files() {
    if (command_.files.empty()) {
        return;
    }
    const std::string& folder = command_.job_folder;
    remove_job_folder_named(plan_, name_of(folder)); // Another command can foresee the name.
    check(mkdir(folder.c_str(), 0700), "make {}", folder);
    has_job_folder_ = true;
    for (const auto& [name, content] : command_.files) {
        const bool has_original = name == command_.code_name && !command_.code_original.empty() &&
                                  peek_file(command_.code_original, AT_FDCWD, content.size() + 1) == content;
        if (!has_original) {
            create_file(AT_FDCWD, join_path(folder, name), content, 0400);
            continue;
        }
        for (Step& step : command_.steps) {
            std::ranges::replace(step.argv, join_path(folder, name), command_.code_original);
        }
    }
    command_.files.clear();
    if (command_.module_guard) {
        const std::string pipe = folder + "/report";
        check(mkfifo(pipe.c_str(), 0600), "make {}", pipe);
        module_reports_ =
            Fd(check(open(pipe.c_str(), O_RDWR | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC), "open {}", pipe));
    }
}

void Monitor::run_steps() {
    StartOptions options{Fd(), static_cast<bool>(terminal_), !inputs_.has_cpu_cgroup};
    options.inherits_growth_filter = inputs_.has_growth_filter;
    Environment& environment = options.environment.emplace(command_.variables);
    environment.emplace("PWD", command_.start_folder);
    environment.insert(plan_.environment.begin(), plan_.environment.end());
    for (const Step& step : command_.steps) {
        const bool is_last = &step == &command_.steps.back();
        const FoundProgram found = search_program(plan_, command_, step);
        if (found.denial) {
            record(*found.denial);
        }
        if (found.obstacle || !goes_on()) {
            socket_.send(packet_with(from_monitor::failed, report_of(found.obstacle.value_or(Ending()))));
            return;
        }
        if (&step == &command_.steps.front()) { // The filter then takes away the call that this needs.
            options.landlock_ruleset = make_exec_ruleset(plan_, found.files);
        }
        step_ = start(found, options);
        has_children_ = true;
        if (is_last) {
            context_input_.reset();
            // So that the other ends see the command close them.
            const Fd null = open_null_device();
            std::ranges::for_each(std::array{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO},
                                  [&](int stream) { dup2(null.get(), stream); });
        }
        while (step_ > 0 && goes_on()) {
            wait_once();
        }
        if (step_ > 0) {
            return;
        }
        if (const std::optional<Message> failure = start_failure()) {
            socket_.send(packet_with(from_monitor::failed, report_of(ending_for_exec_failure(*failure))));
            return;
        }
        if (is_last || status_ != 0) {
            break;
        }
        // So that nothing else can take the next planned exec for its own.
        while (has_children_ && goes_on()) {
            signal_all(SIGKILL);
            wait_once();
        }
    }
    if (command_.steps.size() > 1) {
        unlink(command_.steps.back().names.front().c_str()); // What the compiler has made.
    }
    read_reports();
    if (!has_children_) {
        std::ignore = remove_job_folder();
    }
    Packet exited = packet_with(from_monitor::exited, status_);
    exited.set("usage", std::string(payload_of(usage_)));
    socket_.send(std::move(exited));
    process_tree_.stop_clock();
}

/// Each command has a seccomp listener of its own. That binds its planned exec to it, and tells whose each
/// denial is.
pid_t Monitor::start(const FoundProgram& found, const StartOptions& options) {
    Packet starting(from_monitor::starting);
    starting.set_list("argv", shortened(found.step.argv));
    starting.set_flag("is_shell", found.is_shell);
    load_own_filter();
    if (listener_) {
        starting.files.push_back(std::move(listener_));
    }
    socket_.send_and_wait(std::move(starting));
    const Spawned spawned = spawn_step(plan_, found.step, options);
    if (spawned.exec_error != 0) {
        start_failure_ =
            Message::with_text(Message::Type::exec_failed, spawned.exec_error, found.step.program);
    }
    return spawned.pid;
}

void Monitor::wait_once() {
    PollSet round;
    socket_.watch(round, [this](Packet& packet) { hear(packet); });
    // A flood of reports waits until those before it have left.
    if (!socket_.has_unsent()) {
        round.on_ready(module_reports_.get(), POLLIN, [this] { read_reports(); });
        round.on_ready(process_tree_.child_events(), POLLIN, [this] { reap(); });
        watch_calls(round);
    }
    round.at(process_tree_.deadline(), [] {});
    round.wait();
}

void Monitor::reap() {
    process_tree_.acknowledge();
    int status = 0;
    rusage usage{};
    pid_t pid = 0;
    // Traced threads can stop as fast as they are resumed, and must not crowd out the rest.
    constexpr int most_at_once = 64;
    for (int count = 0;
         count < most_at_once && (pid = wait4(-1, &status, WNOHANG | WUNTRACED | __WALL, &usage)) > 0;
         ++count) {
        const bool is_stopped = take_status(pid, status);
        if (pid == step_ && is_stopped && !is_frozen_) {
            socket_.send(packet_with(from_monitor::stopped, WSTOPSIG(status)));
        } else if (pid == step_ && !WIFSTOPPED(status)) {
            status_ = status;
            usage_ = usage;
            step_ = 0;
        }
    }
    has_children_ = pid >= 0;
    if (pid > 0) {
        kill(getpid(), SIGCHLD);
    }
}

void Monitor::hear(Packet& packet) {
    if (packet.is(to_monitor::order)) {
        obey(order_in(packet));
    } else if (packet.is(to_monitor::resize)) {
        const auto size = value_in<winsize>(packet.text("value"));
        ioctl(terminal_.get(), TIOCSWINSZ, &size);
    } else if (packet.is(to_monitor::mark)) {
        marked_ = own_among(all_processes());
        marked_.erase(step_);
        socket_.send(Packet(from_monitor::marked));
    } else if (packet.is(to_monitor::flush)) {
        read_reports();
        socket_.send(Packet(from_monitor::flushed));
    } else if (packet.is(to_monitor::interrupt)) {
        interrupt(packet);
    }
}

void Monitor::obey(const Message& order) {
    using enum Message::Type;
    if (order.type == terminate) {
        signal_all(SIGTERM);
        signal_all(SIGCONT);
    } else if (order.type == freeze || order.type == thaw) {
        is_frozen_ = order.type == freeze;
        signal_all(is_frozen_ ? SIGSTOP : SIGCONT);
    } else if (step_ > 0) {
        const pid_t group = terminal_ ? tcgetpgrp(terminal_.get()) : getpgid(step_);
        kill(order.type == signal_group && group > 1 ? -group : step_, order.value);
    }
}

/// Whether the interpreter holds a pipe that is the standard output of one of those processes.
bool Monitor::collects_output_of(const std::set<pid_t>& processes) const {
    const auto target_of = [&](pid_t pid, const std::string& descriptor) {
        return read_link(fmt::format("{}/fd/{}", pid, descriptor), inputs_.processes.get()).value_or("");
    };
    // Bash keeps the pipe of a $(...) under a low number, and copies of its own streams from 10 on.
    for (const std::string& descriptor : split("3 4 5 6 7 8 9")) {
        const std::string pipe = target_of(step_, descriptor);
        if (pipe.starts_with("pipe:") &&
            std::ranges::any_of(processes, [&](pid_t pid) { return target_of(pid, "1") == pipe; })) {
            return true;
        }
    }
    return false;
}

void Monitor::interrupt(const Packet& packet) const {
    const auto new_processes = [&] {
        const std::vector<ProcessState> all = all_processes();
        const std::set<pid_t> earlier = with_descendants(marked_, all);
        std::set<pid_t> own = own_among(all);
        std::erase_if(own, [&](pid_t pid) { return pid == step_ || earlier.contains(pid); });
        return own;
    };
    // The interpreter first, so that it does not go on with the next line when its child dies.
    if (const auto signal = static_cast<int>(packet.number("interpreter")); step_ > 0 && signal != 0) {
        // Bash runs no trap before the command that a $(...) is for, so `rm -r "$(slow)/x"` would run with
        // half a path.
        const bool is_substituting =
            command_.steps.back().names.front() == "bash" && collects_output_of(new_processes());
        kill(step_, is_substituting ? SIGKILL : signal);
    }
    std::ranges::for_each(new_processes(),
                          [&](pid_t pid) { kill(pid, static_cast<int>(packet.number("value"))); });
}

std::vector<ProcessState> Monitor::all_processes() const {
    return ProcessTable(inputs_.processes.get(), 1).states();
}

std::set<pid_t> Monitor::own_among(const std::vector<ProcessState>& all) const {
    std::set<pid_t> own = with_descendants({getpid()}, all);
    own.erase(getpid());
    return own;
}

void Monitor::signal_all(int signal) const {
    std::ranges::for_each(own_among(all_processes()), [&](pid_t pid) { kill(pid, signal); });
}

void Monitor::read_reports() {
    if (command_.module_guard) {
        read_module_reports(module_reports_.get(), *command_.module_guard, *this);
    }
}

void Monitor::record(const Denial& denial) {
    socket_.send(packet_with(from_monitor::report, report_of(denial)));
}

void Monitor::record_exec(Strings argv) {
    socket_.send(packet_with(from_monitor::report, report_of_exec(std::move(argv))));
}

/// The supervisor tells the caller. A script that captures the shim's line gets one too.
std::string Monitor::record_for_shim(const Denial& denial, std::optional<FileId> its_stream) {
    record(denial);
    return its_stream == standard_error_ ? "" : Log::line(describe(denial));
}

} // namespace agtsbx
