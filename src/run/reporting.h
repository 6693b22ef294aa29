#pragma once

#include "explain/file_watch.h"

namespace agtsbx {

/// How a run is reported. None of it changes what the command may do.
struct Reporting {
    std::optional<std::string> log_folder;
    std::optional<std::string> result_file;
    std::optional<std::string> output_file;
    bool capture_output = false;
    bool fail_on_denial = false;
    std::optional<std::string> run_id = {}; ///< For a caller that has to know it beforehand.
    /// Hears when the run begins to wait or to run, by the word that `agtsbx ps` has for that.
    std::function<void(const std::string&)> on_state = {};
    /// Is given what a traced command used, once it has ended. It may throw an Error.
    std::function<void(const PlannedRun&, const Footprint&, const Result&)> on_footprint = {};
};

} // namespace agtsbx
