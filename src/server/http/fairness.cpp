#include "server/http/fairness.h"

#include <algorithm>
#include <map>

namespace agtsbx {

Clock::duration pause_after(Clock::duration used) {
    constexpr Milliseconds time_slice(10);
    constexpr Milliseconds longest_pause(1000);
    return used > time_slice ? std::min<Clock::duration>(used, longest_pause) : Clock::duration::zero();
}

std::optional<std::size_t> connection_to_close(const std::vector<OpenConnection>& connections) {
    std::map<std::string_view, std::size_t> counts;
    for (const OpenConnection& connection : connections) {
        ++counts[connection.agent_id];
    }
    std::optional<std::size_t> chosen;
    std::size_t most = 0;
    for (std::size_t index = 0; index < connections.size(); ++index) {
        if (const std::size_t count = counts[connections[index].agent_id];
            count > most && !connections[index].awaits_answer) {
            chosen = index;
            most = count;
        }
    }
    return chosen;
}

} // namespace agtsbx
