#include "sandbox/host/idmap.h"

#include "os/helper_process.h"
#include "os/kernel.h"
#include "os/mounts.h"

#include <sched.h>
#include <sys/syscall.h>

namespace agtsbx {
namespace {

/// The owner becomes the host user. Others stay themselves, since a file of an unmapped owner cannot
/// be written or removed whatever its mode.
std::string id_map(unsigned owner, unsigned host_id) {
    std::string map = fmt::format("{} {} 1\n", owner, host_id);
    if (owner > 0) {
        map += fmt::format("0 0 {}\n", std::min(owner, host_id));
    }
    if (owner + 1 < host_id) {
        map += fmt::format("{0} {0} {1}\n", owner + 1, host_id - owner - 1);
    }
    return map;
}

/// A user namespace needs a process to make it, but that process need not live.
Fd make_user_namespace(User owner, User host_user) {
    Fd user_namespace;
    in_helper_process(
        CLONE_NEWUSER, [] {},
        [&](pid_t maker) {
            const std::string folder = fmt::format("/proc/{}/", maker);
            if (write_setting(AT_FDCWD, folder + "uid_map", id_map(owner.uid, host_user.uid)) &&
                write_setting(AT_FDCWD, folder + "gid_map", id_map(owner.gid, host_user.gid))) {
                user_namespace = Fd(open((folder + "ns/user").c_str(), O_RDONLY | O_CLOEXEC));
            }
        });
    return user_namespace;
}

class Idmapper {
public:
    explicit Idmapper(User host_user) : host_user_(host_user) {}

    Fd clone(const Node& node) {
        try {
            Fd tree = clone_source(node);
            Fd& user_namespace = namespaces_[{node.status.st_uid, node.status.st_gid}];
            if (!user_namespace) {
                user_namespace = make_user_namespace({node.status.st_uid, node.status.st_gid}, host_user_);
            }
            // A mount beneath the top may be of a kind that has no idmaps. It is then used as it is.
            const bool mapped = user_namespace && (apply(tree, user_namespace, kernel::at_recursive) ||
                                                   apply(tree, user_namespace, 0));
            return mapped ? std::move(tree) : Fd();
        } catch (const SystemError& error) {
            if (error.code() == EPERM || error.code() == ENOSYS || error.code() == ENOSPC) {
                return {}; // Root in a container, without the right to mount.
            }
            throw;
        }
    }

private:
    static bool apply(const Fd& tree, const Fd& user_namespace, unsigned scope) {
        kernel::MountAttributes attributes{.set = kernel::mount_idmap,
                                           .user_namespace = static_cast<unsigned>(user_namespace.get())};
        return syscall(SYS_mount_setattr, tree.get(), "", AT_EMPTY_PATH | scope, &attributes,
                       sizeof attributes) == 0;
    }

    User host_user_;
    std::map<std::pair<uid_t, gid_t>, Fd> namespaces_;
};

void copy_device(OwnedMounts& mounts, const Node& node, User host_user) {
    if (!mounts.devices) {
        mounts.devices = new_filesystem("tmpfs", {"mode=0755", "size=4k"}, kernel::mount_noexec);
    }
    const std::string name = device_copy_name(node);
    const mode_t mode = (node.status.st_mode & S_IFMT) | S_IRUSR | S_IWUSR;
    if (!link_status_of(name, mounts.devices.get())) {
        check(mknodat(mounts.devices.get(), name.c_str(), mode, node.status.st_rdev), "copy the device {}",
              node.source);
        check(fchownat(mounts.devices.get(), name.c_str(), host_user.uid, host_user.gid, 0), "give away {}",
              node.source);
    }
}

} // namespace

std::optional<OwnedMounts> make_owned_mounts(const Plan& plan) {
    OwnedMounts mounts;
    Idmapper idmapper(plan.identity.outside);
    for (const auto& [path, source] : sources_of(plan)) {
        const Node& node = *source;
        // A preview makes no kept HOME and no stage.
        if (!plan.identity.idmapped || !node.as_owner || (node.kept && !exists(node.source))) {
            continue;
        }
        if (node.kind == Node::Kind::device) {
            copy_device(mounts, node, plan.identity.outside);
        } else if (Fd tree = idmapper.clone(node)) {
            mounts.trees[path] = std::move(tree);
        } else {
            return std::nullopt;
        }
    }
    return mounts;
}

Fd clone_as_owner(const Node& node, User host_user) {
    return Idmapper(host_user).clone(node);
}

} // namespace agtsbx
