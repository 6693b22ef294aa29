#include "sandbox/supervisor/remount.h"

#include "base/paths.h"
#include "os/helper_process.h"
#include "os/kernel.h"
#include "os/mounts.h"
#include "sandbox/init/root.h"

#include <sched.h>

namespace agtsbx {
namespace {

/// What is at a path inside, if it is there and no mount is.
Fd open_if_bare(const std::string& path) {
    Fd target = open_without_links(path, O_PATH | O_NOFOLLOW);
    if (!target) {
        check(errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == EACCES || errno == ESTALE
                  ? 0
                  : -1,
              "look at {}", path);
        return {};
    }
    struct statx status {};
    check(statx(target.get(), "", AT_EMPTY_PATH, 0, &status), "look at {}", path);
    return (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0 ? Fd() : std::move(target);
}

/// Whether the node shows what lies beneath it, and only takes rights away.
bool shows_own_place(const View& view, const std::string& path, const Node& node) {
    const std::optional<std::string> folder = view.source_of(parent_of(path));
    return node.kind == Node::Kind::pinned ||
           (node.kind == Node::Kind::host && folder && node.source == join_path(*folder, name_of(path)));
}

void mount_again(const Plan& plan, const std::string& path, const Node& node, const Fd& target) {
    // The host's tree is out of reach now, so a place that showed another of its files is hidden.
    const Fd tree = shows_own_place(plan.view, path, node)
                        ? clone_tree(target.get(), path)
                        : clone_cover(plan, path, S_ISDIR(status_of(target.get()).st_mode));
    restrict_tree(
        tree.get(),
        (node.writable ? 0 : kernel::mount_read_only) | (node.executable ? 0 : kernel::mount_noexec), path);
    attach_tree(tree.get(), target.get(), path);
}

void restore_pins_above(const Plan& plan, const std::string& path) {
    const std::string folder = parent_of(path);
    const Node* node = plan.view.find(folder);
    if (node != nullptr && node->kind == Node::Kind::pinned && node->writable) {
        restore_pins_above(plan, folder);
        // The first pin is out of sight, and holds for as long as the folder is the same.
        if (const Fd target = open_if_bare(folder);
            target && id_of(status_of(target.get())) != id_of(node->status)) {
            mount_again(plan, folder, *node, target);
        }
    }
}

bool restore_mount(const Plan& plan, const std::string& path) {
    if (!open_if_bare(path)) {
        return false;
    }
    try {
        restore_pins_above(plan, path);
        if (const Fd target = open_if_bare(path)) {
            mount_again(plan, path, plan.view.nodes().at(path), target);
        }
    } catch (const SystemError& error) {
        // ENOENT: the host has replaced it once more, which will be noticed in its turn.
        if (error.code() != ENOENT) {
            throw;
        }
    }
    return true;
}

} // namespace

MountCheck restore_mounts(const Plan& plan, const Strings& paths, MountNamespace sandbox) {
    MountCheck found;
    // Init has given up the right to mount. This process is in no PID namespace that the command can see.
    in_helper_process(0, [&] {
        check(setns(sandbox.user, CLONE_NEWUSER), "enter the sandbox to check its mounts");
        check(setns(sandbox.mounts, CLONE_NEWNS), "enter the sandbox to check its mounts");
        for (const std::string& path : paths) {
            if (restore_mount(plan, path)) {
                found.restored.push_back(path);
            } else if (!link_status_of(path) && errno == ENOENT && exists(parent_of(path))) {
                found.missing.push_back(path);
            }
        }
    });
    return found;
}

} // namespace agtsbx
