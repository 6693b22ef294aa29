#include "sandbox/launch.h"

#include "sandbox/diagnosis.h"
#include "sandbox/init.h"
#include "sandbox/layers.h"
#include "sandbox/out_folder.h"
#include "sandbox/path_guard.h"
#include "sandbox/supervisor.h"

#include <linux/sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

namespace agtsbx {
namespace {

// Init makes the cgroup namespace itself, and is sent the network namespace.
constexpr std::uint64_t namespaces = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS;

struct Cloned {
    pid_t pid;
    bool in_cgroup;
};

/// Like fork. Being cloned into a cgroup is far quicker than being moved there, but containers refuse clone3.
Cloned clone_init(std::uint64_t flags, const Cgroup* cgroup) {
    if (cgroup != nullptr && cgroup->clone_target() >= 0) {
        clone_args arguments{};
        arguments.flags = flags | CLONE_INTO_CGROUP;
        arguments.exit_signal = SIGCHLD;
        arguments.cgroup = static_cast<unsigned>(cgroup->clone_target());
        if (const long pid = syscall(SYS_clone3, &arguments, sizeof arguments); pid >= 0) {
            return {static_cast<pid_t>(pid), true};
        }
    }
    const long pid = syscall(SYS_clone, flags | SIGCHLD, nullptr, nullptr, nullptr, nullptr);
    return {static_cast<pid_t>(check(pid, "make the namespaces")), false};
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

Fd map_ids_and_open_user_namespace(pid_t init, const Identity& identity) {
    write_id_maps(init, identity);
    const std::string path = fmt::format("/proc/{}/ns/user", init);
    return Fd(check(open(path.c_str(), O_RDONLY | O_CLOEXEC), "open the user namespace"));
}

/// Init and the supervisor each have a few milliseconds of work now. Left alone, the scheduler has init
/// wait for the processor that woke it, so it is kept off that one while this object lives.
class SideBySide {
public:
    explicit SideBySide(pid_t init) : init_(init) {
        const int own = sched_getcpu();
        if (own >= 0 && sched_getaffinity(0, sizeof allowed_, &allowed_) == 0 && CPU_COUNT(&allowed_) > 1) {
            cpu_set_t others = allowed_;
            CPU_CLR(own, &others);
            is_kept_off_ = sched_setaffinity(init_, sizeof others, &others) == 0;
        }
    }

    /// The command inherits init's processors, so this comes before init may go on.
    void end() const {
        check(is_kept_off_ ? sched_setaffinity(init_, sizeof allowed_, &allowed_) : 0,
              "give init its processors back");
    }

private:
    pid_t init_;
    cpu_set_t allowed_{};
    bool is_kept_off_ = false;
};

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

void deliver_results(const Plan& plan, const Handles& handles, Streams& streams, const PathGuard& guard,
                     const LaunchOptions& options, Result& result) {
    std::optional<std::string> loss = streams.finish(result);
    guard.undo_changes(result, options.log);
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

Remains build_and_supervise(const Plan& plan, OwnedMounts& mounts, const LaunchOptions& options,
                            Result& result) {
    const bool native = plan.backend == Backend::native;
    const PathGuard guard(plan);
    Streams streams(plan, options.output);
    // Before the gateways: on version 2 the supervisor has to be alone in its cgroup, at both ends.
    std::unique_ptr<Cgroup> cgroup = host_has_cgroup_v2() ? make_cgroup(plan.limits, result.run_id) : nullptr;
    Gateways gateways(plan, options.vault);
    const std::unique_ptr<RunFolder> run_folder = native ? nullptr : std::make_unique<RunFolder>(plan);
    check(native ? 0 : prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt orphans");

    auto [channel, inner_channel] = Channel::make_pair();
    const Cloned cloned = clone_init(native ? namespaces : 0, cgroup.get());
    if (cloned.pid == 0) {
        channel.close();
        run_init({plan, inner_channel, streams, mounts, run_folder.get()});
    }
    auto init = std::make_unique<InitProcess>(cloned.pid, native);
    inner_channel.close();
    const SideBySide side_by_side(cloned.pid);
    const Fd user_namespace = native ? map_ids_and_open_user_namespace(cloned.pid, plan.identity) : Fd();
    channel.send({Message::Type::begin});
    options.log.step("init started");

    // The slow things are made here while init builds the root. It waits for them, so a refusal is in time.
    cgroup = cgroup ? std::move(cgroup) : make_cgroup(plan.limits, result.run_id);
    const std::vector<LayerState> layers = layers_of(plan, cgroup->abilities());
    require_layers(plan, layers);
    warn_of_unheld_share(plan, *cgroup, options.log);
    Handles joined;
    joined.cgroup_entrances = cloned.in_cgroup ? std::array<Fd, 4>() : cgroup->entrances();
    joined.network = native ? gateways.make_namespace(user_namespace) : Fd();
    side_by_side.end();
    channel.send({Message::Type::join, cgroup->abilities().cpu ? 1 : 0}, &joined);
    gateways.start(user_namespace);
    cgroup->sweep();
    options.log.step("cgroup and network made");
    std::ranges::for_each(options.overseers, &Overseer::forking_is_over);
    options.log.step("start recorded");

    const Handles handles = await_ready(channel);
    mounts = {};
    result.layers = layers;
    result.network = plan.network.mode;
    options.log.step("sandbox built");
    supervise({plan, *init, channel, handles, *cgroup, streams, gateways, options.signals, options.log,
               options.overseers},
              result);
    deliver_results(plan, handles, streams, guard, options, result);
    return {std::move(cgroup), std::move(init)};
}

} // namespace

Remains launch(const Plan& plan, OwnedMounts mounts, const LaunchOptions& options, Result& result) {
    try {
        return build_and_supervise(plan, mounts, options, result);
    } catch (const SystemError& error) {
        throw Error(error.reason(), explain_setup_failure(error.what(), error.code()));
    }
}

} // namespace agtsbx
