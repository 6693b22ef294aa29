#include "live/live_supervisor.h"

#include "live/control_server.h"
#include "sandbox/limits/watchdog.h"
#include "sandbox/protocol/endings.h"
#include "sandbox/protocol/guest_reports.h"

#include <csignal>

namespace agtsbx {
namespace {

/// The sandbox as a whole has no caller to tell. Each command tells its own.
class NoNotices final : public NoticeSink {
    void say(std::string_view /*text*/) override {}
    [[nodiscard]] bool is_standard_error(FileId /*file*/) const override { return false; }
};

std::string cause_of_stop(Reason reason) {
    return reason == Reason::ttl ? "the sandbox has reached its --ttl" : "the sandbox was stopped";
}

class LiveSupervisor {
public:
    LiveSupervisor(Sandbox& sandbox, const SandboxOptions& options, const PathGuard& guard, LiveRunParts run,
                   LiveEntrances entrances)
        : sandbox_(sandbox), plan_(sandbox.plan()), options_(options), run_(run), owner_(entrances.owner),
          processes_(sandbox.handles().processes.get(), sandbox.init().pid_inside()),
          watchdog_(plan_, sandbox.cgroup(), processes_, sandbox.handles(), !plan_.backend.is_engine),
          records_(run, guard), server_(std::move(entrances.listener), run.result, commands_, logs_,
                                        [this, &stoppers = entrances.stoppers](PacketSocket client) {
                                            stoppers.push_back(std::move(client));
                                            stop(Reason::manual);
                                        }) {
        watchdog_.is_monitor = [](const ProcessState& process) { return process.parent == 1; };
        watchdog_.on_kill = [this](const Ending& breach) {
            commands_.for_each([&](LiveCommand& command) { command.note_breach(breach); });
        };
        if (plan_.backend.is_engine) {
            sandbox.channel().send({Message::Type::begin, sandbox.cgroup().abilities().cpu ? 1 : 0});
        }
    }

    void run() {
        wait_for_end();
        for (RunObserver* observer : sandbox_.observers()) {
            observer->run_is_over(controls_);
        }
        Result& result = run_.result;
        result.usage = watchdog_.usage(reported_usage_ ? *reported_usage_ : sandbox_.init().reap());
        result.usage.wall_seconds = seconds_since(started_);
        read_reports();
        end_if(ending_ ? std::nullopt : std::optional(ending_without_init()));
        commands_.for_each(&LiveCommand::abandon);
        result.traffic = sandbox_.gateways().finish(false, controls_);
        result.ending = ending_.value_or(Ending());
        result.denials = denials_.denials();
        result.execs = denials_.execs();
        let_clients_finish();
    }

private:
    void wait_for_end() {
        while (!init_is_gone_) {
            try {
                wait_once();
            } catch (const Error& error) {
                if (killed_) {
                    throw;
                }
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
        if (killed_) {
            round.wait();
            return;
        }
        controls_.is_idle = !commands_.any_has_processes();
        round.on_ready(options_.signals.descriptor(), POLLIN, [this] { hear_signal(); });
        round.on_ready(sandbox_.handles().reports.get(), POLLIN, [this] { read_reports(); });
        sandbox_.gateways().watch(round, controls_);
        for (RunObserver* observer : sandbox_.observers()) {
            observer->watch(round, controls_);
        }
        commands_.watch(round);
        server_.watch(round);
        monitors_.watch(round);
        watch_limits(round);
        watch_guarded_paths(round);
        round.wait();
        // Once init has gone, it is not known yet why the commands have.
        hear_init();
        if (!killed_ && !init_is_gone_) {
            commands_.advance();
            server_.advance();
        }
    }

    void watch_limits(PollSet& round) {
        round.on_ready(watchdog_.memory_alarm(), POLLIN, [this] { end_if(watchdog_.check_cgroup_memory()); });
        const bool is_in_use = commands_.any_is_running();
        if (!controls_.is_idle) {
            // What runs in the background is bounded by the cgroup, so counting it can take its time.
            const Milliseconds rest(is_in_use || !sandbox_.cgroup().abilities().all() ? 0 : 1000);
            round.at(watchdog_.next_inspection() + rest, [this] { end_if(watchdog_.inspect()); });
        }
        round.at(kill_time_, [this] { kill(); });
        if (ending_) {
            return;
        }
        round.on_ready(owner_, POLLIN, [this] { stop(Reason::manual); });
        if (const Limit lifetime = plan_.limits.lifetime_ms.value) {
            round.at(started_ + Milliseconds(*lifetime), [this] { stop(Reason::ttl); });
        }
        if (const Limit idle = plan_.limits.idle_ms.value; idle && !is_in_use) {
            round.at(commands_.last_use() + Milliseconds(*idle), [this] { stop(Reason::idle); });
        }
    }

    /// What runs in the background has no end that is near, and meanwhile the user's own git would obey its
    /// writes.
    void watch_guarded_paths(PollSet& round) {
        constexpr Milliseconds interval(250);
        needs_guard_ = !plan_.guarded_paths.empty() && (needs_guard_ || !controls_.is_idle);
        if (needs_guard_) {
            round.at(controls_.is_idle ? Clock::now() : last_guard_ + interval, [this] {
                needs_guard_ = !controls_.is_idle;
                std::ranges::for_each(records_.undo_guarded_writes(), controls_.record);
                last_guard_ = Clock::now();
            });
        }
    }

    void hear_init() {
        while (!init_is_gone_ && poll_now(sandbox_.channel().descriptor(), POLLIN) != 0) {
            const std::optional<Message> message = sandbox_.channel().receive();
            if (message && message->type == Message::Type::alone) {
                reported_usage_ = message->usage;
            } else if (message && message->type == Message::Type::setup_failed) {
                end_if(Ending{Outcome::killed, exit_status::killed, Reason::host_error,
                              "killed: " + message->read_text(), SIGKILL});
            }
            init_is_gone_ = !message || reported_usage_;
        }
    }

    void hear_signal() {
        const std::optional<CaughtSignal> caught = options_.signals.take();
        if (caught && contains(std::array{SIGTERM, SIGINT, SIGHUP, SIGQUIT}, caught->number)) {
            stop(Reason::manual);
        }
    }

    void read_reports() {
        if (plan_.backend.is_engine) {
            end_if(take_guest_reports(sandbox_.handles().reports.get(), denials_));
        }
    }

    void take_denial(const Denial& denial) {
        for (RunObserver* observer : sandbox_.observers()) {
            observer->denied(denial);
        }
        end_if(ending_for_denial(denial, plan_.monitoring));
    }

    /// The gateway and the tracer do not know whose act it was, so each command that is running hears of it.
    void share_denial(const Denial& denial) {
        commands_.for_each([&](LiveCommand& command) { command.note_denial(denial); });
        denials_.record(denial);
    }

    void count_processes() {
        // Counting costs a folder listing, so a storm of execs is counted at intervals.
        constexpr Milliseconds count_interval(2);
        if (Clock::now() - last_count_ > count_interval) {
            end_if(watchdog_.check_processes());
            last_count_ = Clock::now();
        }
    }

    void tell_of_missing_program(const std::string& path) {
        for (RunObserver* observer : sandbox_.observers()) {
            observer->program_is_missing(path, controls_);
        }
    }

    void stop(Reason reason) {
        if (ending_) {
            return;
        }
        ending_ = {Outcome::stopped, 0, reason, "", {}};
        server_.refuse_commands();
        monitors_.close();
        const Ending for_commands{Outcome::killed, exit_status::killed, reason,
                                  "killed: " + cause_of_stop(reason), SIGKILL};
        commands_.for_each([&](LiveCommand& command) { command.impose(for_commands); });
        sandbox_.channel().send({Message::Type::terminate});
        kill_time_ = Clock::now() + 2 * grace_period; // Init itself gives up after one.
    }

    /// The first breach is the one that is reported, even if the sandbox was being stopped.
    void end_if(const std::optional<Ending>& breach) {
        if (!breach) {
            return;
        }
        ending_ = !ending_ || ending_->outcome == Outcome::stopped ? breach : ending_;
        server_.refuse_commands();
        monitors_.close();
        Ending for_commands = *breach;
        for_commands.message += "; the whole sandbox has ended";
        commands_.for_each([&](LiveCommand& command) { command.impose(for_commands); });
        kill();
    }

    void kill() {
        watchdog_.sample_cpu();
        sandbox_.init().kill();
        killed_ = true;
    }

    [[nodiscard]] Ending ending_without_init() {
        std::optional<Ending> out_of_memory;
        watchdog_.on_kill = [&](const Ending& breach) { out_of_memory = breach; };
        const std::optional<Ending> breach = watchdog_.check_cgroup_memory();
        watchdog_.on_kill = [](const Ending& /*breach*/) {};
        return breach.value_or(out_of_memory.value_or(ending_for_lost_init()));
    }

    /// One that does not read must not keep the sandbox's name and slot.
    void let_clients_finish() {
        const Instant deadline = Clock::now() + grace_period;
        server_.close();
        while ((server_.has_clients() || commands_.any_has_unsent()) && Clock::now() < deadline) {
            PollSet round;
            commands_.watch(round);
            server_.watch(round);
            round.at(deadline, [] {});
            round.wait();
            server_.advance();
        }
    }

    Sandbox& sandbox_;
    const Plan& plan_;
    const SandboxOptions& options_;
    LiveRunParts run_;
    int owner_;
    ProcessTable processes_;
    Watchdog watchdog_;
    NoNotices no_notices_;
    Log silence_{LogLevel::error};
    DenialRecorder denials_{no_notices_, silence_, [this](const Denial& denial) { take_denial(denial); }};
    CommandRecords records_;
    CommandLogs logs_;
    MonitorSupply monitors_{sandbox_};
    RunControls controls_{[this](const Ending& ending) { end_if(ending); },
                          [this] { return watchdog_.cpu_seconds(); },
                          [this](const Denial& denial) { share_denial(denial); },
                          [this](const std::string& text) {
                              commands_.for_each([&](LiveCommand& command) { command.announce(text); });
                          }};
    CommandServices services_{run_,
                              monitors_,
                              records_,
                              logs_,
                              denials_,
                              controls_.cpu_seconds,
                              [this] { end_if(watchdog_.check_cgroup_memory()); },
                              [this] { count_processes(); },
                              plan_.monitoring.files
                                  ? [this](const std::string& path) { tell_of_missing_program(path); }
                                  : std::function<void(const std::string&)>(),
                              controls_.end};
    CommandTable commands_{services_};
    ControlServer server_;
    Instant started_ = Clock::now();
    Instant last_count_ = Clock::now();
    Instant kill_time_ = Instant::max();
    std::optional<rusage> reported_usage_;
    std::optional<Ending> ending_;
    Instant last_guard_ = Clock::now();
    bool needs_guard_ = false;
    bool killed_ = false;
    bool init_is_gone_ = false;
};

} // namespace

void supervise_live(Sandbox& sandbox, const SandboxOptions& options, const PathGuard& guard, LiveRunParts run,
                    LiveEntrances entrances) {
    LiveSupervisor(sandbox, options, guard, run, std::move(entrances)).run();
}

} // namespace agtsbx
