#include "base/cancellation.h"
#include "base/error.h"
#include "base/paths.h"
#include "plan/protect/glob.h"
#include "support/scratch.h"

#include <doctest/doctest.h>
#include <fmt/core.h>
#include <fnmatch.h>
#include <random>
#include <set>
#include <span>
#include <thread>

namespace agtsbx {
namespace {

struct Globbing {
    test::Scratch top;

    /// Patterns and matches are relative to `top`. A leading "!" excludes.
    [[nodiscard]] std::string matches(const Strings& patterns) const {
        GlobSet globs;
        for (const std::string& pattern : patterns) {
            const bool excludes = pattern.starts_with('!');
            globs.add(escape_glob(top.path()) + "/" + pattern.substr(excludes ? 1 : 0), excludes);
        }
        Strings paths;
        for (const auto& [path, number] : globs.find()) {
            paths.push_back(path.substr(normalise(top.path()).size() + 1));
        }
        return join(paths, " ");
    }
};

/// What a pattern means, by plain backtracking.
bool parts_match(std::span<const std::string> pattern, std::span<const std::string> path) {
    if (pattern.empty() || path.empty()) {
        return pattern.empty() && path.empty();
    }
    if (pattern.front() == "**") {
        return parts_match(pattern.subspan(1), path) || parts_match(pattern, path.subspan(1));
    }
    return fnmatch(pattern.front().c_str(), path.front().c_str(), 0) == 0 &&
           parts_match(pattern.subspan(1), path.subspan(1));
}

std::string repeated(const std::string& text, std::size_t times) {
    return join(Strings(times, text), "");
}

} // namespace

TEST_CASE_FIXTURE(Globbing, "globs") {
    for (const char* name : {"a.pem", ".b.pem", "d/e/c.pem", "d/other", "[x]/y"}) {
        top.write(name, "");
    }
    top.link("d/loop", "..");
    CHECK_EQ(matches({"*.pem"}), ".b.pem a.pem");
    CHECK_EQ(matches({"**/*.pem"}), ".b.pem a.pem d/e/c.pem");
    CHECK_EQ(matches({"d/*/a.pem"}), "d/loop/a.pem");
    CHECK_EQ(matches({escape_glob("[x]") + "/*"}), "[x]/y");
    CHECK_EQ(matches({"[x]/y"}), "[x]/y");
    CHECK_EQ(matches({"d/**", "**/other"}), "d d/other");
    CHECK_EQ(matches({"**/*.pem", "!*.pem"}), "d/e/c.pem");
    CHECK_EQ(matches({"**/*.pem", "!d/**", "!a.pem", "a.*"}), ".b.pem a.pem");
    CHECK(matches_glob("/a/**/*.pem", "/a/x.pem"));
    CHECK(matches_glob("/a/**", "/a/b/x.pem"));
    CHECK_FALSE(matches_glob("/a/*.pem", "/a/b/x.pem"));
}

TEST_CASE_FIXTURE(Globbing, "a set of globs finds what its patterns would one by one") {
    const Strings names = {"a", "b", "ab", ".c"};
    const Strings parts = {"a", "b", "ab", "*", "a*", "?", "[ab]", "**", "**"};
    std::mt19937 random(15); // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure has to be repeatable.
    const auto path_of = [&](const Strings& choices) {
        Strings chosen(1 + random() % 4);
        std::ranges::generate(chosen, [&] { return choices[random() % choices.size()]; });
        return join(chosen, "/");
    };
    std::set<std::string> tree;
    for (int count = 0; count < 30; ++count) {
        std::string path = path_of(names) + "/f";
        for (top.write(path, ""); path != "."; path = parent_of(path)) {
            tree.insert(path);
        }
    }
    for (int round = 0; round < 200; ++round) {
        Strings patterns(1 + random() % 4);
        std::map<std::string, bool> is_matched;
        for (std::string& pattern : patterns) {
            const bool excludes = random() % 3 == 0;
            pattern = path_of(parts);
            pattern += pattern.ends_with("**") ? "/f" : "";
            for (const std::string& path : tree) {
                if (parts_match(split(pattern, "/"), split(path, "/"))) {
                    is_matched[path] = !excludes;
                }
            }
            pattern.insert(0, excludes ? "!" : "");
        }
        Strings expected;
        std::ranges::copy_if(tree, std::back_inserter(expected),
                             [&](const auto& path) { return is_matched[path]; });
        CAPTURE(join(patterns, " "));
        CHECK_EQ(matches(patterns), join(expected, " "));
    }
}

// Backtracking would take years over each of these.
TEST_CASE_FIXTURE(Globbing, "many ** and links in a loop take no exponential time") {
    const std::string key = repeated("d/", 60) + "key";
    top.write(key, "");
    CHECK_EQ(matches({repeated("**/*/", 30) + "key"}), key);
    CHECK_EQ(matches({"**/key", "!" + repeated("**/*/", 30) + "other"}), key);

    top.write("loop/key", "");
    for (const char* name : {"loop/a", "loop/b", "loop/c"}) {
        top.link(name, ".");
    }
    CHECK(matches({"loop/" + repeated("*/", 30) + "key"}).ends_with("/key"));
}

TEST_CASE_FIXTURE(Globbing, "a file that is excluded by one link is still found by another") {
    top.write("far/away/key", "");
    top.link("a", "far/away");
    top.link("b", "far/away");
    CHECK_EQ(matches({"*/key", "!a/key"}), "b/key");
    CHECK_EQ(matches({"*/key", "!b/key"}), "a/key");
}

TEST_CASE_FIXTURE(Globbing, "a cancelled walk stays cancelled, and only within its scope") {
    top.write("a", "");
    {
        int polls = 0;
        const CancellationScope scope([&] { throw Refusal(Reason::cancelled, "poll {}", ++polls); });
        std::this_thread::sleep_for(CancellationScope::interval);
        CHECK_ERROR(matches({"*"}), "poll 1");
        CHECK_ERROR(matches({"*"}), "poll 1");
    }
    CHECK_EQ(matches({"*"}), "a");
}

} // namespace agtsbx
