#pragma once

#include "model/result.h"

namespace agtsbx {

/// Beneath the log folder.
constexpr const char* artifact_folder = "/artifacts";

/// The copy of an agent's code that is kept in the log folder. It is written as a draft of this run's own
/// and then renamed, so it is whole or missing, and its age starts anew each time that the same code is run.
class Artifact {
public:
    /// Writes nothing yet. `code` has to outlive this object.
    Artifact(const std::string& log_folder, const Result& result, const std::string& code);
    Artifact(const Artifact&) = delete;
    Artifact& operator=(const Artifact&) = delete;
    /// Removes a draft that was not kept.
    ~Artifact();

    /// Where the code is once it is kept.
    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] bool is_kept() const { return is_kept_; }

    /// Returns a file in which a person can read the code now, without keeping it.
    [[nodiscard]] const std::string& show();
    void keep();

private:
    const std::string& code_;
    std::string path_;
    std::string draft_path_;
    bool has_draft_ = false;
    bool is_kept_ = false;
};

} // namespace agtsbx
