#include "saga/ordering.h"

#include <queue>

namespace agtsbx {
namespace {

/// A step of one group that depends on another group.
struct Edge {
    const SagaStep* from;
    std::string named;
    std::size_t group;
};

using Edges = std::vector<std::vector<Edge>>;

Edges find_edges(const Saga& saga) {
    std::map<std::string, std::size_t> group_of;
    for (std::size_t group = 0; group < saga.groups.size(); ++group) {
        group_of[saga.groups[group].id] = group;
        for (const std::size_t step : saga.groups[group].steps) {
            group_of[saga.steps[step].id] = group;
        }
    }
    group_of.erase("");
    Edges edges(saga.groups.size());
    for (const SagaStep& step : saga.steps) {
        const std::size_t own = group_of.at(step.id);
        for (const std::string& name : step.depends_on.value) {
            const auto found = group_of.find(name);
            if (found == group_of.end()) {
                Strings names;
                std::ranges::transform(saga.steps, std::back_inserter(names), &SagaStep::id);
                std::erase_if(names,
                              [&](const std::string& id) { return id == step.id && saga.steps.size() > 1; });
                throw InputError("{}: {} depends on the unknown step {}; did you mean '{}'?",
                                 step.depends_on.origin, step.id, quote(name), nearest(name, names));
            }
            if (found->second == own && name != step.id) {
                throw InputError("{}: {} depends on {}, but a fan-out runs them at the same time",
                                 step.depends_on.origin, step.id, name);
            }
            edges[own].push_back({&step, name, found->second});
        }
    }
    return edges;
}

/// Each group that could not be placed depends on another such, so following them comes round.
[[noreturn]] void refuse_cycle(const Edges& edges, const std::vector<std::size_t>& waiting_for) {
    auto group = static_cast<std::size_t>(
        std::ranges::find_if(waiting_for, [](std::size_t count) { return count > 0; }) - waiting_for.begin());
    std::vector<const Edge*> way;
    std::map<std::size_t, std::size_t> entered_at;
    while (entered_at.try_emplace(group, way.size()).second) {
        way.push_back(&*std::ranges::find_if(edges[group],
                                             [&](const Edge& edge) { return waiting_for[edge.group] > 0; }));
        group = way.back()->group;
    }
    Strings names;
    for (std::size_t at = entered_at.at(group); at < way.size(); ++at) {
        if (names.empty() || names.back() != way[at]->from->id) {
            names.push_back(way[at]->from->id);
        }
        names.push_back(way[at]->named);
    }
    throw InputError("{}: a cycle: {}", way[entered_at.at(group)]->from->depends_on.origin,
                     join(shortened(names), " -> "));
}

} // namespace

void order_groups(Saga& saga) {
    std::vector<bool> is_grouped(saga.steps.size());
    for (const StepGroup& group : saga.groups) {
        for (const std::size_t step : group.steps) {
            is_grouped[step] = true;
        }
    }
    for (std::size_t step = 0; step < saga.steps.size(); ++step) {
        if (!is_grouped[step]) {
            saga.groups.push_back({"", saga.steps[step].origin, {step}});
        }
    }
    std::ranges::sort(saga.groups, {}, [](const StepGroup& group) { return std::ranges::min(group.steps); });

    const Edges edges = find_edges(saga);
    std::vector<std::size_t> waiting_for(edges.size());
    std::vector<std::vector<std::size_t>> followers(edges.size());
    std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
    for (std::size_t group = 0; group < edges.size(); ++group) {
        waiting_for[group] = edges[group].size();
        for (const Edge& edge : edges[group]) {
            followers[edge.group].push_back(group);
        }
        if (edges[group].empty()) {
            ready.push(group);
        }
    }
    std::vector<StepGroup> ordered;
    while (!ready.empty()) {
        const std::size_t group = ready.top();
        ready.pop();
        ordered.push_back(saga.groups[group]);
        for (const std::size_t follower : followers[group]) {
            if (--waiting_for[follower] == 0) {
                ready.push(follower);
            }
        }
    }
    if (ordered.size() < edges.size()) {
        refuse_cycle(edges, waiting_for);
    }
    saga.groups = std::move(ordered);
}

} // namespace agtsbx
