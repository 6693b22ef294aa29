#include "run/run_resources.h"

namespace agtsbx {

std::string RunResources::open_result_file(const std::string& path) {
    OutputFile opened = open_output_file(path, "--result", prepared_.request, prepared_.host);
    records_.write_result_to(std::move(opened.file));
    return opened.path;
}

const SignalWatcher& RunResources::signals() const {
    if (!signals_) {
        throw std::logic_error("the run has not been prepared");
    }
    return *signals_;
}

Staging RunResources::enter_stage() {
    Staging staging;
    governor_.await_stage(prepared_.policy.agent_trust, signals(), [&] {
        if (std::optional<LayerLease> lease = take_lease(prepared_.request, prepared_.host, look_up_agent(),
                                                         prepared_.inputs.run_id, log_)) {
            staging = staged_.emplace(std::move(*lease)).staging();
        }
        return staged_.has_value();
    });
    return staging;
}

std::string RunResources::open_output_copy(const std::string& path) {
    output_copy_ = open_output_file(path, "--output-file", prepared_.request, prepared_.host);
    return output_copy_.path;
}

void RunResources::make_kept_home(const std::string& folder) {
    make_folders(folder, 0700);
    utimensat(AT_FDCWD, folder.c_str(), nullptr, 0); // gc goes by the time of last use.
}

bool RunResources::make_exposed_own_folders() {
    return agtsbx::make_exposed_own_folders(prepared_.plan, prepared_.host);
}

} // namespace agtsbx
