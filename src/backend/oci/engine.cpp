// An OCI runtime, such as runc or gVisor's runsc. Init builds the same tree, network and cgroup as for a
// native run, and starts the runtime in them without any privilege on the host. It all dies with init.

#include "backend/engines.h"
#include "backend/guest/engine_proxy.h"
#include "backend/oci/config.h"
#include "base/paths.h"
#include "os/program.h"
#include "sandbox/init/root.h"

namespace agtsbx {
namespace {

class OciEngine : public Engine {
public:
    OciEngine(const Plan& plan, const std::string& run_id)
        : plan_(plan), surroundings_(plan), name_("agtsbx-container-" + run_id) {
        surroundings_.identity.inside = {0, 0};
        for (const char* path : {"/proc", "/dev/pts"}) {
            surroundings_.view.erase_within(path, [](const Node& /*node*/) { return true; });
            surroundings_.view.put(path, {.kind = Node::Kind::folder, .why = "the runtime mounts it"});
        }
        // This only sizes the bound on tasks. gVisor takes several of the host's for each of its own.
        if (Limit& processes = surroundings_.limits.processes.value; processes && plan.engine.is_gvisor) {
            *processes *= 4;
        }
    }

    [[nodiscard]] const Plan& surroundings() const override { return surroundings_; }

    [[nodiscard]] rusage run(const Channel& channel, int reports) const override {
        create_file(AT_FDCWD, join_path(bundle_folder, "config.json"), to_line(guest_oci_config(plan_)),
                    0644);
        Strings arguments = {plan_.engine.program, "--root", join_path(bundle_folder, "state")};
        if (plan_.engine.is_gvisor) {
            // "host" is init's network namespace, which leads to the gateway or nowhere.
            const NetworkPlan& network = plan_.network;
            const bool is_alone = network.mode == NetworkMode::none && network.loopback &&
                                  network.host_services.empty() && network.published_ports.empty();
            append(arguments, {"--rootless", "--ignore-cgroups", "--overlay2=none",
                               is_alone ? "--network=none" : "--network=host"});
        }
        append(arguments, {"run", "--bundle", bundle_folder, name_});
        const Fd errors = memory_file();
        return run_engine_proxy(plan_,
                                {arguments, {fmt::format("XDG_RUNTIME_DIR={}", bundle_folder)}, errors.get()},
                                channel, reports)
            .value_or(rusage());
    }

private:
    const Plan& plan_;
    Plan surroundings_;
    std::string name_; ///< runc takes a cgroup of this name for its own, so it is not the run's.
};

} // namespace

std::unique_ptr<Engine> make_oci_engine(const Plan& plan, const std::string& run_id) {
    return std::make_unique<OciEngine>(plan, run_id);
}

} // namespace agtsbx
