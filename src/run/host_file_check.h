#pragma once

#include "plan/plan.h"

namespace agtsbx {

/// Throws what the functions of run/host_files.h would, and makes nothing. It remembers what they would
/// have made, so its methods have to be called in the order that a run has.
class HostFileCheck {
public:
    HostFileCheck(const Request& request, const Host& host) : request_(request), host_(host) {}

    /// Returns the file's link-free path; empty for a descriptor.
    [[nodiscard]] std::string output_file(const std::string& path, std::string_view option);
    void state_folder();
    void log_folder();
    void out_folder(const std::string& path, const Plan& plan);

private:
    // Each returns the errno that the kernel would give, or 0.
    [[nodiscard]] int error_of_writing_in(const std::string& folder) const;
    [[nodiscard]] int error_of_opening(const std::string& file) const;
    [[nodiscard]] int error_of_making(const std::string& folder);

    const Request& request_;
    const Host& host_;
    Strings new_files_;
    Strings new_folders_;
};

} // namespace agtsbx
