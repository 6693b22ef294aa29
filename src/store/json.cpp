#include "store/json.h"

namespace agtsbx {

Json score_json(std::optional<Score> score) {
    return score ? Json(score->thousandths / 1000.0) : Json();
}

Json failure_json(Reason reason, const std::string& message) {
    return {{"ok", false}, {"reason", word_for(reason)}, {"message", message}};
}

void add_layers(Json& object, const std::vector<LayerState>& layers) {
    object["layers"] = Json::object();
    object["layer_notes"] = Json::object();
    for (const LayerState& state : layers) {
        object["layers"][word_for(state.layer)] = state.enforced ? "enforced" : "unavailable";
        object["layer_notes"][word_for(state.layer)] = state.note;
    }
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
