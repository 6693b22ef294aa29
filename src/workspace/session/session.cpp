#include "workspace/session/session.h"

#include "base/paths.h"
#include "control/lock_wait.h"
#include "workspace/layer/disk.h"
#include "workspace/layer/working_copy.h"

#include <tuple>

namespace agtsbx {

Session::Session(const std::string& state_folder, std::string name, const SessionMetadata* new_metadata)
    : state_folder_(state_folder), name_(std::move(name)),
      folder_(join_path(sessions_in(state_folder), name_)) {
    if (new_metadata != nullptr || exists(folder_)) {
        lock_ = lock_file(join_path(sessions_in(state_folder), ".lock-" + name_), true);
    }
    const Json record = lock_ ? load_record(folder_ + "/session") : Json();
    if (record.is_null() != (new_metadata != nullptr)) {
        throw record.is_null()
            ? InputError("there is no session {0}; `agtsbx session create {0}` makes one", name_)
            : InputError("the session {} exists already", name_);
    }
    metadata_ = new_metadata != nullptr ? *new_metadata : metadata_from(record);
}

Session::Session(const std::string& state_folder, std::string name)
    : Session(state_folder, std::move(name), nullptr) {}

Session Session::create(const std::string& state_folder, const std::string& name,
                        const std::string& workspace, const SessionRules& rules) {
    SessionMetadata metadata;
    metadata.workspace = workspace;
    metadata.created = timestamp_now();
    metadata.rules = rules;
    Session session(state_folder, name, &metadata);
    throw_away(session.folder_); // What a crash left of an earlier attempt.
    make_folders(session.folder_, 0700);
    session.metadata_.by_copy = !can_overlay(session.folder_, workspace);
    session.save();
    return session;
}

Strings Session::names(const std::string& state_folder) {
    return folders_with_record(sessions_in(state_folder), "session");
}

std::string Session::layer_folder(std::int64_t number) const {
    return fmt::format("{}/layer-{}", folder_, number);
}

std::string Session::state_folder(std::int64_t commits) const {
    return fmt::format("{}/state-{}", folder_, commits);
}

Strings Session::roots_at(std::int64_t commits) const {
    return commits <= 0 ? Strings{metadata_.workspace}
                        : Strings{WorkLayer::upper_in(state_folder(commits)), metadata_.workspace};
}

WorkLayer Session::layer_of(const Participant& participant) const {
    return {layer_folder(participant.layer), roots_at(participant.view)};
}

Fd Session::try_lock_agent(const std::string& agent) const {
    return lock_file(session_agent_lock_path(state_folder_, name_, agent), false);
}

/// The metadata is the one thing that is switched, so a crash leaves the old or the new. What it no longer
/// names is then removed.
void Session::save() {
    save_record(folder_ + "/session", record_of(metadata_), Durability::power_loss);
    Strings used = {state_folder(metadata_.head())};
    for (const auto& [agent, participant] : metadata_.participants) {
        used.push_back(layer_folder(participant.layer));
        used.push_back(state_folder(participant.view));
    }
    for (const FolderEntry& entry : list_folder(folder_)) {
        const std::string path = join_path(folder_, entry.name);
        if ((entry.name.starts_with("layer-") || entry.name.starts_with("state-")) && !contains(used, path)) {
            throw_away(path);
        }
    }
}

void Session::check_admission(const Agent& agent, bool needs_time_left) const {
    const SessionRules& rules = metadata_.rules;
    if (metadata_.is_closing) {
        throw Refusal(
            Reason::session_over,
            "the session {0} is being closed; if that was interrupted, repeat `agtsbx session close {0}`",
            name_);
    }
    if (needs_time_left && timestamp_now() >= metadata_.ends()) {
        throw Refusal(Reason::session_over,
                      "the session {} ended at {}; its work can still be committed, and the session closed",
                      name_, iso_time(metadata_.ends()));
    }
    if (agent.score.thousandths < rules.least_score) {
        throw Refusal(Reason::score_too_low,
                      "the session {0} needs a stored score of {1}, and {2} has {3}; an operator raises it "
                      "with `agtsbx trust set {2} {1}`",
                      name_, text_of(Score{rules.least_score}), agent.id, text_of(agent.score));
    }
    if (!metadata_.participants.contains(agent.id) &&
        std::ssize(metadata_.participants) >= rules.most_participants) {
        throw Refusal(Reason::session_full, "the session {} is full: --max-participants was {}", name_,
                      rules.most_participants);
    }
}

Participant& Session::join(const std::string& agent) {
    const auto [entry, is_new] = metadata_.participants.try_emplace(agent);
    entry->second.layer = is_new ? ++metadata_.layers_made : entry->second.layer;
    return entry->second;
}

/// Another agent that has uncommitted writes, or a run that may be making some.
std::string Session::other_writer(const std::string& agent) const {
    for (const auto& [other, participant] : metadata_.participants) {
        if (other != agent && participant.may_have_written) {
            if (const Fd idle = try_lock_agent(other); !idle || !layer_of(participant).changes().empty()) {
                return other;
            }
        }
    }
    return "";
}

LayerLease Session::peek(const Agent& agent) const {
    check_admission(agent, true);
    const auto known = metadata_.participants.find(agent.id);
    const Participant participant = known != metadata_.participants.end() ? known->second : Participant();
    const bool is_fixed = metadata_.rules.isolation == Isolation::snapshot && participant.view >= 0;
    const std::int64_t view = is_fixed ? participant.view : metadata_.head();
    LayerLease lease{{"the session " + name_, metadata_.workspace,
                      WorkLayer::files_in(layer_folder(participant.layer)),
                      view == 0 ? "" : roots_at(view).front(), metadata_.by_copy},
                     layer_folder(participant.layer),
                     view,
                     metadata_.ends()};
    if (const std::string writer =
            metadata_.rules.isolation == Isolation::serializable ? other_writer(agent.id) : "";
        !writer.empty()) {
        lease.staging.read_only_because = fmt::format(
            "the session {} is serializable, and {} is its writer until it commits", name_, writer);
    }
    for (const IntentLock& held : metadata_.locks) {
        if (held.mode == LockMode::exclusive && held.agent != agent.id) {
            if (held.path.empty()) {
                throw Refusal(Reason::session_busy,
                              "{} has an exclusive lock on the whole workspace until {}", held.agent,
                              iso_time(held.expires));
            }
            lease.staging.hidden_paths.push_back(
                {join_path(metadata_.workspace, held.path), "an exclusive lock of " + held.agent});
        }
    }
    return lease;
}

LayerLease Session::enter(const Agent& agent, const std::string& run_id, bool wants_to_write) {
    check_admission(agent, true);
    Participant& participant = join(agent.id);
    // What a killed run left is taken in against the view that it had.
    if (participant.view >= 0 && participant.view != metadata_.head() &&
        metadata_.rules.isolation != Isolation::snapshot) {
        std::ignore = layer_of(participant).note_writes();
    }
    LayerLease lease = peek(agent);
    const bool writes = wants_to_write && lease.staging.read_only_because.empty();
    if (metadata_.rules.isolation == Isolation::serializable && writes) {
        for (auto& [other, each] : metadata_.participants) {
            each.may_have_written = false;
        }
    }
    participant.may_have_written = participant.may_have_written || writes;
    participant.view = lease.commits_seen;
    participant.last_run_id = run_id;
    save();
    return lease;
}

std::optional<WorkLayer> Session::uncommitted_layer(const std::string& agent) const {
    const auto known = metadata_.participants.find(agent);
    if (known == metadata_.participants.end() || known->second.view < 0) {
        return std::nullopt;
    }
    return layer_of(known->second);
}

Changes Session::uncommitted(const std::string& agent) const {
    const std::optional<WorkLayer> layer = uncommitted_layer(agent);
    return layer ? layer->changes() : Changes();
}

void Session::discard(const std::string& agent) {
    if (const auto known = metadata_.participants.find(agent); known != metadata_.participants.end()) {
        throw_away(
            layer_folder(known->second.layer)); // First, because a full disk has no room for the metadata.
        reset_participant(known->second);
    }
}

void Session::reset_participant(Participant& participant) {
    participant = {++metadata_.layers_made, -1, false, ""};
    save();
}

std::optional<IntentLock> Session::lock(const Agent& agent, const IntentLock& wanted, bool waits) {
    check_admission(agent, true);
    join(agent.id);
    const auto is_same = [&](const IntentLock& other) {
        return other.agent == wanted.agent && other.path == wanted.path;
    };
    const std::vector<IntentLock> against = metadata_.locks_against(wanted);
    const Strings cycle = waits ? metadata_.deadlock_for(wanted) : Strings();
    std::erase_if(metadata_.waits, is_same);
    if (against.empty()) {
        std::erase_if(metadata_.locks, is_same);
        metadata_.locks.push_back(wanted);
    } else if (waits && cycle.empty()) {
        // The waiter renews this, so one that is killed is soon forgotten.
        metadata_.waits.push_back({wanted.agent, wanted.path, wanted.mode, timestamp_now() + 3 * second_ms});
    }
    save();
    if (!cycle.empty()) {
        throw Refusal(Reason::deadlock, "waiting for {} would deadlock: {}", quote(wanted.path),
                      agtsbx::join(cycle, " waits for "));
    }
    return against.empty() ? std::nullopt : std::optional(against.front());
}

std::size_t Session::unlock(const std::string& agent, const std::optional<std::string>& path) {
    const std::size_t count = std::erase_if(metadata_.locks, [&](const IntentLock& held) {
        return held.agent == agent && path.value_or(held.path) == held.path;
    });
    save();
    return count;
}

void Session::set_closing(bool is_closing) {
    metadata_.is_closing = is_closing;
    save();
}

} // namespace agtsbx
