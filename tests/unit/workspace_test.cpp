// The expected values are those of docs/workspaces.md. Nothing is mounted: the tests write to a layer's
// folder as overlayfs would.

#include "base/paths.h"
#include "support/scratch.h"
#include "unit/reasons.h"
#include "workspace/layer/disk.h"
#include "workspace/session/session.h"

#include <doctest/doctest.h>

using namespace agtsbx;
using namespace agtsbx::test;

namespace {

/// Contents by path.
using FileTexts = std::map<std::string, std::string>;
constexpr const char* no_file = "(no file)";

std::string text_in(const Strings& roots, const std::string& path) {
    const std::optional<Item> item = OverlayFolder(roots).find_path(path);
    return item ? read_up_to(open_without_links(item->location, O_RDONLY).get(), 100) : no_file;
}

/// A workspace in which "file" holds "old".
struct ScratchWorkspace {
    Scratch scratch;
    std::string workspace = parent_of(scratch.write("work/file", "old"));
    std::string state_folder = scratch.path("state");

    void run_in(WorkLayer& layer, const FileTexts& writes, std::int64_t commits_seen = 0) const {
        layer.begin_run(commits_seen);
        for (const auto& [path, text] : writes) {
            const std::string location = join_path(layer.roots().front(), path);
            scratch.write(location.substr(scratch.path("x").size() - 1), text);
            if (text == no_file) { // In a layer, any special file stands for a deletion.
                REQUIRE((unlink(location.c_str()) == 0 && mkfifo(location.c_str(), 0600) == 0));
            }
        }
        (void)layer.note_writes();
    }

    void change_outside(const FileTexts& writes) const {
        for (const auto& [path, text] : writes) {
            const std::string location = scratch.write("work/" + path, text);
            if (text == no_file) {
                REQUIRE(unlink(location.c_str()) == 0);
            }
        }
    }

    [[nodiscard]] std::string real_text(const std::string& path) const { return text_in({workspace}, path); }
};

struct ScratchStage : ScratchWorkspace {
    WorkLayer layer{scratch.path("stage"), {workspace}};

    CommitReport commit() { return commit_layer(layer, scratch.path("stage"), state_folder); }
};

Agent member(const std::string& id, int score = 600) {
    return {id, {score}};
}

struct ScratchSession : ScratchWorkspace {
    Session session;

    explicit ScratchSession(const SessionRules& rules = {}, std::int64_t age_ms = 0)
        : session(stored(rules, age_ms)) {}

    /// Returns whether the run could write.
    bool run(const std::string& agent, const FileTexts& writes = {}) {
        const LayerLease lease = session.enter(member(agent), "run", true);
        const bool may_write = lease.staging.read_only_because.empty();
        if (std::optional<WorkLayer> layer = session.uncommitted_layer(agent); layer && may_write) {
            run_in(*layer, writes, lease.commits_seen);
        }
        return may_write;
    }

    /// What a new run of the agent reads.
    std::string seen_by(const std::string& agent, const std::string& path) {
        run(agent);
        const std::optional<WorkLayer> layer = session.uncommitted_layer(agent);
        return layer ? text_in(layer->roots(), path) : "(no layer)";
    }

    /// "committed", or else each conflict.
    std::string commit(const std::string& agent, Preference preference = Preference::none) {
        const SessionCommitReport report = session.commit(member(agent), preference);
        Strings conflicts;
        for (const Conflict& conflict : report.conflicts) {
            conflicts.push_back(conflict.path + " with " + conflict.other_agent);
        }
        return report.is_made ? "committed" : join(conflicts, ", ");
    }

    /// Returns whether it was granted.
    bool lock(const std::string& agent, const std::string& path, LockMode mode) {
        return !session.lock(member(agent), {agent, path, mode, timestamp_now() + hour_ms}, false);
    }

private:
    /// Session::create would try a mount.
    [[nodiscard]] Session stored(const SessionRules& rules, std::int64_t age_ms) const {
        SessionMetadata metadata;
        metadata.workspace = workspace;
        metadata.created = timestamp_now() - age_ms;
        metadata.rules = rules;
        make_folders(sessions_in(state_folder) + "/plan", 0700);
        save_record(sessions_in(state_folder) + "/plan/session", record_of(metadata), Durability::crash);
        return {state_folder, "plan"};
    }
};

} // namespace

TEST_CASE("a stage is committed whole, unless one of its paths has also changed outside") {
    struct Case {
        std::string what;
        FileTexts staged;
        FileTexts outside;
        std::string conflicts;
        std::string file_afterwards;
    };
    const std::vector<Case> cases = {
        {"nothing changed outside", {{"file", "staged"}}, {}, "", "staged"},
        {"another path changed", {{"file", "staged"}}, {{"other", "mine"}}, "", "staged"},
        {"it was written again as it was", {{"file", "staged"}}, {{"file", "old"}}, "", "staged"},
        {"the run wrote it back as it was", {{"file", "old"}}, {{"file", "mine"}}, "", "mine"},
        {"the patch was applied", {{"file", "staged"}}, {{"file", "staged"}}, "", "staged"},
        {"the run deleted it", {{"file", no_file}}, {}, "", no_file},
        {"both changed it", {{"file", "staged"}}, {{"file", "mine"}}, "file", "mine"},
        {"both added it", {{"new", "staged"}}, {{"new", "mine"}}, "new", "old"},
        {"it was deleted outside", {{"file", "staged"}}, {{"file", no_file}}, "file", no_file},
        {"the run deleted what changed outside", {{"file", no_file}}, {{"file", "mine"}}, "file", "mine"},
    };
    for (const Case& each : cases) {
        CAPTURE(each.what);
        ScratchStage stage;
        stage.run_in(stage.layer, {{"unrelated", "staged"}});
        stage.run_in(stage.layer, each.staged);
        CHECK_EQ(stage.real_text("file"), "old");
        stage.change_outside(each.outside);
        CHECK_EQ(join(stage.commit().conflicts, " "), each.conflicts);
        CHECK_EQ(stage.real_text("file"), each.file_afterwards);
        CHECK_EQ(stage.real_text("unrelated"), each.conflicts.empty() ? "staged" : no_file);
    }
}

TEST_CASE_FIXTURE(ScratchWorkspace,
                  "a file that was touched during the run that first wrote it is a conflict") {
    const std::string upper = parent_of(scratch.write("upper/file", "staged"));
    const auto conflicts_of_run_from = [&](std::int64_t start_ns) {
        return join(changed_outside(compare_layer(upper, {workspace}, {start_ns}, {}).changes), " ");
    };
    CHECK_EQ(conflicts_of_run_from(0), "file");
    CHECK_EQ(conflicts_of_run_from(INT64_MAX), "");
}

TEST_CASE_FIXTURE(ScratchStage, "a commit leaves out protected paths, and git's hooks and configuration") {
    layer.protect({workspace + "/file"});
    run_in(layer, {{"file", "staged"},
                   {"clone/.git/HEAD", "staged"},
                   {"clone/.git/config", "staged"},
                   {"clone/.git/hooks/pre-commit", "staged"},
                   {"clone/config", "staged"},
                   {"worktree/.git", "staged"}});
    CHECK_EQ(join(commit().left_out, " "), "clone/.git/config clone/.git/hooks file worktree/.git");
    CHECK_EQ(real_text("file"), "old");
    CHECK_EQ(real_text("clone/.git/config"), no_file);
    CHECK_EQ(real_text("clone/.git/hooks/pre-commit"), no_file);
    CHECK_EQ(real_text("clone/.git/HEAD"), "staged");
    CHECK_EQ(real_text("clone/config"), "staged");
}

TEST_CASE("a change collides with a commit that wrote its path, or removed a folder around it") {
    enum Kind { deletion = 0, file = S_IFREG, folder = S_IFDIR };
    struct Case {
        std::string path;
        Kind kind;
        bool collides;
    };
    // The commit made the folder "src" and a file in it, and removed "docs".
    const WrittenPaths written = {{"src", true}, {"src/a", false}, {"docs", false}, {"lib/deep/b", false}};
    for (const Case& each : std::vector<Case>{{"src/a", file, true},
                                              {"src/a", deletion, true},
                                              {"src/ab", file, false},
                                              {"src", folder, false},
                                              {"src", file, true},
                                              {"docs/deep/new", file, true},
                                              {"docs.txt", file, false},
                                              {"lib", deletion, true},
                                              {"li", deletion, false}}) {
        CAPTURE(each.path);
        Item item;
        item.status.st_mode = each.kind;
        const Change change{each.path, {}, each.kind == deletion ? std::nullopt : std::optional(item), {}};
        CHECK_EQ(collides(change, written), each.collides);
    }
}

TEST_CASE("the isolation level decides what an agent sees of another, and whether it may write meanwhile") {
    struct Case {
        Isolation isolation;
        bool may_write_meanwhile;
        std::string seen_after_commit;
        std::string own_commit;
    };
    for (const Case& each : std::vector<Case>{{Isolation::snapshot, true, "old", "file with b"},
                                              {Isolation::read_committed, true, "from b", "committed"},
                                              {Isolation::serializable, false, "from b", "committed"}}) {
        INFO(word_for(each.isolation));
        ScratchSession plan({each.isolation});
        CHECK(plan.run("a"));
        CHECK(plan.run("b", {{"file", "from b"}}));
        CHECK_EQ(plan.run("a"), each.may_write_meanwhile);
        CHECK_EQ(plan.seen_by("a", "file"), "old");

        CHECK_EQ(plan.commit("b"), "committed");
        CHECK_EQ(plan.seen_by("a", "file"), each.seen_after_commit);
        CHECK_EQ(plan.seen_by("newcomer", "file"), "from b");
        CHECK_EQ(plan.real_text("file"), "old");

        plan.change_outside({{"other", "mine"}});
        CHECK_EQ(plan.seen_by("a", "other"), "mine");

        CHECK(plan.run("a", {{"file", "from a"}}));
        CHECK_EQ(plan.commit("a"), each.own_commit);
    }
}

TEST_CASE("in a serializable session, a run that has written nothing yet is the writer too") {
    ScratchSession plan({Isolation::serializable});
    Fd run_under_way = plan.session.try_lock_agent("a");
    CHECK(plan.run("a"));
    CHECK_FALSE(plan.run("b"));
    run_under_way.reset();
    CHECK(plan.run("b"));
}

TEST_CASE("two agents that write one path unseen conflict, until one of them resolves it") {
    struct Case {
        Isolation isolation;
        std::string from_a;
        Preference resolution;
        std::string applied;
    };
    for (const Case& each :
         std::vector<Case>{{Isolation::snapshot, "from a", Preference::mine, "from a"},
                           {Isolation::snapshot, "from b", Preference::mine, "from b"},
                           {Isolation::read_committed, "from a", Preference::theirs, "from b"}}) {
        INFO(word_for(each.isolation), ", ", each.from_a);
        ScratchSession plan({each.isolation});
        plan.run("a", {{"file", each.from_a}, {"unrelated", "from a"}});
        plan.run("b", {{"file", "from b"}});
        CHECK_EQ(plan.commit("b"), "committed");
        plan.run("a"); // A later run does not make the earlier write one that has seen the commit.
        CHECK_EQ(plan.commit("a"), "file with b");
        CHECK_EQ(plan.seen_by("newcomer", "unrelated"), no_file);

        CHECK_EQ(plan.commit("a", each.resolution), "committed");
        CHECK(plan.session.close(true, {}).commit.conflicts.empty());
        CHECK_EQ(plan.real_text("file"), each.applied);
        CHECK_EQ(plan.real_text("unrelated"), "from a");
    }
}

TEST_CASE_FIXTURE(ScratchSession, "a session stays open if applying it meets a change in the workspace") {
    run("a", {{"file", "from a"}});
    CHECK_EQ(commit("a"), "committed");
    change_outside({{"file", "mine"}});
    CHECK_EQ(join(session.close(true, {}).commit.conflicts, " "), "file");
    CHECK_EQ(real_text("file"), "mine");
    CHECK_EQ(seen_by("b", "file"), "from a");
}

TEST_CASE("a session admits agents by their score, up to its size and until its end") {
    const auto try_to_enter = [](ScratchSession& plan, const Agent& agent) {
        return reason_from([&] { (void)plan.session.enter(agent, "run", true); });
    };
    ScratchSession plan;
    CHECK_EQ(try_to_enter(plan, member("a", 599)), "score_too_low");
    for (const std::string& id : split("a b c d e f g h i j a")) {
        CHECK_EQ(try_to_enter(plan, member(id)), "allowed");
    }
    CHECK_EQ(try_to_enter(plan, member("k")), "session_full");

    ScratchSession over({}, hour_ms);
    CHECK_EQ(try_to_enter(over, member("a")), "session_over");
}

TEST_CASE("a lock keeps other agents from its path and all beneath it, unless both only read") {
    using enum LockMode;
    struct Case {
        LockMode held;
        IntentLock wanted;
        bool is_granted;
    };
    for (const Case& each : std::vector<Case>{{read, {"b", "src/db", read}, true},
                                              {read, {"b", "src/db", write}, false},
                                              {write, {"b", "src/db", read}, false},
                                              {exclusive, {"b", "src/db/file", read}, false},
                                              {write, {"b", "src", write}, false},
                                              {write, {"b", "", write}, false},
                                              {write, {"b", "src/db2", write}, true},
                                              {exclusive, {"a", "src/db", write}, true}}) {
        INFO(word_for(each.held), " against ", word_for(each.wanted.mode), " ", each.wanted.path);
        SessionMetadata metadata;
        metadata.locks = {{"a", "src/db", each.held}};
        CHECK_EQ(metadata.locks_against(each.wanted).empty(), each.is_granted);
    }
}

TEST_CASE_FIXTURE(ScratchSession,
                  "a lock stops another agent's commit, and an exclusive one hides its path") {
    const auto paths_hidden_from = [&](const std::string& id) {
        return session.peek(member(id)).staging.hidden_paths.size();
    };
    run("b", {{"file", "from b"}});
    REQUIRE(lock("a", "file", LockMode::read));
    CHECK_EQ(reason_from([&] { commit("b"); }), "path_locked");
    CHECK_EQ(paths_hidden_from("b"), 0);
    REQUIRE(lock("a", "file", LockMode::exclusive));
    CHECK_EQ(paths_hidden_from("b"), 1);
    CHECK_EQ(paths_hidden_from("a"), 0);
    session.unlock("a", std::nullopt);
    CHECK_EQ(commit("b"), "committed");
}

TEST_CASE("a wait that closes a cycle is a deadlock") {
    SessionMetadata metadata;
    metadata.locks = {{"a", "one"}, {"b", "two"}, {"c", "three"}};
    metadata.waits = {{"b", "three"}};
    CHECK(metadata.deadlock_for({"a", "two"}).empty());
    metadata.waits.push_back({"c", "one"});
    CHECK_EQ(join(metadata.deadlock_for({"a", "two"}), " "), "a b c a");
    CHECK(metadata.deadlock_for({"d", "two"}).empty());
}
