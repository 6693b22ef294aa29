#pragma once

// The files and folders that agtsbx makes on the host for a run, before the command starts.

#include "os/fd.h"
#include "plan/plan.h"

namespace agtsbx {

/// A file that agtsbx writes for the caller.
struct OutputFile {
    Fd file;
    std::string path;
};

// What a run and its dry run share. Each resolve function returns a link-free path, or throws if the
// path must not be written.

/// The descriptor that a path such as /dev/stdout stands for.
[[nodiscard]] std::optional<int> descriptor_named_by(const std::string& path);
[[nodiscard]] std::string resolve_output_file(const std::string& path, std::string_view option,
                                              const Request& request, const Host& host);
[[nodiscard]] std::string resolve_out_folder(const std::string& path, const Plan& plan,
                                             const Request& request, const Host& host);
[[nodiscard]] std::string resolve_log_folder(const Request& request, const Host& host);
[[nodiscard]] InputError unwritable_output(const std::string& path, std::string_view option, int code);
[[nodiscard]] SystemError unwritable_log_folder(const std::string& folder, int code);

/// Creates or empties the file. A link that leads out of the workspace is refused, and standard output
/// and error are written to as they are.
[[nodiscard]] OutputFile open_output_file(const std::string& path, std::string_view option,
                                          const Request& request, const Host& host);

/// Makes the folder for --out if need be, and returns its link-free path.
[[nodiscard]] std::string prepare_out_folder(const std::string& path, const Plan& plan,
                                             const Request& request, const Host& host);

/// Makes the log folder if need be, and returns it.
[[nodiscard]] std::string prepare_log_folder(const Request& request, const Host& host);

/// Makes those of agtsbx's own folders that the command could otherwise make, and fill, in its place.
/// Returns whether it made any; the plan is then out of date.
[[nodiscard]] bool make_exposed_own_folders(const Plan& plan, const Host& host);

} // namespace agtsbx
