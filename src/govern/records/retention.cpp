#include "govern/records/retention.h"

#include "base/paths.h"
#include "govern/runs.h"
#include "govern/trust/agents.h"
#include "store/artifact.h"
#include "store/summary.h"

#include <re2/re2.h>
#include <set>

namespace agtsbx {
namespace {

bool is_older(const std::string& path, Timestamp cutoff) {
    const std::optional<FileStatus> status = link_status_of(path);
    return status && status->st_mtim.tv_sec * second_ms + status->st_mtim.tv_nsec / 1'000'000 < cutoff;
}

/// The pattern's one group is the agent, as file names have it.
Strings old_files(const std::string& folder, const RE2& pattern, const std::set<std::string>& spared,
                  Timestamp cutoff) {
    std::set<std::string> spared_names;
    std::ranges::transform(spared, std::inserter(spared_names, spared_names.end()), id_in_file_names);
    Strings files;
    for (const FolderEntry& entry : list_folder(folder)) {
        std::string agent;
        const std::string path = join_path(folder, entry.name);
        if (!entry.is_folder && RE2::FullMatch(entry.name, pattern, &agent) &&
            !spared_names.contains(agent) && is_older(path, cutoff)) {
            files.push_back(path);
        }
    }
    return files;
}

/// `agent` is what the folders above have spelled of the agent's id; a long one takes two.
void add_old_homes(Strings& homes, const std::string& folder, const std::string& agent,
                   const std::set<std::string>& spared, Timestamp cutoff) {
    for (const FolderEntry& entry : list_folder(folder)) {
        const std::string path = join_path(folder, entry.name);
        std::string id = agent;
        std::erase(id, '+');
        if (entry.is_folder && (agent.empty() || agent.ends_with('+'))) {
            add_old_homes(homes, path, agent + entry.name, spared, cutoff);
        } else if (entry.is_folder && !spared.contains(id) && is_older(path, cutoff)) {
            homes.push_back(path);
        }
    }
}

} // namespace

Garbage find_garbage(const State& state, const std::string& log_folder, Timestamp cutoff) {
    std::set<std::string> quarantined;
    for (const Agent& agent : list_agents(state)) {
        if (agent.quarantine) {
            quarantined.insert(agent.id);
        }
    }
    std::set<std::string> in_use = quarantined;
    for (const ListedRun& run : list_runs(state)) {
        in_use.insert(run.subject.agent_id);
    }
    Garbage garbage;
    if (!log_folder.empty()) {
        garbage.logs = old_files(log_folder, R"((?:low|medium|high)-risk_(.+)_\d{8}_\d{6}_\d{6}\.log)",
                                 quarantined, cutoff);
        garbage.artifacts = old_files(log_folder + artifact_folder,
                                      R"((.+)_[0-9a-f]{64}\.code(?:\.[0-9a-f]{32})?)", quarantined, cutoff);
    }
    for (const std::string& level : split(enum_words<RiskLevel>)) {
        add_old_homes(garbage.homes, join_path(state.folder() + kept_homes, level), "", in_use, cutoff);
    }
    return garbage;
}

Strings remove_garbage(State& state, const Garbage& garbage, Timestamp cutoff) {
    state.change([&] {
        record_lost_runs(state);
        state.record("gc", {},
                     {{"before", iso_time(cutoff)},
                      {"logs", garbage.logs.size()},
                      {"artifacts", garbage.artifacts.size()},
                      {"homes", garbage.homes.size()}});
    });
    Strings left;
    for (const Strings* paths : {&garbage.logs, &garbage.artifacts, &garbage.homes}) {
        std::ranges::copy_if(*paths, std::back_inserter(left),
                             [](const std::string& path) { return !remove_tree(AT_FDCWD, path); });
    }
    return left;
}

} // namespace agtsbx
