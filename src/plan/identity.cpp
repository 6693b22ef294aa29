// Which host user the sandbox runs as.

#include "base/paths.h"
#include "plan/protect/covers.h"

namespace agtsbx {
namespace {

constexpr const char* root_only = "only root may read it";

void hide_root_only_files(Draft& draft, const std::string& folder) {
    for (const FolderEntry& entry : list_folder(folder)) {
        const std::string path = join_path(folder, entry.name);
        const std::optional<FileStatus> status = entry.is_link ? std::nullopt : link_status_of(path);
        const Node* planned = draft.plan.view.find(path);
        if (!status || (planned != nullptr && planned->as_owner)) {
            continue;
        }
        if ((status->st_mode & S_IROTH) == 0) {
            hide(draft, path, root_only);
        } else if (entry.is_folder) {
            hide_root_only_files(draft, path);
        }
    }
}

/// Root's files are open to their owner even without a capability.
void cover_for_root(Draft& draft) {
    View& view = draft.plan.view;
    Strings folders;
    for (const auto& [path, node] : view.nodes()) {
        if (node.kind == Node::Kind::host && node.is_folder && !node.as_owner &&
            is_within(node.source, "/etc")) {
            folders.push_back(node.source);
        }
    }
    for (const std::string& folder : folders) {
        hide_root_only_files(draft, folder);
    }
    const Node* proc = view.find("/proc");
    for (const FolderEntry& entry : proc != nullptr ? list_folder("/proc") : std::vector<FolderEntry>()) {
        const std::string path = "/proc/" + entry.name;
        const mode_t mode = link_status_of(path).value_or(FileStatus{}).st_mode;
        if (entry.is_link || to_unsigned(entry.name) || view.find(path) != nullptr) {
            continue;
        }
        if ((mode & S_IROTH) == 0) {
            view.put(path, {.kind = Node::Kind::hidden,
                            .why = root_only,
                            .is_folder = entry.is_folder,
                            .optional = true});
        } else if (draft.has_namespaces() && (entry.is_folder || (mode & S_IWUSR) != 0)) {
            view.put(path, {.kind = Node::Kind::pinned,
                            .why = "root could write it",
                            .is_folder = entry.is_folder,
                            .optional = true});
        }
    }
}

/// Without an idmap the sandbox has to be the owner of what it is given; the workspace's comes first.
std::optional<User> owner_to_become(const Plan& plan) {
    const Node* chosen = plan.view.find(plan.places.workspace);
    for (const auto& [path, node] : plan.view.nodes()) {
        if (chosen == nullptr && node.as_owner && !node.is_open_to_all()) {
            chosen = &node;
        }
    }
    return chosen != nullptr ? std::optional(User{chosen->status.st_uid, chosen->status.st_gid})
                             : std::nullopt;
}

/// Docker has no idmaps, so the profile's user serves only as long as anyone could use what is mounted.
User user_in_image(const Draft& draft) {
    const Plan& plan = draft.plan;
    const User caller = draft.host.caller;
    const bool needs_owner = std::ranges::any_of(plan.view.nodes(), [](const auto& entry) {
        return entry.second.as_owner && !entry.second.is_open_to_all();
    });
    if (caller.uid != 0 && (needs_owner || plan.engine.is_podman || !plan.places.out.empty())) {
        return caller;
    }
    return (needs_owner ? owner_to_become(plan) : std::nullopt).value_or(draft.rules().user.value);
}

} // namespace

void plan_identity(Draft& draft) {
    Identity& identity = draft.plan.identity;
    const Host& host = draft.host;
    identity = {draft.has_namespaces() ? draft.rules().user.value : host.caller, host.caller,
                host.spare_user.value_or(host.caller)};
    if (draft.request().export_format) {
        identity.outside = identity.inside;
    } else if (draft.has_image()) {
        identity.outside = identity.inside = user_in_image(draft);
        // Rootless Docker shows the caller as root, and has nothing like Podman's keep-id.
        const EnginePlan& engine = draft.plan.engine;
        if (engine.is_rootless && !engine.is_podman && identity.outside.uid == host.caller.uid) {
            identity.inside = {0, 0};
        }
    } else if (draft.has_namespaces() && host.spare_user) {
        identity.switched = true;
        identity.idmapped = host.can_idmap;
        identity.outside =
            host.can_idmap ? *host.spare_user : owner_to_become(draft.plan).value_or(*host.spare_user);
    }
    if (identity.outside.uid == 0) {
        cover_for_root(draft);
    }
}

} // namespace agtsbx
