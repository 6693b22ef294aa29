#pragma once

#include "workspace/layer/change.h"

#include <functional>
#include <set>

namespace agtsbx {

/// One path's part of a commit.
struct JournalEntry {
    std::string path; ///< From the workspace.
    Version base;
    mode_t mode = 0; ///< What it becomes; 0: nothing.
};

/// All that is needed to finish a commit, or to tidy up after it, once its process is gone.
struct CommitJournal {
    bool is_applying = false; ///< The workspace's own files may have begun to change.
    std::string workspace;
    std::string layer;
    std::string holding_name; ///< Of the folders in which new files wait, and replaced ones are kept.
    std::vector<JournalEntry> entries;
};

/// Writes a journal's entries to the workspace, which it reaches only through descriptors and through no
/// link. Each step can be repeated after a crash.
class CommitWriter {
public:
    explicit CommitWriter(const CommitJournal& journal);

    /// Makes each new file and folder in a holding folder near its place, so on the same file system.
    void prepare();
    /// Moves them into place. Returns where files are now that somebody had changed meanwhile.
    [[nodiscard]] Strings apply();
    /// Takes back what `apply` did before it failed. Throws if it cannot.
    void undo();
    void remove_holding_folders() const;

private:
    [[nodiscard]] Fd folder_of(const std::string& path) const;
    [[nodiscard]] std::optional<FileStatus> status_at(const std::string& path) const;
    [[nodiscard]] std::string holding_folder_for(const std::string& path);
    void give_to(const std::string& path, const FileStatus& owner) const;
    void make_folder(const std::string& path, const FileStatus& owner) const;
    void set_mode(const std::string& path, mode_t mode) const;
    void sync() const;

    [[nodiscard]] bool try_move(const std::string& from, const std::string& to, unsigned flags = 0);
    bool set_aside_if_changed(const JournalEntry& entry, const FileStatus& there);
    void clear(const JournalEntry& entry, const std::string& held);
    void fill(const JournalEntry& entry, const std::string& held);
    void restore_folders_above(const std::string& path);
    void set_folder_mode(const JournalEntry& entry);

    const CommitJournal& journal_;
    Fd root_;
    std::set<std::string> removed_folders_;
    std::set<std::string> holding_folders_;
    std::set<std::pair<dev_t, std::string>> unchanged_files_; ///< For their other hard links.
    Strings held_; ///< For each entry, its path in a holding folder.
    std::vector<std::function<void()>> undo_steps_;
    Strings set_aside_;
};

} // namespace agtsbx
