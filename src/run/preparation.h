#pragma once

// The first step of a run: from a request to a plan. A dry run takes the same step, so it refuses the same.

#include "gateway/secrets/secret_store.h"
#include "os/log.h"
#include "report/preview.h"
#include "run/reporting.h"
#include "run/resources.h"
#include "sandbox/host/idmap.h"

namespace agtsbx {

/// What is known of a run before it starts, in the order in which it is found out. After a refusal, the
/// later parts are empty.
struct Prepared {
    Request request;
    bool needs_sandbox = true; ///< Without one, the plan holds only the command's name.
    Host host = {};
    RunInputs inputs = {};
    AgentTrust agent_trust = {}; ///< Without the options.
    Policy policy = {};
    std::unique_ptr<SecretStore> secret_store = {};
    Plan plan = {};
    OwnedMounts mounts = {};

    [[nodiscard]] Preview preview() const;
    /// What it takes to make other plans like this one.
    [[nodiscard]] PlanSources sources() const;
};

/// Fills in a Prepared, and those parts of the result that follow from it.
class Preparation {
public:
    /// `result` has its run id by the time of `prepare`.
    Preparation(Prepared& prepared, Resources& resources, const Reporting& reporting, const Log& log,
                Result& result)
        : prepared_(prepared), resources_(resources), reporting_(reporting), log_(log), result_(result) {}

    /// Throws what the run is refused with. A `complaint` is thrown as soon as it can be reported.
    void prepare(const std::optional<Error>& complaint = std::nullopt);
    /// Makes the policy and the plan again. While a run waits, its agent's trust and the host's files may
    /// change.
    void renew();

    [[nodiscard]] const Prepared& prepared() const { return prepared_; }

private:
    void look_at_host();
    void take_code();
    void enter_stage();
    void decide_policy();
    void drop_stage_if_ring_forbids();
    void take_secrets();
    void decide_plan();

    Prepared& prepared_;
    Resources& resources_;
    const Reporting& reporting_;
    const Log& log_;
    Result& result_;
    const SignalWatcher* signals_ = nullptr;
};

/// As find_agent_trust, with all that it needs to know of the host.
[[nodiscard]] AgentTrust agent_trust_on(const Host& host, const Request& request,
                                        const std::optional<Agent>& agent, const CodeScan& scan);

/// Whether root's mounts can be idmapped is known only by trying, and decides who the sandbox is.
[[nodiscard]] std::pair<Plan, OwnedMounts> plan_with_mounts(const Policy& policy, Host host,
                                                            const RunInputs& inputs);

} // namespace agtsbx
