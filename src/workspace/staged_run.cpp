#include "workspace/staged_run.h"

#include "base/units.h"
#include "govern/state.h"
#include "workspace/layer/disk.h"
#include "workspace/layer/working_copy.h"
#include "workspace/session/session.h"
#include "workspace/stage/stage.h"

#include <csignal>
#include <sys/statvfs.h>

namespace agtsbx {
namespace {

constexpr Milliseconds look_interval(20);

const Agent& member(const std::optional<Agent>& agent) {
    if (!agent) {
        throw Refusal(Reason::not_a_participant,
                      "--session needs --agent-id, because a session admits agents by their stored score");
    }
    return *agent;
}

Strings below_of(const Staging& staging) {
    return staging.committed_layer.empty() ? Strings{staging.workspace}
                                           : Strings{staging.committed_layer, staging.workspace};
}

} // namespace

LayerLease peek_lease(const Request& request, const Host& host, const std::optional<Agent>& agent) {
    if (request.stage) {
        return Stage(state_folder(host), *request.stage).peek(request, host);
    }
    LayerLease lease = Session(state_folder(host), request.session.value_or("")).peek(member(agent));
    check_same_workspace(request, host, lease.staging);
    return lease;
}

std::optional<LayerLease> take_lease(const Request& request, const Host& host,
                                     const std::optional<Agent>& agent, const std::string& run_id,
                                     const Log& log) {
    if (request.stage) {
        Stage stage(state_folder(host), *request.stage);
        if (!stage.try_lock()) {
            return std::nullopt;
        }
        if (stage.recover()) {
            log.warning(fmt::format(
                "an interrupted commit of the stage {} has been finished, so the stage starts afresh",
                *request.stage));
        }
        return stage.enter(request, host);
    }
    Session session(state_folder(host), request.session.value_or(""));
    check_same_workspace(request, host,
                         {"the session " + request.session.value_or(""), session.metadata().workspace});
    Fd lock = session.try_lock_agent(member(agent).id);
    if (!lock) {
        return std::nullopt;
    }
    LayerLease lease =
        session.enter(member(agent), run_id, request.workspace_mode != WorkspaceMode::read_only);
    lease.lock = std::move(lock);
    return lease;
}

std::uint64_t check_room_in_stage(const Staging& staging, const Sourced<Limit>& limit) {
    const std::string layer = staging.layers().front();
    const std::uint64_t held = limit.value && exists(layer) ? measure_tree(layer, *limit.value) : 0;
    if (limit.value && held > *limit.value) {
        throw Refusal(Reason::storage_limit,
                      "{} holds more than {} ({}); commit or discard it, or raise that with --storage",
                      staging.title, format_size(*limit.value), limit.origin);
    }
    return held;
}

StagedRun::StagedRun(LayerLease lease)
    : lease_(std::move(lease)), layer_(lease_.layer_folder, below_of(lease_.staging)) {
    // The plan has to see what a killed run left in its copy.
    with_owner_rights([&] { absorb_working_copy(staging().own_folder, layer_.roots()); });
}

void StagedRun::begin(const Plan& plan, const Host& host, const Strings& output_files) {
    limit_ = plan.limits.stage_bytes;
    written_folder_ = layer_.roots().front();
    const std::uint64_t held = check_room_in_stage(staging(), limit_);
    // What this run's own options write is no concern of a later one's.
    Strings lasting = plan.protected_paths;
    std::erase_if(lasting, [&](const std::string& path) { return contains(output_files, path); });
    layer_.protect(lasting);
    layer_.begin_run(lease_.commits_seen);
    if (staging().by_copy) {
        Strings own_folders;
        std::ranges::transform(host.own.unreadable, std::back_inserter(own_folders),
                               [](const std::string& path) { return resolve(path).path; });
        with_owner_rights([&] { make_working_copy(staging().own_folder, layer_.roots(), own_folders); });
        written_folder_ = staging().own_folder + "/tree";
    }
    if (limit_.value) {
        room_ = *limit_.value - held;
        allowed_bytes_ = staging().by_copy ? measure_tree(written_folder_) + room_ : *limit_.value;
        free_when_measured_ = free_bytes();
        next_look_ = Clock::now() + look_interval;
    }
    if (lease_.ends) {
        session_end_ = Clock::now() + Milliseconds(*lease_.ends - timestamp_now());
    }
}

std::uint64_t StagedRun::free_bytes() const {
    struct statvfs disk {};
    return statvfs(staging().own_folder.c_str(), &disk) == 0 ? disk.f_bfree * disk.f_frsize : 0;
}

/// Walking the tree is slow, so it is done seldom unless the disk has lost more than the room that was left.
/// Returns whether the run is over its limit.
bool StagedRun::measure_again() {
    const Instant start = Clock::now();
    const std::uint64_t free = free_bytes();
    const bool may_be_full = free_when_measured_ > free && free_when_measured_ - free > room_;
    if (start < earliest_measure_ || (start < latest_measure_ && !may_be_full)) {
        return false;
    }
    const std::uint64_t used = measure_tree(written_folder_, allowed_bytes_);
    const Clock::duration taken = Clock::now() - start;
    room_ = allowed_bytes_ - std::min(used, allowed_bytes_);
    free_when_measured_ = free;
    earliest_measure_ = Clock::now() + 2 * taken;
    latest_measure_ = Clock::now() + std::max<Clock::duration>(20 * taken, Milliseconds(500));
    return used > allowed_bytes_;
}

Ending StagedRun::storage_ending() const {
    return {Outcome::killed, exit_status::killed, Reason::storage_limit,
            fmt::format("killed: {} has grown past {} ({}); raise it with --storage", staging().title,
                        format_size(limit_.value.value_or(0)), limit_.origin),
            SIGKILL};
}

void StagedRun::watch(PollSet& round, const RunControls& controls) {
    round.at(session_end_, [&] {
        controls.end({Outcome::killed, exit_status::killed, Reason::session_timeout,
                      fmt::format("killed: {} has reached its --max-duration", staging().title), SIGKILL});
    });
    round.at(controls.is_idle ? Instant::max() : next_look_, [&] {
        if (measure_again()) {
            controls.end(storage_ending());
        }
        next_look_ = Clock::now() + look_interval;
    });
}

void StagedRun::finish(Result& result) {
    result.changes = changed_paths(without_redundant(layer_.note_writes()));
    const bool ended_by_itself =
        contains(std::array{Outcome::exited, Outcome::signalled, Outcome::stopped}, result.ending.outcome);
    if (ended_by_itself && limit_.value &&
        measure_tree(layer_.roots().front(), *limit_.value) > *limit_.value) {
        result.ending = storage_ending();
    }
}

} // namespace agtsbx
