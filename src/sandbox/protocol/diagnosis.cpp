#include "sandbox/protocol/diagnosis.h"

#include "base/format.h"
#include "os/files.h"

#include <cerrno>
#include <sys/prctl.h>

namespace agtsbx {
namespace {

std::string setting(const std::string& name) {
    return std::string(trim(peek_file("/proc/sys/" + name).value_or("")));
}

/// Empty if the failure is not about the host's attitude to namespaces.
std::string cause_and_cure(const std::string& failure, int error) {
    const auto mentions = [&](std::string_view words) { return failure.find(words) != std::string::npos; };
    const bool forbidden = error == EPERM || error == EACCES;
    const bool at_clone = mentions("make the namespaces");
    const bool at_first_use = at_clone || mentions("id map") || mentions("user namespace") ||
                              mentions("loopback") || mentions("cgroup namespace") ||
                              mentions("mounts private");
    if (at_clone && error == ENOSPC) {
        for (const char* kind : {"user", "mnt", "pid", "net", "ipc", "uts"}) {
            if (setting(fmt::format("user/max_{}_namespaces", kind)) == "0") {
                return fmt::format(
                    "user.max_{0}_namespaces is 0; as root: sysctl -w user.max_{0}_namespaces=15000", kind);
            }
        }
        return "a limit such as user.max_user_namespaces is reached; raise it with sysctl";
    }
    if (at_clone && forbidden && setting("kernel/unprivileged_userns_clone") == "0") {
        return "kernel.unprivileged_userns_clone is 0; as root: sysctl -w kernel.unprivileged_userns_clone=1";
    }
    // Ubuntu lets the namespace be made, and then denies every capability in it.
    if (at_first_use && forbidden && setting("kernel/apparmor_restrict_unprivileged_userns") == "1") {
        return "kernel.apparmor_restrict_unprivileged_userns is 1, so AppArmor withholds the rights of a "
               "user namespace; install agtsbx with its AppArmor profile: the .deb, or "
               "scripts/install-apparmor-profile";
    }
    if (forbidden && mentions("mount proc")) {
        return "parts of this /proc are masked, as in a container, and the kernel then refuses a fresh one; "
               "start the "
               "container with --security-opt systempaths=unconfined (Docker) or --security-opt unmask=ALL "
               "(Podman)";
    }
    if (at_first_use && forbidden) {
        return prctl(PR_GET_SECCOMP) > 0
                   ? "a seccomp filter or AppArmor profile around agtsbx forbids namespaces, as a "
                     "container's does; "
                     "with Docker, add --security-opt seccomp=unconfined --security-opt apparmor=unconfined "
                     "--security-opt systempaths=unconfined"
                   : "a security module or a chroot forbids user namespaces here";
    }
    if (error == EINVAL && (mentions("switch to the new root") || mentions("mounts private"))) {
        return "the root is an initramfs or a plain chroot, which the kernel cannot switch away from";
    }
    return error == ENOSYS || (at_clone && error == EINVAL)
               ? "agtsbx needs Linux 5.15 or later, with namespaces"
               : "";
}

} // namespace

std::string explain_setup_failure(const std::string& failure, int error) {
    if (failure.find("gateway") != std::string::npos) {
        return failure + "; the gateway needs a kernel with veth, and --network none does "
                         "without it";
    }
    const std::string cure = cause_and_cure(failure, error);
    return cure.empty() ? failure
                        : fmt::format("{}: {}. Or choose the weaker --backend landlock", failure, cure);
}

std::string cgroup_cure() {
    if (!exists("/sys/fs/cgroup/cgroup.controllers")) {
        return geteuid() == 0
                   ? "make /sys/fs/cgroup writable, or leave the limits to a container's own options"
                   : "cgroup version 1 cannot be delegated safely; run as root, or boot with version 2";
    }
    return fmt::format("give agtsbx a cgroup of its own: systemd-run {}--scope -p Delegate=yes agtsbx ...",
                       geteuid() == 0 ? "" : "--user ");
}

} // namespace agtsbx
