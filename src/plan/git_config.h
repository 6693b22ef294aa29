#pragma once

#include "base/text.h"

#include <map>

namespace agtsbx {

/// Values read from git's configuration files. Asking git itself would run, outside the sandbox, a
/// program that the workspace configures.
class GitConfig {
public:
    /// `home` expands "~"; `git_folder` decides which conditional includes apply.
    GitConfig(std::string home, std::string git_folder)
        : home_(std::move(home)), git_folder_(std::move(git_folder)) {}

    /// Adds a file and those that it includes. A missing file adds nothing.
    void read(const std::string& file);

    /// The last value of a key such as "user.name", written in lower case; else empty.
    [[nodiscard]] std::string value(const std::string& key) const;
    /// Every file that an include names, whether or not it exists or applies.
    [[nodiscard]] const Strings& included_files() const { return included_files_; }

private:
    void include(const std::string& section, const std::string& path, const std::string& from);
    [[nodiscard]] bool condition_holds(const std::string& section, const std::string& from) const;

    std::string home_;
    std::string git_folder_;
    std::map<std::string, std::string> values_;
    Strings included_files_;
};

/// A value as it is written after "key = ".
[[nodiscard]] std::string quote_git_value(std::string_view value);

} // namespace agtsbx
