#pragma once

#include "govern/state.h"
#include "policy/rules/agent_trust.h"

namespace agtsbx {

/// A quota is used up.
class Throttled : public Refusal {
public:
    Throttled(const std::string& cause, std::int64_t retry_after_ms);
    [[nodiscard]] std::int64_t retry_after_ms() const { return retry_after_ms_; }

private:
    std::int64_t retry_after_ms_;
};

/// Throws Throttled, with the longest of the waits, if the agent may not start a run now. It is exact if
/// the run is charged in the same transaction.
void check_quotas(const Database& database, const Caps& caps, const AgentTrust& agent_trust);

/// Counts a run that starts now. Returns the id of its row in the table of usage.
[[nodiscard]] std::int64_t charge_run(Database& database, const AgentTrust& agent_trust);
void charge_cpu(Database& database, std::int64_t usage_id, double seconds);
void end_usage(Database& database, std::int64_t usage_id, bool failed);

struct HourlyUse {
    std::int64_t runs = 0;
    std::int64_t ended = 0;
    std::int64_t failures = 0;
    // At one level, as its quotas count them.
    std::int64_t level_runs = 0;
    std::int64_t level_cpu_ms = 0;
};

[[nodiscard]] HourlyUse hourly_use(const Database& database, const std::string& agent_id, RiskLevel level);

} // namespace agtsbx
