#pragma once

#include "server/http/message.h"

#include <deque>

namespace agtsbx {

/// The latest results of each agent, as the text that GET answers with. An agent that passes its bound loses
/// its own oldest. Past the bound on all, the agent that holds most does.
class KeptResults {
public:
    struct Entry {
        std::string agent_id;
        SharedText text;
    };

    void add(const std::string& run_id, const Entry& entry);
    [[nodiscard]] std::optional<Entry> find(const std::string& run_id) const;

private:
    struct AgentResults {
        std::deque<std::string> run_ids; ///< The oldest first.
        std::size_t bytes = 0;
    };

    void drop_oldest(AgentResults& results);

    std::map<std::string, Entry> by_run_;
    std::map<std::string, AgentResults> by_agent_;
    std::size_t bytes_ = 0;
};

} // namespace agtsbx
