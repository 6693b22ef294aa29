// Git works inside, as the user.

#include "base/paths.h"
#include "plan/protect/covers.h"
#include "plan/protect/git_config.h"

namespace agtsbx {
namespace {

/// The repository of a workspace whose ".git" is a file: a linked worktree or a submodule. An earlier
/// run could have written that file, so it counts only if the repository points back.
std::string linked_repository(const Draft& draft) {
    const std::string& workspace = draft.plan.places.workspace;
    std::string git_folder = path_in_git_file(workspace + "/.git", "gitdir:");
    if (git_folder.empty() || is_within(git_folder, workspace)) {
        return git_folder;
    }
    if (is_within_any(git_folder, draft.untrusted)) {
        return "";
    }
    if (name_of(parent_of(git_folder)) == "worktrees" &&
        path_in_git_file(git_folder + "/gitdir") == workspace + "/.git") {
        return parent_of(parent_of(git_folder));
    }
    return configured_worktree(draft.host, git_folder) == workspace ? git_folder : "";
}

/// Passes on the user's name and address, and nothing else of a file that may hold credentials.
void add_identity(Draft& draft, const std::string& git_folder) {
    GitConfig config(draft.host, git_folder);
    config.read_global();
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
    const std::string workspace = draft.plan.places.workspace;
    if (workspace.empty()) {
        return;
    }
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
    add_identity(draft, git_folder);
}

/// `git worktree prune`, and so `git gc`, deletes the index and reflog of a worktree whose folder it cannot
/// find. Inside, such a worktree's entry is made to lead to an empty folder.
void plan_unseen_worktrees(Draft& draft) {
    View& view = draft.plan.view;
    for (const std::string& entry : draft.has_namespaces() ? draft.worktree_entries : Strings()) {
        const std::string link = path_in_git_file(entry + "/gitdir");
        if (link.empty() || !link_status_of(link) || view.shows(link) || !can_change(view, entry)) {
            continue;
        }
        const Cause why = "keeps git from pruning a worktree that is out of sight";
        const std::string substitute = draft.plan.places.own + "/out-of-sight" + link;
        view.put(substitute, {.kind = Node::Kind::folder, .why = why});
        for (const std::string& place : view.places_of(entry + "/gitdir")) {
            view.cover(place, file_node(substitute + "\n", why));
        }
    }
}

} // namespace agtsbx
