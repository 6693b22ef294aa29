#pragma once

#include "plan/plan.h"
#include "sandbox/notify/blocked_thread.h"
#include "sandbox/protocol/recorder.h"

#include <deque>
#include <functional>
#include <linux/seccomp.h>

namespace agtsbx {

/// Answers the filter's notifications, and records each refusal.
class SeccompNotifyHandler {
public:
    /// The call goes on in the kernel, or returns this value; a negative one is an errno.
    using Answer = std::optional<long>;

    SeccompNotifyHandler(const Plan& plan, const ExecRules& rules, Recorder& recorder);

    void listen_on(int listener);
    void on_missing_program(std::function<void(const std::string&)> tell) {
        tell_of_missing_ = std::move(tell);
    }

    /// What to wait on; -1 once no process is left to make a call.
    [[nodiscard]] int listener() const { return listener_; }
    /// A step is about to start, and no other process is under this handler's filter.
    void expect_planned_exec(Strings argv) { planned_exec_ = std::move(argv); }
    /// Answers one notification. Returns whether it let a program start.
    bool answer_next();

    /// Without a listener, a tracer brings the calls.
    [[nodiscard]] Answer decide(const seccomp_notif& call);
    /// A call has set off a kill switch, and its caller does not get to go on meanwhile.
    [[nodiscard]] bool is_fatal() const { return is_fatal_; }

private:
    struct ExecCall {
        int folder;
        std::uint64_t path;
        std::uint64_t argv;
    };

    /// A shell tries a refused program once in each folder of PATH.
    struct Attempt {
        std::uint32_t thread;
        std::size_t argv_hash;
        Strings paths;
    };

    [[nodiscard]] Answer refuse_call(const seccomp_notif& call);
    [[nodiscard]] Answer answer_sysinfo(const seccomp_notif& call) const;
    [[nodiscard]] Answer decide_connection(const seccomp_notif& call, std::uint64_t address);
    [[nodiscard]] Answer decide_exec(const seccomp_notif& call, ExecCall exec);
    void record(const Denial& denial);
    void record_exec(const seccomp_notif& call, ExecCall exec);
    [[nodiscard]] Answer answer_shim(const seccomp_notif& call);
    [[nodiscard]] Answer refuse_exec(const seccomp_notif& call, const std::string& path,
                                     const Denial& denial);
    [[nodiscard]] bool is_listed(const std::string& file, const Strings& argv) const;
    [[nodiscard]] Denial denial_for_unlisted(const std::string& name, const Strings& argv) const;
    [[nodiscard]] Denial with_ring_hint(Denial denial) const;
    [[nodiscard]] bool is_new_attempt(const seccomp_notif& call, const std::string& path,
                                      const Strings& argv);
    [[nodiscard]] bool is_still_waiting(const seccomp_notif& call) const;

    const Plan& plan_;
    const ExecRules& rules_;
    int listener_ = -1;
    Recorder& recorder_;
    std::function<void(const std::string&)> tell_of_missing_;
    bool has_argument_rules_;
    std::optional<Strings> planned_exec_;
    bool is_fatal_ = false;
    std::deque<Attempt> recent_attempts_;
};

} // namespace agtsbx
