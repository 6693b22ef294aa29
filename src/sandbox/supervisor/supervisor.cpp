#include "sandbox/supervisor/supervisor.h"

#include "sandbox/init/process_tree.h"
#include "sandbox/protocol/endings.h"
#include "sandbox/protocol/guest_reports.h"

#include <sys/wait.h>
#include <tuple>

namespace agtsbx {
namespace {

using Type = Message::Type;

class Supervisor {
public:
    explicit Supervisor(const Sandbox& sandbox)
        : sandbox_(sandbox), processes_(sandbox.handles.processes.get(), sandbox.init.pid_inside()),
          denial_recorder_(sandbox.streams, sandbox.log,
                           [this](const Denial& denial) { take_denial(denial); }),
          notify_handler_(sandbox.plan, denial_recorder_),
          watchdog_(sandbox.plan, sandbox.cgroup, processes_, sandbox.handles,
                    !is_engine(sandbox.plan.backend)) {
        notify_handler_.listen_on(sandbox.handles.listener.get());
        if (sandbox.plan.monitoring.files) {
            notify_handler_.on_missing_program([this](const std::string& path) {
                for (RunObserver* observer : sandbox_.observers) {
                    observer->program_is_missing(path, controls_);
                }
            });
        }
        sandbox.streams.attach(sandbox.handles, processes_);
        if (is_engine(sandbox.plan.backend)) {
            sandbox.channel.send(
                {Type::begin, sandbox.cgroup.abilities().cpu ? 1 : 0}); // Only now may the terminal change.
        }
        if (const Limit timeout = sandbox.plan.limits.timeout_ms.value) {
            deadline_ = started_ + Milliseconds(*timeout);
        }
    }

    void run(Result& result) {
        while (!init_is_gone_) {
            try {
                wait_once();
            } catch (const SystemError& error) {
                if (killed_) {
                    throw;
                }
                // The command may have run, so this is no failure to start, and its denials are kept.
                end_if(Ending{Outcome::killed, exit_status::killed, error.reason(),
                              fmt::format("killed: the supervisor {}", error.what()), SIGKILL});
            }
        }
        if (!reported_usage_) {
            sandbox_.init.kill(); // It may be only the channel that has failed.
        }
        for (RunObserver* observer : sandbox_.observers) {
            observer->run_is_over(controls_);
        }
        result.usage = watchdog_.usage(reported_usage_ ? *reported_usage_ : sandbox_.init.reap());
        result.usage.wall_seconds = seconds_since(started_);
        sandbox_.log.step("every process has ended");

        read_reports();
        const Ending ending = final_ending();
        result.traffic = sandbox_.gateways.finish(!imposed_ending_ && last_forwarded_ == 0, denial_recorder_);
        result.ending =
            imposed_ending_.value_or(ending); // The gateway's last report may set off a kill switch.
        result.interrupted = interrupted_ && result.ending.signal == SIGINT;
        deliver_remaining_output();
        result.denials = denial_recorder_.denials();
        result.execs = denial_recorder_.execs();
    }

private:
    void wait_once() {
        PollSet round;
        round.on_ready(sandbox_.channel.descriptor(), POLLIN, [this] { hear_init(); });
        round.on_ready(sandbox_.signals.descriptor(), POLLIN, [this] { pass_on_signal(); });
        round.on_ready(sandbox_.handles.reports.get(), POLLIN, [this] { read_reports(); });
        sandbox_.streams.watch(round);
        sandbox_.gateways.watch(round, denial_recorder_);
        if (!killed_) {
            for (RunObserver* observer : sandbox_.observers) {
                observer->watch(round, controls_);
            }
            round.on_ready(notify_handler_.listener(), POLLIN, [this] { answer_call(); });
            round.on_ready(sandbox_.cgroup.memory_alarm(), POLLIN,
                           [this] { end_if(watchdog_.check_cgroup_memory()); });
            round.at(watchdog_.next_inspection(), [this] { end_if(watchdog_.inspect()); });
            round.at(deadline_, [this] { time_is_up(); });
            round.at(kill_time_, [this] { kill(); });
        }
        round.wait();
    }

    void hear_init() {
        while (!init_is_gone_ && poll_now(sandbox_.channel.descriptor(), POLLIN) != 0) {
            const std::optional<Message> message = sandbox_.channel.receive();
            init_is_gone_ = !message;
            if (message) {
                take(*message);
            }
        }
    }

    void take(const Message& message) {
        if (message.type == Type::starting) {
            notify_handler_.expect_planned_exec();
        } else if (message.type == Type::stopped) {
            command_stopped(message.value);
        } else if (message.type == Type::finished) {
            own_ending_ = ending_for_status(message.value, WIFSIGNALED(message.value) &&
                                                               WTERMSIG(message.value) == last_forwarded_);
            // A guest lives beside the command, so its word does not stop the clock.
            deadline_ = is_engine(sandbox_.plan.backend) ? deadline_ : Instant::max();
        } else if (message.type == Type::alone) {
            reported_usage_ = message.usage;
            init_is_gone_ = true;
        } else if (message.type == Type::exec_failed) {
            own_ending_ = ending_for_exec_failure(message);
        } else if (message.type == Type::setup_failed) {
            own_ending_ = {
                Outcome::setup_failed, exit_status::not_run, "host_error", message.read_text(), {}};
        }
    }

    void answer_call() {
        hear_init(); // It announces a planned exec before it makes one.
        // Counting costs a folder listing, so a storm of execs is counted at intervals.
        constexpr Milliseconds count_interval(2);
        if (notify_handler_.answer_next() && Clock::now() - last_count_ > count_interval) {
            end_if(watchdog_.check_processes());
            last_count_ = Clock::now();
        }
    }

    void read_reports() {
        if (is_engine(sandbox_.plan.backend)) {
            const std::optional<Ending> reported =
                take_guest_reports(sandbox_.handles.reports.get(), denial_recorder_);
            guests_ending_ = guests_ending_ ? guests_ending_ : reported;
        } else if (const std::optional<ModuleGuard>& guard = sandbox_.plan.module_guard) {
            read_module_reports(sandbox_.handles.reports.get(), *guard, denial_recorder_);
        }
    }

    void take_denial(const Denial& denial) {
        for (RunObserver* observer : sandbox_.observers) {
            observer->denied(denial);
        }
        const Monitoring& monitoring = sandbox_.plan.monitoring;
        if (const std::optional<KillSwitch> set_off = monitoring.switch_for(denial)) {
            end_if(Ending{Outcome::killed, exit_status::killed, word_for(*set_off),
                          fmt::format("killed: it tried {}, and kill_switches has {} ({})",
                                      what_was_tried(denial), word_for(*set_off),
                                      monitoring.kill_switches.at(*set_off)),
                          SIGKILL});
        }
    }

    void time_is_up() {
        if (std::exchange(deadline_, Instant::max()) !=
            Instant::max()) { // The command may have ended in this very round.
            end_if(timeout_ending(sandbox_.plan.limits));
        }
    }

    /// The first breach is the one that is reported. A timeout is announced by TERM; the rest kill at once.
    void end_if(const std::optional<Ending>& breach) {
        if (!breach) {
            return;
        }
        if (breach->outcome != Outcome::timeout) {
            kill();
        } else if (!imposed_ending_) {
            sandbox_.channel.send({Type::terminate});
            kill_time_ = Clock::now() + grace_period;
        }
        imposed_ending_ = imposed_ending_ ? imposed_ending_ : breach;
    }

    void kill() {
        watchdog_.sample_cpu();
        sandbox_.init.kill();
        killed_ = true;
        // With no PID namespace, a child that waits for its exec to be answered keeps the channel open.
        init_is_gone_ = init_is_gone_ || sandbox_.plan.backend == Backend::landlock;
    }

    void pass_on_signal() {
        const std::optional<CaughtSignal> caught = sandbox_.signals.take();
        if (!caught) {
            return;
        }
        const Terminal* terminal = sandbox_.streams.terminal();
        const int number = caught->number;
        last_forwarded_ = number;
        interrupted_ = interrupted_ || (number == SIGINT && caught->from_terminal);
        if (terminal == nullptr && number == SIGTSTP) {
            suspend(false);
        } else if (terminal != nullptr && number == SIGWINCH) {
            terminal->copy_size();
        } else if (terminal != nullptr &&
                   (number == SIGTSTP || (caught->from_terminal && number != SIGHUP))) {
            suspension_wanted_ = number == SIGTSTP;
            terminal->press(number);
        } else {
            sandbox_.channel.send(
                {caught->from_terminal ? Type::signal_group : Type::signal_command, number});
        }
    }

    /// A stopped supervisor enforces less, so only the person at the keyboard can make it stop.
    void command_stopped(int signal) {
        const Terminal* terminal = sandbox_.streams.terminal();
        if (terminal != nullptr && (suspension_wanted_ || terminal->was_typed_on_just_now())) {
            suspend(!std::exchange(suspension_wanted_, false));
        } else if (signal == SIGTSTP) {
            sandbox_.channel.send({Type::signal_group, SIGCONT});
        }
    }

    void suspend(bool whole_group) {
        sandbox_.channel.send({Type::freeze});
        Terminal* terminal = sandbox_.streams.terminal();
        std::ignore = sandbox_.streams.flush();
        if (terminal != nullptr) {
            terminal->release();
        }
        suspend_self(whole_group);
        if (terminal != nullptr) {
            terminal->copy_size();
        }
        sandbox_.channel.send({Type::thaw});
    }

    [[nodiscard]] Ending final_ending() const {
        if (imposed_ending_) {
            return *imposed_ending_;
        }
        if (const std::optional<Ending> out_of_memory = watchdog_.check_cgroup_memory()) {
            return *out_of_memory;
        }
        if (const std::optional<Ending>& ending = guests_ending_ ? guests_ending_ : own_ending_) {
            return *ending;
        }
        if (Clock::now() >= deadline_) {
            return timeout_ending(
                sandbox_.plan.limits); // Init kept the time while the supervisor was stopped.
        }
        return {Outcome::killed, exit_status::killed, "init_lost",
                "killed: the sandbox's init process was ended", SIGKILL};
    }

    /// A slow reader is waited for, as the command itself would have. A stuck one must not undo a kill.
    void deliver_remaining_output() {
        Instant give_up = imposed_ending_ ? Clock::now() + grace_period : Instant::max();
        while (sandbox_.streams.flush() && Clock::now() < give_up) {
            PollSet round;
            sandbox_.streams.watch(round);
            round.at(give_up, [] {});
            round.on_ready(sandbox_.signals.descriptor(), POLLIN, [&] {
                const std::optional<CaughtSignal> caught = sandbox_.signals.take();
                give_up = caught && caught->number != SIGWINCH ? Clock::now() : give_up;
            });
            round.wait();
        }
    }

    const Sandbox& sandbox_;
    ProcessTable processes_;
    DenialRecorder denial_recorder_;
    SeccompNotifyHandler notify_handler_;
    Watchdog watchdog_;
    RunControls controls_{[this](const Ending& ending) { end_if(ending); },
                          [this] { return watchdog_.usage({}).cpu_seconds; },
                          [this](const Denial& denial) { denial_recorder_.record(denial); },
                          [this](const std::string& text) { denial_recorder_.announce(text); }};
    Instant started_ = Clock::now();
    Instant last_count_ = started_;
    Instant deadline_ = Instant::max();
    Instant kill_time_ = Instant::max();
    std::optional<rusage> reported_usage_;
    std::optional<Ending> own_ending_;
    std::optional<Ending> guests_ending_;
    std::optional<Ending> imposed_ending_;
    int last_forwarded_ = 0;
    bool interrupted_ = false;
    bool suspension_wanted_ = false;
    bool killed_ = false;
    bool init_is_gone_ = false;
};

} // namespace

void supervise(const Sandbox& sandbox, Result& result) {
    Supervisor(sandbox).run(result);
}

} // namespace agtsbx
