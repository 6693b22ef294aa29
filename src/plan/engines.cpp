// What each back end can be asked for, and which program carries the plan out.

#include "base/escape.h"
#include "base/paths.h"
#include "plan/docker_probe.h"
#include "plan/draft.h"
#include "plan/named_paths.h"

namespace agtsbx {
namespace {

bool may_be_planted(const Draft& draft, const Resolution& file) {
    return is_within_any(file.path, draft.untrusted) || first_link_within(file, draft.untrusted) != nullptr;
}

/// As the caller's shell would find it, but never where an earlier run could have put it.
std::optional<std::string> find_engine(const Draft& draft, const std::string& name) {
    const std::string path =
        value_of(draft.host.environment, "PATH") + ":/usr/local/bin:/usr/local/sbin:/usr/bin:/usr/sbin";
    for (const std::string& folder :
         contains(name, '/') ? Strings{draft.host.current_folder} : split(path, ":")) {
        const Resolution program = resolve(join_path(join_path(draft.host.current_folder, folder), name));
        if (access(program.path.c_str(), X_OK) != 0 || is_folder(program.path)) {
            continue;
        }
        if (!may_be_planted(draft, program)) {
            return program.path;
        }
        if (contains(name, '/')) {
            throw Refusal(Reason::unsafe_path,
                          "--runtime {} is refused: an earlier run could have written it", name);
        }
    }
    return std::nullopt;
}

std::string require_engine(const Draft& draft, const std::string& name) {
    if (const std::optional<std::string> program = find_engine(draft, name)) {
        return *program;
    }
    const std::string package = name == "docker"                                  ? "podman (or docker.io)"
                                : contains(split("runc crun runsc podman"), name) ? name
                                                                                  : "";
    throw Error(Reason::missing_engine,
                fmt::format("{} needs {}, which is not installed; {}", draft.request().backend_text(),
                            quote(name),
                            package.empty() ? "install it, or choose another with --runtime"
                                            : "on Debian or Ubuntu: sudo apt-get install " + package));
}

/// /snap/bin/docker is a link to the program that starts every snap.
bool is_snap_launcher(const std::string& program) {
    return name_of(program) == "snap";
}

std::string docker_config_folder(const Host& host) {
    const std::string chosen = value_of(host.environment, "DOCKER_CONFIG");
    return join_path("/", chosen.empty() ? host.home + "/.docker" : chosen); // The client starts in /.
}

/// Rootless Docker's installer points the client at its daemon this way.
bool has_docker_context(const Host& host) {
    const std::string file = docker_config_folder(host) + "/config.json";
    return host.environment.contains("DOCKER_CONTEXT") ||
           peek_file(file).value_or("").find(R"("currentContext")") != std::string::npos;
}

/// Docker's client is often installed without a daemon. A script of that name knows where it leads.
bool has_working_docker(const Draft& draft) {
    const std::optional<std::string> client = find_engine(draft, "docker");
    return client && !is_snap_launcher(*client) &&
           (exists("/var/run/docker.sock") || draft.host.environment.contains("DOCKER_HOST") ||
            has_docker_context(draft.host) || is_script(*client));
}

[[noreturn]] void refuse_docker_snap() {
    throw Refusal(
        Reason::backend_unsupported,
        "Docker is installed as a snap, which cannot start a container with no-new-privileges or mount "
        "the host's /tmp and /usr; install podman and give --runtime podman, or replace the snap with "
        "docker.io or Docker CE");
}

void adapt_to_docker_daemon(Draft& draft) {
    EnginePlan& engine = draft.plan.engine;
    const Host& host = draft.host;
    if (is_snap_launcher(engine.program)) {
        refuse_docker_snap();
    }
    // `docker info` starts each of the client's plugins, so none may be an earlier run's work.
    const std::string folder = docker_config_folder(host);
    const bool may_ask = !may_be_planted(draft, resolve(folder + "/cli-plugins")) &&
                         !may_be_planted(draft, resolve(folder + "/config.json"));
    const auto answer = may_ask ? probe_docker_daemon(engine.program, host.environment) : DockerDaemon();
    const DockerDaemon daemon = answer.value_or(DockerDaemon());
    if (daemon.is_snap) {
        refuse_docker_snap();
    }
    engine.is_unreachable = !answer;
    engine.is_rootless = daemon.is_rootless;
    // Docker fails if it is asked for more processors than it has, or has no CPU controller, as is usual
    // without root. The guest then finds no quota, and holds the CPU time by sampling.
    if (!daemon.has_cpu_quota) {
        engine.cpu_quota.reset();
    } else if (engine.cpu_quota) {
        constexpr std::uint64_t thousandths = 1000;
        engine.cpu_quota =
            std::min(*engine.cpu_quota, thousandths * (daemon.cpus > 0 ? daemon.cpus : host.cpus));
    }
}

void choose_container_command(Draft& draft) {
    EnginePlan& engine = draft.plan.engine;
    std::string name = draft.request().runtime.value_or("");
    if (name_of(name) != "docker" && name_of(name) != "podman") {
        engine.runtime = name;
        name = !has_working_docker(draft) && find_engine(draft, "podman") ? "podman" : "docker";
    }
    engine.program = require_engine(draft, name);
    engine.is_podman = name_of(name) == "podman" || name_of(engine.program) == "podman" ||
                       wraps_podman(engine.program, draft.host.environment);
    engine.is_gvisor = name_of(engine.runtime) == "runsc";
    engine.cpu_quota = draft.plan.limits.cpu_thousandths.value;
    if (engine.is_podman) {
        engine.is_rootless = draft.host.caller.uid != 0;
    } else {
        adapt_to_docker_daemon(draft);
    }
    // The other way is to relabel each mount. That outlasts the run, and locks other services out of the
    // files.
    engine.disables_selinux = peek_file("/sys/fs/selinux/enforce").value_or("").starts_with('1');
    if (engine.disables_selinux) {
        draft.plan.not_held.emplace_back(
            "SELinux's confinement of the container, which would take relabelling your files");
    }
}

void choose_image(Draft& draft) {
    const Job& job = draft.request().job;
    const auto& languages = draft.rules().languages;
    const auto rules = job.language       ? languages.find(*job.language)
                       : job.shell_string ? languages.find(Language::bash)
                                          : languages.end();
    const bool has_own = rules != languages.end() && !rules->second.image.empty();
    draft.plan.engine.image = draft.request().image.value_or(has_own ? rules->second.image : default_image);
}

void choose_runtime(Draft& draft) {
    Plan& plan = draft.plan;
    const std::string name = draft.request().runtime.value_or(std::string(plan.backend.default_runtime));
    plan.engine.program = require_engine(draft, name);
    plan.engine.is_gvisor = name_of(name).starts_with("runsc");
    if (plan.backend.needs_gvisor && !plan.engine.is_gvisor) {
        throw InputError("--backend gvisor runs runsc, and {} is not that; give --backend oci", quote(name));
    }
    if (plan.engine.is_gvisor && !draft.request().devices.empty()) {
        throw Refusal(Reason::backend_unsupported,
                      "--device is refused: gVisor passes no device of the host's");
    }
}

void note_memory_under_gvisor(Plan& plan) {
    if (plan.engine.is_gvisor && plan.on_limit == OnLimit::process) {
        plan.not_held.emplace_back(
            "--on-limit process for memory: to the host gVisor is one process, so all of it ends");
    }
}

void add_guest(Draft& draft) {
    std::optional<Node> guest = host_node(draft.host.executable, "agtsbx's guest");
    if (!guest) {
        throw Error(Reason::host_error, "agtsbx's own file was replaced a moment ago");
    }
    guest->as_owner = (guest->status.st_mode & S_IXOTH) == 0;
    draft.plan.view.put(draft.plan.places.guest(), *guest);
}

} // namespace

void refuse_what_the_backend_lacks(const Draft& draft) {
    const Request& request = draft.request();
    const auto refuse_if = [&](bool asked, std::string_view option, std::string_view need) {
        if (asked) {
            throw Refusal(Reason::backend_unsupported, "{} needs {}, which {} lacks", option, need,
                          request.backend_text());
        }
    };
    const bool is_export = request.export_format.has_value();
    refuse_if(request.image && !draft.has_image(), "--image", "an engine that runs images");
    refuse_if(request.runtime && !draft.has_guest() && request.export_format != ExportFormat::k8s,
              "--runtime", "a choice of runtimes");
    refuse_if(draft.rules().workspace.value == WorkspaceMode::scratch &&
                  (!request.backend.builds_root || is_export),
              "a scratch workspace", "a mount namespace of agtsbx's own");
    refuse_if(request.tracing != Tracing::off && !request.backend.is_native(), "tracing",
              "an init of agtsbx's own in its namespaces");
    refuse_if(request.live_name && !draft.has_namespaces(), "a live sandbox",
              "a PID namespace to keep its commands away from its supervisor");
    refuse_if(!request.live_name && draft.rules().on_limit.value == OnLimit::process &&
                  request.backend.is_engine,
              "--on-limit process in a single run", "an init of agtsbx's own");
    if (is_export) {
        constexpr std::string_view agtsbx_itself = "agtsbx at the launch";
        refuse_if(request.out_folder.has_value(), "--out", agtsbx_itself);
        refuse_if(request.kept_home.has_value(), "--home", agtsbx_itself);
        refuse_if(request.seccomp_file.has_value(), "--seccomp", agtsbx_itself);
        refuse_if(!request.required_layers.empty(), "--require", agtsbx_itself);
        refuse_if(!request.secrets.empty(), "--secret", agtsbx_itself);
        refuse_if(!request.host_ports.empty(), "--host-port", agtsbx_itself);
        refuse_if(!request.published_ports.empty(), "--publish", agtsbx_itself);
        refuse_if(!draft.policy.approval_rule.empty(), "an approval", agtsbx_itself);
    }
    if (!draft.has_namespaces()) {
        for (const NamedPath& path : request.paths) {
            refuse_if(!path.destination.empty(), path.origin + " with a destination", "a mount namespace");
        }
        refuse_if(draft.rules().limits.temp_bytes.origin == "--tmp-size", "--tmp-size", "a mount namespace");
        if (draft.host.landlock_abi == 0) {
            throw Refusal(Reason::missing_layer,
                          "--backend landlock needs Landlock, and this kernel has none; see agtsbx doctor");
        }
    }
}

void plan_engine(Draft& draft) {
    Plan& plan = draft.plan;
    if (draft.has_image()) {
        choose_image(draft);
    }
    if (!draft.has_guest()) {
        plan.engine.runtime = draft.request().runtime.value_or("");
        if (plan.is_live) {
            add_guest(draft); // It does the file operations.
        }
        return;
    }
    add_guest(draft);
    if (!draft.has_image()) {
        choose_runtime(draft);
        note_memory_under_gvisor(plan);
        return;
    }
    choose_container_command(draft);
    note_memory_under_gvisor(plan);
    plan.places.run_folder = run_folder_for(draft.host, draft.inputs.run_id);
    if (!plan.network.loopback && plan.network.mode == NetworkMode::none) {
        plan.not_held.emplace_back("a loopback that is down: the container has its own");
    }
    if (!plan.places.out.empty()) {
        plan.not_held.emplace_back(
            "the limit on $AGTSBX_OUT while the command runs: it is a folder on the host's disk");
    }
}

} // namespace agtsbx
