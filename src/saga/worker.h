#pragma once

#include "model/result.h"
#include "os/fd.h"

#include <functional>

namespace agtsbx {

/// What a saga needs to know of a run.
struct RunAnswer {
    Ending ending;
    std::string run_id;
    std::optional<std::int64_t> retry_after_ms;

    [[nodiscard]] bool succeeded() const {
        return ending.outcome == Outcome::exited && ending.exit_code == 0;
    }
};

/// The process that supervises one run of a saga. It dies with the saga's process, or with this object.
class Worker {
public:
    /// Forks, so no database may be open. With `quiet_output`, the run's output goes to standard error.
    Worker(const std::function<Result()>& run, bool quiet_output);
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;
    ~Worker();

    /// Readable once the run is over.
    [[nodiscard]] int descriptor() const { return process_.get(); }
    void signal(int number) const;
    [[nodiscard]] RunAnswer finish();

private:
    Fd answer_;
    Fd process_;
    pid_t pid_ = 0;
};

} // namespace agtsbx
