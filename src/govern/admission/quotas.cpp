#include "govern/admission/quotas.h"

#include "base/units.h"

namespace agtsbx {
namespace {

// Besides a row for each run, the table of usage has two kinds for live sandboxes. One is for each command,
// under this level. The other holds some CPU time, under the run's level with "cpu " in front.
constexpr const char* command_level = "command";

/// Finds the quota that keeps a run waiting longest. Each counts what lies within its window on either
/// side of now, so that a clock that is set back neither frees an agent at once nor locks it out for long.
class QuotaCheck {
public:
    /// `levels` names those whose runs count, with spaces between them.
    QuotaCheck(const Database& database, const AgentTrust& agent_trust, std::string levels)
        : database_(database), agent_trust_(agent_trust), levels_(std::move(levels)) {}

    void count_runs(Limit limit, std::int64_t window, const char* scope, const std::string& quota) {
        if (!limit) {
            return;
        }
        // The run whose leaving the window makes room.
        const std::string sql =
            fmt::format("SELECT started FROM usage WHERE {} AND started > ?4 AND started < ?5 "
                        "ORDER BY started DESC LIMIT 1 OFFSET ?6",
                        scope);
        const auto oldest = database_.number(
            sql.c_str(), {agent_trust_.agent_id, levels_, number_of(agent_trust_.ring.value), now_ - window,
                          now_ + window, static_cast<std::int64_t>(*limit - 1)});
        if (oldest) {
            wait_until(*oldest + window, fmt::format("{} run{} {}", *limit, *limit == 1 ? "" : "s", quota));
        }
    }

    void add_up_cpu(const Sourced<Limit>& limit) {
        Rows rows =
            database_.query("SELECT coalesce(ended, ?3) AS at, cpu FROM usage WHERE agent = ?1 AND instr(?2, "
                            "replace(level, 'cpu ', '')) AND "
                            "NOT forgiven AND cpu > 0 AND at > ?3 - ?4 AND at < ?3 + ?4 ORDER BY at DESC",
                            {agent_trust_.agent_id, levels_, now_, hour_ms});
        for (std::uint64_t used = 0; limit.value && rows.next();) {
            used += static_cast<std::uint64_t>(rows.number(1));
            if (used >= *limit.value) {
                wait_until(
                    rows.number(0) + hour_ms,
                    fmt::format("{} of CPU time an hour at {} risk (rate_limits.max_cpu_time_per_hour, {})",
                                format_duration(*limit.value), level(), limit.origin));
                return;
            }
        }
    }

    void cool_down(const Sourced<Limit>& limit) {
        if (!limit.value) {
            return;
        }
        const auto pause = static_cast<std::int64_t>(*limit.value);
        const auto last = database_.number(
            "SELECT max(coalesce(ended, ?3)) FROM usage WHERE agent = ?1 AND instr(?2, level) AND "
            "NOT forgiven AND started < ?3 + ?4",
            {agent_trust_.agent_id, levels_, now_, pause});
        if (last) {
            wait_until(*last + pause,
                       fmt::format("one run, and then a pause of {} (rate_limits.cooldown_period, {})",
                                   format_duration(*limit.value), limit.origin));
        }
    }

    void refuse_if_used_up() const {
        if (free_at_ > now_) {
            throw Throttled(fmt::format("{} is refused: the quota is {}", agent_trust_.agent_id, quota_),
                            free_at_ - now_);
        }
    }

    [[nodiscard]] std::string level() const { return word_for(agent_trust_.profile.level); }

private:
    void wait_until(Timestamp time, std::string quota) {
        if (time > free_at_) {
            free_at_ = time;
            quota_ = std::move(quota);
        }
    }

    const Database& database_;
    const AgentTrust& agent_trust_;
    std::string levels_;
    Timestamp now_ = timestamp_now();
    Timestamp free_at_ = 0;
    std::string quota_;
};

void check_levels(const Database& database, const Caps& caps, const AgentTrust& agent_trust,
                  std::string levels, Charge charge) {
    constexpr const char* in_ring = "agent = ?1 AND ring = ?3 AND NOT forgiven";
    constexpr const char* at_level = "agent = ?1 AND instr(?2, level) AND NOT forgiven";
    const Quotas& quotas = agent_trust.profile.quotas;
    QuotaCheck check(database, agent_trust, std::move(levels));
    if (charge != Charge::file_operation) {
        check.count_runs(caps.runs_per_minute.at(agent_trust.ring.value), minute_ms, in_ring,
                         fmt::format("a minute at ring {} (limits.ring_calls_per_minute)",
                                     number_of(agent_trust.ring.value)));
    }
    if (charge == Charge::run) {
        check.count_runs(quotas.runs_per_hour.value, hour_ms, at_level,
                         fmt::format("an hour at {} risk (rate_limits.max_executions_per_hour, {})",
                                     check.level(), quotas.runs_per_hour.origin));
        check.count_runs(quotas.runs_per_day.value, day_ms, at_level,
                         fmt::format("a day at {} risk (rate_limits.max_executions_per_day, {})",
                                     check.level(), quotas.runs_per_day.origin));
        check.count_runs(caps.runs_per_hour, hour_ms, "instr('low medium high', level)",
                         "an hour for all agents together (limits.max_per_hour)");
    }
    check.add_up_cpu(quotas.cpu_ms_per_hour);
    if (charge == Charge::run) {
        check.cool_down(quotas.cooldown_ms);
    }
    check.refuse_if_used_up();
}

} // namespace

Throttled::Throttled(const std::string& cause, std::int64_t retry_after_ms)
    : Refusal(Reason::rate_limit, "{}; retry in {}s, at {}", cause,
              (retry_after_ms + second_ms - 1) / second_ms, iso_time(timestamp_now() + retry_after_ms)),
      retry_after_ms_(retry_after_ms) {}

void check_quotas(const Database& database, const Caps& caps, const AgentTrust& agent_trust, Charge charge) {
    check_levels(database, caps, agent_trust, word_for(agent_trust.profile.level), charge);
    // Another level is no way round a ceiling's quotas, so they count the runs at all higher levels too.
    for (const Ceiling& ceiling : agent_trust.ceilings) {
        AgentTrust wider = agent_trust;
        wider.profile = ceiling.profile;
        wider.ring = ceiling.ring;
        const std::string_view levels = enum_words<RiskLevel>;
        check_levels(database, caps, wider,
                     std::string(levels.substr(levels.find(word_for(wider.profile.level)))), charge);
    }
}

std::int64_t charge_run(Database& database, const AgentTrust& agent_trust) {
    const Timestamp now = timestamp_now();
    // No window is longer than a day. A cooldown can be, and needs only the last run at each level.
    database.execute("DELETE FROM usage WHERE agent = ?1 AND level = ?2 AND started < ?3 AND ended < ?3",
                     {agent_trust.agent_id, word_for(agent_trust.profile.level), now - day_ms});
    database.execute(
        "INSERT INTO usage (agent, level, ring, started) VALUES (?, ?, ?, ?)",
        {agent_trust.agent_id, word_for(agent_trust.profile.level), number_of(agent_trust.ring.value), now});
    return database.number("SELECT last_insert_rowid()").value_or(0);
}

void charge_cpu(Database& database, std::int64_t usage_id, double seconds) {
    database.execute("UPDATE usage SET cpu = ? WHERE id = ?",
                     {static_cast<std::int64_t>(seconds * second_ms), usage_id});
}

void charge_command(Database& database, const AgentTrust& agent_trust) {
    const Timestamp now = timestamp_now();
    database.execute("DELETE FROM usage WHERE agent = ? AND started < ? AND level = ?",
                     {agent_trust.agent_id, now - minute_ms, command_level});
    database.execute("INSERT INTO usage (agent, level, ring, started, ended) VALUES (?1, ?2, ?3, ?4, ?4)",
                     {agent_trust.agent_id, command_level, number_of(agent_trust.ring.value), now});
}

void charge_recent_cpu(Database& database, const std::string& agent_id, RiskLevel level, double seconds) {
    const Timestamp now = timestamp_now();
    const std::string kind = "cpu " + word_for(level);
    const auto milliseconds = static_cast<std::int64_t>(seconds * second_ms);
    // One row for each minute.
    if (database.execute(
            "UPDATE usage SET cpu = cpu + ?4, ended = ?3 WHERE id = (SELECT max(id) FROM usage WHERE "
            "agent = ?1 AND started BETWEEN ?3 - ?5 AND ?3 AND level = ?2 AND NOT forgiven)",
            {agent_id, kind, now, milliseconds, minute_ms}) == 0) {
        database.execute("DELETE FROM usage WHERE agent = ? AND level = ? AND ended < ?",
                         {agent_id, kind, now - hour_ms});
        database.execute(
            "INSERT INTO usage (agent, level, ring, started, ended, cpu) VALUES (?1, ?2, 0, ?3, ?3, ?4)",
            {agent_id, kind, now, milliseconds});
    }
}

void end_usage(Database& database, std::int64_t usage_id, bool failed) {
    database.execute("UPDATE usage SET ended = ?, failed = ? WHERE id = ?",
                     {timestamp_now(), failed ? 1 : 0, usage_id});
}

HourlyUse hourly_use(const Database& database, const std::string& agent_id, RiskLevel level) {
    Rows row = database.query(
        "SELECT sum(is_run), sum(is_run AND ended NOT NULL), sum(failed), sum(level = ?2 AND NOT forgiven), "
        "sum(cpu * (level IN (?2, 'cpu ' || ?2) AND NOT forgiven)) FROM "
        "(SELECT *, instr('low medium high', level) > 0 AS is_run FROM usage WHERE agent = ?1 AND started > "
        "?3)",
        {agent_id, word_for(level), timestamp_now() - hour_ms});
    return row.next() ? HourlyUse{row.number(0), row.number(1), row.number(2), row.number(3), row.number(4)}
                      : HourlyUse();
}

} // namespace agtsbx
