#pragma once

#include "model/result.h"
#include "os/fd.h"

namespace agtsbx {

[[nodiscard]] std::string id_in_file_names(const std::string& agent_id);

/// The log that every run leaves. It is opened, and its first lines written, before anything runs.
class SummaryFile {
public:
    /// Throws if the file cannot be made and written. `result` needs its ids, level and start.
    SummaryFile(const std::string& folder, const Result& result);

    [[nodiscard]] const std::string& path() const { return path_; }
    /// Adds the denials, the output if asked, and the closing block.
    void finish(const Result& result, bool with_output) const;

private:
    std::string path_;
    Fd file_;
};

/// The "Execution Summary" block, one line to an element.
[[nodiscard]] Strings summary_block(const Result& result);

} // namespace agtsbx
