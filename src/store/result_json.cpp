#include "store/result_json.h"

#include "store/json.h"

#include <cmath>

namespace agtsbx {
namespace {

constexpr int schema = 1;
constexpr std::size_t most_changes = 10'000;

double to_microseconds(double seconds) {
    return std::round(seconds * 1e6) / 1e6;
}

Json denial_json(const Denial& denial) {
    return {
        {"kind", word_for(denial.kind)},
        {"subject", denial.subject},
        {"argv", denial.argv},
        {"count", denial.count},
        {"rule", denial.rule},
        {"hint", text_or_null(denial.hint)},
        {"access", denial.kind != DenialKind::path ? Json() : Json(denial.only_reads ? "read" : "write")}};
}

} // namespace

Json result_object(const Result& result) {
    Json object = {
        {"schema", schema},
        {"run_id", result.run_id},
        {"trace_id", result.trace_id},
        {"agent_id", result.agent_id},
        {"risk_level", result.level ? Json(word_for(*result.level)) : Json()},
        {"ring", result.ring ? Json(number_of(*result.ring)) : Json()},
        {"trust_score", score_json(result.score)},
        {"action", action_json(result.action)},
        {"command", result.command},
        {"code", scan_json(result.scan)},
        {"started_at", iso_time(timestamp_of(result.started_at))},
        {"outcome", word_for(result.ending.outcome)},
        {"exit_code", result.ending.exit_code},
        {"signal", or_null(result.ending.signal)},
        {"reason", text_or_null(result.ending.reason)},
        {"message", text_or_null(result.ending.message)},
        {"retry_after_seconds",
         result.retry_after_ms ? Json((*result.retry_after_ms + second_ms - 1) / second_ms) : Json()},
        {"usage",
         {{"wall_seconds", to_microseconds(result.usage.wall_seconds)},
          {"cpu_seconds", to_microseconds(result.usage.cpu_seconds)},
          {"peak_memory_bytes", result.usage.peak_memory_bytes}}},
        {"denials", Json::array()},
        {"execs", Json::array()},
        {"threats", Json::array()},
        {"protection_gaps", Json::array()},
        {"stage", or_null(result.stage)},
        {"session", or_null(result.session)},
        {"changes",
         changes_json(std::span(result.changes).first(std::min(result.changes.size(), most_changes)))},
        {"change_count", result.changes.size()},
    };
    for (const Denial& denial : result.denials) {
        object["denials"].push_back(denial_json(denial));
    }
    for (const Exec& exec : result.execs) {
        object["execs"].push_back({{"argv", exec.argv}, {"count", exec.count}});
    }
    for (const Threat& threat : result.threats) {
        object["threats"].push_back({{"pattern", threat.pattern}, {"evidence", threat.evidence}});
    }
    for (const ProtectionGap& gap : result.protection_gaps) {
        object["protection_gaps"].push_back(
            {{"path", gap.path}, {"rule", gap.rule}, {"restored", gap.is_restored}, {"count", gap.count}});
    }
    object["network"] = {{"mode", word_for(result.network)}, {"hosts", Json::array()}};
    for (const HostTraffic& traffic : result.traffic) {
        object["network"]["hosts"].push_back({{"host", traffic.host},
                                              {"port", traffic.port},
                                              {"connections", traffic.connections},
                                              {"bytes_sent", traffic.bytes_sent},
                                              {"bytes_received", traffic.bytes_received}});
    }
    add_layers(object, result.layers);
    object["log_file"] = text_or_null(result.log_file);
    return object;
}

std::string result_json(const Result& result, bool with_output) {
    Json object = result_object(result);
    if (with_output) {
        object["stdout"] = result.standard_output.bytes;
        object["stdout_truncated"] = result.standard_output.truncated;
        object["stderr"] = result.standard_error.bytes;
        object["stderr_truncated"] = result.standard_error.truncated;
    }
    return to_line(object);
}

} // namespace agtsbx
