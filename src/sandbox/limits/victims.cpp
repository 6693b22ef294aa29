#include "sandbox/limits/victims.h"

namespace agtsbx {
namespace {

/// Among equals, the highest id, which is usually the newest process. 0 if there is none.
pid_t with_highest_score(const std::map<pid_t, std::uint64_t>& scores) {
    const auto best =
        std::max_element(scores.rbegin(), scores.rend(),
                         [](const auto& one, const auto& other) { return one.second < other.second; });
    return best == scores.rend() ? 0 : best->first;
}

} // namespace

bool spares_sandbox(const Plan& plan, Reason limit) {
    const bool has_switch = std::ranges::any_of(
        plan.monitoring.kill_switches, [&](const auto& entry) { return reason_for(entry.first) == limit; });
    return plan.on_limit == OnLimit::process && !has_switch &&
           !(plan.engine.is_gvisor && limit == Reason::memory_limit);
}

std::set<pid_t> victims_for_memory(const std::vector<ProcessState>& all, const std::set<pid_t>& monitors) {
    std::map<pid_t, std::uint64_t> pages;
    for (const ProcessState& state : all) {
        if (state.alive && !monitors.contains(state.pid)) {
            pages[state.pid] = state.resident_pages;
        }
    }
    return pages.empty() ? std::set<pid_t>() : with_descendants({with_highest_score(pages)}, all);
}

std::set<pid_t> victims_for_processes(std::vector<ProcessState> all, const std::set<pid_t>& monitors,
                                      std::uint64_t limit) {
    std::set<pid_t> victims;
    std::erase_if(all,
                  [&](const ProcessState& state) { return !state.alive || monitors.contains(state.pid); });
    while (all.size() > limit) {
        std::map<pid_t, std::uint64_t> children;
        for (const ProcessState& state : all) {
            ++children[state.parent];
        }
        const pid_t parent = with_highest_score(children);
        std::set<pid_t> family = with_descendants({parent}, all);
        // Orphans come to init, which has to stay.
        if (!monitors.contains(parent) && std::ranges::count(all, parent, &ProcessState::pid) == 0) {
            family.erase(parent);
        }
        std::erase_if(all, [&](const ProcessState& state) { return family.contains(state.pid); });
        victims.merge(family);
    }
    return victims;
}

std::set<pid_t> victims_for_cpu(const std::vector<ProcessState>& all,
                                const std::map<pid_t, std::uint64_t>& ticks) {
    std::map<pid_t, std::uint64_t> by_command;
    for (const ProcessState& top : all) {
        if (std::ranges::count(all, top.parent, &ProcessState::pid) > 0) {
            continue;
        }
        for (const pid_t pid : with_descendants({top.pid}, all)) {
            if (const auto used = ticks.find(pid); used != ticks.end() && used->second > 0) {
                by_command[top.pid] += used->second;
            }
        }
    }
    return by_command.empty() ? std::set<pid_t>() : with_descendants({with_highest_score(by_command)}, all);
}

} // namespace agtsbx
