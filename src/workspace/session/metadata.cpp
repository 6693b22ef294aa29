#include "workspace/session/metadata.h"

#include "base/paths.h"

namespace agtsbx {
namespace {

Json locks_json(const std::vector<IntentLock>& locks) {
    Json list = Json::array();
    for (const auto& [agent, path, mode, expires] : locks) {
        list.push_back({{"agent", agent}, {"path", path}, {"mode", word_for(mode)}, {"expires", expires}});
    }
    return list;
}

std::vector<IntentLock> live_locks(const Json& list) {
    std::vector<IntentLock> locks;
    for (const Json& lock : list) {
        if (lock.at("expires") > timestamp_now()) {
            locks.push_back({lock.at("agent"), lock.at("path"),
                             parse_enum<LockMode>(lock.at("mode").get<std::string>()), lock.at("expires")});
        }
    }
    return locks;
}

bool finds_wait_cycle(const SessionMetadata& metadata, const IntentLock& wanted, Strings& chain,
                      Strings& visited) {
    for (const IntentLock& held : metadata.locks_against(wanted)) {
        chain.push_back(held.agent);
        if (held.agent == chain.front()) {
            return true;
        }
        if (!contains(visited, held.agent)) {
            visited.push_back(held.agent);
            if (std::ranges::any_of(metadata.waits, [&](const IntentLock& wait) {
                    return wait.agent == held.agent && finds_wait_cycle(metadata, wait, chain, visited);
                })) {
                return true;
            }
        }
        chain.pop_back();
    }
    return false;
}

} // namespace

bool paths_overlap(const std::string& one, const std::string& other) {
    return is_within("/" + one, "/" + other) || is_within("/" + other, "/" + one);
}

VectorClock SessionMetadata::clock_for(const std::string& agent, std::int64_t commits_seen) const {
    VectorClock clock = {{agent, 1}};
    for (std::int64_t at = 0; at < head(); ++at) {
        if (const std::string& author = commits[at].agent; at < commits_seen || author == agent) {
            ++clock[author];
        }
    }
    return clock;
}

std::vector<IntentLock> SessionMetadata::locks_against(const IntentLock& wanted) const {
    std::vector<IntentLock> against;
    std::ranges::copy_if(locks, std::back_inserter(against), [&](const IntentLock& held) {
        return held.agent != wanted.agent && paths_overlap(held.path, wanted.path) &&
               (held.mode != LockMode::read || wanted.mode != LockMode::read);
    });
    return against;
}

Strings SessionMetadata::deadlock_for(const IntentLock& wanted) const {
    Strings chain = {wanted.agent};
    Strings visited;
    return finds_wait_cycle(*this, wanted, chain, visited) ? chain : Strings();
}

Json record_of(const SessionMetadata& metadata) {
    Json record = {{"workspace", metadata.workspace},
                   {"by_copy", metadata.by_copy},
                   {"closing", metadata.is_closing},
                   {"created", metadata.created},
                   {"isolation", word_for(metadata.rules.isolation)},
                   {"most_participants", metadata.rules.most_participants},
                   {"duration", metadata.rules.duration_ms},
                   {"least_score", metadata.rules.least_score},
                   {"layers_made", metadata.layers_made},
                   {"participants", Json::array()},
                   {"commits", Json::array()},
                   {"locks", locks_json(metadata.locks)},
                   {"waits", locks_json(metadata.waits)}};
    for (const auto& [agent, part] : metadata.participants) {
        record["participants"].push_back({{"agent", agent},
                                          {"layer", part.layer},
                                          {"view", part.view},
                                          {"wrote", part.may_have_written},
                                          {"run", part.last_run_id}});
    }
    for (const SessionCommit& commit : metadata.commits) {
        record["commits"].push_back({{"agent", commit.agent},
                                     {"time", commit.time},
                                     {"seen", commit.commits_seen},
                                     {"clock", commit.clock},
                                     {"changes", commit.change_count}});
    }
    return record;
}

SessionMetadata metadata_from(const Json& record) {
    SessionMetadata metadata{record.at("workspace"),
                             record.at("by_copy"),
                             record.at("closing"),
                             record.at("created"),
                             {parse_enum<Isolation>(record.at("isolation").get<std::string>()),
                              record.at("most_participants"), record.at("duration"),
                              record.at("least_score")},
                             record.at("layers_made"),
                             {},
                             {},
                             live_locks(record.at("locks")),
                             live_locks(record.at("waits"))};
    for (const Json& part : record.at("participants")) {
        metadata.participants[part.at("agent")] = {part.at("layer"), part.at("view"), part.at("wrote"),
                                                   part.at("run")};
    }
    for (const Json& commit : record.at("commits")) {
        metadata.commits.push_back({commit.at("agent"), commit.at("time"), commit.at("seen"),
                                    commit.at("clock").get<VectorClock>(), commit.at("changes")});
    }
    return metadata;
}

} // namespace agtsbx
