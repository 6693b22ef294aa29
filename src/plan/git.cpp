// Git works inside, as the user. What makes git run a program outside, later, stays out of reach.

#include "base/paths.h"
#include "plan/covers.h"
#include "plan/git_config.h"

namespace agtsbx {
namespace {

constexpr const char* git_rule = "git's hooks and configuration stay the user's";

/// The path in a one-line file of git's, such as ".git" or "commondir", resolved from the file's folder.
std::string path_in_file(const std::string& file, std::string_view prefix = "") {
    constexpr std::size_t longest = 8192;
    const std::string text = peek_file(file, AT_FDCWD, longest).value_or("");
    if (text.empty() || !text.starts_with(prefix)) {
        return "";
    }
    return resolve(join_path(parent_of(file), trim(std::string_view(text).substr(prefix.size())))).path;
}

std::string worktree_in_config(const Draft& draft, const std::string& git_folder) {
    GitConfig config(draft.host.home, git_folder);
    config.read(git_folder + "/config");
    const std::string worktree = config.value("core.worktree");
    return worktree.empty() ? "" : resolve(join_path(git_folder, worktree)).path;
}

/// The repository of a workspace whose ".git" is a file: a linked worktree or a submodule. An earlier
/// run could have written that file, so it counts only if the repository points back.
std::string linked_repository(const Draft& draft) {
    const std::string& workspace = draft.plan.places.workspace;
    std::string git_folder = path_in_file(workspace + "/.git", "gitdir:");
    if (git_folder.empty() || is_within(git_folder, workspace)) {
        return git_folder;
    }
    if (is_within_any(git_folder, draft.untrusted)) {
        return "";
    }
    if (name_of(parent_of(git_folder)) == "worktrees" &&
        path_in_file(git_folder + "/gitdir") == workspace + "/.git") {
        return parent_of(parent_of(git_folder));
    }
    return worktree_in_config(draft, git_folder) == workspace ? git_folder : "";
}

/// What a run writes there waits, and a commit leaves it out.
bool is_staged(const View& view, const std::string& source) {
    return std::ranges::all_of(view.places_of(source), [&](const std::string& place) {
        return view.provider_of(place)->second.kind == Node::Kind::staged;
    });
}

void guard(Draft& draft, const std::string& path) {
    View& view = draft.plan.view;
    const auto [source, links] = resolve(path);
    const bool was_exposed = can_change(view, source);
    for (const Link& link : links) {
        if (!draft.has_namespaces() && can_change(view, link.path)) {
            draft.plan.guarded_paths.push_back({link.path, git_rule, true});
        }
    }
    protect(draft, path, git_rule, true);
    if (was_exposed && !draft.has_namespaces()) {
        draft.plan.guarded_paths.push_back({source, git_rule, link_status_of(source).has_value()});
    } else if (can_change(view, source) && !link_status_of(source) && !is_staged(view, source)) {
        // What is not there cannot be covered; it is taken away if the run makes it. Pinning its folder
        // keeps that folder the one that is looked in afterwards.
        for (const std::string& place : view.places_of(parent_of(source))) {
            if (view.find(place) == nullptr) {
                view.cover(place, {.kind = Node::Kind::pinned, .why = git_rule, .writable = true});
            }
        }
        draft.plan.guarded_paths.push_back({source, git_rule, false});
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

GitConfig global_config(const Host& host, const std::string& git_folder) {
    GitConfig config(host.home, git_folder);
    if (const std::string chosen = value_of(host.environment, "GIT_CONFIG_GLOBAL"); !chosen.empty()) {
        config.read(chosen);
    } else if (!host.home.empty()) {
        const std::string xdg = value_of(host.environment, "XDG_CONFIG_HOME");
        config.read((xdg.empty() ? host.home + "/.config" : xdg) + "/git/config");
        config.read(host.home + "/.gitconfig");
    }
    return config;
}

void guard_repository(Draft& draft, const std::string& git_folder, const std::string& worktree,
                      int levels_left);

/// A submodule's name may hold slashes, so its repository may lie some folders down.
void guard_submodules(Draft& draft, const std::string& folder, int levels_left) {
    for (const FolderEntry& entry : list_or_hide(draft, folder)) {
        const std::string inner = join_path(folder, entry.name);
        if (!entry.is_folder || levels_left == 0) {
            continue;
        }
        if (exists(inner + "/HEAD") || exists(inner + "/config")) {
            guard_repository(draft, inner, worktree_in_config(draft, inner), levels_left - 1);
        } else {
            guard_submodules(draft, inner, levels_left - 1);
        }
    }
}

void guard_repository(Draft& draft, const std::string& git_folder, const std::string& worktree,
                      int levels_left) {
    for (const char* name : {"config", "commondir", "config.worktree"}) {
        guard(draft, join_path(git_folder, name));
    }
    guard_hooks(draft, git_folder + "/hooks");
    if (exists(git_folder + "/commondir")) {
        draft.plan.notices.push_back(
            git_folder + "/commondir makes git obey another folder; a run that was killed may have left it");
    }
    GitConfig config = global_config(draft.host, git_folder);
    config.read(git_folder + "/config");
    for (const std::string& file : config.included_files()) {
        guard(draft, file);
    }
    if (const std::string hooks = config.value("core.hookspath"); !hooks.empty() && !worktree.empty()) {
        guard_hooks(draft, join_path(worktree, expand_tilde(hooks, draft.host.home)));
    }
    if (!worktree.empty() && !link_status_of(worktree + "/HEAD")) {
        guard(draft,
              worktree +
                  "/HEAD"); // With it, and .git broken, git takes the checkout itself for a repository.
    }
    if (!worktree.empty() && !is_folder(worktree + "/.git")) {
        guard_if_present(draft, worktree + "/.git");
    }
    for (const FolderEntry& entry : list_or_hide(draft, git_folder + "/worktrees")) {
        const std::string linked = git_folder + "/worktrees/" + entry.name;
        for (const char* name : {"commondir", "gitdir", "config.worktree"}) {
            guard(draft, join_path(linked, name));
        }
        guard_if_present(draft, path_in_file(linked + "/gitdir"));
        guard_submodules(draft, linked + "/modules", levels_left);
    }
    guard_submodules(draft, git_folder + "/modules", levels_left);
}

/// Passes on the user's name and address, and nothing else of a file that may hold credentials.
void add_identity(Draft& draft, const std::string& git_folder) {
    const GitConfig config = global_config(draft.host, git_folder);
    std::string settings;
    for (const auto& [section, name] :
         {std::pair{"user", "name"}, {"user", "email"}, {"init", "defaultbranch"}}) {
        if (const std::string value = config.value(fmt::format("{}.{}", section, name)); !value.empty()) {
            settings += fmt::format("[{}]\n\t{} = {}\n", section, name, quote_git_value(value));
        }
    }
    if (!settings.empty()) {
        const std::string file = draft.plan.places.own + "/gitconfig";
        const std::string system =
            draft.plan.view.shows("/etc") ? "[include]\n\tpath = /etc/gitconfig\n" : "";
        draft.plan.view.put(file, file_node(system + settings, "git's name and e-mail"));
        draft.plan.environment["GIT_CONFIG_SYSTEM"] = file;
    }
}

} // namespace

void plan_git(Draft& draft) {
    constexpr int deepest_submodule = 16;
    const std::string workspace = draft.plan.places.workspace;
    if (!workspace.empty()) {
        const bool linked = !is_folder(workspace + "/.git");
        const std::string git_folder = linked ? linked_repository(draft) : workspace + "/.git";
        const Node* mounted = draft.plan.view.find(workspace);
        std::optional<Node> node = host_node(git_folder, "the workspace's repository");
        if (linked && node && mounted != nullptr && !draft.plan.view.shows(git_folder)) {
            const bool stages = mounted->kind == Node::Kind::staged; // A stage holds only the workspace.
            node->kind = stages ? Node::Kind::host : mounted->kind;
            node->writable = mounted->writable && !stages;
            node->as_owner = true;
            draft.plan.view.put(git_folder, *node);
        }
        if (linked && !git_folder.empty()) {
            guard_repository(draft, git_folder, workspace, deepest_submodule);
        }
        add_identity(draft, git_folder);
    }
    for (const std::string& folder : draft.untrusted) {
        const auto is_writable_part = [&](const std::string& part) {
            return is_within(part, folder) && can_change(draft.plan.view, part);
        };
        if (std::ranges::none_of(draft.untrusted, is_writable_part)) {
            continue;
        }
        if (is_folder(folder + "/.git")) {
            guard_repository(draft, folder + "/.git", folder, deepest_submodule);
        } else {
            guard_if_present(draft, folder + "/.git");
        }
    }
}

} // namespace agtsbx
