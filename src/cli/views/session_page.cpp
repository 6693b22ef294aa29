#include "cli/views/session_page.h"

#include "report/page.h"

namespace agtsbx {
namespace {

/// Commits are numbered from 1. One comes after those that its agent had seen, and after that agent's own.
Json commit_json(const SessionMetadata& metadata, std::int64_t number) {
    const auto is_before = [&](std::int64_t earlier, std::int64_t later) {
        return earlier <= metadata.commits.at(later - 1).commits_seen ||
               metadata.commits.at(earlier - 1).agent == metadata.commits.at(later - 1).agent;
    };
    std::vector<std::int64_t> concurrent;
    for (std::int64_t other = 1; other <= metadata.head(); ++other) {
        if (!is_before(std::min(other, number), std::max(other, number))) {
            concurrent.push_back(other);
        }
    }
    const SessionCommit& commit = metadata.commits.at(number - 1);
    return {{"number", number},
            {"agent_id", commit.agent},
            {"time", iso_time(commit.time)},
            {"clock", commit.clock},
            {"after", commit.commits_seen},
            {"concurrent_with", concurrent},
            {"change_count", commit.change_count}};
}

Json locks_json(const std::vector<IntentLock>& locks) {
    Json list = Json::array();
    for (const auto& [agent, path, mode, expires] : locks) {
        list.push_back({{"agent_id", agent},
                        {"path", path.empty() ? "." : path},
                        {"mode", word_for(mode)},
                        {"expires", iso_time(expires)}});
    }
    return list;
}

std::string text_in(const Json& value) {
    return value.is_string() ? value.get<std::string>() : value.dump();
}

} // namespace

Json session_json(const std::string& name, const Session& session) {
    const SessionMetadata& metadata = session.metadata();
    Json object = {{"name", name},
                   {"workspace", metadata.workspace},
                   {"state", metadata.is_closing                 ? "closing"
                             : timestamp_now() < metadata.ends() ? "open"
                                                                 : "expired"},
                   {"isolation", word_for(metadata.rules.isolation)},
                   {"created", iso_time(metadata.created)},
                   {"ends", iso_time(metadata.ends())},
                   {"max_participants", metadata.rules.most_participants},
                   {"min_score", score_json(Score{metadata.rules.least_score})},
                   {"by_copy", metadata.by_copy},
                   {"participants", Json::array()},
                   {"commits", Json::array()},
                   {"locks", locks_json(metadata.locks)},
                   {"waits", locks_json(metadata.waits)}};
    for (const auto& [agent, participant] : metadata.participants) {
        const Fd idle = session.try_lock_agent(agent);
        object["participants"].push_back(
            {{"agent_id", agent},
             {"running", !idle},
             {"sees_commits", participant.view < 0 ? metadata.head() : participant.view},
             {"uncommitted", idle ? Json(session.uncommitted(agent).size()) : Json()}});
    }
    for (std::int64_t number = 1; number <= metadata.head(); ++number) {
        object["commits"].push_back(commit_json(metadata, number));
    }
    return object;
}

std::string session_page(const Json& session) {
    Page page;
    page.heading(fmt::format("The session {} is {}", text_in(session["name"]), text_in(session["state"])));
    for (const char* field : {"workspace", "isolation", "ends", "max_participants", "min_score"}) {
        page.row(field, text_in(session[field]));
    }
    page.heading("Agents");
    for (const Json& agent : session["participants"]) {
        page.row(text_in(agent["agent_id"]),
                 agent["running"] ? "running" : "uncommitted changes: " + text_in(agent["uncommitted"]),
                 "has seen commits up to " + text_in(agent["sees_commits"]));
    }
    page.heading("Commits, in causal order");
    for (const Json& commit : session["commits"]) {
        page.row(
            fmt::format("{} by {}", text_in(commit["number"]), text_in(commit["agent_id"])),
            fmt::format("clock {}, changes: {}", text_in(commit["clock"]), text_in(commit["change_count"])),
            commit["concurrent_with"].empty() ? "" : "concurrent with " + text_in(commit["concurrent_with"]));
    }
    if (!session["locks"].empty()) {
        page.heading("Locks");
    }
    for (const Json& lock : session["locks"]) {
        page.row(text_in(lock["agent_id"]), text_in(lock["mode"]) + " " + text_in(lock["path"]),
                 "until " + text_in(lock["expires"]));
    }
    return page.text();
}

} // namespace agtsbx
