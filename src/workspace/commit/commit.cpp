#include "workspace/commit/commit.h"

#include "base/paths.h"
#include "base/random.h"
#include "workspace/commit/lock.h"
#include "workspace/commit/writer.h"
#include "workspace/layer/disk.h"

namespace agtsbx {
namespace {

bool configures_git(const Change& change) {
    const Strings names = split(change.path, "/");
    const auto git =
        std::ranges::find_if(names, [](const std::string& name) { return lowercase(name) == ".git"; });
    if (git == names.end() || !change.after) {
        return false;
    }
    if (git + 1 == names.end() || S_ISLNK(change.after->status.st_mode)) {
        return !change.is_folder(); // It would lead git to another folder.
    }
    const auto is_read_by_git = [](const std::string& name) {
        return contains(split("hooks config commondir config.worktree"), lowercase(name));
    };
    return contains(split("modules worktrees"), lowercase(git[1]))
               ? std::any_of(git + 2, names.end(), is_read_by_git)
               : is_read_by_git(git[1]);
}

/// A repository that the runs have made is taken, as far as configures_git lets it be. One that they have
/// removed has no hooks left to protect. But it may have been moved, and its new place gets no hooks or
/// configuration.
std::set<std::string> paths_to_protect(const Changes& changes, const WorkLayer& layer) {
    std::set<std::string> paths = layer.protected_paths();
    std::erase_if(paths, [&](const std::string& path) {
        return name_of(path) == ".git" && !link_status_of(join_path(layer.workspace(), path));
    });
    if (std::ranges::any_of(changes, configures_git)) {
        return paths;
    }
    for (const Change& change : changes) {
        if (!change.after && change.was_folder() && change.path.ends_with("/.git")) {
            const auto [first, last] = entries_beneath(paths, change.path);
            paths.erase(first, last);
        }
    }
    return paths;
}

std::string journal_path(const std::string& folder) {
    return folder + "/journal";
}

void save_journal(const std::string& folder, const CommitJournal& journal) {
    Json entries = Json::array();
    for (const auto& [path, base, mode] : journal.entries) {
        entries.push_back(Json::array({path, base, mode}));
    }
    save_record(journal_path(folder),
                {{"applying", journal.is_applying},
                 {"workspace", journal.workspace},
                 {"layer", journal.layer},
                 {"holding", journal.holding_name},
                 {"entries", std::move(entries)}},
                Durability::power_loss);
}

std::optional<CommitJournal> load_journal(const std::string& folder) {
    const Json record = load_record(journal_path(folder));
    if (record.is_null()) {
        return std::nullopt;
    }
    CommitJournal journal{
        record.at("applying"), record.at("workspace"), record.at("layer"), record.at("holding"), {}};
    for (const Json& entry : record.at("entries")) {
        journal.entries.push_back({entry.at(0), entry.at(1).get<Version>(), entry.at(2)});
    }
    return journal;
}

/// What an interrupted commit still has to write is taken. Finishing it would push a later commit's files
/// aside.
void add_interrupted_conflicts(CommitReport& report, const Changes& changes, const std::string& workspace,
                               const std::string& state_folder) {
    for (const auto& [kind, parent] :
         {std::pair{"stage", stages_in(state_folder)}, {"session", sessions_in(state_folder)}}) {
        for (const std::string& name : folders_with_record(parent, "journal")) {
            const std::optional<CommitJournal> journal = load_journal(join_path(parent, name));
            if (!journal || !journal->is_applying) {
                continue;
            }
            WrittenPaths written;
            for (const JournalEntry& entry : journal->entries) {
                if (const std::string path = join_path(journal->workspace, entry.path);
                    path != workspace && is_within(path, workspace)) {
                    written[path.substr(workspace.size() + 1)] = S_ISDIR(entry.mode);
                }
            }
            for (const Change& change : changes) {
                if (collides(change, written)) {
                    report.conflicts.push_back(change.path);
                    report.interrupted = fmt::format("the {} {}", kind, name);
                }
            }
        }
    }
}

CommitReport finish_writing(CommitWriter& writer, const CommitJournal& journal) {
    CommitReport report{.set_aside = writer.apply()};
    writer.remove_holding_folders();
    for (const auto& [path, base, mode] : journal.entries) {
        report.applied.push_back(
            {path + (S_ISDIR(mode == 0 ? base.mode : mode) ? "/" : ""), base.mode == 0 ? ChangeKind::added
                                                                        : mode == 0    ? ChangeKind::deleted
                                                                                    : ChangeKind::modified});
    }
    return report;
}

CommitReport write_all_or_nothing(WorkLayer& layer, const Changes& changes, const std::string& folder) {
    CommitJournal journal{
        false, layer.workspace(), layer.roots().front(), ".agtsbx-commit-" + random_id(), {}};
    for (const Change& change : changes) {
        journal.entries.push_back(
            {change.path, change.note.base, change.after ? plain_mode(change.after->status) : 0});
    }
    CommitWriter writer(journal);
    try {
        save_journal(folder, journal);
        writer.prepare();
        journal.is_applying = true;
        save_journal(folder, journal);
        return finish_writing(writer, journal);
    } catch (const Error& failure) {
        try {
            writer.undo();
        } catch (const Error& second) {
            throw Error(failure.reason(), fmt::format("{}, and {}; the commit is half done, and repeating it "
                                                      "does the rest",
                                                      failure.what(), second.what()));
        }
        writer.remove_holding_folders();
        unlink(journal_path(folder).c_str());
        if (journal.is_applying) {
            layer.restamp(changes);
        }
        throw Error(failure.reason(), fmt::format("{}; nothing was committed", failure.what()));
    }
}

} // namespace

Strings take_out_protected(Changes& changes, const WorkLayer& layer) {
    const std::set<std::string> paths = paths_to_protect(changes, layer);
    const auto is_protected = [&](const Change& change) {
        for (std::string path = change.path; path != "."; path = parent_of(path)) {
            if (paths.contains(path)) {
                return true;
            }
        }
        // Nor may the folder around one be removed or replaced.
        const auto [first, last] = entries_beneath(paths, change.path);
        return configures_git(change) ||
               (!change.is_folder() && std::any_of(first, last, [&](const std::string& inner) {
                   return change.after || link_status_of(join_path(layer.workspace(), inner));
               }));
    };
    Strings left_out;
    std::erase_if(changes, [&](const Change& change) {
        const bool goes = is_protected(change);
        if (goes && (left_out.empty() || !is_within(change.path, left_out.back()))) {
            left_out.push_back(change.path);
        }
        return goes;
    });
    return left_out;
}

Strings changed_outside(const Changes& changes) {
    Strings paths;
    with_owner_rights([&] {
        for (const Change& change : changes) {
            if (!change.note.base.matches(change.before)) {
                paths.push_back(change.path);
            }
        }
    });
    return paths;
}

CommitReport commit_layer(WorkLayer& layer, const std::string& folder, const std::string& state_folder) {
    const CommitLock lock(layer.workspace());
    Changes changes = without_redundant(layer.changes());
    const Strings left_out = take_out_protected(changes, layer);
    CommitReport report{.conflicts = changed_outside(changes)};
    if (report.conflicts.empty()) {
        add_interrupted_conflicts(report, changes, layer.workspace(), state_folder);
    }
    if (report.conflicts.empty()) {
        with_owner_rights([&] { report = write_all_or_nothing(layer, changes, folder); });
        report.left_out = left_out;
    }
    return report;
}

bool is_half_committed(const std::string& folder) {
    const std::optional<CommitJournal> journal = load_journal(folder);
    return journal && journal->is_applying;
}

std::optional<CommitReport> finish_commit(const std::string& folder) {
    const std::optional<CommitJournal> journal = load_journal(folder);
    if (!journal) {
        return std::nullopt;
    }
    const CommitLock lock(journal->workspace);
    std::optional<CommitReport> report;
    with_owner_rights([&, &found = *journal] {
        CommitWriter writer(found);
        // Somebody may have tidied a part of them away. The layer still has everything.
        writer.remove_holding_folders();
        if (found.is_applying) {
            writer.prepare();
            report = finish_writing(writer, found);
        } else {
            unlink(journal_path(folder).c_str());
        }
    });
    return report;
}

} // namespace agtsbx
