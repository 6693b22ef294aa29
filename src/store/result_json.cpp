#include "store/result_json.h"

#include "store/json.h"

#include <array>
#include <cmath>

namespace agtsbx {
namespace {

constexpr int result_format = 1;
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
        {"rule", denial.rule.text()},
        {"hint", text_or_null(denial.hint)},
        {"access", denial.kind != DenialKind::path ? Json() : Json(denial.only_reads ? "read" : "write")}};
}

Json value_json(const ContextValue& value) {
    return {{value.is_picture ? "png" : "text", value.content}};
}

Json exec_json(const Exec& exec) {
    return {{"argv", exec.argv}, {"count", exec.count}};
}

Json threat_json(const Threat& threat) {
    return {{"pattern", threat.pattern}, {"evidence", threat.evidence}};
}

Json gap_json(const ProtectionGap& gap) {
    return {{"path", gap.path}, {"rule", gap.rule}, {"restored", gap.is_restored}, {"count", gap.count}};
}

Json host_json(const HostTraffic& traffic) {
    return {{"host", traffic.host},
            {"port", traffic.port},
            {"connections", traffic.connections},
            {"bytes_sent", traffic.bytes_sent},
            {"bytes_received", traffic.bytes_received}};
}

template <typename Item>
Json json_list(const std::vector<Item>& items, Json (*item_json)(const Item&)) {
    Json list = Json::array();
    std::ranges::transform(items, std::back_inserter(list), item_json);
    return list;
}

Json retry_after_json(const Result& result) {
    return result.retry_after_ms ? Json((*result.retry_after_ms + second_ms - 1) / second_ms) : Json();
}

Json usage_json(const Result& result) {
    return {{"wall_seconds", to_microseconds(result.usage.wall_seconds)},
            {"cpu_seconds", to_microseconds(result.usage.cpu_seconds)},
            {"peak_memory_bytes", result.usage.peak_memory_bytes}};
}

Json first_changes_json(const Result& result) {
    return changes_json(std::span(result.changes).first(std::min(result.changes.size(), most_changes)));
}

Json traffic_json(const Result& result) {
    return {{"mode", word_for(result.network)}, {"hosts", json_list(result.traffic, host_json)}};
}

Json layers_json(const Result& result, const char* name) {
    Json both;
    add_layers(both, result.layers);
    return std::move(both[name]);
}

constexpr auto all_result_fields = std::to_array<ResultField>({
    {"schema", R"({"type": "integer", "description": "The version of the result's format."})",
     [](const Result& /*r*/) -> Json { return result_format; }},
    {"run_id", R"({"type": "string"})", [](const Result& r) -> Json { return r.run_id; }},
    {"trace_id", R"({"type": "string"})", [](const Result& r) -> Json { return r.trace_id; }},
    {"agent_id", R"({"type": ["string", "null"]})", [](const Result& r) -> Json { return r.agent_id; }},
    {"risk_level", R"({"type": ["string", "null"]})",
     [](const Result& r) -> Json { return r.level ? Json(word_for(*r.level)) : Json(); }},
    {"ring", R"({"type": ["integer", "null"]})",
     [](const Result& r) -> Json { return r.ring ? Json(number_of(*r.ring)) : Json(); }},
    {"trust_score", R"({"type": ["number", "null"]})",
     [](const Result& r) -> Json { return score_json(r.score); }},
    {"action", R"({"$ref": "#/components/schemas/Action"})",
     [](const Result& r) -> Json { return action_json(r.action); }},
    {"command", R"({"oneOf": [{"type": "array", "items": {"type": "string"}},
                   {"type": "string", "description": "While it is under way: quoted as for a shell."}]})",
     [](const Result& r) -> Json { return r.command; }},
    {"code", R"({"$ref": "#/components/schemas/CodeScan"})",
     [](const Result& r) -> Json { return scan_json(r.scan); }},
    {"started_at", R"({"type": "string"})",
     [](const Result& r) -> Json { return iso_time(timestamp_of(r.started_at)); }},
    {"outcome", R"({"type": "string",
         "enum": ["exited", "signalled", "timeout", "out_of_memory", "killed", "refused", "setup_failed",
                  "stopped"]})",
     [](const Result& r) -> Json { return word_for(r.ending.outcome); }},
    {"exit_code", R"({"type": "integer"})", [](const Result& r) -> Json { return r.ending.exit_code; }},
    {"signal", R"({"type": ["integer", "null"], "description": "The signal that ended the command."})",
     [](const Result& r) -> Json { return or_null(r.ending.signal); }},
    {"reason", R"({"type": ["string", "null"]})",
     [](const Result& r) -> Json { return text_or_null(word_for(r.ending.reason)); }},
    {"message", R"({"type": ["string", "null"]})",
     [](const Result& r) -> Json { return text_or_null(r.ending.message); }},
    {"retry_after_seconds",
     R"({"type": ["integer", "null"], "description": "When a quota allows the next run."})",
     retry_after_json},
    {"usage", R"({"$ref": "#/components/schemas/Usage"})", usage_json},
    {"denials", R"({"type": "array", "items": {"$ref": "#/components/schemas/Denial"}})",
     [](const Result& r) -> Json { return json_list(r.denials, denial_json); }},
    {"execs", R"({"type": "array", "items": {"$ref": "#/components/schemas/Exec"}})",
     [](const Result& r) -> Json { return json_list(r.execs, exec_json); }},
    {"threats", R"({"type": "array", "items": {"$ref": "#/components/schemas/Threat"}})",
     [](const Result& r) -> Json { return json_list(r.threats, threat_json); }},
    {"protection_gaps", R"({"type": "array", "items": {"$ref": "#/components/schemas/ProtectionGap"}})",
     [](const Result& r) -> Json { return json_list(r.protection_gaps, gap_json); }},
    {"stage", R"({"type": ["string", "null"]})", [](const Result& r) -> Json { return or_null(r.stage); }},
    {"session", R"({"type": ["string", "null"]})",
     [](const Result& r) -> Json { return or_null(r.session); }},
    {"changes", R"({"type": "array", "items": {"$ref": "#/components/schemas/Change"}})", first_changes_json},
    {"change_count", R"({"type": "integer", "description": "changes has only the first 10,000."})",
     [](const Result& r) -> Json { return r.changes.size(); }},
    {"network", R"({"$ref": "#/components/schemas/Network"})", traffic_json},
    {"layers", R"({"$ref": "#/components/schemas/Layers"})",
     [](const Result& r) -> Json { return layers_json(r, "layers"); }},
    {"layer_notes", R"({"type": "object", "additionalProperties": {"type": "string"}})",
     [](const Result& r) -> Json { return layers_json(r, "layer_notes"); }},
    {"log_file", R"({"type": ["string", "null"]})",
     [](const Result& r) -> Json { return text_or_null(r.log_file); }},
    {"sandbox", R"({"type": ["string", "null"], "description": "The name of a live sandbox."})",
     [](const Result& r) -> Json { return text_or_null(r.sandbox); }},
    {"command_id", R"({"type": ["string", "null"], "description": "Of a command in a live sandbox."})",
     [](const Result& r) -> Json { return text_or_null(r.command_id); }},
    {"results", R"({"type": "array", "items": {"$ref": "#/components/schemas/Value"}})",
     [](const Result& r) -> Json { return json_list(r.values, value_json); }},
    {"stdout", R"({"type": "string", "description": "Up to 1 MiB."})",
     [](const Result& r) -> Json { return r.standard_output.bytes; }, true},
    {"stdout_truncated", R"({"type": "boolean"})",
     [](const Result& r) -> Json { return r.standard_output.truncated; }, true},
    {"stderr", R"({"type": "string"})", [](const Result& r) -> Json { return r.standard_error.bytes; }, true},
    {"stderr_truncated", R"({"type": "boolean"})",
     [](const Result& r) -> Json { return r.standard_error.truncated; }, true},
});

Json fields_json(const Result& result, bool with_output) {
    Json object = Json::object();
    for (const ResultField& field : all_result_fields) {
        if (with_output || !field.is_output) {
            object[field.name] = field.get(result);
        }
    }
    return object;
}

} // namespace

std::span<const ResultField> result_fields() {
    return all_result_fields;
}

Json result_fields_named(const Result& result, std::string_view names) {
    Json object = Json::object();
    for (const std::string& name : split(names)) {
        const auto* const field = std::ranges::find(all_result_fields, name, &ResultField::name);
        object[name] = name == "command"                  ? Json(shortened(result.command))
                       : name == "artifact"               ? text_or_null(result.artifact)
                       : field != all_result_fields.end() ? field->get(result)
                                                          : Json();
    }
    return object;
}

Json result_object(const Result& result) {
    return fields_json(result, false);
}

std::string result_json(const Result& result, bool with_output) {
    return to_line(fields_json(result, with_output));
}

} // namespace agtsbx
