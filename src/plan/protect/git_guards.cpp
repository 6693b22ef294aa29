// What would make git run a program outside the sandbox, later, stays out of the command's reach.

#include "base/paths.h"
#include "plan/protect/covers.h"
#include "plan/protect/git_config.h"
#include "plan/protect/repository_search.h"

#include <set>

namespace agtsbx {
namespace {

constexpr const char* git_rule = "git's hooks and configuration stay the user's";
constexpr int deepest_submodule = 16;

/// What a run writes there waits, and a commit leaves it out.
bool is_staged(const View& view, const std::string& source) {
    return std::ranges::all_of(view.places_of(source), [&](const std::string& place) {
        return view.provider_of(place)->second.kind == Node::Kind::staged;
    });
}

void check_after_run(Draft& draft, const GuardedPath& guarded) {
    std::vector<GuardedPath>& all = draft.plan.guarded_paths;
    if (std::ranges::find(all, guarded.path, &GuardedPath::path) == all.end()) {
        all.push_back(guarded);
    }
}

void guard(Draft& draft, const std::string& path) {
    View& view = draft.plan.view;
    const auto [source, links] = resolve(path);
    const bool was_exposed = can_change(view, source);
    for (const Link& link : links) {
        if (!draft.has_namespaces() && can_change(view, link.path)) {
            check_after_run(draft, {link.path, git_rule, true});
        }
    }
    protect(draft, path, git_rule, true);
    if (was_exposed && !draft.has_namespaces()) {
        check_after_run(draft, {source, git_rule, link_status_of(source).has_value()});
    } else if (can_change(view, source) && !link_status_of(source) && !is_staged(view, source)) {
        // What is not there cannot be covered; it is taken away if the run makes it. Pinning its folder
        // keeps that folder the one that is looked in afterwards.
        for (const std::string& place : view.places_of(parent_of(source))) {
            if (view.find(place) == nullptr) {
                view.cover(place, {.kind = Node::Kind::pinned, .why = git_rule, .writable = true});
            }
        }
        check_after_run(draft, {source, git_rule, false});
    }
}

/// A ".git" file says which repository git obeys. Where there is none, the run may make its own.
void guard_if_present(Draft& draft, const std::string& path) {
    link_status_of(path) ? guard(draft, path) : protect(draft, path, git_rule, true);
}

/// An earlier run may have closed the folder to listing, so that what is in it goes unguarded.
std::vector<FolderEntry> list_or_hide(Draft& draft, const std::string& folder) {
    if (!may_access(folder, R_OK | X_OK) && errno == EACCES) {
        hide(draft, folder, git_rule);
    }
    return list_folder(folder);
}

/// A hook is often a link to a script in the checkout.
void guard_hooks(Draft& draft, const std::string& folder) {
    guard(draft, folder);
    for (const FolderEntry& entry : list_folder(folder)) {
        if (entry.is_link) {
            guard(draft, join_path(folder, entry.name));
        }
    }
}

/// A hooks folder that holds the whole checkout or repository stays writable, but for the hooks themselves.
void guard_configured_hooks(Draft& draft, const std::string& folder, const Strings& starts) {
    const std::string real = resolve(folder).path;
    if (std::ranges::none_of(starts, [&](const std::string& start) { return is_within(start, real); })) {
        guard_hooks(draft, folder);
        return;
    }
    for (const std::string& name :
         split("applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg "
               "commit-msg post-commit pre-rebase post-checkout post-merge pre-push pre-receive update "
               "proc-receive post-receive post-update reference-transaction push-to-checkout pre-auto-gc "
               "post-rewrite sendemail-validate post-index-change")) {
        guard(draft, join_path(folder, name));
    }
}

/// Guards a configuration's files, and the programs that it names. `starts` are the folders that git runs
/// those in, where a relative path begins.
void guard_settings(Draft& draft, const GitConfig& config, const Strings& starts) {
    const auto absolute_paths = [&](const std::string& key) {
        Strings paths;
        for (const std::string& path : config.possible_paths(key)) {
            for (const std::string& start : path.starts_with('/') ? Strings{"/"} : starts) {
                paths.push_back(join_path(start, path));
            }
        }
        return paths;
    };
    for (const std::string& file : config.files()) {
        guard(draft, file);
    }
    for (const std::string& hooks : absolute_paths("core.hookspath")) {
        guard_configured_hooks(draft, hooks, starts);
        // Each hook in husky's folder "_" runs the script of the same name in the folder above.
        if (name_of(normalise(hooks)) == "_") {
            guard_configured_hooks(draft, parent_of(normalise(hooks)), starts);
        }
    }
    // This setting may also be "true", or a command line.
    for (const std::string& program : absolute_paths("core.fsmonitor")) {
        if (may_access(program, X_OK) && !is_folder(program)) {
            guard(draft, program);
        }
    }
}

/// Guards each repository and each worktree once, by whichever way it is found.
class RepositoryGuard {
public:
    explicit RepositoryGuard(Draft& draft) : draft_(draft) {}

    /// A folder that has a ".git", or that is a repository itself.
    void add(const std::string& folder) {
        const std::string dot_git = join_path(folder, ".git");
        if (!link_status_of(dot_git)) {
            add_repository(folder, deepest_submodule);
            return;
        }
        const std::string git_folder =
            is_folder(dot_git) ? resolve(dot_git).path : path_in_git_file(dot_git, "gitdir:");
        // A ".git" that leads elsewhere says which repository git obeys.
        if (!is_folder(dot_git)) {
            guard(draft_, dot_git);
        } else if (git_folder != dot_git) {
            guard(draft_, dot_git + "/config");
        }
        if (is_folder(git_folder)) {
            const bool is_linked =
                name_of(parent_of(git_folder)) == "worktrees" && exists(git_folder + "/commondir");
            const std::string common = is_linked ? parent_of(parent_of(git_folder)) : git_folder;
            add_repository(common, deepest_submodule);
            add_worktree(common, git_folder, folder);
        }
    }

private:
    void add_repository(const std::string& git_folder, int levels_left) {
        if (!repositories_.insert(git_folder).second) {
            return;
        }
        guard(draft_, git_folder + "/config");
        guard(draft_, git_folder + "/commondir");
        guard_hooks(draft_, git_folder + "/hooks");
        if (exists(git_folder + "/commondir")) {
            draft_.plan.notices.push_back(
                git_folder +
                "/commondir makes git obey another folder; a run that was killed may have left it");
        }
        const std::string configured = configured_worktree(draft_.host, git_folder);
        add_worktree(git_folder, git_folder,
                     configured.empty() && name_of(git_folder) == ".git" ? parent_of(git_folder)
                                                                         : configured);
        for (const FolderEntry& entry : list_or_hide(draft_, git_folder + "/worktrees")) {
            const std::string linked = git_folder + "/worktrees/" + entry.name;
            const std::string link = path_in_git_file(linked + "/gitdir");
            guard(draft_, linked + "/commondir");
            guard(draft_, linked + "/gitdir");
            add_worktree(git_folder, linked, link.empty() ? "" : parent_of(link));
            add_submodules(linked + "/modules", levels_left);
            draft_.worktree_entries.push_back(linked);
        }
        add_submodules(git_folder + "/modules", levels_left);
    }

    /// `own_folder` is the worktree's part of the repository. A bare repository has an empty `checkout`.
    void add_worktree(const std::string& git_folder, const std::string& own_folder,
                      const std::string& checkout) {
        if (!worktrees_.emplace(own_folder, checkout).second) {
            return;
        }
        GitConfig config(draft_.host, own_folder);
        config.read_all_but_repository();
        config.read(git_folder + "/config");
        config.read(own_folder + "/config.worktree");
        // The hooks of a push are run in the repository's own folder.
        Strings starts = {own_folder};
        if (is_folder(checkout)) {
            starts.push_back(checkout);
            if (!link_status_of(checkout + "/HEAD")) {
                // With it, and .git broken, git takes the checkout itself for a repository.
                guard(draft_, checkout + "/HEAD");
            }
        }
        if (!checkout.empty() && !is_folder(checkout + "/.git")) {
            guard_if_present(draft_, checkout + "/.git");
        }
        guard_settings(draft_, config, starts);
    }

    /// A submodule's name may hold slashes, so its repository may lie some folders down.
    void add_submodules(const std::string& folder, int levels_left) {
        for (const FolderEntry& entry : list_or_hide(draft_, folder)) {
            const std::string inner = join_path(folder, entry.name);
            if (!entry.is_folder || levels_left == 0) {
                continue;
            }
            if (exists(inner + "/HEAD") || exists(inner + "/config")) {
                add_repository(inner, levels_left - 1);
            } else {
                add_submodules(inner, levels_left - 1);
            }
        }
    }

    Draft& draft_;
    std::set<std::string> repositories_;
    std::set<std::pair<std::string, std::string>> worktrees_;
};

void guard_repositories_beneath(Draft& draft, RepositoryGuard& repositories, const std::string& folder) {
    const RepositorySearch search = find_repositories_beneath(folder);
    for (const std::string& found : search.repositories) {
        repositories.add(found);
    }
    for (const std::string& closed : search.closed_folders) {
        hide(draft, closed, git_rule);
        add_once(draft.plan.notices,
                 closed +
                     " is hidden, because its mode keeps agtsbx from looking for git repositories in it");
    }
    if (search.depth_reached) {
        add_once(draft.plan.notices,
                 fmt::format(
                     "{} has over {} folders, so the hooks of a git repository more than {} levels down in "
                     "it are not protected",
                     folder, most_searched_folders, *search.depth_reached));
    }
}

} // namespace

void plan_git_guards(Draft& draft) {
    const View& view = draft.plan.view;
    RepositoryGuard repositories(draft);
    bool writes_anything = false;
    for (const std::string& folder : draft.untrusted) {
        if (!can_change(view, folder)) {
            continue;
        }
        writes_anything = true;
        for (const std::string& found : find_repositories_around(folder)) {
            repositories.add(found);
        }
        if (!link_status_of(folder + "/.git")) {
            protect(draft, folder + "/.git", git_rule, true);
        }
        // A stage's commit searches for itself, and leaves out what it finds.
        if (!is_staged(view, folder)) {
            guard_repositories_beneath(draft, repositories, folder);
        }
    }
    if (!writes_anything) {
        return;
    }
    if (const std::string named = value_of(draft.host.environment, "GIT_DIR"); !named.empty()) {
        repositories.add(resolve(join_path(draft.host.current_folder, named)).path);
    }
    // A folder of dotfiles may hold the settings and hooks of every other repository.
    GitConfig config(draft.host, "");
    config.read_all_but_repository();
    guard_settings(draft, config, {});
}

} // namespace agtsbx
