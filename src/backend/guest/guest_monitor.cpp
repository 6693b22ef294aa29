#include "backend/guest/guest_monitor.h"

#include "backend/guest/tracer.h"

#include <sys/wait.h>

namespace agtsbx {

pid_t GuestMonitor::start(const FoundProgram& found, const StartOptions& options) {
    // Until its exec the new process is open to the other commands, so it must not hold the monitor's socket.
    started_ = start_step(plan(), found.step, options, [this](int kept) {
        close_all_but({STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, kept, context_input()});
    });
    rules_ = exec_rules_for(plan(), found.is_shell);
    handler_ = std::make_unique<SeccompNotifyHandler>(plan(), rules_, *this);
    handler_->listen_on(started_.listener.get());
    handler_->expect_planned_exec(found.step.argv);
    if (!started_.listener) {
        traced_.insert(started_.pid);
    }
    started_.channel.send({Message::Type::begin});
    return started_.pid;
}

std::optional<Message> GuestMonitor::start_failure() {
    const std::optional<Message> message = started_.channel.receive();
    if (message && message->type != Message::Type::exec_failed) {
        throw Error(Reason::host_error, message->read_text());
    }
    return message;
}

void GuestMonitor::watch_calls(PollSet& round) {
    round.on_ready(handler_ ? handler_->listener() : -1, POLLIN, [this] { handler_->answer_next(); });
}

bool GuestMonitor::take_status(pid_t pid, int status) {
    if (!WIFSTOPPED(status)) {
        traced_.erase(pid);
        return false;
    }
    if (!kernel_can_notify()) {
        traced_.insert(pid);
        resume_traced(pid, status, *handler_);
    }
    return is_job_stop(status);
}

std::set<pid_t> GuestMonitor::own_among(const std::vector<ProcessState>& all) const {
    std::set<pid_t> own = Monitor::own_among(all);
    for (const ProcessState& state : all) {
        if (traced_.contains(state.pid)) {
            own.insert(state.pid);
        }
    }
    return own;
}

} // namespace agtsbx
