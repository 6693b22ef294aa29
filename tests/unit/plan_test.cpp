#include "base/paths.h"
#include "plan/plan.h"
#include "plan/protect/git_config.h"
#include "support/scratch.h"

#include <doctest/doctest.h>

namespace agtsbx {
namespace {

using Kind = Node::Kind;

/// A made-up caller, in the folder "work" beside a home.
struct Planning {
    test::Scratch top;
    Host host;
    Request request;

    Planning() {
        top.write("work/file", "");
        top.write("home/.ssh/key", "", 0700);
        host.environment = {{"PATH", "/usr/bin:/bin"}, {"TOKEN", "secret"}, {"LC_TIME", "C"}};
        host.current_folder = top.path("work");
        host.home = top.path("home");
        host.caller = {1234, 1234};
        host.most_open_files = 512;
        host.landlock_abi = 4;
        request.job.arguments = {"true"};
    }

    [[nodiscard]] Plan plan() const {
        return make_plan(make_policy(request, find_agent_trust(request, {})), host, {});
    }
    [[nodiscard]] bool shows(const std::string& name) const { return plan().view.shows(top.path(name)); }
    void put_on_path(const std::string& name) { host.environment["PATH"].insert(0, top.path(name) + ":"); }
};

} // namespace

TEST_CASE_FIXTURE(Planning, "the default plan shows the workspace and not the home") {
    CHECK(shows("work/file"));
    CHECK_FALSE(plan().view.is_writable(top.path("work/file")));
    CHECK_FALSE(shows("home/.ssh/key"));
    CHECK_FALSE(plan().view.shows("/etc/shadow"));
    CHECK(plan().environment.contains("LC_TIME"));
    CHECK_FALSE(plan().environment.contains("TOKEN"));
    CHECK(plan().limits.open_files.value == 512);
}

TEST_CASE_FIXTURE(Planning, "whole homes and system folders take ring 1, under any name") {
    top.link("shortcut", top.path("home"));
    for (const std::string& path :
         Strings{"/", "/etc/", "/usr/../run", "/tmp", top.path("shortcut"), top.path()}) {
        request.ring = Ring::standard;
        request.paths = {{path, "", false, "--ro"}};
        CHECK_ERROR(plan(), "ring 2 is never shown");
        request.ring = Ring::privileged;
        CHECK(plan().view.shows(resolve(path + "/.").path == "/" ? "/var" : resolve(path).path));
    }
}

TEST_CASE_FIXTURE(Planning, "a link in the workspace picks no mount") {
    top.link("work/data", top.path("home/.ssh"));
    top.link("work/tool", top.path("home/.ssh/key"));
    top.link("work/node_modules/.bin", top.path("home/.ssh"));
    top.link("work/.venv/bin/python", top.path("home/.ssh/key"));
    top.write("work/.venv/pyvenv.cfg", "home = " + top.path("home/.ssh"));
    top.write("work/script", "#!" + top.path("home/.ssh/key"), 0755);
    put_on_path("work/node_modules/.bin");
    request.level = RiskLevel::low;
    for (const char* command : {"./tool", "./script", "key", ".venv/bin/python"}) {
        request.job.arguments = {command};
        CHECK_FALSE(shows("home/.ssh/key"));
    }
    request.job.arguments = {top.path("home/.ssh/key")};
    CHECK(shows("home/.ssh/key"));
    request.paths = {{"data", "", false, "--ro"}};
    CHECK_ERROR(plan(), "an earlier run could have made");
}

TEST_CASE_FIXTURE(Planning, "a toolchain is shown without the credentials beside it") {
    top.write("home/conda/bin/python3", "", 0755);
    top.write("home/conda/conda-meta/history", "");
    top.write("home/conda/lib/library", "");
    top.write("home/conda/.condarc", "token");
    top.write("home/.cargo/bin/rustup", "", 0755);
    top.write("home/.cargo/credentials.toml", "token");
    top.write("home/.rustup/toolchains/stable/bin/rustc", "", 0755);
    top.write("home/scripts/deploy", "", 0755);
    for (const char* folder : {"home/conda/bin", "home/.cargo/bin", "home/scripts"}) {
        put_on_path(folder);
    }
    CHECK((shows("home/conda/lib/library") && shows("home/.rustup/toolchains")));
    CHECK_FALSE(
        (shows("home/conda/.condarc") || shows("home/.cargo/credentials.toml") || shows("home/scripts")));
    request.level = RiskLevel::low;
    CHECK(shows("home/scripts"));
    request.level = RiskLevel::high;
    CHECK_FALSE(shows("home/conda/lib/library"));
}

TEST_CASE_FIXTURE(Planning, "a version manager's choice is worked out without running it") {
    for (const char* name : {"shims", "versions/3.9.2/bin", "versions/3.9.10/bin", "versions/3.12.0/bin"}) {
        top.write(fmt::format("home/.pyenv/{}/python3", name), std::string(1, '\0'), 0755);
    }
    top.write("home/.pyenv/version", "3.12.0\n");
    put_on_path("home/.pyenv/shims");
    request.job.arguments = {"python3"};
    CHECK_EQ(plan().steps.at(0).program, top.path("home/.pyenv/versions/3.12.0/bin/python3"));
    top.write("work/.python-version", "3.9\r\n");
    CHECK_EQ(plan().steps.at(0).program, top.path("home/.pyenv/versions/3.9.10/bin/python3"));
    top.write("work/.python-version", "../../../work\n");
    CHECK_EQ(plan().steps.at(0).program, top.path("home/.pyenv/shims/python3"));
}

TEST_CASE_FIXTURE(Planning, "a linked repository is shown only if it points back") {
    top.write("other/.git/worktrees/w/gitdir", top.path("elsewhere/.git"));
    top.write("work/.git", "gitdir: ../other/.git/worktrees/w\n");
    CHECK_FALSE(shows("other/.git"));
    top.write("other/.git/worktrees/w/gitdir", top.path("work/.git") + "\n");
    CHECK(shows("other/.git"));
    CHECK_FALSE(shows("other"));
}

TEST_CASE_FIXTURE(Planning, "each folder above a cover is pinned") {
    top.write("work/a/b/key.pem", "");
    request.level = RiskLevel::low;
    request.hidden_patterns = {"**/*.pem"};
    const View view = plan().view;
    CHECK(view.nodes().at(top.path("work/a/b/key.pem")).kind == Kind::hidden);
    CHECK(view.nodes().at(top.path("work/a/b")).kind == Kind::pinned);
    CHECK(view.nodes().at(top.path("work/a")).kind == Kind::pinned);
}

TEST_CASE_FIXTURE(Planning, "no mount point is made in a host folder") {
    request.paths = {{top.path("home/.ssh"), "keys", false, "--ro"}};
    CHECK_ERROR(plan(), "agtsbx creates nothing in");
    top.write("work/keys/x", "");
    CHECK_EQ(plan().view.source_of(top.path("work/keys/key")).value_or(""), top.path("home/.ssh/key"));
}

TEST_CASE_FIXTURE(Planning, "root becomes a spare user, or without idmaps the workspace's owner") {
    CHECK_EQ(plan().identity.outside.uid, 1234);
    host.spare_user = User{77, 77};
    CHECK_EQ(plan().identity.outside.uid, 77);
    host.can_idmap = false;
    CHECK_EQ(plan().identity.outside.uid, geteuid());
    request.level = RiskLevel::high;
    CHECK_EQ(plan().identity.outside.uid, 77);
}

TEST_CASE("git's configuration is read with its includes") {
    const test::Scratch top;
    top.write("config", "[User]\n Name = \"A \\\"B\\\" #C\" ; comment\n email = home@example.test\n"
                        "[includeIf \"gitdir:~/job/\"] path = job\n[include]\n path = loop\n");
    Host host;
    host.home = top.path();
    top.write("loop", "[include]\npath = loop\n");
    top.write("job", "[user]\nemail = job@example.test\n");
    for (const auto& [repository, email] :
         {std::pair{"job/x/.git", "job@example.test"}, {"x/.git", "home@example.test"}}) {
        GitConfig config(host, top.path(repository));
        config.read(top.path("config"));
        CHECK_EQ(config.value("user.name"), "A \"B\" #C");
        CHECK_EQ(config.value("user.email"), email);
    }
}

TEST_CASE("a value in git's configuration is what git takes it for") {
    const test::Scratch top;
    const auto read = [&](const std::string& written) {
        const Host host;
        GitConfig config(host, top.path(".git"));
        config.read(top.write("config", "[core]\n# A comment \\\nhooksPath = " + written + "\nother = x\n"));
        return config.value("core.hookspath");
    };
    CHECK_EQ(read("\" a \"  ; b"), " a ");
    CHECK_EQ(read("a\\tb\\n"), "a\tb\n");
    CHECK_EQ(read("ho\\\nok\\\r\ns \r"), "hooks");
    CHECK_EQ(read("a\\\\"), "a\\");
    const std::string awkward = "a\n[include] path = \"b\\";
    CHECK_EQ(read(quote_git_value(awkward)), awkward);
}

} // namespace agtsbx
