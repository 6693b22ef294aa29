// A request, or code that lowers its level, never gets what the same run would be denied without it.

#include "base/paths.h"
#include "run/preparation.h"
#include "support/random_profiles.h"
#include "support/scratch.h"

#include <doctest/doctest.h>
#include <random>

namespace agtsbx {
namespace {

/// Things that a run may do, in words. They are found by asking the plan, and not by comparing profiles.
class Permissions {
public:
    Permissions(const Policy& policy, const Plan& plan, const std::string& top) {
        add_files(plan, top);
        add_network(plan.network);
        add_commands(policy.rules(), plan);
        add_languages(policy.rules());
        add_limits(policy.rules(), plan);
        add_oversight(policy.rules(), plan);
        add_simple_rules(policy.rules());
        for (const char* name : {"A_1", "A_2", "AB", "B", "C", "D"}) {
            allow(plan.environment.contains(name), "see {}={}", name, value_of(plan.environment, name));
        }
    }

    [[nodiscard]] std::string beyond(const Permissions& other) const {
        Strings more;
        std::ranges::set_difference(words_, other.words_, std::back_inserter(more));
        return join(more, "; ");
    }

private:
    template <typename... Args>
    void allow(bool is_allowed, fmt::format_string<Args...> words, Args&&... args) {
        if (is_allowed) {
            words_.insert(fmt::format(words, std::forward<Args>(args)...));
        }
    }

    void add_files(const Plan& plan, const std::string& top) {
        for (const std::string& name : split("work/file work/.env work/.env.example work/sub/file data/file "
                                             "data/sub/file other/file tools/file profiles/low-risk.yaml")) {
            for (const std::string& place : plan.view.places_of(join_path(top, name))) {
                allow(true, "read {}", name);
                allow(plan.view.is_writable(place) && plan.view.provider_of(place)->second.keeps_writes(),
                      "write {}", name);
            }
        }
        allow(plan.view.shows("/etc/fstab"), "read all of /etc");
        allow(plan.view.find("/tmp")->executable, "run files in /tmp");
    }

    void add_network(const NetworkPlan& network) {
        const bool is_host = network.mode == NetworkMode::host;
        allow(is_host, "use the host's network");
        allow(network.loopback, "use loopback");
        for (const Port port : {Port(8001), Port(8002)}) {
            allow(is_host || contains(network.published_ports, port), "publish {}", port);
        }
        for (const char* name : {"", "a.test", "x.a.test", "b.test"}) {
            for (const char* address : {"203.0.113.1", "10.1.2.3", "169.254.1.1"}) {
                for (const Port port : {Port(22), Port(443), Port(8080)}) {
                    const Destination to{name, parse_address(address).value_or(Address()), port};
                    allow(is_host || !judge_connection(network.rules, to, false), "reach {} at {}", to.text(),
                          address);
                    allow(is_host || !judge_unresolved(network.rules, to), "reach {} by proxy", to.text());
                }
            }
        }
    }

    void add_commands(const Profile& profile, const Plan& plan) {
        const ExecRules& exec = plan.exec;
        for (const std::string& line : split("cat,git,git push,curl,az,cc,pip install,sh,uname", ",")) {
            const Strings argv = split(line);
            const bool is_listed = !profile.only_commands || contains(*profile.only_commands, argv.front()) ||
                                   is_within_any("/usr/bin/" + argv.front(), profile.only_paths);
            const bool may_run = is_listed && !judge_command(exec.denied, {argv.front()}, argv);
            allow(may_run, "run {}", line);
            allow(may_run && (!exec.confined || contains(profile.shell_tools, argv.front())), "start {}",
                  line);
        }
        allow(plan.filter.debugging, "debug");
        allow(!profile.apparmor.value, "do without AppArmor");
        allow(profile.compilation.value, "compile");
    }

    void add_languages(const Profile& profile) {
        for (const std::string& word : split(enum_words<Language>)) {
            const auto found = profile.languages.find(parse_language(word));
            const LanguageRules rules = found == profile.languages.end() ? LanguageRules() : found->second;
            allow(rules.enabled.value, "use {}", word);
            allow(!rules.restricted, "use {} unrestricted", word);
            allow(true, "use the image '{}' for {}", rules.image, word);
            for (const std::string& module : split("os os.path json fs fs/promises")) {
                const auto covers_it = [&](const std::string& package) {
                    return module == package || module.starts_with(package + (word == "node" ? "/" : "."));
                };
                allow(std::ranges::none_of(rules.blocked_modules, covers_it) &&
                          (!rules.allowed_modules || std::ranges::any_of(*rules.allowed_modules, covers_it)),
                      "import {} in {}", module, word);
            }
        }
    }

    void add_limits(const Profile& profile, const Plan& plan) {
        const Quotas& quotas = profile.quotas;
        std::map<std::string_view, Limit> limits = {{"runs an hour", quotas.runs_per_hour.value},
                                                    {"runs a day", quotas.runs_per_day.value},
                                                    {"CPU an hour", quotas.cpu_ms_per_hour.value}};
        for (const LimitKind& kind : limit_kinds()) {
            limits[kind.title] = (plan.limits.*kind.member).value;
        }
        for (std::uint64_t amount = 1; amount < (1ULL << 36U); amount *= 2) {
            for (const auto& [title, limit] : limits) {
                allow(amount <= limit.value_or(UINT64_MAX), "use {} of {}", amount, title);
            }
            allow(amount >= quotas.cooldown_ms.value.value_or(0), "run again after {}", amount);
        }
    }

    void add_oversight(const Profile& profile, const Plan& plan) {
        Strings watched = monitor_names(plan.monitoring);
        append(watched, kill_switch_names(plan.monitoring));
        for (const std::string& name :
             split(fmt::format("syscall_monitoring file_access_monitoring network_attempt_detection "
                               "privilege_escalation_detection detect_anomalies {} {}",
                               enum_words<ThreatPattern>, enum_words<KillSwitch>))) {
            allow(!contains(watched, name), "escape {}", name);
        }
        allow(!plan.record_output, "print unrecorded");
        allow(!profile.alert_on_violations, "violate without an alert");
    }

    /// So that a new row of the option table is covered before the plan is asked about it.
    void add_simple_rules(const Profile& profile) {
        static const std::map<std::string, Strings> samples = test::profile_samples();
        for (const OptionRow& row : option_table()) {
            if (!row.rule) {
                continue;
            }
            const SimpleRule& rule = *row.rule;
            const Strings held = words_of(rule.get(profile));
            const bool is_list = rule.type == SimpleRule::Type::list;
            for (const std::string& word : split(join(samples.at(std::string(rule.key)), " "), "[], '")) {
                allow(is_list ? contains(held, word) == (rule.effect == RuleEffect::allows)
                              : !rule.allows_more(rule_value({word}, ""), rule.get(profile)),
                      "{} as to {}", rule.key, word);
            }
        }
    }

    std::set<std::string> words_;
};

/// An operator with profiles and options of their own.
struct Operator {
    test::Scratch top;
    Host host;
    std::mt19937 random; // NOLINT(cert-msc32-c,cert-msc51-cpp): each round seeds it.
    std::map<std::string, Strings> samples = test::profile_samples();

    Operator() {
        for (const std::string& name : split("work/file work/.env work/.env.example work/sub/file data/file "
                                             "data/sub/file other/file tools/file home/file")) {
            top.write(name, "");
        }
        top.link("data/out-link", "../other");
        host.environment = {
            {"PATH", top.path("tools") + ":/usr/bin"}, {"A_1", "1"}, {"A_2", "2"}, {"AB", "3"}, {"B", "4"}};
        host.home = top.path("home");
        host.caller = {1234, 1234};
        host.most_open_files = 1U << 20U;
        stand_in("work");
    }

    void stand_in(const char* folder) {
        host.current_folder = normalise(top.path(folder));
        host.profile_search = {{top.path("profiles")}, host.home, host.current_folder};
    }

    bool one_in(unsigned count) { return random() % count == 0; }

    template <typename Enum>
    std::optional<Enum> maybe(std::initializer_list<Enum> values) {
        return one_in(3) ? std::optional(values.begin()[random() % values.size()]) : std::nullopt;
    }

    /// Returns their text. All draw on the same few keys, so that they often disagree about one.
    std::string write_profiles() {
        Strings keys;
        for (const auto& [key, values] : samples) {
            if (one_in(key.starts_with("filesystem.") || key == "network.allow" ? 3 : 6)) {
                keys.push_back(key);
            }
        }
        std::string all;
        for (const std::string& level : split(enum_words<RiskLevel>)) {
            std::map<std::string, std::string> settings = {{"risk_level", level}};
            for (const std::string& key : keys) {
                if (!one_in(3)) {
                    settings[key] = samples[key][random() % samples[key].size()];
                }
            }
            all += test::yaml_of(settings) + "---\n";
            top.write("profiles/" + level + "-risk.yaml", test::yaml_of(settings));
        }
        return all;
    }

    Request draw_options() {
        stand_in(one_in(4) ? "." : "work"); // The top holds the home, so it is no workspace.
        Request request;
        request.job.arguments = {"true"};
        request.narrowing.emplace();
        request.ring = maybe({Ring::privileged, Ring::standard});
        request.workspace_mode = maybe({WorkspaceMode::read_only, WorkspaceMode::read_write});
        request.workspace = one_in(4) ? std::optional(top.path("work")) : std::nullopt;
        if (one_in(4)) {
            request.paths = {
                {top.path(one_in(2) ? "data" : "work/sub"), one_in(3) ? "/mnt" : "", one_in(2), "--ro"}};
        }
        if (one_in(6)) {
            request.workspace = top.path("work/sub");
            request.paths = {{top.path("work"), "", true, "--rw"}};
        }
        if (one_in(4)) {
            request.network_rules = {parse_network_rule("b.test", "--allow-net")};
        }
        if (one_in(4)) {
            request.allowed_commands = {parse_command_rule("curl", "", "")};
            request.allowed_modules = {"os"};
            request.hidden_patterns = {"sub/file"};
        }
        host.config.ring_lists.clear();
        if (one_in(4)) {
            host.config.ring_lists[Ring::standard].denied_commands = {
                parse_command_rule("uname", "rings.2", "")};
        }
        return request;
    }

    /// Nothing if the run is refused.
    [[nodiscard]] std::optional<Permissions> permissions_of(const Request& request,
                                                            Score penalty = {}) const {
        try {
            const Policy policy =
                make_policy(request, agent_trust_on(host, request, {}, {"", penalty, {}}), host.config);
            return Permissions(policy, make_plan(policy, host, {}), top.path());
        } catch (const Error&) {
            return std::nullopt;
        }
    }
};

} // namespace

TEST_CASE("the test that nothing widens has values for every key of a profile") {
    const auto samples = test::profile_samples();
    for (const std::string& key : profile_key_names()) {
        CAPTURE(key);
        CHECK_NE(samples.contains(key), contains(split(test::keys_that_allow_nothing), key));
    }
}

TEST_CASE_FIXTURE(Operator, "neither a request nor its code widens what the operator allows") {
    constexpr unsigned rounds = 300;
    unsigned compared = 0;
    for (unsigned seed = 1; seed <= rounds; ++seed) {
        random.seed(seed);
        const std::string profiles = write_profiles();
        Request request = draw_options();
        const bool by_scan = one_in(4);
        request.score = by_scan ? std::optional(Score{900}) : std::nullopt;
        request.level =
            by_scan ? std::nullopt : std::optional(one_in(4) ? RiskLevel::medium : RiskLevel::low);
        const std::optional<Permissions> widest = permissions_of(request);
        request.narrowing = {
            by_scan || one_in(6) ? std::nullopt
                                 : std::optional(one_in(3) ? RiskLevel::high : RiskLevel::medium),
            maybe({Ring::standard, Ring::confined}),
            one_in(3) ? maybe({NetworkMode::none}) : std::nullopt,
            one_in(2) ? maybe({WorkspaceMode::none, WorkspaceMode::read_only}) : std::nullopt,
            {}};
        const std::optional<Permissions> given =
            widest ? permissions_of(request, Score{one_in(2) ? 200 : 500}) : std::nullopt;
        if (widest && given) {
            CAPTURE(seed);
            CAPTURE(profiles);
            REQUIRE_EQ(given->beyond(*widest), "");
            ++compared;
        }
    }
    CHECK_GT(compared, rounds / 2);
}

TEST_CASE_FIXTURE(Operator, "among the built-in profiles, a request gets all of the level that it asks for") {
    for (const RiskLevel level : {RiskLevel::medium, RiskLevel::high}) {
        Request request;
        request.job.arguments = {"true"};
        request.level = level;
        const std::optional<Permissions> named = permissions_of(request);
        for (const RiskLevel ceiling : {RiskLevel::low, RiskLevel::medium}) {
            request.level = ceiling;
            request.narrowing.emplace().level = level;
            const std::optional<Permissions> asked = permissions_of(request);
            CHECK_EQ(named && asked ? named->beyond(*asked) + asked->beyond(*named) : "refused", "");
        }
    }
}

} // namespace agtsbx
