#include "saga/worker.h"

#include "base/units.h"
#include "os/files.h"
#include "os/log.h"
#include "os/program.h"
#include "store/json.h"

#include <csignal>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

namespace agtsbx {
namespace {

[[noreturn]] void work(const std::function<Result()>& run, bool quiet_output, int answer, pid_t parent) {
    try {
        check(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent ? 0 : -1,
              "tie a step to its saga");
        // A step may be repeated, or run beside others, so none gets the input.
        check(dup2(Fd(open("/dev/null", O_RDONLY)).get(), STDIN_FILENO), "close a step's input");
        check(quiet_output ? dup2(STDERR_FILENO, STDOUT_FILENO) : 0, "turn a step's output");
        const Result result = run();
        const Ending& ending = result.ending;
        const Json fields = {word_for(ending.outcome), ending.exit_code, word_for(ending.reason),
                             ending.message,           result.run_id,    or_null(result.retry_after_ms)};
        _exit(write_all(answer, to_line(fields)) ? 0 : 1);
    } catch (const std::exception& error) {
        Log().error(error.what());
        _exit(1); // The saga's objects are not this process's to destroy.
    }
}

} // namespace

Worker::Worker(const std::function<Result()>& run, bool quiet_output) : answer_(memory_file()) {
    const pid_t parent = getpid();
    pid_ = check(fork(), "start a step");
    if (pid_ == 0) {
        work(run, quiet_output, answer_.get(), parent);
    }
    process_ = Fd(check(syscall(SYS_pidfd_open, pid_, 0), "watch a step"));
}

Worker::~Worker() {
    if (pid_ > 0) {
        signal(SIGKILL);
        waitpid(pid_, nullptr, 0);
    }
}

void Worker::signal(int number) const {
    syscall(SYS_pidfd_send_signal, process_.get(), number, nullptr, 0);
}

RunAnswer Worker::finish() {
    waitpid(std::exchange(pid_, 0), nullptr, 0);
    const Json fields = Json::parse(content_of(answer_, mib), nullptr, false);
    if (!fields.is_array()) {
        return {
            {Outcome::killed, exit_status::killed, Reason::init_lost, "its launcher was killed", {}}, "", {}};
    }
    return {{parse_enum<Outcome>(fields.at(0).get<std::string>()),
             fields.at(1),
             parse_reason(fields.at(2).get<std::string>()),
             fields.at(3),
             {}},
            fields.at(4),
            fields.at(5).is_null() ? std::nullopt : std::optional(fields.at(5).get<std::int64_t>())};
}

} // namespace agtsbx
