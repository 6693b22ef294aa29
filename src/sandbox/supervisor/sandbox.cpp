#include "sandbox/supervisor/sandbox.h"

#include "base/paths.h"
#include "sandbox/init/init.h"
#include "sandbox/init/lockdown.h"
#include "sandbox/limits/victims.h"
#include "sandbox/protocol/diagnosis.h"
#include "sandbox/supervisor/layers.h"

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
        throw Error(Reason::host_error,
                    "the sandbox was killed while it was being built; is --memory too small?");
    }
    if (message->type != Message::Type::ready) {
        throw Error(Reason::host_error, explain_setup_failure(message->read_text(), message->value));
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
            throw Error(Reason::host_error,
                        fmt::format("{} did not start the sandbox within {} s", engine, patience.count()));
        });
        round.wait();
    }
    const std::optional<Message> message = channel.receive();
    if (!message || message->type != Message::Type::booted) {
        throw Error(Reason::host_error,
                    message ? message->read_text()
                            : engine + " was killed while it started; is --memory too small?");
    }
    return message->value != 0;
}

/// An engine gets its CPU share only once it has started.
std::unique_ptr<Cgroup> cgroup_for(const Plan& plan, const std::string& run_id) {
    if (plan.backend.has_image) {
        return std::make_unique<Cgroup>(abilities_of_container(true));
    }
    Limits limits = plan.limits;
    limits.cpu_thousandths.value = plan.backend.is_engine ? std::nullopt : limits.cpu_thousandths.value;
    std::unique_ptr<Cgroup> cgroup = make_cgroup(limits, run_id);
    if (spares_sandbox(plan, Reason::memory_limit)) {
        cgroup->kill_singly();
    }
    return cgroup;
}

void warn_of_unheld_share(const Plan& plan, const Cgroup& cgroup, const Log& log) {
    if (!plan.is_live && !cgroup.abilities().cpu && plan.limits.cpu_thousandths.value &&
        !plan.limits.timeout_ms.value) {
        log.warning("with no cgroup and no timeout, the CPU share is only a low priority; --cpu unlimited "
                    "says that is fine");
    }
}

} // namespace

Sandbox::Sandbox(const Plan& plan, OwnedMounts mounts, StreamSetup& streams, const SandboxOptions& options,
                 const std::string& run_id)
    : whole_plan_(plan), plan_(options.plan_to_carry_out(plan)), options_(options),
      observers_(options.observers) {
    const Log& log = options.log;
    // Before the gateways: on version 2 the supervisor has to be alone in its cgroup, at both ends.
    if (host_has_cgroup_v2()) {
        cgroup_ = cgroup_for(plan_, run_id);
    }
    gateways_ = std::make_unique<Gateways>(plan_, options.secret_store);
    const bool is_in_cgroup = clone_init_process(mounts, streams);
    const InitAffinity affinity(init_->pid());
    let_init_begin();
    log.step("init started");

    // The slow things are made here while init builds the root. It waits for them, so a refusal is in time.
    if (!cgroup_) {
        cgroup_ = cgroup_for(plan_, run_id);
    }
    check_layers(cgroup_->abilities());
    warn_of_unheld_share(plan_, *cgroup_, log);
    log.step("cgroup made");
    Handles joined;
    joined.cgroup_entrances = is_in_cgroup ? std::array<Fd, 4>() : cgroup_->entrances();
    joined.network = plan_.backend.builds_root ? gateways_->make_namespace(user_namespace_) : Fd();
    affinity.end();
    channel_.deliver({Message::Type::join, cgroup_->abilities().cpu ? 1 : 0}, &joined);
    gateways_->start(user_namespace_);
    log.step("network made");
    std::ranges::for_each(observers_, &RunObserver::before_command_starts);
    log.step("start recorded");
    cgroup_->sweep();
    gateways_->await_confinement();

    handles_ = await_ready(channel_, log);
    mounts = {};
    if (options.engine != nullptr) {
        await_engine();
    }
    log.step("sandbox built");
}

bool Sandbox::clone_init_process(OwnedMounts& mounts, StreamSetup& streams) {
    if (!plan_.backend.has_namespaces) {
        run_folder_ = std::make_unique<RunFolder>(plan_);
        check(prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt orphans");
    }
    auto [own_end, inner_end] = Channel::make_pair();
    const Cloned cloned = clone_init(plan_.backend.builds_root, cgroup_.get());
    if (cloned.pid == 0) {
        own_end.close();
        StepNotes steps(options_.log);
        run_init({plan_, inner_end, streams, mounts, options_.engine, steps});
    }
    channel_ = std::move(own_end);
    init_ = std::make_unique<InitProcess>(cloned.pid, plan_.backend);
    return cloned.in_cgroup;
}

void Sandbox::let_init_begin() {
    if (plan_.backend.builds_root) {
        user_namespace_ = map_ids_and_open_user_namespace(init_->pid(), plan_.identity);
    }
    mount_watcher_ = std::make_unique<MountWatcher>(whole_plan_, init_->pid(), user_namespace_.get());
    observers_.push_back(mount_watcher_.get());
    for (RunObserver* observer : observers_) {
        observer->init_is_cloned(init_->pid());
    }
    channel_.deliver({Message::Type::begin});
}

void Sandbox::check_layers(const CgroupAbilities& cgroup) {
    layers_ = layers_of(whole_plan_, cgroup);
    require_layers(plan_, layers_);
}

void Sandbox::await_engine() {
    const bool engine_holds_limits = await_guest(plan_, channel_, options_.signals);
    if (plan_.backend.has_image) {
        check_layers(abilities_of_container(engine_holds_limits));
    }
    cgroup_->limit_cpu(plan_.limits.cpu_thousandths.value);
}

SandboxTeardown Sandbox::release() {
    return {std::move(mount_watcher_), std::move(cgroup_), std::move(init_), std::move(gateways_)};
}

} // namespace agtsbx
