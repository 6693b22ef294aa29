#include "workspace/stage/stage.h"
#include "base/paths.h"
#include "base/units.h"
#include "cli/views/changes.h"
#include "control/sandbox_registry.h"
#include "report/table.h"
#include "run/dry_run.h"
#include "workspace/layer/disk.h"

namespace agtsbx {
namespace {

int list_stages(Console& console) {
    const std::string folder = state_folder(console.host());
    Json objects = Json::array();
    std::vector<Strings> rows;
    const int status = list_each(Stage::names(folder), [&](Text name) {
        Stage stage(folder, name);
        const bool is_free = stage.try_lock();
        const Json record = stage.record();
        if (record.is_null()) {
            return;
        }
        const std::string state = !is_free                        ? "in_use"
                                  : stage.has_unfinished_commit() ? "interrupted"
                                                                  : "waiting";
        const std::uint64_t bytes = measure_tree(WorkLayer::upper_in(stage.folder()));
        const std::string created = iso_time(record.at("created"));
        objects.push_back({{"name", name},
                           {"workspace", record.at("workspace")},
                           {"state", state},
                           {"bytes", bytes},
                           {"created", created},
                           {"by_copy", record.at("by_copy")}});
        rows.push_back({name, state, fmt::format("{:.1f} MiB", static_cast<double>(bytes) / mib), created,
                        record.at("workspace")});
    });
    console.answer(objects,
                   table_of({"STAGE", "STATE", "SIZE", "CREATED", "WORKSPACE"}, rows, "There is no stage."));
    return status;
}

void record(State& state, const char* type, const std::string& name, const Json& workspace,
            const CommitReport& report) {
    state.change([&] {
        state.record(type, {},
                     {{"stage", name},
                      {"workspace", workspace},
                      {"change_count", report.applied.size()},
                      {"conflicts", shortened(report.conflicts)},
                      {"left_out", shortened(report.left_out)}});
    });
}

/// There `git apply` passes over every path without a word.
void warn_if_below_repository(const std::string& workspace) {
    std::string top = workspace;
    while (top != "/" && !exists(top + "/.git")) {
        top = parent_of(top);
    }
    if (top != "/" && top != workspace) {
        Log().warning("the workspace lies within a repository, so apply the patch with " +
                      command_line({"git", "apply", "--directory=" + workspace.substr(top.size() + 1)}));
    }
}

int show_stage(Console& console, const Stage& stage, const std::string& name) {
    if (is_half_committed(stage.folder())) {
        return console.decline(
            Reason::interrupted,
            fmt::format("a commit of the stage {0} was interrupted; `agtsbx stage commit {0}` finishes it",
                        name));
    }
    const WorkLayer layer = stage.layer();
    print_changes(console, changes_to_show(layer, console.host()), stage.folder() + "/patch");
    warn_if_below_repository(layer.workspace());
    return 0;
}

int act_on_stage(Console& console, const std::string& action, const std::string& name) {
    Stage stage(state_folder(console.host()), name);
    for (const SandboxRecord& sandbox : list_sandboxes(state_folder(console.host()))) {
        if (sandbox.stage != name) {
            continue;
        }
        // Without overlayfs the sandbox works on a copy, whose changes are found only at its end.
        if (action == "diff" && !stage.record().at("by_copy").get<bool>()) {
            return show_stage(console, stage, name);
        }
        return console.decline(
            Reason::still_running,
            fmt::format("the live sandbox {0} is using the stage {1}; stop it first, with `agtsbx stop {0}`",
                        sandbox.name, name));
    }
    wait_for("the run that is using the stage " + name, [&] { return !stage.exists() || stage.try_lock(); });
    if (!stage.exists() || !stage.try_lock()) {
        throw InputError("there is no stage {}; `agtsbx stage list` has those that are", name);
    }
    if (action == "diff") {
        return show_stage(console, stage, name);
    }
    const std::string workspace = stage.record().at("workspace");
    const bool may_recover = action == "commit" || exists(workspace);
    if (const std::optional<CommitReport> finished = may_recover ? stage.recover() : std::nullopt) {
        record(console.state(), "stage_committed", name, workspace, *finished);
        const std::string message =
            fmt::format("a commit of the stage {} had been interrupted, and is now finished", name);
        if (action != "commit") {
            return console.decline(Reason::committed, message);
        }
        Log().warning(message);
        return report_commit(console, *finished);
    }
    if (action == "discard") {
        discard_and_record(
            console, [&] { stage.discard(); },
            [&] { record(console.state(), "stage_discarded", name, workspace, {}); });
        console.answer({{"ok", true}, {"stage", name}}, fmt::format("The stage {} is discarded.\n", name));
        return 0;
    }
    State& state = console.state();
    state.change([] {}); // What could not be recorded is not begun.
    const CommitReport report = stage.commit(protected_paths_in(workspace, console.host()));
    record(state, report.conflicts.empty() ? "stage_committed" : "stage_conflict", name, workspace, report);
    return report_commit(console, report);
}

constexpr std::string_view stage_notes =
    R"(`agtsbx --stage NAME -- COMMAND` makes a stage, or goes on with it.
)";

struct StageCommand : ConsoleCommand {
    [[nodiscard]] CommandUsage usage() const override {
        return {.forms = {{{Term::verb("list")}},
                          {{Term::verb("diff"), Term::operand("NAME")}, "a patch that `git apply` takes"},
                          {{Term::verb("commit"), Term::operand("NAME")},
                           "applies the writes; exits with 1, and changes nothing, if a file has also "
                           "changed outside"},
                          {{Term::verb("discard"), Term::operand("NAME")}}},
                .notes = stage_notes,
                .purpose_gap = 4};
    }

    int work(Console& console) override {
        const std::string& verb = console.verb();
        return verb == "list" ? list_stages(console)
                              : act_on_stage(console, verb, parse_name(console.operands()[1]));
    }
};

} // namespace

constexpr Subcommand stage_subcommand = {"stage", "lists, shows, commits and discards writes that wait",
                                         make_command<StageCommand>};

} // namespace agtsbx
