#pragma once

#include "plan/plan.h"

namespace agtsbx {

/// Without a mount namespace, what is private to a run lives in a folder on the host for as long as
/// this object does. A folder that a killed launcher left is removed by the next run.
class RunFolder {
public:
    explicit RunFolder(const Plan& plan);
    RunFolder(const RunFolder&) = delete;
    RunFolder& operator=(const RunFolder&) = delete;
    ~RunFolder();

private:
    void fill(const View& view);

    std::string path_;
    Fd lock_;
};

} // namespace agtsbx
