#include "store/result_json.h"

#include "store/json.h"

#include <cmath>

namespace agtsbx {
namespace {

constexpr int schema = 1;

Json text_or_null(const std::string& text) {
    return text.empty() ? Json() : Json(text);
}

double to_microseconds(double seconds) {
    return std::round(seconds * 1e6) / 1e6;
}

Json denial_json(const Denial& denial) {
    return {{"kind", word_for(denial.kind)}, {"subject", denial.subject},
            {"argv", denial.argv},           {"count", denial.count},
            {"rule", denial.rule},           {"hint", text_or_null(denial.hint)}};
}

} // namespace

std::string to_line(const Json& value) {
    return value.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n";
}

Json score_json(std::optional<Score> score) {
    return score ? Json(score->thousandths / 1000.0) : Json();
}

void add_layers(Json& object, const std::vector<LayerState>& layers) {
    object["layers"] = Json::object();
    object["layer_notes"] = Json::object();
    for (const LayerState& state : layers) {
        object["layers"][word_for(state.layer)] = state.enforced ? "enforced" : "unavailable";
        object["layer_notes"][word_for(state.layer)] = state.note;
    }
}

std::string result_json(const Result& result, bool with_output) {
    Json object = {
        {"schema", schema},
        {"run_id", result.run_id},
        {"agent_id", result.agent_id},
        {"risk_level", result.level ? Json(word_for(*result.level)) : Json()},
        {"ring", result.ring ? Json(number_of(*result.ring)) : Json()},
        {"trust_score", score_json(result.score)},
        {"command", result.command},
        {"started_at", format_utc(result.started_at, "%Y-%m-%dT%H:%M:%S.", 3) + "Z"},
        {"outcome", word_for(result.ending.outcome)},
        {"exit_code", result.ending.exit_code},
        {"signal", or_null(result.ending.signal)},
        {"reason", text_or_null(result.ending.reason)},
        {"message", text_or_null(result.ending.message)},
        {"usage",
         {{"wall_seconds", to_microseconds(result.usage.wall_seconds)},
          {"cpu_seconds", to_microseconds(result.usage.cpu_seconds)},
          {"peak_memory_bytes", result.usage.peak_memory_bytes}}},
        {"denials", Json::array()},
    };
    for (const Denial& denial : result.denials) {
        object["denials"].push_back(denial_json(denial));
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
    if (with_output) {
        object["stdout"] = result.standard_output.bytes;
        object["stdout_truncated"] = result.standard_output.truncated;
        object["stderr"] = result.standard_error.bytes;
        object["stderr_truncated"] = result.standard_error.truncated;
    }
    return to_line(object);
}

} // namespace agtsbx
