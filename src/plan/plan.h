#pragma once

#include "model/result.h"
#include "plan/host.h"
#include "plan/network_plan.h"
#include "plan/view.h"
#include "policy/rules/policy.h"
#include "seccomp/variant.h"

namespace agtsbx {

/// Where things are, as the command sees them.
struct Places {
    std::string own = "/.agtsbx"; ///< What agtsbx provides: shims, module guards, code from standard input.
    std::string temp = "/tmp";
    std::string home = "/home/sandbox";
    std::string job = "/job"; ///< Holds a request's files, if it has any.
    std::string out;          ///< Empty without --out.
    std::string workspace;    ///< Empty without one.
    std::string start;        ///< The command's first folder.
    /// A host folder that is made for the run. Without namespaces it holds the first four, and for Docker
    /// what is mounted in.
    std::string run_folder;

    [[nodiscard]] std::string shims() const { return own + "/bin"; }
    /// agtsbx itself, as an engine's guest or for file operations, and a guest's pipe for the module guard.
    [[nodiscard]] std::string guest() const { return own + "/guest"; }
    [[nodiscard]] std::string guard_pipe() const { return own + "/guard/pipe/report"; }
    /// In a live sandbox, it has a folder for each command that brings files.
    [[nodiscard]] std::string jobs() const { return own + "/jobs"; }
};

/// Who the command is inside, and who that is on the host.
struct Identity {
    User inside;
    User outside;
    User gateway = {};     ///< The host user that the gateway runs as.
    bool switched = false; ///< The caller is root, and becomes `outside`.
    bool idmapped = false; ///< Nodes that are used `as_owner` get an idmap.
};

/// One program that init starts. Each runs only if the one before it succeeded; the last is the command.
struct Step {
    std::string program;
    Strings argv;
    /// In an image, the guest starts the first of these that is on its PATH.
    Strings names = {};
};

/// What the supervisor does about programs that the command tries to start.
struct ExecRules {
    enum class Mode { any, listed, none };
    Mode mode = Mode::any;
    CommandRules denied;
    Strings listed_names;
    Strings listed_files; ///< What those names lead to, inside.
    Strings listed_paths; ///< Programs, and folders of them, that need not exist yet.
    std::string list_fixed_by;
    bool confined = false; ///< Ring 3.
    std::string ring_cure; ///< What would take the run out of it.
    /// Where the shim stands, and for which denied name.
    std::map<std::string, std::string> shims;
};

/// What Landlock grants beneath a path inside.
struct PathGrant {
    std::string path;
    bool list = false;
    bool read = false;
    bool write = false;
    bool execute = false;
};

/// A host path that git would obey, and that cannot be covered. After the run it is put back as it was.
struct GuardedPath {
    std::string path;
    std::string rule;
    bool exists = false;
};

/// The rules for the code's own imports.
struct ModuleGuard {
    Language language;
    LanguageRules rules;
};

/// Where a staged run's writes wait.
struct Staging {
    std::string title; ///< Such as "the stage s".
    std::string workspace;
    std::string own_folder = {};      ///< Holds "upper" and "work" for overlayfs, or the copy in "tree".
    std::string committed_layer = {}; ///< What a session has committed; or empty.
    bool by_copy = false;
    std::string read_only_because = {};
    std::vector<Sourced<std::string>> hidden_paths = {};

    /// From the top down.
    [[nodiscard]] Strings layers() const {
        return committed_layer.empty() ? Strings{own_folder + "/upper"}
                                       : Strings{own_folder + "/upper", committed_layer};
    }
};

/// The host's folders that a staged workspace is mounted from.
struct StageSources {
    Node own;
    std::optional<Node> committed;
    bool by_copy = false;
};

/// The program that makes the sandbox, where agtsbx does not.
struct EnginePlan {
    std::string program; ///< Its path; empty for an export.
    std::string runtime; ///< For Docker to run, or Kubernetes's RuntimeClass; or empty.
    std::string image;
    bool is_gvisor = false;
    bool is_podman = false;
    bool is_rootless = false;       ///< Docker or Podman runs as the caller, in a user namespace.
    bool is_unreachable = false;    ///< Docker's daemon did not answer.
    bool disables_selinux = false;  ///< For this container, which could otherwise read none of its mounts.
    Limit cpu_quota = std::nullopt; ///< What Docker or Podman is asked for, in thousandths of a CPU.
};

/// A --seccomp file, as BPF programs.
struct CustomFilter {
    std::string file; ///< Empty without one.
    std::string guards;
    std::string allowlist;
};

/// What docker/Dockerfile.sandbox is to be tagged as.
constexpr const char* default_image = "agtsbx-sandbox";
constexpr const char* apparmor_profile_name = "agt-sandbox-profile";

/// All that a launch will do. The launcher and the preview read this and nothing else.
struct Plan {
    Backend backend = backends::native;
    EnginePlan engine;
    Strings command; ///< As the caller would write it.
    std::vector<Step> steps;
    /// The sandbox has no command of its own, and takes them later; see plan/command_plan.h.
    bool is_live = false;
    Strings search_path; ///< Where a live sandbox looks for those. With an image, the guest knows.
    /// Set when the command is denied or missing, so that there is nothing to launch.
    std::optional<Ending> obstacle;
    std::optional<Denial> obstacle_denial;

    Identity identity;
    Places places;
    View view;
    std::optional<StageSources> stage;
    Environment environment;
    Limits limits;
    OnLimit on_limit = OnLimit::sandbox;
    unsigned cpus = 0;      ///< How many processors the command is shown; 0: all.
    unsigned io_weight = 0; ///< For an engine that has them, from 10 to 1000.
    NetworkPlan network;
    FilterVariant filter;
    CustomFilter custom_filter;
    bool enters_apparmor = false;
    std::string apparmor_note;
    ExecRules exec;
    Monitoring monitoring;
    int landlock_abi = 0; ///< 0: Landlock is not used.
    std::string landlock_note;
    std::vector<PathGrant> grants;
    std::optional<ModuleGuard> module_guard;
    std::vector<GuardedPath> guarded_paths;
    Strings protected_paths; ///< Host paths that --out must not write either.
    std::vector<Layer> required_layers;
    bool record_output = false;

    Strings notices;  ///< Said to the caller before the run.
    Strings not_held; ///< What the policy asks for and this back end cannot do.
};

/// What a run brings besides its policy.
struct RunInputs {
    std::string run_id;
    std::string code;     ///< The content of --code.
    Strings output_files; ///< Host files that agtsbx writes for this run, which the command must not.
    Environment placeholders = {}; ///< For --secret: what the command gets in place of each value.
    std::string certificates = {}; ///< For --secret: what the command is to trust.
    std::optional<Staging> staging = {};
};

/// Reads the host and changes nothing. Throws InputError or Refusal.
[[nodiscard]] Plan make_plan(const Policy& policy, const Host& host, const RunInputs& inputs);

/// The name of the folder, or cgroup, that belongs to a run.
[[nodiscard]] std::string folder_name_for(const std::string& run_id);

/// Where on the host a run keeps files, if it has to.
[[nodiscard]] std::string run_folder_for(const Host& host, const std::string& run_id);

/// The host folder that holds a kept HOME.
[[nodiscard]] std::string kept_home_folder(const Policy& policy, const Host& host);

} // namespace agtsbx
