// What the caller lets in: the workspace, named paths and devices.

#include "base/paths.h"
#include "plan/draft.h"
#include "plan/named_paths.h"

namespace agtsbx {
namespace {

using Kind = Node::Kind;

Node existing_node(const std::string& source, const std::string& written, const std::string& origin) {
    std::optional<Node> node = host_node(source, Cause::asked_by(origin));
    if (!node) {
        throw InputError("{}: cannot use {}: {}", origin, written,
                         describe_errno(exists(source) ? ELOOP : errno));
    }
    return *node;
}

void check_ring(const Draft& draft, const std::string& source, const std::string& origin) {
    const std::optional<std::string> cause = too_broad(source, draft.host);
    if (cause && draft.policy.ring() != Ring::privileged) {
        throw RingBreach(
            1, "{} {} is refused: ring {} is never shown {}; name what is needed in it, or use --ring 1",
            origin, source, number_of(draft.policy.ring()), *cause);
    }
}

void check_mountable(const Draft& draft, const std::string& source, const std::string& origin) {
    const auto& [folders, place] = draft.rules().mountable_folders;
    if (folders && std::ranges::none_of(*folders, [&](const std::string& folder) {
            return is_within(source, resolve(folder).path);
        })) {
        throw Refusal(Reason::profile_forbids,
                      "{} {} is refused: it is not beneath filesystem.allowed_mounts ({})", origin, source,
                      place);
    }
}

void put_host_node(Draft& draft, const std::string& destination, Node node) {
    View& view = draft.plan.view;
    if (is_within(destination, draft.plan.places.own) || (destination == "/" && node.source != "/")) {
        throw InputError("{}: nothing can be mounted at {}", node.why.text(), destination);
    }
    if (destination != "/") {
        // Root's sandbox acts as the owner of what it is given, but not of whole system folders.
        const bool readable_by_all = !node.is_folder && (node.status.st_mode & S_IROTH) != 0;
        const bool system = too_broad(node.source, draft.host) == "a system folder";
        node.as_owner = node.writable || node.kind != Kind::host || !(readable_by_all || system);
        // What was planned beneath it would need mount points in the host's folder.
        view.erase_within(destination,
                          [](const Node& inner) { return !inner.essential || inner.kind == Kind::link; });
        view.put(destination, std::move(node));
        return;
    }
    // The host's root is taken entry by entry, so that /proc, /dev and /tmp stay the sandbox's own.
    for (const FolderEntry& entry : list_folder("/")) {
        const std::string path = "/" + entry.name;
        std::optional<Node> inner = host_node(path, node.why);
        if (entry.is_link) {
            view.mirror({{path, read_link(path).value_or("")}}, node.why);
        } else if (inner && !contains(split("/proc /sys /dev /tmp"), path) && path != draft.plan.places.own) {
            inner->writable = node.writable;
            put_host_node(draft, path, *inner);
        }
    }
}

/// If a host folder has taken HOME's place, HOME moves aside.
void keep_home_reachable(Draft& draft, const Node& home) {
    Places& places = draft.plan.places;
    View& view = draft.plan.view;
    const Node* now = view.find(places.home);
    if (draft.has_namespaces() && (now == nullptr || view.source_of(parent_of(places.home)))) {
        view.erase_within(places.home, [&](const Node& node) { return node.source == home.source; });
        places.home = places.own + "/home";
        view.put(places.home, home);
    }
}

void stage_workspace(Draft& draft, const Staging& staging, Node& workspace) {
    const auto store = [&](const std::string& folder, bool writable) {
        // A preview makes nothing, so the folder may not be there.
        Node node =
            host_node(folder, {staging.title, ""}).value_or(Node{.kind = Kind::host, .source = folder});
        node.writable = writable;
        node.as_owner = node.kept = true;
        return node;
    };
    workspace.kind = Kind::staged;
    workspace.why = {staging.title, ""};
    workspace.layers = staging.layers();
    workspace.writable = workspace.writable && staging.read_only_because.empty();
    if (!staging.read_only_because.empty() && !draft.request().workspace_mode) {
        draft.plan.notices.push_back("the workspace is read-only: " + staging.read_only_because);
    } else if (!staging.read_only_because.empty() &&
               draft.request().workspace_mode == WorkspaceMode::read_write) {
        throw Refusal(Reason::session_busy, "--workspace-mode rw is refused: {}", staging.read_only_because);
    }
    draft.plan.stage = {store(staging.own_folder, true), std::nullopt, staging.by_copy};
    if (!staging.committed_layer.empty()) {
        draft.plan.stage->committed = store(staging.committed_layer, false);
    }
    draft.plan.environment.emplace("GIT_OPTIONAL_LOCKS", "0"); // Else `git status` would stage a new index.
    // The size is only sampled, so this keeps one quick write from going far past it.
    Limits& limits = draft.plan.limits;
    if (stricter(limits.file_bytes.value, limits.stage_bytes.value) != limits.file_bytes.value) {
        limits.file_bytes = limits.stage_bytes;
    }
}

void add_workspace(Draft& draft) {
    const Request& request = draft.request();
    const auto& [mode, origin] = draft.rules().workspace;
    const std::optional<std::string> folder = workspace_folder(request, draft.host);
    if (folder) {
        draft.untrusted.push_back(*folder);
    }
    if (mode == WorkspaceMode::none) {
        if (folder && draft.policy.lost_unwritable_workspace && draft.plan.view.shows(*folder)) {
            Node node = existing_node(*folder, *folder, "the operator's workspace");
            node.why = "the operator's workspace";
            put_host_node(draft, *folder, node);
        }
        return;
    }
    if (!folder) {
        draft.plan.notices.push_back(fmt::format(
            "this run has no workspace, because it started in {}, which is {}; use --workspace DIR",
            draft.host.current_folder,
            too_broad(draft.host.current_folder, draft.host).value_or("a system folder")));
        return;
    }
    Node node = existing_node(*folder, request.workspace.value_or(*folder), "--workspace");
    if (!node.is_folder) {
        throw InputError("--workspace: {} is not a folder", *folder);
    }
    check_ring(draft, *folder, "--workspace");
    node.why = {"the workspace", origin};
    node.kind = mode == WorkspaceMode::scratch ? Kind::scratch : Kind::host;
    node.writable = mode != WorkspaceMode::read_only;
    if (draft.inputs.staging) {
        stage_workspace(draft, *draft.inputs.staging, node);
    }
    draft.plan.places.workspace = *folder;
    put_host_node(draft, *folder, node);
    if (request.workspace) {
        draft.plan.view.mirror(
            resolve_named(*request.workspace, "--workspace", PathUse::read, request, draft.host).links,
            node.why);
    }
}

struct Grant {
    std::string destination;
    Node node;
    std::vector<Link> links;
};

Grant resolve_grant(Draft& draft, NamedPathResolver& resolver, const NamedPath& path, bool by_option) {
    const Resolution source =
        resolver.resolve(path.source, path.origin, path.writable ? PathUse::write : PathUse::read);
    Grant grant{source.path, existing_node(source.path, path.source, path.origin), source.links};
    check_ring(draft, source.path, path.origin);
    if (by_option) {
        check_mountable(draft, source.path, path.origin);
    }
    const mode_t type = grant.node.status.st_mode;
    if (S_ISCHR(type) || S_ISBLK(type)) {
        throw InputError("{}: {} is a device; pass it with --device", path.origin, path.source);
    }
    if ((S_ISSOCK(type) || S_ISFIFO(type)) && draft.policy.ring() == Ring::confined) {
        throw RingBreach(2, "{} {} is refused: ring 3 talks to no host process; --ring 2 allows it",
                         path.origin, path.source);
    }
    grant.node.writable = path.writable;
    // Naming a path lifts its cover, unless a planted link may have done the naming.
    const std::string workspace = workspace_folder(draft.request(), draft.host).value_or("");
    grant.node.essential = by_option && first_link_within(source, {workspace}) == nullptr;
    if (!path.destination.empty()) {
        const std::string wanted = expand_tilde(path.destination, draft.plan.places.home);
        grant.destination = draft.plan.view.resolve(join_path(draft.host.current_folder, wanted)).path;
        grant.links.clear();
    }
    if (const std::optional<Staging>& staging = draft.inputs.staging) {
        const bool leads_in =
            is_within(source.path, staging->workspace) ||
            (is_within(staging->workspace, source.path) && grant.destination != source.path);
        if (grant.destination == staging->workspace || (path.writable && leads_in)) {
            throw InputError("{} {} would go round {}; leave one of them out", path.origin, path.source,
                             staging->title);
        }
    }
    if (path.writable) {
        draft.untrusted.push_back(source.path);
    }
    return grant;
}

void add_named_paths(Draft& draft) {
    NamedPathResolver resolver(draft.request(), draft.host);
    std::vector<Grant> grants;
    for (const NamedPath& path : draft.rules().paths) {
        grants.push_back(resolve_grant(draft, resolver, path, false));
    }
    for (const NamedPath& path : draft.request().paths) {
        grants.push_back(resolve_grant(draft, resolver, path, true));
    }
    // Outer paths first, and the workspace in its turn, so that the narrowest grant is the one on top.
    std::ranges::stable_sort(grants, {}, &Grant::destination);
    const std::string workspace = workspace_folder(draft.request(), draft.host).value_or("");
    const auto inner = std::ranges::lower_bound(grants, workspace, {}, &Grant::destination);
    std::for_each(grants.begin(), inner,
                  [&](const Grant& grant) { put_host_node(draft, grant.destination, grant.node); });
    add_workspace(draft);
    std::for_each(inner, grants.end(),
                  [&](const Grant& grant) { put_host_node(draft, grant.destination, grant.node); });
    for (const Grant& grant : grants) {
        draft.plan.view.mirror(grant.links, grant.node.why);
    }
}

void add_device(Draft& draft, const std::string& written) {
    const Resolution source = resolve_named(written, "--device", PathUse::write, draft.request(), draft.host);
    Node node = existing_node(source.path, written, "--device");
    check_ring(draft, source.path, "--device");
    if (node.is_folder && is_within(source.path, "/dev")) {
        for (const FolderEntry& entry : list_folder(source.path)) {
            if (!entry.is_folder && !entry.is_link) {
                add_device(draft, join_path(source.path, entry.name));
            }
        }
        return;
    }
    if (!S_ISCHR(node.status.st_mode) && !S_ISBLK(node.status.st_mode)) {
        throw InputError("--device: {} is not a device", written);
    }
    if (S_ISBLK(node.status.st_mode) && draft.policy.ring() != Ring::privileged) {
        throw RingBreach(1, "--device {} is refused: ring 2 is never given a disk; --ring 1 allows it",
                         written);
    }
    node.kind = Kind::device;
    node.writable = node.essential = true;
    node.as_owner = (node.status.st_mode & (S_IROTH | S_IWOTH)) != (S_IROTH | S_IWOTH);
    draft.plan.view.put(source.path, node);
    draft.plan.view.mirror(source.links, node.why);
}

void choose_start_folder(Draft& draft) {
    Plan& plan = draft.plan;
    plan.places.start = draft.host.current_folder;
    plan.environment["PWD"] = plan.places.start;
    if (const std::optional<std::string>& workdir = draft.request().workdir) {
        const std::string wanted =
            join_path(draft.host.current_folder, expand_tilde(*workdir, plan.places.home));
        plan.environment["PWD"] = plan.places.start = plan.view.resolve(wanted).path;
        const std::optional<std::string> source = plan.view.content_at(plan.places.start);
        if (source ? !is_folder(*source) : plan.places.start != "/" && !plan.view.has(plan.places.start)) {
            throw InputError("--workdir: there is no folder {} in the sandbox", wanted);
        }
        return;
    }
    // A server's client does not know where the server was started.
    if (const std::string& workspace = plan.places.workspace;
        draft.request().narrowing && !workspace.empty() && !is_within(plan.places.start, workspace)) {
        plan.environment["PWD"] = plan.places.start = workspace;
        return;
    }
    // The shell's idea of where it is may go through links; scripts compare it and pass it on.
    const std::string spelled = value_of(draft.host.environment, "PWD");
    if (spelled.starts_with('/') && spelled != plan.places.start) {
        if (const Resolution resolution = resolve(spelled); resolution.path == plan.places.start) {
            plan.view.mirror(resolution.links, "the way to the current folder");
            plan.environment["PWD"] =
                plan.view.resolve(spelled).path == resolution.path ? spelled : resolution.path;
        }
    }
}

} // namespace

void plan_host_paths(Draft& draft) {
    const Node home = draft.plan.view.nodes().at(draft.plan.places.home);
    add_named_paths(draft);
    keep_home_reachable(draft, home);
    for (const std::string& device : draft.request().devices) {
        add_device(draft, device);
    }
    choose_start_folder(draft);
}

} // namespace agtsbx
