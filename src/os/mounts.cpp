#include "os/mounts.h"

#include "os/kernel.h"

#include <sys/mount.h>
#include <sys/syscall.h>

namespace agtsbx {

Fd clone_tree(int descriptor, const std::string& name, const std::string& entry) {
    constexpr unsigned flags =
        kernel::open_tree_clone | O_CLOEXEC | AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | kernel::at_recursive;
    return Fd(check(syscall(SYS_open_tree, descriptor, entry.c_str(), flags), "copy the mount of {}", name));
}

void restrict_tree(int tree, unsigned flags, const std::string& name, bool recursive) {
    // Private, or else a later mount on the host would appear inside without these flags.
    kernel::MountAttributes attributes{.set = flags, .propagation = MS_PRIVATE};
    const unsigned scope = AT_EMPTY_PATH | (recursive ? kernel::at_recursive : 0);
    check(syscall(SYS_mount_setattr, tree, "", scope, &attributes, sizeof attributes),
          "restrict the mount of {}", name);
}

Fd new_filesystem(const char* type, const Strings& options, unsigned flags) {
    const Fd context(check(syscall(SYS_fsopen, type, kernel::mount_api_cloexec), "mount {}", type));
    for (const std::string& option : options) {
        const std::size_t equals = option.find('=');
        const bool has_value = equals != std::string::npos;
        check(syscall(SYS_fsconfig, context.get(),
                      has_value ? kernel::fsconfig_set_string : kernel::fsconfig_set_flag,
                      option.substr(0, equals).c_str(), has_value ? option.c_str() + equals + 1 : nullptr, 0),
              "mount {} with {}", type, option);
    }
    check(syscall(SYS_fsconfig, context.get(), kernel::fsconfig_create, nullptr, nullptr, 0), "mount {}",
          type);
    return Fd(
        check(syscall(SYS_fsmount, context.get(), kernel::mount_api_cloexec, flags | kernel::mount_nosuid),
              "mount {}", type));
}

/// Layers are named through descriptors, so no character in a path can be read as an option.
Fd new_overlay(const std::vector<int>& lower, int upper, int work) {
    Strings paths;
    std::ranges::transform(lower, std::back_inserter(paths), path_of_descriptor);
    return new_filesystem("overlay",
                          {"lowerdir=" + join(paths, ":"), "upperdir=" + path_of_descriptor(upper),
                           "workdir=" + path_of_descriptor(work), "userxattr"},
                          kernel::mount_nodev);
}

void attach_tree(int tree, int target, const std::string& name, const std::string& entry) {
    check(syscall(SYS_move_mount, tree, "", target, entry.c_str(), kernel::move_mount_both_empty_paths),
          "mount {}", name);
}

} // namespace agtsbx
