#include "sandbox/init/reaper.h"

#include "os/poll_set.h"
#include "os/processes.h"
#include "sandbox/init/process_tree.h"

#include <csignal>
#include <sys/wait.h>

namespace agtsbx {
namespace {

using Type = Message::Type;

class Reaper {
public:
    Reaper(const Plan& plan, const Channel& channel) : channel_(channel) {
        process_tree_.start_clock(plan.limits.timeout_ms.value);
    }

    /// The command's wait status; nothing if the run has to end before the command does.
    std::optional<int> wait_for(pid_t command) {
        command_ = command;
        status_.reset();
        while (!status_ && !must_end_) {
            wait_once();
        }
        return status_;
    }

    void let_the_rest_finish() {
        if (!was_asked_to_end()) {
            return;
        }
        process_tree_.give_the_rest_a_moment();
        while (has_children_ && !must_end_) {
            wait_once();
        }
    }

    [[nodiscard]] bool was_asked_to_end() const { return process_tree_.was_asked_to_end(); }

private:
    void wait_once() {
        PollSet round;
        round.on_ready(process_tree_.child_events(), POLLIN, [this] { reap(); });
        round.on_ready(channel_.descriptor(), POLLIN, [this] { obey(); });
        round.at(process_tree_.deadline(), [this] { must_end_ = true; });
        process_tree_.keep_frozen(round);
        round.wait();
    }

    void reap() {
        process_tree_.acknowledge();
        int status = 0;
        pid_t pid = 0;
        while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0) {
            if (pid == command_ && WIFSTOPPED(status)) {
                report_stop(WSTOPSIG(status));
            } else if (pid == command_) {
                status_ = status;
                command_ = 0;
            }
        }
        has_children_ = pid == 0;
    }

    void report_stop(int signal) {
        // The room in the channel is kept for the last message, however often the command stops.
        if (!process_tree_.is_frozen() && poll_now(channel_.descriptor(), POLLOUT) != 0) {
            channel_.send({Type::stopped, signal});
        }
    }

    void obey() {
        const std::optional<Message> message = channel_.receive();
        if (!message) {
            must_end_ = true;
        } else {
            process_tree_.obey(*message, command_);
        }
    }

    const Channel& channel_;
    ProcessTree process_tree_;
    pid_t command_ = 0;
    std::optional<int> status_;
    bool has_children_ = true;
    bool must_end_ = false;
};

} // namespace

void run_steps(const Plan& plan, const StartOptions& options, const Channel& channel) {
    Reaper reaper(plan, channel);
    for (const Step& step : plan.steps) {
        const bool is_last = &step == &plan.steps.back();
        check(channel.send({Type::starting}) ? 0 : -1, "reach the supervisor");
        const Spawned spawned = spawn_step(plan, step, options);
        if (spawned.exec_error != 0) {
            channel.send(Message::with_text(Type::exec_failed, spawned.exec_error, step.program));
            return;
        }
        if (is_last) {
            for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
                close(stream);
            }
        }
        const std::optional<int> status = reaper.wait_for(spawned.pid);
        if (!status) {
            return;
        }
        if (is_last || *status != 0 || reaper.was_asked_to_end()) {
            channel.send({Type::finished, *status});
            reaper.let_the_rest_finish();
            return;
        }
        kill_descendants(); // So that nothing else can take the next planned exec for its own.
    }
}

} // namespace agtsbx
