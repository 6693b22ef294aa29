#include "policy/rules/policy.h"

#include "base/cancellation.h"
#include "base/clock.h"
#include "base/paths.h"
#include "base/units.h"
#include "policy/options/table.h"
#include "policy/rules/ceiling.h"
#include "policy/rules/intersection.h"
#include "policy/rules/network_options.h"
#include "policy/rules/operator_rules.h"
#include "policy/rules/row_rules.h"

#include <array>

namespace agtsbx {
namespace {

Language language_of(const std::string& file) {
    constexpr std::array<std::pair<std::string_view, Language>, 5> endings = {{
        {"py", Language::python},
        {"js mjs cjs", Language::node},
        {"sh bash", Language::bash},
        {"go", Language::go},
        {"rs", Language::rust},
    }};
    const std::size_t dot = file.rfind('.');
    for (const auto& [words, language] : endings) {
        if (dot != std::string::npos && contains(split(words), lowercase(file.substr(dot + 1)))) {
            return language;
        }
    }
    throw InputError("--code: cannot tell the language of {}; add --language {}", quote(file),
                     join(split(enum_words<Language>), "|"));
}

void override_commands(Profile& profile, const Request& request) {
    if (request.only_commands) {
        Strings names = profile.only_commands.value_or(Strings());
        append(names, *request.only_commands);
        profile.only_commands = names;
        profile.only_origin = "--only";
    }
    for (const CommandRule& rule : request.denied_commands) {
        add_rule(profile.denied_commands, rule);
    }
    // A denial's hint says to add --allow-command, so that has to win over --deny too. But
    // "--allow-command git --deny 'git push'" means both.
    for (const CommandRule& allowed : request.allowed_commands) {
        cancellation_point();
        at_place("--allow-command", [&] { lift_rule(profile.denied_commands, allowed); });
        add_once(profile.allowed_commands, allowed.name);
        for (const CommandRule& rule : request.denied_commands) {
            if (rule.name == allowed.name && rule.arguments.size() > allowed.arguments.size()) {
                add_rule(profile.denied_commands, rule);
            }
        }
        if (profile.only_commands) {
            add_once(*profile.only_commands, allowed.name);
        }
    }
}

/// execution.shell_access is about what the command starts, so it spares a shell that the caller asked for.
void spare_requested_shell(Profile& profile, const Job& job) {
    if (asks_for_shell(job)) {
        std::erase_if(profile.denied_commands,
                      [](const CommandRule& rule) { return rule.key == "execution.shell_access"; });
    }
}

void override_profile(Profile& profile, const Request& request) {
    for (const auto& [kind, value] : request.limits) {
        profile.limits.*kind->member = {value, fmt::format("--{}", kind->option)};
    }
    if (request.workspace_mode) {
        profile.workspace = {*request.workspace_mode, "--workspace-mode"};
    } else if (request.is_staged()) {
        profile.workspace = {WorkspaceMode::read_write, request.stage ? "--stage" : "--session"};
    } else if (request.workspace && profile.workspace.value == WorkspaceMode::none) {
        profile.workspace = {WorkspaceMode::read_only, "--workspace"};
    }
    for (const std::string& pattern : request.hidden_patterns) {
        profile.hidden_patterns.push_back({pattern, "--hide"});
    }
    for (const std::string& name : request.allowed_modules) {
        cancellation_point();
        for (auto& [language, rules] : profile.languages) {
            allow_module(rules, name);
        }
    }
    profile.monitoring.files = profile.monitoring.files || request.tracing != Tracing::off;
    spare_requested_shell(profile, request.job);
    override_commands(profile, request);
}

void check_staging(const Request& request) {
    const WorkspaceMode mode = request.workspace_mode.value_or(WorkspaceMode::read_write);
    if (request.stage && request.session) {
        throw InputError("--stage and --session each say where the writes wait; give one");
    }
    if (request.is_staged() && (mode == WorkspaceMode::none || mode == WorkspaceMode::scratch)) {
        throw InputError("--workspace-mode {} would leave nothing to stage; give ro or rw", word_for(mode));
    }
    if (request.is_staged() && (!request.backend.builds_root || request.export_format)) {
        throw Refusal(Reason::backend_unsupported,
                      "a stage needs a mount namespace of agtsbx's own, which {} lacks",
                      request.backend_text());
    }
    if (!request.is_staged() && std::ranges::any_of(request.limits, [](const LimitOverride& limit) {
            return limit.kind->member == &Limits::stage_bytes;
        })) {
        throw InputError("--storage bounds the writes of --stage or --session, and neither is given");
    }
}

/// A live sandbox has defaults of its own, and a single run is refused what only a live one can use.
void apply_lifetime(Profile& profile, const Request& request) {
    // A server's own options serve both kinds, so there only the client's count.
    for (const LimitOverride& limit : request.narrowing ? request.narrowing->limits : request.limits) {
        if (limit.kind->is_for_live_sandbox && !request.live_name) {
            throw InputError("--{} is for a live sandbox, which `agtsbx start` makes", limit.kind->option);
        }
    }
    Limits& limits = profile.limits;
    if (!request.live_name) {
        limits.lifetime_ms = limits.idle_ms = {};
        return;
    }
    const auto by_default = [](auto& setting, auto value) {
        if (setting.origin.empty()) {
            setting = {value, "the default for a live sandbox"};
        }
    };
    by_default(limits.lifetime_ms, Limit(day_ms));
    by_default(limits.idle_ms, Limit(hour_ms));
    by_default(profile.on_limit, OnLimit::process);
}

void check_variables(const Profile& profile, const std::vector<VariableRequest>& variables) {
    std::map<std::string, std::string> fixed;
    for (const auto& [name, origin] : profile.fixed_variables) {
        fixed.emplace(name, origin);
    }
    for (const VariableRequest& variable : variables) {
        if (!profile.custom_variables.value) {
            throw Refusal(Reason::profile_forbids,
                          "--env is refused: environment.allow_custom_env is false ({})",
                          profile.custom_variables.origin);
        }
        const std::string prefix = variable.name.substr(0, variable.name.find('*'));
        const auto match = fixed.lower_bound(prefix);
        if (match != fixed.end() &&
            (prefix == variable.name ? match->first == prefix : match->first.starts_with(prefix))) {
            throw Refusal(Reason::profile_forbids,
                          "--env {} is refused: environment.restricted_env has {} ({})", variable.name,
                          match->first, match->second);
        }
    }
}

void check_language(const Profile& profile, Language language, Ring ring) {
    const std::string word = word_for(language);
    if (const auto rules = profile.languages.find(language);
        rules != profile.languages.end() && !rules->second.enabled.value) {
        throw Refusal(Reason::language_forbidden, "{0} is refused: languages.{0}.enabled is false ({1})",
                      word, rules->second.enabled.origin);
    }
    if (!is_compiled(language)) {
        return;
    }
    if (!profile.compilation.value) {
        throw Refusal(
            Reason::language_forbidden,
            "{} is refused at {} risk: it needs a compiler, and execution.allow_compilation is false ({})",
            word, word_for(profile.level), profile.compilation.origin);
    }
    if (ring == Ring::confined) {
        throw JobBreach(2, "{} is refused: a compiler starts other programs, and ring 3 starts none", word);
    }
    if ((profile.only_commands && !contains(profile.only_paths, "/tmp")) || profile.noexec_temp) {
        throw Refusal(Reason::language_forbidden,
                      "{} is refused: {} would keep the compiled program from running", word,
                      profile.only_commands ? "--only (commands.only)" : "filesystem.noexec_tmp");
    }
}

void refuse_files_beyond_ring_3(const Request& request) {
    const auto refuse = [](std::string_view option) {
        throw RingBreach(2,
                         "{} is refused: ring 3 sees only paths named by --ro, and its results leave by "
                         "--out; --ring 2 allows it",
                         option);
    };
    if (request.is_staged()) {
        refuse(request.stage ? "--stage" : "--session");
    }
    for (const NamedPath& path : request.paths) {
        if (path.writable) {
            refuse(path.origin + " " + path.source);
        }
    }
    if (request.workspace_mode.value_or(WorkspaceMode::none) != WorkspaceMode::none) {
        refuse("--workspace-mode");
    }
    if (request.workspace && !request.workspace_mode) {
        refuse("--workspace");
    }
}

void cut_down_to_ring_3(Policy& policy) {
    Profile& profile = policy.agent_trust.profile;
    if (profile.workspace.value != WorkspaceMode::none) {
        profile.workspace = {WorkspaceMode::none, "ring 3"};
    }
    for (NamedPath& path : profile.paths) {
        if (std::exchange(path.writable, false)) {
            policy.notices.push_back(fmt::format("{} ({}) is read-only, because ring 3 writes no host file",
                                                 path.source, path.origin));
        }
    }
}

Policy apply_options(const Request& request, const AgentTrust& agent_trust, const Config& config) {
    Policy policy{request, agent_trust};
    policy.request.job = request.live_name ? Job() : completed(request.job);
    check_staging(request);
    trim_options(policy.request, policy.ring());
    apply_action(policy, config);
    if (policy.ring() == Ring::confined) {
        refuse_files_beyond_ring_3(policy.request);
    }
    for (const OptionRow& row : option_table()) {
        refuse_beyond_ring(row, policy.request, policy.ring());
        apply_rule(row, policy);
    }
    override_profile(policy.agent_trust.profile, policy.request);
    apply_lifetime(policy.agent_trust.profile, policy.request);
    apply_command_lists(policy, config);
    apply_network_options(policy);
    check_variables(policy.rules(), request.variables);
    if (const std::optional<Language> language = policy.request.job.language) {
        check_language(policy.rules(), *language, policy.ring());
    }
    if (policy.ring() == Ring::confined) {
        cut_down_to_ring_3(policy);
    }
    return policy;
}

} // namespace

void Policy::narrow_workspace(const Sourced<WorkspaceMode>& mode) {
    Sourced<WorkspaceMode>& own = agent_trust.profile.workspace;
    const WorkspaceMode wider = std::max(own.value, mode.value);
    own = mode.value < own.value ? mode : own;
    lost_unwritable_workspace =
        lost_unwritable_workspace || (own.value == WorkspaceMode::none &&
                                      (wider == WorkspaceMode::read_only || wider == WorkspaceMode::scratch));
}

Job completed(Job job) {
    if (job.shell_string && job.code_file) {
        throw InputError("-c and --code each say what to run; give one");
    }
    if (job.language && !job.code_file) {
        throw InputError("--language needs --code FILE");
    }
    if (job.arguments.empty() && !job.shell_string && !job.code_file) {
        throw InputError("no command was given; write it after --, or use -c or --code (see agtsbx --help)");
    }
    if (job.code_file && !job.language) {
        job.language = language_of(*job.code_file);
    }
    return job;
}

void check_command(const Policy& policy, const CommandRequest& command) {
    std::vector<VariableRequest> variables;
    for (const auto& [name, value] : command.variables) {
        variables.push_back({name, value});
    }
    check_variables(policy.rules(), variables);
    if (const std::optional<Language> language = command.job.language) {
        check_language(policy.rules(), *language, policy.ring());
    }
}

bool asks_for_shell(const Job& job) {
    return job.shell_string || job.language == Language::bash ||
           (!job.code_file && !job.arguments.empty() &&
            contains(shell_names(), name_of(job.arguments.front())));
}

bool is_compiled(Language language) {
    return language == Language::go || language == Language::rust;
}

Policy make_policy(const Request& request, const AgentTrust& agent_trust, const Config& config) {
    Policy policy = apply_options(request, agent_trust, config);
    // Each side gets the options first, since an option can take away from one profile and add to another.
    // The outermost ceiling comes last, so that it decides where values differ and neither is narrower.
    for (auto ceiling = agent_trust.ceilings.rbegin(); ceiling != agent_trust.ceilings.rend(); ++ceiling) {
        AgentTrust wider = agent_trust;
        wider.profile = ceiling->profile;
        wider.ring = ceiling->ring.value < agent_trust.ring.value ? ceiling->ring : agent_trust.ring;
        intersect(policy, apply_options(request, wider, config));
    }
    narrow_policy(policy);
    return policy;
}

} // namespace agtsbx
