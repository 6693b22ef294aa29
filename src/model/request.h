#pragma once

#include "model/backend.h"
#include "model/profile.h"

#include <array>
#include <map>

namespace agtsbx {

enum class ExportFormat { oci, seccomp, apparmor, k8s };
template <>
inline constexpr std::string_view enum_words<ExportFormat> = "oci seccomp apparmor k8s";

enum class Layer {
    namespaces,
    seccomp,
    capabilities,
    no_new_privileges,
    landlock,
    cgroup,
    apparmor,
    non_root
};
template <>
inline constexpr std::string_view enum_words<Layer> =
    "namespaces seccomp capabilities no_new_privileges landlock cgroup apparmor non_root";

/// `all` also keeps what succeeded, to learn from.
enum class Tracing { off, failures, all };

/// What is to run. Exactly one of a command, a shell string and a code file is given.
struct Job {
    Strings arguments; ///< The command, or the arguments of the shell string or the code.
    std::optional<std::string> shell_string;
    std::optional<std::string> code_file; ///< "-" for standard input.
    std::optional<Language> language;
    // These come with a request to a server.
    std::optional<std::string> code = {}; ///< In place of standard input, for a code file of "-".
    std::string input = {};
    std::map<std::string, std::string> files = {}; ///< By relative path.
};

/// The names of a language's interpreter or compiler, the usual one first.
[[nodiscard]] inline Strings programs_for(Language language) {
    constexpr std::array<std::string_view, 5> names = {"python3 python", "node nodejs", "bash", "go",
                                                       "rustc"};
    return split(names.at(static_cast<std::size_t>(language)));
}

struct LimitOverride {
    const LimitKind* kind;
    Limit value;
};

/// What an option or a request says of one of the `SimpleRules`.
struct RuleOverride {
    std::string_view key; ///< The rule's profile key.
    Strings words;        ///< One, unless the rule is a list.
};

/// A variable to pass on from the caller, or to set.
struct VariableRequest {
    std::string name;
    std::optional<std::string> value;
};

/// What an agent asks of a server. The rest of the request is the operator's, and is a ceiling for this.
struct Narrowing {
    std::optional<RiskLevel> level;
    std::optional<Ring> ring;
    std::optional<NetworkMode> network;
    std::optional<WorkspaceMode> workspace_mode;
    std::vector<LimitOverride> limits;
    std::vector<RuleOverride> rules = {};
};

/// What the caller asks for, before any profile or ring is consulted. Paths are as the caller wrote them.
struct Request {
    Job job;
    /// Set for a sandbox that stays, and takes its commands later. It is that sandbox's name.
    std::optional<std::string> live_name;
    std::optional<Narrowing> narrowing;
    /// Under a server or in a saga, the agent brings the job and has no say in the options.
    bool operator_chose_options = false;
    bool operator_chose_action = false;

    std::optional<RiskLevel> level;
    bool level_from_score = false;
    std::optional<Sourced<std::string>> profile;
    std::optional<Score> score;
    bool consensus = false;
    bool ring_from_agent = false; ///< The stored score picks the ring even beside a level or a profile.
    std::optional<Ring> ring;
    std::optional<std::string> agent_id;
    std::optional<std::string> action;
    std::optional<std::string> config_file;

    std::vector<LimitOverride> limits;
    std::vector<RuleOverride> rules;

    std::optional<std::string> workspace;
    std::optional<WorkspaceMode> workspace_mode;
    std::optional<std::string> workdir;
    std::optional<std::string> out_folder;
    std::optional<std::string> kept_home;
    std::optional<std::string> stage;
    std::optional<std::string> session;
    Strings protected_files; ///< Host files that later runs will obey.
    std::vector<NamedPath> paths;
    Strings hidden_patterns;
    Strings devices;

    CommandRules denied_commands;
    CommandRules allowed_commands;
    std::optional<Strings> only_commands;
    Strings allowed_modules;
    std::vector<VariableRequest> variables;

    std::optional<NetworkMode> network;
    NetworkRules network_rules;
    std::vector<Port> host_ports;
    std::vector<Port> published_ports;
    std::vector<SecretRule> secrets;

    Tracing tracing = Tracing::off;

    Backend backend = backends::native;
    std::optional<ExportFormat> export_format; ///< Set if the plan is only to be written down.
    std::optional<std::string> runtime;
    std::optional<std::string> image;
    std::optional<std::string> seccomp_file;
    std::vector<Layer> required_layers;

    [[nodiscard]] bool is_staged() const { return stage || session; }

    /// As the caller wrote it: "--backend docker" or "export k8s".
    [[nodiscard]] std::string backend_text() const {
        return export_format ? "export " + word_for(*export_format)
                             : "--backend " + std::string(backend.name);
    }
};

} // namespace agtsbx
