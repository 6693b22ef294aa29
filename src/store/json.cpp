#include "store/json.h"

namespace agtsbx {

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

Json text_or_null(const std::string& text) {
    return text.empty() ? Json() : Json(text);
}

Json action_json(const std::optional<Action>& action) {
    if (!action) {
        return {};
    }
    return {{"id", action->id},
            {"ring", action->ring},
            {"risk_weight", score_json(action->risk_weight)},
            {"reversible", action->reversible}};
}

Json changes_json(std::span<const ChangedPath> changes) {
    Json list = Json::array();
    for (const auto& [path, kind] : changes) {
        list.push_back({{"path", path}, {"change", word_for(kind)}});
    }
    return list;
}

Json scan_json(const CodeScan& scan) {
    if (scan.sha256.empty()) {
        return {};
    }
    Json findings = Json::array();
    for (const ScanFinding& finding : scan.findings) {
        findings.push_back(
            {{"category", finding.category}, {"line", finding.line}, {"pattern", finding.pattern}});
    }
    return {{"sha256", scan.sha256}, {"penalty", score_json(scan.penalty)}, {"findings", findings}};
}

} // namespace agtsbx
