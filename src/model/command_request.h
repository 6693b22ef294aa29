#pragma once

#include "model/request.h"

namespace agtsbx {

/// What a client asks to run in a live sandbox.
struct CommandRequest {
    /// Its code is always in `code`, and `code_file` is absolute or "-". It has no `files`.
    Job job;
    bool is_interactive_shell = false; ///< In place of a job.
    Strings file_operation;            ///< In place of a job; see live/files/helper.h.
    std::map<std::string, std::string> variables;
    std::optional<std::string> workdir;
    std::optional<Limit> timeout_ms;
    std::optional<std::string> context;
    bool detaches = false;
    bool keeps_input_open = false; ///< More follows the job's `input`, by `input` requests.

    // How it is reported.
    bool streams_output = true;   ///< The client gets `output` packets.
    bool captures_output = false; ///< The JSON result has the first MiB of each stream.
    bool joins_errors = false;    ///< Standard error goes with standard output, which keeps their order.
    bool wants_json = false;
    bool wants_summary = false;
    bool is_quiet = false;
    bool fails_on_denial = false;
};

} // namespace agtsbx
