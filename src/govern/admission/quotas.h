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

/// What is about to start. In a live sandbox, a command counts only against the ring's calls a minute. It is
/// refused once the CPU quota is spent, and so is a file operation.
enum class Charge { run, command, file_operation };

/// Throws Throttled, with the longest of the waits, if the agent may not start a run now. It is exact if
/// the run is charged in the same transaction.
void check_quotas(const Database& database, const Caps& caps, const AgentTrust& agent_trust,
                  Charge charge = Charge::run);

/// Counts a run that starts now. Returns the id of its row in the table of usage.
[[nodiscard]] std::int64_t charge_run(Database& database, const AgentTrust& agent_trust);
void charge_cpu(Database& database, std::int64_t usage_id, double seconds);
void charge_command(Database& database, const AgentTrust& agent_trust);
/// A live sandbox outlasts the quota's hour, so its CPU time counts from when it was used.
void charge_recent_cpu(Database& database, const std::string& agent_id, RiskLevel level, double seconds);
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
