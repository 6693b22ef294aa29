#include "server/api/kept_results.h"

#include "server/http/bounds.h"

namespace agtsbx {

void KeptResults::add(const std::string& run_id, const Entry& entry) {
    by_run_.emplace(run_id, entry);
    AgentResults& own = by_agent_[entry.agent_id];
    own.run_ids.push_back(run_id);
    own.bytes += entry.text->size();
    bytes_ += entry.text->size();
    while (own.run_ids.size() > results_kept_per_agent || own.bytes > bytes_kept.per_agent) {
        drop_oldest(own);
    }
    while (bytes_ > bytes_kept.in_all) {
        const auto largest =
            std::ranges::max_element(by_agent_, {}, [](const auto& agent) { return agent.second.bytes; });
        drop_oldest(largest->second);
        if (largest->second.run_ids.empty()) {
            by_agent_.erase(largest);
        }
    }
}

void KeptResults::drop_oldest(AgentResults& results) {
    const std::size_t size = by_run_.at(results.run_ids.front()).text->size();
    by_run_.erase(results.run_ids.front());
    results.run_ids.pop_front();
    results.bytes -= size;
    bytes_ -= size;
}

std::optional<KeptResults::Entry> KeptResults::find(const std::string& run_id) const {
    const auto found = by_run_.find(run_id);
    return found == by_run_.end() ? std::nullopt : std::optional(found->second);
}

} // namespace agtsbx
