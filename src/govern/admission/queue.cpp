#include "govern/admission/queue.h"

#include "control/control_messages.h"
#include "govern/runs.h"

namespace agtsbx {
namespace {

/// A run ahead may be stopped, and must not hold up the others for longer than this.
constexpr Milliseconds time_to_take_slot(2000);
/// Each takes a file descriptor. With more slots than this, a timer has to stand in.
constexpr std::size_t most_watched_runs = 500;

void wake_run(const State& state, const std::string& run_id) {
    std::ranges::for_each(LiveRun::find(state.folder(), {run_id}), &LiveRun::wake);
}

/// Calls `handle` once any of the runs is over.
void watch_for_end(PollSet& round, const State& state, const Strings& ids,
                   const std::function<void()>& handle) {
    const std::vector<LiveRun> runs = LiveRun::find(state.folder(), ids);
    if (runs.size() < ids.size()) {
        round.at(Clock::now(), handle);
        return;
    }
    for (const LiveRun& run : runs) {
        run.watch_end(round, handle);
    }
}

} // namespace

QueuePosition position_in_queue(const State& state, const std::string& run_id) {
    QueuePosition position;
    bool is_past_it = false;
    for (const ListedRun& run : list_runs(state)) {
        const bool is_running = run.state == word_for(RunState::running);
        const bool is_queued = run.state == word_for(RunState::queued);
        if (run.subject.run_id == run_id) {
            position.has_slot = is_running;
            is_past_it = is_queued;
        } else if (is_running && run.subject.agent_id != anonymous_agent) {
            position.running.push_back(run.subject.run_id);
        } else if (is_queued && !is_past_it) {
            position.ahead.push_back(run.subject.run_id);
        }
    }
    const std::uint64_t slots = state.config().caps.concurrent.value_or(UINT64_MAX);
    position.free_slots = slots - std::min<std::uint64_t>(slots, position.running.size());
    return position;
}

void move_to_back_of_queue(State& state, const std::string& agent_id) {
    std::vector<std::int64_t> turns;
    for (Rows rows =
             state.database().query("SELECT turn FROM runs WHERE agent = ? AND state = ? ORDER BY turn",
                                    {agent_id, word_for(RunState::queued)});
         rows.next();) {
        turns.push_back(rows.number(0));
    }
    if (turns.empty() ||
        !state.database().number("SELECT 1 FROM runs WHERE agent != ? AND state = ? AND turn > ?",
                                 {agent_id, word_for(RunState::queued), turns.front()})) {
        return;
    }
    for (const std::int64_t turn : turns) {
        state.database().execute("UPDATE runs SET turn = (SELECT max(turn) + 1 FROM runs) WHERE turn = ?",
                                 {turn});
    }
}

void wake_first_in_queue(const State& state) {
    if (const Strings queued = position_in_queue(state, "").ahead; !queued.empty()) {
        wake_run(state, queued.front());
    }
}

bool SlotWait::is_worth_trying(bool was_woken) {
    return (was_woken || Clock::now() >= next_check_) && may_take_slot();
}

bool SlotWait::may_take_slot() {
    position_ = position_in_queue(state_, run_id_);
    if (position_.has_turn()) {
        return true;
    }
    if (position_.free_slots == 0) {
        offered_to_.clear();
        next_check_ = position_.running.size() > most_watched_runs
                          ? Clock::now() + Milliseconds(250) + delay_for_position()
                          : Instant::max();
        return false;
    }
    if (offered_to_ != position_.ahead.front()) {
        offered_to_ = position_.ahead.front();
        offer_ends_ = Clock::now() + time_to_take_slot;
        wake_run(state_, offered_to_); // It may not know yet that it has become the first.
    }
    next_check_ = offer_ends_ + delay_for_position();
    return Clock::now() >= offer_ends_;
}

void SlotWait::watch(PollSet& round) {
    round.at(next_check_, [] {});
    if (!position_.ahead.empty()) {
        watch_for_end(round, state_, {position_.ahead.back()}, [this] { next_check_ = Clock::now(); });
    }
    if (next_check_ == Instant::max()) {
        watch_for_end(round, state_, position_.running,
                      [this] { next_check_ = std::min(next_check_, Clock::now() + delay_for_position()); });
    }
}

/// Only the first run has to act on a free slot, and it wakes the next. The others check in case it is
/// stopped, and the further back the later, or each run's end would set the whole queue to work.
Milliseconds SlotWait::delay_for_position() const {
    return Milliseconds(100) * std::ssize(position_.ahead);
}

} // namespace agtsbx
