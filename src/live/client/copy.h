#pragma once

#include "control/sandbox_call.h"

namespace agtsbx {

// `cp`, from the host's side. Each function prints what goes wrong, and returns an exit status.

struct CopyTarget {
    std::string state_folder;
    SandboxRecord sandbox;
    std::string path; ///< Inside.
};

/// `source` is free of links.
[[nodiscard]] int copy_tree_in(const std::string& source, const std::string& source_name,
                               const CopyTarget& inside);
/// `folder` and `name` are from place_for_copy.
[[nodiscard]] int copy_tree_out(const CopyTarget& inside, const std::string& folder, const std::string& name,
                                const Strings& protected_paths);

[[nodiscard]] int copy_input_in(const CopyTarget& inside);
/// Passes on the output of a file operation, such as "read" or "list".
[[nodiscard]] int print_file_operation(const std::string& operation, const CopyTarget& inside);

} // namespace agtsbx
