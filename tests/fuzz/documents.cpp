// Whole files and request bodies. No target follows a path out of its scratch folder.

#include "base/json.h"
#include "base/paths.h"
#include "explain/profile_text.h"
#include "fuzz/target.h"
#include "plan/protect/git_config.h"
#include "policy/profile/keys.h"
#include "policy/rules/policy.h"
#include "saga/definition.h"
#include "server/submission.h"
#include "store/chain.h"
#include "support/scratch.h"

namespace agtsbx::fuzz {
namespace {

const test::Scratch& scratch() {
    static const test::Scratch folder;
    return folder;
}

ProfileSearch search_in_scratch() {
    return {{scratch().path()}, scratch().path(), scratch().path()};
}

/// Whether the key has, at any depth, a value with a slash.
bool names_a_path(const YamlNode& node, std::string_view key) {
    return std::ranges::any_of(node.items,
                               [&](const YamlPointer& item) { return names_a_path(*item, key); }) ||
           std::ranges::any_of(node.fields, [&](const YamlField& field) {
               return (field.key == key && contains(field.value->text, '/')) ||
                      names_a_path(*field.value, key);
           });
}

bool takes_profile(const std::string& input) {
    const YamlPointer document = parse_yaml(input, "/fuzzed.yaml");
    // Most inputs end here, which is far quicker than loading what they extend.
    Profile alone;
    apply_settings(alone, read_settings(document, "/fuzzed.yaml", profile_key_names()), "/home");
    if (names_a_path(*document, "extends")) {
        return false;
    }
    Request request;
    request.job.arguments = {"true"};
    request.profile = {scratch().write("fuzzed.yaml", input), "--profile"};
    const Policy policy = make_policy(request, find_agent_trust(request, search_in_scratch()));
    for (const LimitKind& kind : limit_kinds()) {
        const Limit limit = (policy.rules().limits.*kind.member).value;
        expect_of([&] { return parse_limit(kind, format_limit(kind, limit)) == limit; },
                  "a limit is in range");
    }
    expect(policy.rules().user.value.uid != 0 && policy.rules().user.value.gid != 0, "the user is not root");
    return true;
}

/// As `learn` does with the file that it adds to.
bool takes_profile_to_rewrite(const std::string& input) {
    Profile alone;
    apply_settings(alone, read_settings(parse_yaml(input, "/f"), "/f", profile_key_names()), "/home");
    const ProfileText text = read_profile_text(input, "/f");
    const std::string written = write_profile_text(text, {});
    expect_of(
        [&] {
            const Json again = read_profile_text(written, "/f").keys;
            return std::ranges::all_of(profile_key_names(), [&](const std::string& key) {
                const Json::json_pointer place("/" + join(split(key, "."), "/"));
                return !text.keys.contains(place) ||
                       (again.contains(place) && again[place] == text.keys[place]);
            });
        },
        "a profile that is written out keeps its settings");
    return true;
}

/// One seed for each key that takes a simple value, since a fuzzer is slow to guess their names.
Strings profile_seeds() {
    Strings seeds = {
        "x-a: &a {memory: 1g} # Shared.\nresources: {<<: *a}\nextends: low\n",
        "network:\n  mode: allowlist\n  allow:\n    - '*.a.test'\ndescription: |\n  Two\n  lines\n"};
    for (const std::string& key : profile_key_names()) {
        const Strings sections = split(key, ".");
        for (const char* value : {"8m", "2", "true", "[a, b]", "{A: b}"}) {
            const std::string seed =
                fmt::format("{{{}: {}{}\n", join(sections, ": {"), value, std::string(sections.size(), '}'));
            const auto is_taken = [&] {
                Profile alone;
                apply_settings(alone, read_settings(parse_yaml(seed, "/f"), "/f", {key}), "/home");
            };
            if (key != "extends" && test::error_from(is_taken) == "no error") {
                seeds.push_back(seed);
                break;
            }
        }
    }
    return seeds;
}

bool takes_config(const std::string& input) {
    const Config config = read_config(scratch().write("config", input), scratch().path());
    const TrustRules& trust = config.trust;
    for (const Score score : {trust.initial, trust.gain, trust.loss, trust.earn_ceiling}) {
        expect(score >= Score{0} && score <= Score{1000}, "a score is from 0 to 1");
    }
    expect(trust.thresholds.ring_1 >= trust.thresholds.ring_2, "a wider ring needs no lower score");
    for (const ActionRule& rule : config.actions) {
        expect(matches_action(rule.pattern, split(rule.pattern + "*a", "*").front()), "a pattern can match");
    }
    expect_of([&] { return scan_code(input, config.scan).penalty >= Score{0}; }, "the scan's patterns work");
    return true;
}

bool takes_saga(const std::string& input) {
    const std::string file = scratch().path("saga");
    if (names_a_path(*parse_yaml(input, file), "profile")) {
        return false;
    }
    const Saga saga = parse_saga(input, file, search_in_scratch());
    Strings done;
    std::size_t placed = 0;
    for (const StepGroup& group : saga.groups) {
        expect(group.needed > 0 && group.needed <= group.steps.size(), "a group can succeed");
        Strings finishing = {group.id};
        for (const std::size_t index : group.steps) {
            const SagaStep& step = saga.steps.at(index);
            expect(!contains(done, step.id) && !contains(finishing, step.id), "no step runs twice");
            for (const std::string& needed : step.depends_on.value) {
                expect(contains(done, needed), "a step runs after what it depends on");
            }
            finishing.push_back(step.id);
        }
        append(done, finishing);
        placed += group.steps.size();
    }
    expect(placed == saga.steps.size(), "every step runs");
    return true;
}

bool takes_json(const std::string& input) {
    const Json value = parse_json(input);
    const std::string line = to_line(value);
    expect(is_printable(trim(line)), "a line of JSON is printable");
    expect_of([&] { return parse_json(line) == value; }, "a line of JSON is read back");
    return true;
}

bool takes_git_config(const std::string& input) {
    const auto read = [](const std::string& text) {
        static const Host host;
        GitConfig config(host, "/work/.git");
        config.read(scratch().write("git", text));
        return config;
    };
    expect(read("[a]\nb = " + quote_git_value(input)).value("a.b") == input, "a quoted value is read back");
    // An include could name any file. A slash in a section's name is harmless.
    const Strings lines = split(input, "\n");
    const bool may_leave = std::ranges::any_of(lines, [&](const std::string& line) {
        return contains(line, '/') && (contains(line, '=') || contains(input, '\\'));
    });
    return !may_leave && !read(input).value("user.name").empty();
}

bool takes_audit_lines(const std::string& input) {
    ChainChecker checker(1, {});
    for (const std::string& line : split(input, "\n")) {
        if (!checker.take(line)) {
            break;
        }
        expect(parse_head(checker.head().text()) == checker.head(), "a head is read back");
    }
    checker.finish();

    // No fuzzer guesses a hash, so the input is also sealed as an event, and then changed.
    std::string sealed = chain_line({}, R"("type":"run",)" + input);
    expect(ChainChecker(1, {}).take(sealed), "an event as it is written passes");
    sealed[std::hash<std::string>()(input) % sealed.size()] ^= 1;
    expect(!ChainChecker(1, {}).take(sealed), "an event with a changed bit does not");
    return checker.bad_seq() == 0;
}

std::string two_events() {
    const std::string first = chain_line({}, R"("type":"run")");
    return first + "\n" + chain_line(head_of(first).value_or(Head()), R"("type":"trust")") + "\n";
}

bool takes_submission(const std::string& input) {
    const Submission submission = parse_submission(parse_json(input));
    for (const auto& [name, content] : submission.job.files) {
        const std::string path = normalise(join_path("/files", name));
        expect(path.starts_with("/files/") && is_printable(name), "a file stays in its folder");
    }
    for (const LimitOverride& limit : submission.narrowing.limits) {
        expect(!limit.value || (limit.value >= limit.kind->least && limit.value <= limit.kind->most),
               "a limit is in range");
    }
    return true;
}

Strings config_seeds() {
    return {"trust: {initial: 0.5, on_success: 0.05, on_failure: -0.1, failure: violation}\n",
            "trust:\n  thresholds: {low: 0.8, ring_1: 0.95}\nretention: 30d\nlock_timeout: 5s\n",
            "limits: {max_concurrent: 50, ring_calls_per_minute: {1: 9}}\nquarantine: {grace: 0}\n",
            "actions:\n  db.*: {ring: 2, risk_weight: 0.9, reversible: false, approval: true}\n",
            "agents:\n  a: {allow_actions: [file.read], deny_commands: [git push]}\n",
            "rings: {3: {allow_commands: [sh]}}\napprovals: {commands: [rm -r], prompt: no}\n",
            "scan: {own: {penalty: 0.1, patterns: ['(?i)^a+[b-d]{2}$']}}\nmonitors: {upload: 10m}\n",
            "elevation: {ttl: 5m, max_ttl: 1h, keys: [key.pem]}\n",
            "notify: {command: [tell, now]}\nalerts: {failure_rate: 0.5, min_runs: unlimited}\n"};
}

Strings saga_seeds() {
    return {"saga:\n  id: release\n  steps:\n    - {id: a, profile: build, run: make, undo: [make, clean]}\n"
            "    - {id: b, risk_level: low, run: x, check: y, depends_on: [a], retries: 1, timeout: 5s}\n",
            "name: two at once\nsteps:\n- {id: a, run: x, depends_on: [f]}\n- {id: b, run: x, agent: p}\n"
            "- {id: c, execute_api: /c, undo_api: /d, action_id: e.f, depends_on: [d]}\n- {id: d, run: x}\n"
            "fan_outs:\n- {id: f, steps: [b, c], policy: quorum, quorum: 1}\n"};
}

Strings submission_seeds() {
    return {R"({"command":["ls","-l"],"files":{"a/b":"c"},"stdin":"x","ring":3,"limits":{"memory":"64m"}})",
            R"({"language":"python","code":"1","args":["a"],"timeout":1.5,"wait":false,"agent_id":"a"})",
            R"({"command":"ls","risk_level":"high","network":"none","workspace_mode":"ro","action":"a.b"})"};
}

} // namespace

Targets document_targets() {
    return {
        {"profile", takes_profile, profile_seeds},
        {"profile-rewrite", takes_profile_to_rewrite, profile_seeds},
        {"config", takes_config, config_seeds},
        {"saga", takes_saga, saga_seeds},
        {"json", takes_json, submission_seeds},
        {"git-config", takes_git_config,
         [] {
             return Strings{"[user]\n\tname = \"A \\\"B\\\"\" ; c\n",
                            "[user]name=a\n[includeIf \"gitdir/i:/work/\"]\npath = git\n"};
         }},
        {"audit", takes_audit_lines, [] { return Strings{two_events()}; }},
        {"submission", takes_submission, submission_seeds},
    };
}

} // namespace agtsbx::fuzz
