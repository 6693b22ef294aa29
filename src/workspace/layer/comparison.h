#pragma once

#include "workspace/layer/change.h"

namespace agtsbx {

struct LayerContents {
    Changes changes;
    Notes notes;
    /// Paths that the runs have left as they found them, such as a file that was only touched. A folder comes
    /// after what is in it, and may hold other things.
    Strings unchanged;
};

/// Finds what a layer changes of the roots below it. It only reads. A path without a note was written at
/// `now`.
[[nodiscard]] LayerContents compare_layer(const std::string& upper, const Strings& below, Moment now,
                                          const Notes& notes);

} // namespace agtsbx
