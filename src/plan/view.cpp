#include "plan/view.h"

#include "base/paths.h"
#include "os/overlay.h"

namespace agtsbx {
namespace {

using Kind = Node::Kind;

} // namespace

std::optional<Node> host_node(const std::string& source, Cause why) {
    const std::optional<FileStatus> status = host_status(source);
    if (!status || S_ISLNK(status->st_mode)) {
        return std::nullopt;
    }
    return Node{.kind = Kind::host,
                .source = source,
                .why = std::move(why),
                .is_folder = S_ISDIR(status->st_mode),
                .status = *status};
}

std::optional<std::string> staged_content(Strings layers, const std::string& workspace,
                                          const std::string& path) {
    if (layers.empty() || path == workspace || !is_within(path, workspace)) {
        return path;
    }
    layers.push_back(workspace);
    try {
        const std::optional<Item> item = OverlayFolder(layers).find_path(path.substr(workspace.size() + 1));
        return item ? std::optional(item->location) : std::nullopt;
    } catch (const SystemError&) {
        return path; // A run has closed a folder on the way. What lies below it has to be covered all the
                     // same.
    }
}

Node file_node(std::string content, Cause why) {
    return {.kind = Kind::file, .source = std::move(content), .why = std::move(why), .is_folder = false};
}

Node link_node(std::string target, Cause why) {
    return {.kind = Kind::link, .source = std::move(target), .why = std::move(why), .is_folder = false};
}

const Node* View::find(const std::string& path) const {
    const auto found = nodes_.find(path);
    return found == nodes_.end() ? nullptr : &found->second;
}

void View::put(const std::string& path, Node node) {
    constexpr std::size_t most_nodes = 10'000;
    if (nodes_.size() >= most_nodes) {
        throw InputError(
            "too many paths to mount or hide: the limit is {}; name a folder instead of its files",
            most_nodes);
    }
    if (node.is_from_host()) {
        host_places_.insert(path);
    }
    nodes_.insert_or_assign(path, std::move(node));
}

void View::erase_within(const std::string& path, const std::function<bool(const Node&)>& doomed) {
    for (auto at = nodes_.lower_bound(path); at != nodes_.end() && at->first.starts_with(path);) {
        at = is_within(at->first, path) && doomed(at->second) ? nodes_.erase(at) : std::next(at);
    }
}

void View::erase_inessential(const std::string& path, const std::function<bool(const Node&)>& doomed) {
    Strings reachable;
    for (auto at = nodes_.lower_bound(path); at != nodes_.end() && at->first.starts_with(path);) {
        const auto& [place, node] = *at;
        const bool restricts = is_within_any(place, reachable) && !(node.kind == Kind::host && node.writable);
        if (is_within(place, path) && node.essential && node.is_from_host()) {
            reachable.push_back(place);
        }
        const bool stays =
            !is_within(place, path) || node.essential || restricts || (doomed && !doomed(node));
        at = stays ? std::next(at) : nodes_.erase(at);
    }
}

void View::show(const std::string& source, const Cause& why, bool as_owner) {
    if (source_of(source) || find(source) != nullptr) {
        return;
    }
    if (std::optional<Node> node = host_node(source, why)) {
        node->as_owner = as_owner;
        put(source, *node);
    }
}

void View::mirror(const std::vector<Link>& links, const Cause& why) {
    for (const auto& [path, target] : links) {
        const auto* provider = provider_of(path);
        const bool in_proc = provider != nullptr && provider->second.kind == Kind::processes;
        if (!in_proc && !source_of(path) && find(path) == nullptr && !has_nodes_beneath(path)) {
            put(path, link_node(target, why));
        }
    }
}

void View::cover(const std::string& path, Node node) {
    node.optional = true;
    put(path, std::move(node));
}

void View::pin_folders_above_mounts() {
    Strings folders;
    for (const auto& [path, node] : nodes_) {
        const auto* below = provider_of(parent_of(path));
        const bool on_host = below != nullptr && below->second.keeps_writes() && !below->second.kept;
        for (std::string folder = parent_of(path); on_host && folder != below->first;
             folder = parent_of(folder)) {
            folders.push_back(folder);
        }
    }
    for (const std::string& folder : folders) {
        if (find(folder) == nullptr && is_writable(folder)) {
            cover(folder, {.kind = Kind::pinned, .why = "holds a mount", .writable = true});
        }
    }
}

const View::Nodes::value_type* View::provider_of(const std::string& path) const {
    for (std::string_view at = path;; at = at.substr(0, at.rfind('/'))) {
        const auto found = nodes_.find(at);
        if (found != nodes_.end() && found->second.kind != Kind::pinned &&
            found->second.kind != Kind::folder) {
            return &*found;
        }
        if (at.size() <= 1 || at.front() != '/') {
            return nullptr;
        }
    }
}

std::optional<std::string> View::source_of(const std::string& path) const {
    const auto* provider = provider_of(path);
    if (provider == nullptr || !provider->second.is_from_host()) {
        return std::nullopt;
    }
    return rebase(path, provider->first, provider->second.source);
}

std::optional<std::string> View::content_at(const std::string& path) const {
    const std::optional<std::string> source = source_of(path);
    const Node* provider = source ? &provider_of(path)->second : nullptr;
    return source ? staged_content(provider->layers, provider->source, *source) : std::nullopt;
}

Strings View::places_of(const std::string& source) const {
    Strings places;
    for (const std::string& path : host_places_) {
        if (const Node* node = find(path);
            node != nullptr && node->is_from_host() && is_within(source, node->source)) {
            const std::string place = rebase(source, node->source, path);
            if (source_of(place) == source) {
                add_once(places, place);
            }
        }
    }
    return places;
}

bool View::has_nodes_beneath(const std::string& path) const {
    const std::string prefix = path == "/" ? path : path + "/";
    const auto next = nodes_.lower_bound(prefix);
    return next != nodes_.end() && next->first.starts_with(prefix);
}

bool View::is_writable(const std::string& path) const {
    for (std::string at = path; at.size() > 1; at = parent_of(at)) {
        if (const Node* node = find(at); node != nullptr && node->kind != Kind::folder) {
            return node->writable;
        }
    }
    return false;
}

bool View::has(const std::string& path) const {
    if (source_of(path)) {
        return link_status_of(content_at(path).value_or("")).has_value();
    }
    return find(path) != nullptr || has_nodes_beneath(path);
}

Resolution View::resolve(const std::string& path) const {
    return agtsbx::resolve(path, [&](const std::string& candidate) -> std::optional<std::string> {
        if (const Node* node = find(candidate); node != nullptr && node->kind != Kind::pinned) {
            return node->kind == Kind::link ? std::optional(node->source) : std::nullopt;
        }
        const std::optional<std::string> source = content_at(candidate);
        return source ? host_link(*source) : std::nullopt;
    });
}

void View::drop_needless_file_mounts() {
    std::erase_if(nodes_, [this](const Nodes::value_type& entry) {
        const auto& [path, node] = entry;
        const auto* below = node.is_folder ? nullptr : provider_of(parent_of(path));
        return below != nullptr && node.kind == Kind::host && below->second.kind == Kind::host &&
               node.writable && is_writable(parent_of(path)) && node.executable == below->second.executable &&
               node.status.st_uid == below->second.status.st_uid &&
               node.source == rebase(path, below->first, below->second.source);
    });
}

void View::finish() {
    drop_needless_file_mounts();
    pin_folders_above_mounts();
    for (auto& [path, node] : nodes_) {
        const auto* below = provider_of(parent_of(path));
        if (below == nullptr || below->second.kind == Kind::veil) {
            continue;
        }
        const Node& ground = below->second;
        const bool is_own = ground.kind == Kind::temporary || ground.kind == Kind::scratch || ground.kept;
        node.ground = is_own ? Node::Ground::writable : Node::Ground::foreign;
        if (node.kind == Kind::pinned && node.writable && ground.kind == Kind::host) {
            node.status = host_status(rebase(path, below->first, ground.source)).value_or(FileStatus{});
        }
        if (node.ground == Node::Ground::writable || node.optional) {
            continue;
        }
        const std::optional<FileStatus> there =
            ground.is_from_host() ? link_status_of(staged_content(ground.layers, ground.source,
                                                                  rebase(path, below->first, ground.source))
                                                       .value_or(""))
                                  : std::nullopt;
        if (!there || S_ISDIR(there->st_mode) != node.is_folder) {
            throw InputError(
                "{}: there is no {} at {} to mount it on, and agtsbx creates nothing in {}; choose "
                "another destination",
                node.why.text(), node.is_folder ? "folder" : "file", path, below->first);
        }
    }
}

} // namespace agtsbx
