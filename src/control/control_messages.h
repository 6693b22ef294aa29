#pragma once

// Each run reads a FIFO in the state folder, which has a reader exactly as long as the supervisor lives.
// So telling whether a run is alive, and ending it, need neither the database nor a process id.

#include "base/clock.h"
#include "base/names.h"
#include "os/fd.h"
#include "os/poll_set.h"

#include <array>

namespace agtsbx {

/// What another process can end a run for.
inline constexpr std::array kill_reasons = {
    Reason::behavioral_drift,   Reason::rate_limit,      Reason::ring_breach,     Reason::manual,
    Reason::quarantine_timeout, Reason::session_timeout, Reason::elevation_ended, Reason::cancelled};
/// These make the run a violation.
inline constexpr std::array violating_kill_reasons = {Reason::behavioral_drift, Reason::rate_limit,
                                                      Reason::ring_breach};
/// Those that an operator may give.
constexpr std::string_view operators_kill_reasons =
    "behavioral_drift rate_limit ring_breach manual quarantine_timeout session_timeout";
[[nodiscard]] Reason parse_kill_reason(std::string_view text);

/// Tells a run to end after a delay. Without one, it takes back the earlier requests with that reason.
struct KillRequest {
    Reason reason = Reason::manual;
    std::optional<Milliseconds> delay;
};

/// The supervisor's end. The run counts as alive for as long as this object is.
class ControlFifo {
public:
    ControlFifo(const std::string& state_folder, const std::string& run_id, const std::string& agent_id);
    ControlFifo(const ControlFifo&) = delete;
    ControlFifo& operator=(const ControlFifo&) = delete;
    ~ControlFifo();

    [[nodiscard]] int descriptor() const { return pipe_.get(); }
    [[nodiscard]] std::vector<KillRequest> take() const;

private:
    std::string path_;
    Fd pipe_;
};

/// Another process's way to a run.
class LiveRun {
public:
    /// Those of one agent, or with an empty id of all. What dead runs left is removed.
    [[nodiscard]] static std::vector<LiveRun> list(const std::string& state_folder,
                                                   const std::string& agent_id = "");
    /// Those with these ids. It opens no FIFO, so a run that it returns may be over.
    [[nodiscard]] static std::vector<LiveRun> find(const std::string& state_folder, const Strings& run_ids);

    [[nodiscard]] std::string run_id() const { return name_parts_.front(); }
    /// A supervisor that is stopped is continued, so that it can obey.
    void send(const KillRequest& request) const;
    /// Continues a supervisor that is stopped.
    void resume() const;
    /// Has a waiting run check again what it is waiting for.
    void wake() const;
    /// Returns whether the run is over, and its records written.
    [[nodiscard]] bool await_end(Instant deadline) const;
    /// Calls `handle` once that is so.
    void watch_end(PollSet& round, const std::function<void()>& handle) const;

private:
    LiveRun(std::string path, Strings name_parts)
        : path_(std::move(path)), name_parts_(std::move(name_parts)) {}
    /// Empty if the run is over.
    [[nodiscard]] Fd connect() const;
    [[nodiscard]] Fd open_to_write() const;

    std::string path_;
    Strings name_parts_;
};

} // namespace agtsbx
