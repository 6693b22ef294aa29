#pragma once

#include "model/denial.h"
#include "os/files.h"

#include <optional>

namespace agtsbx {

/// Where the notification handler records what it finds.
class Recorder {
public:
    Recorder() = default;
    Recorder(const Recorder&) = delete;
    Recorder& operator=(const Recorder&) = delete;
    virtual ~Recorder() = default;

    virtual void record(const Denial& denial) = 0;
    /// For a denial that the shim is about to report on `its_stream`. Returns the line for it to print.
    [[nodiscard]] virtual std::string record_for_shim(const Denial& denial,
                                                      std::optional<FileId> its_stream) = 0;
    virtual void record_exec(Strings argv) = 0;
};

} // namespace agtsbx
