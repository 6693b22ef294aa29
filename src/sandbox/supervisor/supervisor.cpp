#include "sandbox/supervisor/supervisor.h"

#include "sandbox/limits/watchdog.h"
#include "sandbox/notify/handler.h"
#include "sandbox/protocol/endings.h"
#include "sandbox/protocol/guest_reports.h"
#include "sandbox/protocol/module_reports.h"

namespace agtsbx {
namespace {

class Supervisor {
public:
    Supervisor(Sandbox& sandbox, Command& command, const SandboxOptions& options)
        : sandbox_(sandbox), plan_(sandbox.plan()), command_(command), options_(options),
          processes_(sandbox.handles().processes.get(), sandbox.init().pid_inside()),
          notify_handler_(plan_, plan_.exec, command.denials()),
          watchdog_(plan_, sandbox.cgroup(), processes_, sandbox.handles(), !plan_.backend.is_engine) {
        notify_handler_.listen_on(sandbox.handles().listener.get());
        watchdog_.on_kill = [this](const Ending& breach) {
            spared_breach_ = breach;
            command_.denials().announce("a process was " + breach.message);
        };
        if (plan_.monitoring.files) {
            notify_handler_.on_missing_program([this](const std::string& path) {
                for (RunObserver* observer : sandbox_.observers()) {
                    observer->program_is_missing(path, controls_);
                }
            });
        }
        command.begin(sandbox.channel(), sandbox.handles(), processes_,
                      [this](const Denial& denial) { take_denial(denial); });
        if (plan_.backend.is_engine) {
            // Only now may the terminal change.
            sandbox.channel().send({Message::Type::begin, sandbox.cgroup().abilities().cpu ? 1 : 0});
        }
    }

    void run(Result& result) {
        wait_for_end();
        for (RunObserver* observer : sandbox_.observers()) {
            observer->run_is_over(controls_);
        }
        result.usage = watchdog_.usage(reported_usage_ ? *reported_usage_ : sandbox_.init().reap());
        result.usage.wall_seconds = command_.seconds();
        options_.log.step("every process has ended");

        read_reports();
        const Ending ending = final_ending();
        result.traffic = sandbox_.gateways().finish(!imposed_ending_ && !command_.was_signalled(), controls_);
        // The gateway's last report may set off a kill switch.
        result.ending = imposed_ending_.value_or(ending);
        command_.finish(imposed_ending_.has_value(), options_.signals, result);
    }

private:
    void wait_for_end() {
        while (!init_is_gone_) {
            try {
                wait_once();
            } catch (const SystemError& error) {
                if (killed_) {
                    throw;
                }
                // The command may have run, so this is no failure to start, and its denials are kept.
                end_if(ending_for_supervisor_failure(error));
            }
        }
        if (!reported_usage_) {
            sandbox_.init().kill(); // It may be only the channel that has failed.
        }
    }

    void wait_once() {
        PollSet round;
        round.on_ready(sandbox_.channel().descriptor(), POLLIN, [this] { hear_init(); });
        round.on_ready(options_.signals.descriptor(), POLLIN, [this] { pass_on_signal(); });
        round.on_ready(sandbox_.handles().reports.get(), POLLIN, [this] { read_reports(); });
        command_.streams().watch(round);
        sandbox_.gateways().watch(round, controls_);
        if (!killed_) {
            for (RunObserver* observer : sandbox_.observers()) {
                observer->watch(round, controls_);
            }
            round.on_ready(notify_handler_.listener(), POLLIN, [this] { answer_call(); });
            round.on_ready(watchdog_.memory_alarm(), POLLIN,
                           [this] { end_if(watchdog_.check_cgroup_memory()); });
            round.at(watchdog_.next_inspection(), [this] { end_if(watchdog_.inspect()); });
            round.at(command_.deadline(), [this] { time_is_up(); });
            round.at(kill_time_, [this] { kill(); });
        }
        round.wait();
    }

    void hear_init() {
        while (!init_is_gone_ && poll_now(sandbox_.channel().descriptor(), POLLIN) != 0) {
            const std::optional<Message> message = sandbox_.channel().receive();
            if (!message) {
                init_is_gone_ = true;
            } else if (message->type == Message::Type::alone) {
                reported_usage_ = message->usage;
                init_is_gone_ = true;
            } else if (message->type == Message::Type::starting) {
                notify_handler_.expect_planned_exec(plan_.steps.at(steps_started_++).argv);
            } else {
                command_.hear(*message);
            }
        }
    }

    void pass_on_signal() {
        if (const std::optional<CaughtSignal> caught = options_.signals.take()) {
            command_.pass_on(*caught);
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
        const int reports = sandbox_.handles().reports.get();
        if (plan_.backend.is_engine) {
            const std::optional<Ending> reported = take_guest_reports(reports, command_.denials());
            guests_ending_ = guests_ending_ ? guests_ending_ : reported;
        } else if (const std::optional<ModuleGuard>& guard = plan_.module_guard) {
            read_module_reports(reports, *guard, command_.denials());
        }
    }

    void take_denial(const Denial& denial) {
        for (RunObserver* observer : sandbox_.observers()) {
            observer->denied(denial);
        }
        end_if(ending_for_denial(denial, plan_.monitoring));
    }

    void time_is_up() {
        if (command_.time_out()) { // It may have ended in this very round.
            end_if(timeout_ending(plan_.limits));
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
            sandbox_.channel().send({Message::Type::terminate});
            kill_time_ = Clock::now() + grace_period;
        }
        imposed_ending_ = imposed_ending_ ? imposed_ending_ : breach;
    }

    void kill() {
        watchdog_.sample_cpu();
        sandbox_.init().kill();
        killed_ = true;
        // With no PID namespace, a child that waits for its exec to be answered keeps the channel open.
        init_is_gone_ = init_is_gone_ || !plan_.backend.has_namespaces;
    }

    [[nodiscard]] Ending final_ending() {
        if (imposed_ending_) {
            return *imposed_ending_;
        }
        if (const std::optional<Ending> out_of_memory = watchdog_.check_cgroup_memory()) {
            return *out_of_memory;
        }
        if (const std::optional<Ending>& ending = guests_ending_ ? guests_ending_ : command_.ending()) {
            return ending->exit_code == exit_status::killed ? spared_breach_.value_or(*ending) : *ending;
        }
        if (Clock::now() >= command_.deadline()) {
            return timeout_ending(plan_.limits); // Init kept the time while the supervisor was stopped.
        }
        return ending_for_lost_init();
    }

    Sandbox& sandbox_;
    const Plan& plan_;
    Command& command_;
    const SandboxOptions& options_;
    ProcessTable processes_;
    SeccompNotifyHandler notify_handler_;
    Watchdog watchdog_;
    RunControls controls_{[this](const Ending& ending) { end_if(ending); },
                          [this] { return watchdog_.cpu_seconds(); },
                          [this](const Denial& denial) { command_.denials().record(denial); },
                          [this](const std::string& text) { command_.denials().announce(text); }};
    Instant last_count_ = Clock::now();
    Instant kill_time_ = Instant::max();
    std::optional<rusage> reported_usage_;
    std::optional<Ending> guests_ending_;
    std::optional<Ending> imposed_ending_;
    std::optional<Ending> spared_breach_; ///< The last for which only some processes were killed.
    std::size_t steps_started_ = 0;
    bool killed_ = false;
    bool init_is_gone_ = false;
};

} // namespace

void supervise(Sandbox& sandbox, Command& command, const SandboxOptions& options, Result& result) {
    Supervisor(sandbox, command, options).run(result);
}

} // namespace agtsbx
