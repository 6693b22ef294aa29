#include "backend/export/exports.h"
#include "cli/commands/commands.h"
#include "cli/parser/run_options.h"
#include "govern/state.h"
#include "run/dry_run.h"

namespace agtsbx {
namespace {

void aim_at(Request& request, ExportFormat format) {
    if (request.backend != backends::native) {
        throw InputError("--backend does not go with export, whose format says what is to run it");
    }
    request.export_format = format;
    Job& job = request.job;
    if (format == ExportFormat::oci) {
        request.backend = backends::oci;
    } else if (format == ExportFormat::k8s) {
        request.backend = backends::docker;
        request.workdir = request.workdir.value_or("~");
        request.workspace_mode =
            request.workspace || request.workspace_mode ? request.workspace_mode : WorkspaceMode::none;
    } else if (job.arguments.empty() && !job.shell_string && !job.code_file) {
        job.shell_string = ""; // No list of programs has to hold its shell.
    }
}

Export export_of(const Preview& preview, ExportFormat format) {
    switch (format) {
    case ExportFormat::oci: return export_oci(preview.plan, make_state_folder(inspect_host()));
    case ExportFormat::seccomp: return export_seccomp(preview.plan);
    case ExportFormat::apparmor: return export_apparmor(preview.plan);
    case ExportFormat::k8s: break;
    }
    return export_kubernetes(preview.policy, preview.plan);
}

constexpr std::string_view export_notes =
    R"(Prints the plan for another engine, and on standard error what that engine will not hold.
)";

struct ExportCommand : CliCommand {
    Request request;
    LogLevel log_level = LogLevel::warning;

    [[nodiscard]] CommandUsage usage() const override {
        return {
            .forms = {{{Term::verb("oci"), Term::options("[OPTIONS]"), Term::command_after_dashes("COMMAND")},
                       "a config.json, for runc and the like"},
                      {{Term::verb("k8s"), Term::options("[OPTIONS]"), Term::command_after_dashes("COMMAND")},
                       "a NetworkPolicy and a Job; --runtime is its RuntimeClass"},
                      {{Term::verb("seccomp"), Term::options("[OPTIONS]")}, "the filter, in Docker's format"},
                      {{Term::verb("apparmor"), Term::options("[OPTIONS]")}, "the denylist, as a profile"}},
            .notes = export_notes,
            .starts_beside_title = true,
            .purpose_gap = 3};
    }

    std::vector<OptionGroup> options() override {
        std::vector<OptionGroup> groups = {job_options(request.job)};
        append(groups, sandbox_options(request));
        groups.push_back({"Reporting", {quiet_option(log_level), help_option()}});
        return groups;
    }

    int run(std::string_view name, const Strings& arguments) override {
        ParsedArguments parsed = parse_arguments(arguments, options(), false);
        if (wants_help() && !parsed.complaint) {
            print_help(name);
            return 0;
        }
        const std::string word = parsed.operands.empty() ? "" : parsed.operands.front();
        parsed.operands.erase(parsed.operands.begin(),
                              parsed.operands.begin() + (parsed.operands.empty() ? 0 : 1));
        complete_request(request, parsed);
        if (parsed.complaint) {
            throw Error(*parsed.complaint);
        }
        const auto format = at_place("export", [&] { return parse_enum<ExportFormat>(word); });
        aim_at(request, format);
        const Preview preview = preview_request(request, {});
        if (const std::optional<Ending>& obstacle = preview.plan.obstacle) {
            throw Refusal(Reason::refused, "{}", obstacle->message);
        }
        const Export exported = export_of(preview, format);
        const Log log(log_level);
        for (const std::string& notice : preview.plan.notices) {
            log.warning(notice);
        }
        if (!exported.not_held.empty()) {
            log.warning("this export does not hold: " + join(exported.not_held, "; "));
        }
        print(exported.text);
        return 0;
    }
};

} // namespace

constexpr Subcommand export_subcommand = {
    "export", "prints the plan for runc, Kubernetes, seccomp or AppArmor", make_command<ExportCommand>};

} // namespace agtsbx
