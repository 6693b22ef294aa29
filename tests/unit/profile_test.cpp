#include "base/units.h"
#include "policy/profile/loader.h"
#include "support/scratch.h"

#include <doctest/doctest.h>

namespace agtsbx {
namespace {

struct Profiles {
    test::Scratch top;

    [[nodiscard]] Profile named(const std::string& name) const {
        return load_profile(name, {{top.path("first"), top.path("second")}, "/home/someone", top.path()});
    }
    [[nodiscard]] Profile from(const std::string& text) const { return named(top.write("p.yaml", text)); }
};

bool denies(const Profile& profile, const char* name) {
    return rule_for_name(profile.denied_commands, name) != nullptr;
}

std::string as_utf16(const std::string& ascii, bool little_endian) {
    std::string bytes = little_endian ? "\xff\xfe" : "\xfe\xff";
    for (const char letter : ascii) {
        bytes += little_endian ? std::string{letter, '\0'} : std::string{'\0', letter};
    }
    return bytes;
}

} // namespace

TEST_CASE_FIXTURE(Profiles, "each level is stricter than the one before") {
    for (const auto& [wider, narrower] : {std::pair{"low", "medium"}, {"medium", "high"}}) {
        const Profile wide = named(wider);
        const Profile narrow = named(narrower);
        for (const LimitKind& kind : limit_kinds()) {
            const Limit limit = (narrow.limits.*kind.member).value;
            CHECK(stricter((wide.limits.*kind.member).value, limit) == limit);
        }
        for (const CommandRule& rule : wide.denied_commands) {
            CHECK(denies(narrow, rule.name.c_str()));
        }
        CHECK(narrow.workspace.value < wide.workspace.value);
    }
    CHECK(named("build").level == RiskLevel::low);
    CHECK(named("build").limits.memory_bytes.value == 4 * gib);
    CHECK_FALSE(named("build").limits.cpu_thousandths.value);
}

TEST_CASE_FIXTURE(Profiles, "extending replaces scalars and adds to lists") {
    top.write("team/base.yml",
              "extends: medium\nfilesystem: {read_only: [data, ~/x]}\ncommands: {deny: [sed]}\n");
    const Profile profile =
        from("extends: team/base.yml\nresources: {memory: 2g}\ncommands: {allow: [curl]}\n");
    CHECK(profile.limits.memory_bytes.value == 2 * gib);
    CHECK_EQ(profile.limits.memory_bytes.origin, top.path("p.yaml:2"));
    CHECK(profile.limits.processes.value == 20);
    CHECK((denies(profile, "sed") && denies(profile, "wget") && !denies(profile, "curl")));
    CHECK_EQ(profile.paths.at(0).source, top.path("team/data"));
    CHECK_EQ(profile.paths.at(1).source, "/home/someone/x");
}

TEST_CASE_FIXTURE(Profiles, "a file that extends nothing is completed from its level") {
    const Profile profile = from("risk_level: high\ncommands: {deny: [sed]}\n");
    CHECK(profile.ring.value == Ring::confined);
    CHECK((denies(profile, "sed") && denies(profile, "gcc")));
}

TEST_CASE_FIXTURE(Profiles, "of two keys for one limit the stricter wins, within a file") {
    CHECK(from("resources: {pids: 7}\nexecution: {max_processes: 90}\n").limits.processes.value == 7);
    CHECK(from("resources: {pids: 90}\nexecution: {max_processes: 70}\n").limits.processes.value == 70);
}

TEST_CASE_FIXTURE(Profiles, "a file of a built-in name wins, and may extend what it replaces") {
    top.write("second/medium-risk.yaml", "resources: {memory: 1g}\ncommands: {deny: [az]}\n");
    CHECK((denies(named("medium"), "az") && !denies(named("medium"), "curl")));
    top.write("first/medium.yml", "extends: medium\nresources: {cpu: 2}\n");
    CHECK(named("Medium").limits.memory_bytes.value == gib);
    CHECK(named("medium").limits.cpu_thousandths.value == 2000);
    top.write("mine.yaml", "extends: low\n");
    CHECK_ERROR(named("mine"), "no profile named 'mine'"); // The current folder is not searched.
}

TEST_CASE_FIXTURE(Profiles, "a file as people save it means what the clean one does") {
    const std::string clean = "extends: medium\r\nresources:\r\n  memory: 1g\r\n  cpu: 0.5\r\n";
    for (const std::string& text : {
             clean,
             "\xef\xbb\xbf---\n" + clean + "...\n",
             as_utf16(clean, true),
             as_utf16(clean, false),
             std::string("extends: medium\rresources:\r  memory: 1g\r"),
             "# caf\xe9 in Latin-1\n" + clean + "network:\ncommands: {deny: }\n---\n",
             std::string("extends: MEDIUM\nresources: {memory: \"1024 MB\", cpu: '.5'}"),
             std::string("x-big: &big {memory: 1g, cpu: 4}\nresources:\n  <<: *big\n  cpu: 0.5\n"),
             std::string("{\n\t\"resources\": {\n\t\t\"memory\": 1073741824\n\t}\n}\n"),
         }) {
        CAPTURE(text);
        CHECK(from(text).limits.memory_bytes.value == gib);
        CHECK(from(text).limits.cpu_thousandths.value == 500);
    }
}

TEST_CASE_FIXTURE(Profiles, "a mistake is named with its file and line") {
    const std::vector<std::pair<std::string, std::string>> cases = {
        {"resources:\n  memroy: 1g\n", "p.yaml:2: unknown key 'resources.memroy'; did you mean 'memory'?"},
        {"resources:\nmemory: 1g\n", "p.yaml:2: unknown key 'memory'; did you mean 'resources.memory'?"},
        {"name: a\nname: b\n", "p.yaml:2: duplicate key 'name'"},
        {"resources:\n\tmemory: 1g\n", "p.yaml:2: this line is indented with a tab"},
        {"resources:\n  cpu: 0,5\n", "p.yaml:2: resources.cpu: '0,5' has a comma"},
        {"resources: {cpu: 1,5}\n", "decimal point"},
        {"resources: {memory: 512}\n", "out of range"},
        {"resources:\n  memory:\n", "p.yaml:2: resources.memory: a value is missing"},
        {"resources: 1g\n", "resources is a section"},
        {"commands:\n  deny: curl, wget\n", "not a program's name"},
        {"commands: {deny: [\u201csed\u201d]}\n", "curly quote"},
        {"filesystem: {hide: [*.pem]}\n", "needs quotes"},
        {"filesystem:\n  hide:\n    - !keep\n", "put quotes around it"},
        {"name: \"a\\0b\"\n", "NUL"},
        {"name: a\n---\nname: b\n", "p.yaml:3: a second YAML document"},
        {"security: {no_new_privileges: false}\n", "cannot be turned off"},
        {"security: {capabilities: {add: [NET_RAW]}}\n", "never given a capability"},
        {"security: {seccomp: unconfined}\n", "not one of default, strict"},
        {"security: {user: '0:0'}\n", "other than root's 0"},
        {"extends: missing.yaml\n", "p.yaml:1: extends: cannot read the profile"},
        {"```yaml\nname: a\n```\n", "Markdown"},
        {"name:\u00a0a\nring: 2\n", "no-break space"},
        {"# nothing\n", "the file is empty"},
        {",\n", "not valid YAML"},
    };
    for (const auto& each : cases) {
        CHECK_ERROR(from(each.first), each.second);
    }
}

TEST_CASE_FIXTURE(Profiles, "input past a limit is refused") {
    CHECK_ERROR(from("name: a\n#" + std::string(mib, 'x')), "the limit is 1 MiB");
    CHECK_ERROR(from("x-a: " + std::string(40, '[') + std::string(40, ']')), "the limit is 32 levels");
    CHECK_ERROR(from("x-a: &a [*a]\n"), "an alias refers to the value that it is part of");
    std::string bomb = "x-0: &0 [a, a, a, a, a, a, a, a]\n";
    for (int level = 1; level < 20; ++level) {
        bomb += fmt::format("x-{0}: &{0} [*{1}, *{1}, *{1}, *{1}, *{1}, *{1}]\n", level, level - 1);
    }
    CHECK_ERROR(from(bomb), "counting what aliases stand for");

    top.write("q.yaml", "extends: ./p.yaml\n");
    CHECK_ERROR(from("extends: q.yaml\n"), "a cycle");
    top.write("0.yaml", "extends: build\n");
    for (int level = 1; level <= 32; ++level) {
        top.write(fmt::format("{}.yaml", level), fmt::format("extends: {}.yaml\n", level - 1));
    }
    CHECK(named("31.yaml").level == RiskLevel::low);
    CHECK_ERROR(named("32.yaml"), "the limit is 32 levels");
}

TEST_CASE_FIXTURE(Profiles, "a key without effect is listed with its reason") {
    const Profile profile = from("languages: {python: {image: python}}\nfilesystem: {readonly_root: true}\n");
    CHECK_EQ(std::ranges::count(profile.inert_keys, "languages.python.image", &InertKey::key), 1);
    CHECK_EQ(std::ranges::count(profile.inert_keys, "filesystem.readonly_root", &InertKey::key), 0);
}

} // namespace agtsbx
