#include "sandbox/launch.h"

#include "sandbox/aftermath.h"
#include "sandbox/diagnosis.h"
#include "sandbox/init.h"
#include "sandbox/layers.h"
#include "sandbox/supervisor.h"

#include <linux/sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

namespace agtsbx {
namespace {

// Init makes the cgroup namespace once it has joined its cgroup, and is sent the network namespace.
constexpr std::uint64_t namespaces = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS;

/// Like fork. Being cloned into a cgroup is far quicker than being moved there, but containers refuse clone3.
pid_t clone_init(InitInputs& inputs) {
    const std::uint64_t flags = inputs.run_folder == nullptr ? namespaces : 0;
    if (const int cgroup = inputs.cgroup.clone_target(); cgroup >= 0) {
        clone_args arguments{};
        arguments.flags = flags | CLONE_INTO_CGROUP;
        arguments.exit_signal = SIGCHLD;
        arguments.cgroup = static_cast<unsigned>(cgroup);
        const long pid = syscall(SYS_clone3, &arguments, sizeof arguments);
        inputs.in_cgroup_already = pid >= 0;
        if (pid >= 0) {
            return static_cast<pid_t>(pid);
        }
    }
    return static_cast<pid_t>(check(syscall(SYS_clone, flags | SIGCHLD, nullptr, nullptr, nullptr, nullptr),
                                    "make the namespaces"));
}

void write_id_maps(pid_t init, const Identity& identity) {
    const auto write = [&](const char* file, const std::string& text) {
        check(write_setting(AT_FDCWD, fmt::format("/proc/{}/{}", init, file), text) ? 0 : -1,
              "write the id map ({})", file);
    };
    if (!identity.switched) {
        write("setgroups", "deny"); // The kernel asks this of a plain user before it takes a group map.
    }
    write("gid_map", fmt::format("{} {} 1", identity.inside.gid, identity.outside.gid));
    write("uid_map", fmt::format("{} {} 1", identity.inside.uid, identity.outside.uid));
}

void complete_namespaces(const Plan& plan, pid_t init, const Channel& channel, Gateways& gateways) {
    write_id_maps(init, plan.identity);
    const std::string path = fmt::format("/proc/{}/ns/user", init);
    const Fd user_namespace(check(open(path.c_str(), O_RDONLY | O_CLOEXEC), "open the user namespace"));
    channel.send({Message::Type::begin});
    Handles handles;
    // It is the slowest namespace to make, so that is done while init builds the root.
    handles.network = gateways.make_namespace(user_namespace);
    if (handles.network) {
        channel.send({Message::Type::network}, &handles);
    }
    gateways.start(user_namespace);
}

Handles await_ready(const Channel& channel) {
    Handles handles;
    const std::optional<Message> message = channel.receive(&handles);
    if (!message) {
        throw Error("host_error", "the sandbox was killed while it was being built; is --memory too small?");
    }
    if (message->type != Message::Type::ready) {
        throw Error("host_error", explain_setup_failure(message->read_text(), message->value));
    }
    return handles;
}

void warn_of_unheld_share(const Plan& plan, const Cgroup& cgroup, const Log& log) {
    if (!cgroup.abilities().cpu && plan.limits.cpu_thousandths.value && !plan.limits.timeout_ms.value) {
        log.warning("with no cgroup and no timeout, the CPU share is only a low priority; --cpu unlimited "
                    "says that is fine");
    }
}

void build_and_supervise(const Plan& plan, OwnedMounts& mounts, const LaunchOptions& options,
                         Result& result) {
    Streams streams(plan, options.output);
    Gateways gateways(plan, options.vault);
    const std::unique_ptr<Cgroup> cgroup = make_cgroup(plan.limits, result.run_id);
    const std::vector<LayerState> layers = layers_of(plan, cgroup->abilities());
    require_layers(plan, layers);
    warn_of_unheld_share(plan, *cgroup, options.log);
    options.log.step("cgroup made");

    const bool native = plan.backend == Backend::native;
    const std::unique_ptr<RunFolder> run_folder = native ? nullptr : std::make_unique<RunFolder>(plan);
    check(native ? 0 : prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt orphans");
    auto [channel, inner_channel] = Channel::make_pair();
    InitInputs inputs{plan, inner_channel, *cgroup, streams, mounts, run_folder.get()};
    const pid_t pid = clone_init(inputs);
    if (pid == 0) {
        channel.close();
        run_init(inputs);
    }
    InitProcess init(pid, native);
    inner_channel.close();
    if (native) {
        complete_namespaces(plan, pid, channel, gateways);
    } else {
        channel.send({Message::Type::begin});
    }
    options.log.step("namespaces made");
    cgroup->sweep();

    const Handles handles = await_ready(channel);
    mounts = {};
    result.layers = layers;
    result.network = plan.network.mode;
    options.log.step("sandbox built");
    supervise({plan, init, channel, handles, *cgroup, streams, gateways, options.signals, options.log},
              result);

    std::optional<std::string> loss = streams.finish(result);
    undo_forbidden_files(plan, result, options.log);
    if (!options.out_folder.empty()) {
        const std::optional<std::string> out_loss =
            copy_out(plan, handles.temporary.get(), options.out_folder, options.log);
        loss = loss ? loss : out_loss;
    }
    if (loss) {
        options.log.error(*loss);
        result.ending.reason = result.ending.reason.empty() ? "output_lost" : result.ending.reason;
        result.ending.exit_code =
            result.ending.exit_code == 0 ? exit_status::not_run : result.ending.exit_code;
    }
}

} // namespace

void launch(const Plan& plan, OwnedMounts mounts, const LaunchOptions& options, Result& result) {
    try {
        build_and_supervise(plan, mounts, options, result);
    } catch (const SystemError& error) {
        throw Error(error.reason(), explain_setup_failure(error.what(), error.code()));
    }
}

} // namespace agtsbx
