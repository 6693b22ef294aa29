#pragma once

#include "gateway/secrets/secret_store.h"
#include "gateway/wiring.h"
#include "sandbox/supervisor/run_observer.h"

namespace agtsbx {

/// A run's network as the supervisor holds it: the namespace for init, and the gateway's processes. They
/// parse what the command sends, so each is unprivileged, filtered, and unable to open a file. Nothing
/// here waits for one without a deadline.
class Gateways {
public:
    /// Takes the published ports, and throws if one is in use.
    Gateways(const Plan& plan, const SecretStore& secret_store);
    Gateways(const Gateways&) = delete;
    Gateways& operator=(const Gateways&) = delete;
    ~Gateways();

    /// Makes the sandbox's network namespace, owned by its user namespace. Empty for --network host.
    [[nodiscard]] Fd make_namespace(const Fd& user_namespace);
    /// Starts the processes that the plan needs.
    void start(const Fd& user_namespace);
    /// The command must not start before this has returned.
    void await_confinement() const;

    void watch(PollSet& round, const RunControls& controls);
    /// Ends the processes. With `drain`, what the command sent last gets a moment to leave.
    [[nodiscard]] std::vector<HostTraffic> finish(bool drain, const RunControls& controls);

private:
    struct Process {
        pid_t pid;
        Fd channel;
    };

    void spawn(std::vector<int> kept, const std::function<void(int channel)>& serve);
    void hear(Process& process, const RunControls& controls);

    const Plan& plan_;
    const SecretStore& secret_store_;
    std::vector<Fd> published_;
    Wiring wiring_;
    std::vector<Process> processes_;
    std::vector<HostTraffic> traffic_;
    bool finishing_ = false;
};

} // namespace agtsbx
