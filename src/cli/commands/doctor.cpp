#include "run/doctor.h"
#include "cli/commands/commands.h"
#include "cli/parser/subcommand.h"
#include "report/page.h"
#include "store/json.h"

namespace agtsbx {
namespace {

constexpr std::string_view doctor_notes =
    R"(Tries each layer on this host, and says how to get those that are missing.
Exits with 1 if a run would be refused here.
)";

struct DoctorCommand : SimpleCommand {
    [[nodiscard]] CommandUsage usage() const override {
        return {.forms = {{{}}}, .notes = doctor_notes, .starts_beside_title = true};
    }

    int act(const SubcommandArguments& arguments) override {
        const auto& [name, operands, json] = arguments;
        if (!operands.empty()) {
            throw InputError("usage: agtsbx doctor [--json]");
        }
        const Examination examination = examine_host();
        Json report = {{"usable", examination.usable}, {"layers", Json::object()}, {"checks", Json::array()}};
        Page page;
        page.heading(examination.usable ? "agtsbx can run commands here."
                                        : "agtsbx cannot run commands here as it is.");
        for (const Finding& finding : examination.findings) {
            if (contains(split(enum_words<Layer>), finding.name)) {
                report["layers"][finding.name] = finding.works ? "enforced" : "unavailable";
            }
            report["checks"].push_back({{"name", finding.name},
                                        {"ok", finding.works},
                                        {"detail", finding.detail},
                                        {"cure", text_or_null(finding.cure)}});
            page.row(finding.name, fmt::format("{:<8}{}", finding.works ? "ok" : "MISSING", finding.detail));
            if (!finding.cure.empty()) {
                page.row("", "cure:   " + finding.cure);
            }
        }
        print(json ? to_line(report) : page.text());
        return examination.usable ? 0 : exit_status::negative_answer;
    }
};

} // namespace

constexpr Subcommand doctor_subcommand = {"doctor", "tries each layer on this host",
                                          make_command<DoctorCommand>};

} // namespace agtsbx
