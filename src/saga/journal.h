#pragma once

#include "os/fd.h"
#include "store/json.h"

#include <map>

namespace agtsbx {

enum class SagaState { running, compensating, completed, failed, escalated };
template <>
inline constexpr std::string_view enum_words<SagaState> = "running compensating completed failed escalated";

enum class StepState {
    pending,
    executing,
    committed,
    failed,
    compensating,
    compensated,
    compensation_failed
};
template <>
inline constexpr std::string_view enum_words<StepState> =
    "pending executing committed failed compensating compensated compensation_failed";

struct StepProgress {
    StepState state = StepState::pending;
    int attempts = 0;
    int failures = 0;            ///< Of the work or, once that is being undone, of the undo.
    bool is_handed_over = false; ///< To its substitute.
    std::string message = {};
    std::string run_id = {}; ///< Of its last run.
};

/// What one run of a saga was started with, so that it resumes the same.
struct SagaSetting {
    std::string id;
    std::string instance; ///< Tells this run from others of the same file.
    std::string trace_id;
    Timestamp started = 0;
    std::string file;
    std::string folder; ///< Where its steps start.
    Strings step_ids;
    std::optional<std::string> base_url;
    std::optional<std::string> stage;
    std::optional<std::string> config_file;
    std::optional<std::string> log_folder;
};

/// A saga's progress: lines of JSON that are only ever added to.
class Journal {
public:
    /// Keeps a copy of the definition, and holds the lock.
    [[nodiscard]] static Journal create(const std::string& state_folder, const SagaSetting& setting,
                                        std::string_view definition);
    /// Reads it as it is now.
    Journal(const std::string& state_folder, const std::string& instance);
    [[nodiscard]] static Strings instances(const std::string& state_folder);

    /// Takes the lock and reads it again. The lock lasts until this process and all that it forks have ended.
    [[nodiscard]] bool try_lock();

    [[nodiscard]] const SagaSetting& setting() const { return setting_; }
    [[nodiscard]] std::string definition() const;
    [[nodiscard]] SagaState state() const { return state_; }
    [[nodiscard]] StepProgress progress(const std::string& step_id) const;
    /// The steps that were ever committed, in that order.
    [[nodiscard]] const Strings& commit_order() const { return commit_order_; }

    /// These survive the process at once, and a power loss after `sync`.
    void set(SagaState state);
    void set(const std::string& step_id, const StepProgress& progress);
    void sync() const;

private:
    void read();
    void take(const Json& entry);
    void append(Json entry);

    std::string folder_;
    Fd file_;
    off_t whole_bytes_ = 0;
    SagaSetting setting_;
    SagaState state_ = SagaState::running;
    std::map<std::string, StepProgress> steps_;
    Strings commit_order_;
};

} // namespace agtsbx
