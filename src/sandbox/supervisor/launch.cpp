#include "sandbox/supervisor/launch.h"

#include "base/paths.h"
#include "sandbox/init/init.h"
#include "sandbox/init/lockdown.h"
#include "sandbox/protocol/diagnosis.h"
#include "sandbox/supervisor/layers.h"
#include "sandbox/supervisor/out_folder.h"
#include "sandbox/supervisor/path_guard.h"
#include "sandbox/supervisor/supervisor.h"

#include <sys/prctl.h>

namespace agtsbx {
namespace {

Fd map_ids_and_open_user_namespace(pid_t init, const Identity& identity) {
    write_id_maps(std::to_string(init), identity);
    const std::string path = fmt::format("/proc/{}/ns/user", init);
    return Fd(check(open(path.c_str(), O_RDONLY | O_CLOEXEC), "open the user namespace"));
}

Handles await_ready(const Channel& channel, const Log& log) {
    Handles handles;
    const std::optional<Message> message = channel.receive(&handles);
    if (!message) {
        throw Error("host_error", "the sandbox was killed while it was being built; is --memory too small?");
    }
    if (message->type != Message::Type::ready) {
        throw Error("host_error", explain_setup_failure(message->read_text(), message->value));
    }
    StepNotes::print(log, message->read_text());
    return handles;
}

/// Returns whether the engine's own cgroup holds the limits.
bool await_guest(const Plan& plan, const Channel& channel, const SignalWatcher& signals) {
    constexpr std::chrono::seconds patience(60);
    const std::string engine = name_of(plan.engine.program);
    const Instant deadline = Clock::now() + patience;
    while (poll_now(channel.descriptor(), POLLIN) == 0) {
        PollSet round;
        round.on_ready(channel.descriptor(), POLLIN, [] {});
        round.on_ready(signals.descriptor(), POLLIN, [&] { signals.obey_while_waiting(); });
        round.at(deadline, [&] {
            throw Error("host_error",
                        fmt::format("{} did not start the sandbox within {} s", engine, patience.count()));
        });
        round.wait();
    }
    const std::optional<Message> message = channel.receive();
    if (!message || message->type != Message::Type::booted) {
        throw Error("host_error", message ? message->read_text()
                                          : engine + " was killed while it started; is --memory too small?");
    }
    return message->value != 0;
}

/// An engine gets its CPU share only once it has started.
std::unique_ptr<Cgroup> cgroup_for(const Plan& plan, const std::string& run_id) {
    if (plan.backend == Backend::docker) {
        return std::make_unique<Cgroup>(abilities_of_container(true));
    }
    Limits limits = plan.limits;
    limits.cpu_thousandths.value = is_engine(plan.backend) ? std::nullopt : limits.cpu_thousandths.value;
    return make_cgroup(limits, run_id);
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

SandboxTeardown build_and_supervise(const Plan& whole, OwnedMounts& mounts, const LaunchOptions& options,
                                    Result& result) {
    const Plan& plan = options.engine != nullptr ? options.engine->surroundings() : whole;
    const bool has_namespaces = builds_root(plan.backend);
    const bool is_on_host = plan.backend == Backend::landlock;
    PathGuard guard(plan);
    Streams streams(plan, options.output);
    // Before the gateways: on version 2 the supervisor has to be alone in its cgroup, at both ends.
    std::unique_ptr<Cgroup> cgroup = host_has_cgroup_v2() ? cgroup_for(plan, result.run_id) : nullptr;
    auto gateways = std::make_unique<Gateways>(plan, options.secret_store);
    const std::unique_ptr<RunFolder> run_folder = is_on_host ? std::make_unique<RunFolder>(plan) : nullptr;
    check(is_on_host ? prctl(PR_SET_CHILD_SUBREAPER, 1) : 0, "adopt orphans");

    auto [channel, inner_channel] = Channel::make_pair();
    const Cloned cloned = clone_init(has_namespaces, cgroup.get());
    if (cloned.pid == 0) {
        channel.close();
        StepNotes steps(options.log);
        run_init({plan, inner_channel, streams, mounts, run_folder.get(), options.engine, steps});
    }
    auto init = std::make_unique<InitProcess>(cloned.pid, plan.backend);
    inner_channel.close();
    const InitAffinity init_affinity(cloned.pid);
    const Fd user_namespace =
        has_namespaces ? map_ids_and_open_user_namespace(cloned.pid, plan.identity) : Fd();
    auto mount_watcher = std::make_unique<MountWatcher>(whole, cloned.pid, user_namespace.get());
    std::vector<RunObserver*> observers = options.observers;
    observers.push_back(mount_watcher.get());
    for (RunObserver* observer : observers) {
        observer->init_is_cloned(cloned.pid);
    }
    channel.deliver({Message::Type::begin});
    options.log.step("init started");

    // The slow things are made here while init builds the root. It waits for them, so a refusal is in time.
    cgroup = cgroup ? std::move(cgroup) : cgroup_for(plan, result.run_id);
    std::vector<LayerState> layers = layers_of(whole, cgroup->abilities());
    require_layers(plan, layers);
    warn_of_unheld_share(plan, *cgroup, options.log);
    options.log.step("cgroup made");
    Handles joined;
    joined.cgroup_entrances = cloned.in_cgroup ? std::array<Fd, 4>() : cgroup->entrances();
    joined.network = has_namespaces ? gateways->make_namespace(user_namespace) : Fd();
    init_affinity.end();
    channel.deliver({Message::Type::join, cgroup->abilities().cpu ? 1 : 0}, &joined);
    gateways->start(user_namespace);
    options.log.step("network made");
    std::ranges::for_each(observers, &RunObserver::forking_is_over);
    options.log.step("start recorded");
    cgroup->sweep();
    gateways->await_confinement();

    const Handles handles = await_ready(channel, options.log);
    mounts = {};
    if (options.engine != nullptr) {
        const bool engine_holds_limits = await_guest(plan, channel, options.signals);
        if (plan.backend == Backend::docker) {
            layers = layers_of(whole, abilities_of_container(engine_holds_limits));
            require_layers(plan, layers);
        }
        cgroup->limit_cpu(plan.limits.cpu_thousandths.value);
    }
    result.layers = layers;
    result.network = plan.network.mode;
    options.log.step("sandbox built");
    supervise(
        {plan, *init, channel, handles, *cgroup, streams, *gateways, options.signals, options.log, observers},
        result);
    result.protection_gaps = mount_watcher->gaps();
    for (const GuardedPath& removed : mount_watcher->removed_paths()) {
        guard.add_absent(removed);
    }
    deliver_results(plan, handles, streams, guard, options, result);
    return {std::move(mount_watcher), std::move(cgroup), std::move(init), std::move(gateways)};
}

} // namespace

SandboxTeardown launch(const Plan& plan, OwnedMounts mounts, const LaunchOptions& options, Result& result) {
    try {
        return build_and_supervise(plan, mounts, options, result);
    } catch (const SystemError& error) {
        throw Error(error.reason(), explain_setup_failure(error.what(), error.code()));
    }
}

} // namespace agtsbx
