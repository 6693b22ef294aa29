#include "cli/views/preview.h"

#include "run/dry_run.h"
#include "run/preparation.h"

namespace agtsbx {

int preview_and_report(const RunArguments& run, const ParsedArguments& parsed) {
    std::string text;
    int status = 0;
    try {
        if (parsed.complaint) {
            throw Error(*parsed.complaint);
        }
        const Preview preview = dry_run(run.request, run.reporting);
        text = run.json ? preview_json(preview) : preview_page(preview);
    } catch (const std::exception& failure) {
        const Ending ending = ending_for(failure);
        Log().error(ending.message);
        text = run.json ? refused_preview_json(ending) : "";
        status = ending.exit_code;
    }
    print(text);
    return status;
}

} // namespace agtsbx
