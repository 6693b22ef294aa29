#include "backend/guest/guest.h"

#include "backend/guest/container.h"
#include "backend/guest/live_guest.h"
#include "backend/guest/start.h"
#include "backend/guest/tracer.h"
#include "base/units.h"
#include "os/log.h"
#include "os/relay.h"
#include "sandbox/init/process_tree.h"
#include "sandbox/limits/watchdog.h"
#include "sandbox/protocol/guest_reports.h"
#include "sandbox/protocol/module_reports.h"

#include <csignal>
#include <sys/wait.h>

namespace agtsbx {
namespace {

/// The command has the guest's user, and could lower this to keep the guest from counting.
rlim_t own_file_limit() {
    rlimit limit{};
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : 0;
}

class Guest final : public Recorder {
public:
    Guest(const GuestSetup& setup, GuestLink& link)
        : plan_(setup.plan), link_(link), streams_(setup, link),
          // Around an OCI runtime, the supervisor holds memory and CPU time.
          cgroup_(plan_.backend.has_image ? container_cgroup(plan_.limits)
                                          : std::make_unique<Cgroup>(abilities_of_container(true))) {
        handles_.temporary = Fd(open(plan_.places.temp.c_str(), O_PATH | O_CLOEXEC));
        handles_.shared_memory = Fd(openat(proc_.get(), "sysvipc/shm", O_RDONLY | O_CLOEXEC));
        if (plan_.module_guard) {
            const std::string pipe = plan_.places.guard_pipe();
            check(mkfifo(pipe.c_str(), 0600), "make {}", pipe);
            handles_.reports =
                Fd(check(open(pipe.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC), "open {}", pipe));
        }
        // Whoever traces a process answers its calls, so that has to be the guest alone.
        plan_.filter.debugging = plan_.filter.debugging && kernel_can_notify();
    }

    void run() {
        link_.send({Message::Type::booted, cgroup_->abilities().all() ? 1 : 0});
        while (!has_cpu_cgroup_ && link_.is_open()) {
            wait_once();
        }
        end_with(plan_.backend.has_image ? complete_from_image(plan_) : std::nullopt);
        for (const Step& step : plan_.steps) {
            if (!goes_on() || !run_step(step, &step == &plan_.steps.back())) {
                break;
            }
        }
        kill_everyone();
        end_with(watchdog_.check_cgroup_memory());
        read_reports();
        while (link_.pull() && link_.is_open()) {
            wait_once();
        }
        Message last{Message::Type::alone};
        getrusage(RUSAGE_CHILDREN, &last.usage);
        last.usage = rusage_of(watchdog_.usage(last.usage));
        link_.send(last);
    }

    void obey(GuestLink::Kind kind, std::string_view payload) {
        if (kind == GuestLink::Kind::window_size) {
            streams_.resize(payload);
            return;
        }
        const auto message = value_in<Message>(payload);
        if (message.type == Message::Type::begin) {
            has_cpu_cgroup_ = message.value != 0 && cgroup_->abilities().cpu;
            process_tree_.start_clock(plan_.limits.timeout_ms.value);
        } else {
            process_tree_.obey(message, command_);
        }
    }

    void record(const Denial& denial) override { report(report_of(denial)); }
    void record_exec(Strings argv) override { report(report_of_exec(std::move(argv))); }

    /// The supervisor tells the caller. A script that captures the shim's line gets one too.
    std::string record_for_shim(const Denial& denial, std::optional<FileId> its_stream) override {
        record(denial);
        return its_stream == streams_.standard_error() ? "" : Log::line(describe(denial));
    }

private:
    [[nodiscard]] bool goes_on() const { return link_.is_open() && !must_end_; }

    /// Returns whether the next step is to follow.
    bool run_step(const Step& step, bool is_last) {
        const StartedStep started =
            start_step(plan_, step, {Fd(), streams_.has_terminal(), !has_cpu_cgroup_.value_or(false)},
                       [this](int /*kept*/) { streams_.install(); });
        if (is_last) {
            streams_.let_go();
        }
        command_ = started.pid;
        notify_handler_.listen_on(started.listener.get());
        notify_handler_.expect_planned_exec(step.argv);
        started.channel.send({Message::Type::begin});
        while (command_ > 0 && goes_on()) {
            wait_once();
        }
        const bool continues = goes_on() && !is_last && status_ == 0 && !process_tree_.was_asked_to_end();
        if (goes_on() && !continues) {
            link_.send(started.channel.receive().value_or(Message{Message::Type::finished, status_}));
            let_the_rest_finish();
        }
        kill_everyone(); // So that nothing else can take the next planned exec for its own.
        notify_handler_.listen_on(-1);
        return continues;
    }

    void let_the_rest_finish() {
        if (!process_tree_.was_asked_to_end()) {
            return;
        }
        process_tree_.give_the_rest_a_moment();
        while (has_children_ && goes_on()) {
            wait_once();
        }
    }

    void kill_everyone() {
        if (!cgroup_->abilities().all()) {
            watchdog_.sample_cpu();
        }
        kill_descendants();
        command_ = 0;
        has_children_ = false;
    }

    void wait_once() {
        PollSet round;
        link_.watch(round);
        // A flood of denials waits until those before it have left.
        if (link_.unsent_bytes() < mib) {
            round.on_ready(process_tree_.child_events(), POLLIN, [this] { reap(); });
            round.on_ready(handles_.reports.get(), POLLIN, [this] { read_reports(); });
            round.on_ready(notify_handler_.listener(), POLLIN, [this] {
                end_with(notify_handler_.answer_next() ? watchdog_.check_processes() : std::nullopt);
            });
        }
        if (command_ > 0 || has_children_) {
            round.at(process_tree_.deadline(), [this] { must_end_ = true; });
            round.at(watchdog_.next_inspection(), [this] { inspect(); });
            process_tree_.keep_frozen(round);
        }
        round.wait();
    }

    void inspect() {
        end_with(watchdog_.check_cgroup_memory());
        end_with(watchdog_.inspect());
        must_end_ = must_end_ || own_file_limit() != file_limit_;
    }

    void reap() {
        process_tree_.acknowledge();
        int status = 0;
        pid_t pid = 0;
        // Traced threads can stop as fast as they are resumed, and must not crowd out the rest.
        constexpr int most_at_once = 64;
        for (int count = 0;
             count < most_at_once && (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0;
             ++count) {
            if (WIFSTOPPED(status)) {
                if (pid == command_ && is_job_stop(status) && !process_tree_.is_frozen()) {
                    link_.send({Message::Type::stopped, WSTOPSIG(status)});
                }
                resume_traced(pid, status, notify_handler_);
            } else if (pid == command_) {
                status_ = status;
                command_ = 0;
            }
        }
        has_children_ = pid >= 0;
        if (pid > 0) {
            kill(getpid(), SIGCHLD);
        }
    }

    void read_reports() {
        if (plan_.module_guard) {
            read_module_reports(handles_.reports.get(), *plan_.module_guard, *this);
        }
    }

    /// Behind the output that came before it.
    void report(const std::string& text) {
        link_.pull();
        link_.send(GuestLink::Kind::report, text);
    }

    void end_with(const std::optional<Ending>& ending) {
        if (ending) {
            report(report_of(*ending));
            must_end_ = true;
        }
    }

    Plan plan_;
    GuestLink& link_;
    CommandStreams streams_;
    std::unique_ptr<Cgroup> cgroup_;
    Fd proc_{check(open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC), "open the container's /proc")};
    ProcessTable processes_{proc_.get(), 1};
    Handles handles_;
    Watchdog watchdog_{plan_, *cgroup_, processes_, handles_, true};
    SeccompNotifyHandler notify_handler_{plan_, plan_.exec, *this};
    ProcessTree process_tree_;
    rlim_t file_limit_ = own_file_limit();
    std::optional<bool> has_cpu_cgroup_; ///< Known once the supervisor has said to begin.
    pid_t command_ = 0;
    int status_ = 0;
    bool has_children_ = false;
    bool must_end_ = false;
};

void wait_on(GuestLink& link, const std::function<bool()>& done) {
    while (!done() && link.is_open()) {
        PollSet round;
        link.watch(round);
        round.wait();
    }
}

} // namespace

int run_guest() {
    if (getpid() != 1) {
        throw InputError("{} is for an engine to give, to a container's first process", guest_argument);
    }
    sigset_t signals;
    sigfillset(&signals);
    sigdelset(&signals, SIGALRM); // For read_briefly.
    sigprocmask(SIG_SETMASK, &signals, nullptr);

    std::optional<GuestSetup> setup;
    std::optional<Guest> guest;
    std::optional<LiveGuest> live_guest;
    GuestLink link(duplicate(STDIN_FILENO), duplicate(STDOUT_FILENO), gib,
                   [&](GuestLink::Kind kind, std::string_view payload, std::uint32_t stream) {
                       if (live_guest) {
                           live_guest->obey(kind, payload, stream);
                       } else if (guest) {
                           guest->obey(kind, payload);
                       } else if (kind == GuestLink::Kind::setup) {
                           setup = unpack_setup(payload);
                       }
                   });
    try {
        wait_on(link, [&] { return setup.has_value(); });
        if (setup) {
            close(STDERR_FILENO); // It is a file of the host's, and failures go by the link from here on.
            check(open("/dev/null", O_WRONLY), "open /dev/null");
            confine_guest(setup->plan);
            setup->plan.is_live ? live_guest.emplace(setup->plan, link).run()
                                : guest.emplace(*setup, link).run();
        }
    } catch (const std::exception& error) {
        kill_descendants();
        link.send(Message::of_failure(error));
    }
    guest.reset();
    live_guest.reset();
    wait_on(link, [&] { return link.unsent_bytes() == 0; });
    return 0;
}

} // namespace agtsbx
