#include "cli/views/saga_views.h"

#include "govern/trust/agents.h"
#include "report/table.h"

namespace agtsbx {
namespace {

Json saga_json(const Journal& journal, bool is_active) {
    const SagaSetting& setting = journal.setting();
    Json steps = Json::array();
    for (const std::string& id : setting.step_ids) {
        const StepProgress progress = journal.progress(id);
        steps.push_back({{"id", id},
                         {"state", word_for(progress.state)},
                         {"attempts", progress.attempts},
                         {"handed_over", progress.is_handed_over},
                         {"message", text_or_null(progress.message)},
                         {"run_id", text_or_null(progress.run_id)}});
    }
    return {{"id", setting.id},
            {"instance", setting.instance},
            {"state", word_for(journal.state())},
            {"interrupted", !is_active && !is_over(journal.state())},
            {"trace_id", setting.trace_id},
            {"started_at", iso_time(setting.started)},
            {"file", setting.file},
            {"steps", steps}};
}

std::string state_words(const Json& saga) {
    return saga["state"].get<std::string>() + (saga["interrupted"] ? " (interrupted)" : "");
}

} // namespace

bool is_over(SagaState state) {
    return state != SagaState::running && state != SagaState::compensating;
}

void show_saga(const Console& console, const Journal& journal, bool is_active) {
    const Json saga = saga_json(journal, is_active);
    std::vector<Strings> rows;
    for (const Json& step : saga["steps"]) {
        rows.push_back({step["id"], step["state"], step["attempts"].dump(),
                        step["message"].is_null() ? "" : step["message"].get<std::string>()});
    }
    console.answer(saga,
                   table_of({"STEP", "STATE", "ATTEMPTS", "NOTE"}, rows, "") +
                       fmt::format("The saga {} is {}.\n", journal.setting().instance, state_words(saga)));
}

Strings steps_above_their_ring(Console& console, const Saga& saga) {
    const Config& config = console.host().config;
    Strings remarks;
    for (const SagaStep& step : saga.steps) {
        if (!step.agent || !step.action) {
            continue;
        }
        const int needed = find_action(*step.action, config.actions).ring;
        const int held =
            number_of(ring_of(read_agent(console.state(), *step.agent), config.trust.thresholds));
        if (needed < held) {
            remarks.push_back(fmt::format("{}: the action {} needs ring {}, and {} has ring {} now",
                                          step.origin, *step.action, needed, *step.agent, held));
        }
    }
    return remarks;
}

int check_saga(Console& console, const Saga& saga) {
    Json order = Json::array();
    Page page;
    page.heading(fmt::format("The saga {} is valid, and runs in this order:", saga.id));
    for (const StepGroup& group : saga.groups) {
        Strings ids;
        std::ranges::transform(group.steps, std::back_inserter(ids),
                               [&](std::size_t step) { return saga.steps[step].id; });
        order.push_back(ids);
        page.line(join(ids, ", ") +
                  (ids.size() > 1 ? fmt::format(" (at the same time; {} must succeed)", group.needed) : ""));
    }
    Strings remarks = saga.remarks;
    append(remarks, steps_above_their_ring(console, saga));
    for (const SagaStep& step : saga.steps) {
        if (!step.undo.exists() &&
            (saga.groups.back().steps.size() > 1 || &step != &saga.steps[saga.groups.back().steps.front()])) {
            remarks.push_back(
                fmt::format("{}: {} has no undo, so a later failure is escalated", step.origin, step.id));
        }
    }
    if (!remarks.empty()) {
        page.heading("Notes");
    }
    std::ranges::for_each(remarks, [&](const std::string& remark) { page.line(remark); });
    console.answer(
        {{"id", saga.id}, {"order", order}, {"needs_base_url", saga.uses_api()}, {"notes", remarks}},
        page.text());
    return 0;
}

int list_sagas(Console& console) {
    const std::string folder = state_folder(console.host());
    std::vector<Json> sagas;
    const int status = list_each(Journal::instances(folder), [&](Text instance) {
        Journal journal(folder, instance);
        const bool is_active = !journal.try_lock();
        sagas.push_back(saga_json(journal, is_active));
        sagas.back().erase("steps");
    });
    std::ranges::sort(sagas, {}, [](const Json& saga) { return saga["started_at"].get<std::string>(); });
    std::vector<Strings> rows;
    for (const Json& saga : sagas) {
        rows.push_back({saga["instance"], state_words(saga), saga["started_at"], saga["file"]});
    }
    console.answer(sagas, table_of({"SAGA", "STATE", "STARTED", "FILE"}, rows, "No saga has run."));
    return status;
}

} // namespace agtsbx
