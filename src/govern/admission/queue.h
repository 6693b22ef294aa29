#pragma once

// The queue for the slots of limits.max_concurrent. Anonymous runs take no slot.

#include "govern/state.h"
#include "os/poll_set.h"

namespace agtsbx {

/// Where one run stands. Runs whose process has died do not count.
struct QueuePosition {
    bool has_slot = false;
    std::uint64_t free_slots = 0;
    Strings running; ///< The ids of the runs that hold a slot.
    Strings ahead;   ///< Those of the queued runs that come first, in order.

    [[nodiscard]] bool has_turn() const { return has_slot || ahead.size() < free_slots; }
};

/// A run that is not queued comes after all that are.
[[nodiscard]] QueuePosition position_in_queue(const State& state, const std::string& run_id);

/// For when the agent has been given a slot, within State::change. Agents thus take turns, however many runs
/// one of them has queued.
void move_to_back_of_queue(State& state, const std::string& agent_id);

/// Has the first queued run read its position again.
void wake_first_in_queue(const State& state);

/// Tells a queued run when to read its position again. It sleeps until another run ends, which that run's
/// FIFO shows even after a SIGKILL.
class SlotWait {
public:
    SlotWait(const State& state, std::string run_id) : state_(state), run_id_(std::move(run_id)) {}

    /// Whether to try for a slot now. It reads the state only if something may have changed.
    [[nodiscard]] bool is_worth_trying(bool was_woken);
    /// The answer that counts is the one given within State::change.
    [[nodiscard]] bool may_take_slot();
    void watch(PollSet& round);

private:
    [[nodiscard]] Milliseconds delay_for_position() const;

    const State& state_;
    std::string run_id_;
    QueuePosition position_;
    Instant next_check_ = Instant::min();
    std::string offered_to_; ///< The first queued run, while there is a free slot that it has not taken.
    Instant offer_ends_;
};

} // namespace agtsbx
