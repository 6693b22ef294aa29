// How a session's work moves on: from an agent to the others, and from the session to the workspace.

#include "base/paths.h"
#include "workspace/layer/disk.h"
#include "workspace/session/session.h"
#include "workspace/stage/stage.h"

namespace agtsbx {
namespace {

WrittenPaths writes_in(const std::string& file) {
    WrittenPaths writes;
    const Json record = load_record(file);
    for (const Json& entry : record.at("paths")) {
        writes[entry.at(0)] = entry.at(1);
    }
    return writes;
}

} // namespace

std::vector<Conflict> Session::conflicts_in(const Changes& changes) const {
    std::int64_t fewest_seen = metadata_.head();
    for (const Change& change : changes) {
        fewest_seen = std::min(fewest_seen, change.note.moment.commits_seen);
    }
    std::vector<Conflict> conflicts;
    for (std::int64_t number = fewest_seen + 1; number <= metadata_.head(); ++number) {
        const WrittenPaths writes = writes_in(fmt::format("{}/commit-{}", folder_, number));
        for (const Change& change : changes) {
            if (change.note.moment.commits_seen < number && collides(change, writes)) {
                conflicts.push_back({change.path, metadata_.commits.at(number - 1).agent, number});
            }
        }
    }
    return conflicts;
}

/// Each state is one whole layer, which shares its files with the state before it. So a view is always
/// two layers deep, and an old one lasts as long as somebody looks at it.
void Session::add_commit(const std::string& agent, const Changes& changes, const WorkLayer& source) {
    const std::int64_t number = metadata_.head() + 1;
    throw_away(state_folder(number));
    WorkLayer state(state_folder(number), {metadata_.workspace});
    if (number > 1) {
        state.start_from(WorkLayer(state_folder(number - 1), {metadata_.workspace}),
                         WorkLayer::Files::shared);
    }
    state.take(changes, source, metadata_.head());

    Json paths = Json::array();
    for (const Change& change : changes) {
        paths.push_back(Json::array({change.path, change.is_folder()}));
    }
    save_record(fmt::format("{}/commit-{}", folder_, number), {{"paths", paths}}, Durability::crash);
    check(syncfs(Fd(open(folder_.c_str(), O_RDONLY | O_CLOEXEC)).get()), "write {}", folder_);
    const std::int64_t seen = metadata_.participants.at(agent).view;
    metadata_.commits.push_back(
        {agent, timestamp_now(), seen, metadata_.clock_for(agent, seen), std::ssize(changes)});
}

SessionCommitReport Session::commit(const Agent& agent, Preference preference) {
    check_admission(agent, false);
    if (!metadata_.participants.contains(agent.id)) {
        throw Refusal(Reason::not_a_participant, "{} has made no run in the session {}", agent.id, name_);
    }
    Changes changes = uncommitted(agent.id);
    SessionCommitReport report{.conflicts = conflicts_in(changes)};
    if (!report.conflicts.empty() && preference == Preference::none) {
        return report;
    }
    if (preference == Preference::theirs) {
        std::set<std::string> lost;
        std::ranges::transform(report.conflicts, std::inserter(lost, lost.end()), &Conflict::path);
        // A folder comes before what is in it, which is lost with it unless it is to be deleted anyway.
        std::erase_if(changes, [&](const Change& change) {
            const bool goes =
                lost.contains(change.path) || (change.after && lost.contains(parent_of(change.path)));
            return goes && (lost.insert(change.path), true);
        });
    }
    for (const Change& change : changes) {
        for (const IntentLock& held : metadata_.locks_against({agent.id, change.path, LockMode::write})) {
            if (!change.is_folder() || is_within("/" + change.path, "/" + held.path)) {
                throw Refusal(Reason::path_locked, "{} cannot commit {}: {} has a {} lock on {} until {}",
                              agent.id, quote(change.path), held.agent, word_for(held.mode),
                              quote(held.path.empty() ? "." : held.path), iso_time(held.expires));
            }
        }
    }
    if (!changes.empty()) {
        add_commit(agent.id, changes, layer_of(metadata_.participants.at(agent.id)));
    }
    report.applied = changed_paths(changes);
    report.is_made = true;
    reset_participant(metadata_.participants.at(agent.id));
    return report;
}

std::string Session::keep_as_stage(const std::string& suffix, const Changes& changes, const WorkLayer& source,
                                   std::int64_t on_commits) const {
    std::string stem = name_.substr(0, 28) + "-" + suffix.substr(0, 28);
    std::ranges::replace_if(
        stem, [](char letter) { return letter == ':' || letter == '%'; }, '_');
    for (int attempt = 1;; ++attempt) {
        std::string name = attempt == 1 ? stem : fmt::format("{}-{}", stem, attempt);
        if (Stage stage(state_folder_, name); stage.try_lock() && !stage.exists()) {
            stage.create(metadata_.workspace);
            WorkLayer layer = stage.layer();
            if (on_commits > 0) {
                layer.start_from(WorkLayer(state_folder(on_commits), {metadata_.workspace}),
                                 WorkLayer::Files::copied);
            }
            layer.take(changes, source, on_commits);
            return name;
        }
    }
}

Closing Session::close(bool apply, const Strings& protected_paths) {
    Closing closing;
    WorkLayer state(state_folder(metadata_.head()), {metadata_.workspace});
    state.protect(protected_paths);
    const std::optional<CommitReport> finished = finish_commit(folder_);
    // Before the workspace changes, so that each agent's writes are told from what it saw.
    std::map<std::string, Changes> unfinished;
    for (const auto& [agent, participant] : metadata_.participants) {
        unfinished[agent] = uncommitted(agent);
    }
    if (finished || apply) {
        closing.commit = finished ? *finished : commit_layer(state, folder_, state_folder_);
    } else if (const Changes committed = state.changes(); !committed.empty()) {
        closing.stages.push_back(keep_as_stage("committed", committed, state));
    }
    if (!closing.commit.conflicts.empty()) {
        set_closing(false);
        return closing;
    }
    for (const auto& [agent, changes] : unfinished) {
        if (!changes.empty()) {
            // Where the commits are not applied, the agent's writes make sense only together with them.
            const Participant& participant = metadata_.participants.at(agent);
            closing.stages.push_back(keep_as_stage(agent, changes, layer_of(participant),
                                                   finished || apply ? 0 : participant.view));
        }
    }
    throw_away(folder_);
    unlink(join_path(parent_of(folder_), ".lock-" + name_).c_str());
    return closing;
}

} // namespace agtsbx
