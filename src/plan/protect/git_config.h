#pragma once

#include "plan/host.h"

namespace agtsbx {

/// Values read from git's configuration. Asking git itself would run, outside the sandbox, a program that the
/// workspace configures. A key is written in lower case, such as "user.name".
class GitConfig {
public:
    /// `git_folder` decides which conditional includes apply. If it is empty, any of them may.
    GitConfig(const Host& host, std::string git_folder) : host_(host), git_folder_(std::move(git_folder)) {}

    /// Adds a file and those that it includes. A missing file adds nothing.
    void read(const std::string& file) { read(file, true); }
    /// Adds the user's own files, as git chooses them under the caller's variables.
    void read_global();
    /// Adds all that the user's git may read outside a repository, under the caller's variables or without
    /// them.
    void read_all_but_repository();

    /// The last value that applies; else empty.
    [[nodiscard]] std::string value(const std::string& key) const;
    /// Each value of a key that names a path, with "~" expanded. Those are among them that a later value
    /// overrides, or that apply only on another branch or with another remote, for that can change.
    [[nodiscard]] Strings possible_paths(const std::string& key) const;
    /// Every file that was read or that an include names, whether or not it exists.
    [[nodiscard]] const Strings& files() const { return files_; }

private:
    struct Entry {
        std::string key;
        std::string value;
        bool applies = true;
    };

    void read(const std::string& file, bool applies);
    void read_default_global();
    void read_variables();
    void add(const Entry& entry, const std::string& from);
    [[nodiscard]] bool is_in_folder(const std::string& condition, const std::string& from) const;

    const Host& host_;
    std::string git_folder_;
    std::vector<Entry> entries_;
    Strings files_;
    std::size_t bytes_read_ = 0;
};

/// A value as it is written after "key = ".
[[nodiscard]] std::string quote_git_value(std::string_view value);

/// The link-free path in a one-line file of git's, such as ".git" or "commondir"; else empty.
[[nodiscard]] std::string path_in_git_file(const std::string& file, std::string_view prefix = "");

/// The checkout that a repository's own configuration names, as a submodule's does; else empty.
[[nodiscard]] std::string configured_worktree(const Host& host, const std::string& git_folder);

} // namespace agtsbx
