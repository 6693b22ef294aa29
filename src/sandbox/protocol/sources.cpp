#include "sandbox/protocol/sources.h"

#include "os/kernel.h"
#include "os/mounts.h"

namespace agtsbx {

std::vector<std::pair<std::string, const Node*>> sources_of(const Plan& plan) {
    std::vector<std::pair<std::string, const Node*>> sources;
    for (const auto& [path, node] : plan.view.nodes()) {
        if (node.is_from_host()) {
            sources.emplace_back(path, &node);
        }
    }
    if (plan.stage) {
        sources.emplace_back(own_layer_key, &plan.stage->own);
    }
    if (plan.stage && plan.stage->committed) {
        sources.emplace_back(committed_layer_key, &*plan.stage->committed);
    }
    return sources;
}

Fd clone_source(const Node& node) {
    const Fd source = open_without_links(node.source, O_PATH);
    check(source.get(), "open {}", node.source);
    if (id_of(status_of(source.get())) != id_of(node.status)) {
        throw SystemError(ESTALE, "mount " + node.source + ", which was replaced a moment ago");
    }
    Fd tree = clone_tree(source.get(), node.source);
    // A device can be written through a read-only mount; its mode and owner cannot be changed.
    const bool read_only = !node.writable || node.kind != Node::Kind::host;
    restrict_tree(tree.get(),
                  kernel::mount_nosuid | (read_only ? kernel::mount_read_only : 0) |
                      (node.kind == Node::Kind::device ? 0 : kernel::mount_nodev) |
                      (node.executable ? 0 : kernel::mount_noexec),
                  node.source);
    return tree;
}

std::string device_copy_name(const Node& node) {
    return fmt::format("{}-{}", node.status.st_mode & S_IFMT, node.status.st_rdev);
}

} // namespace agtsbx
