#pragma once

// Kernel interfaces that are newer than the oldest headers and libc that this project builds with.
// Whether the running kernel has one is always found out by calling it.

#include <cstdint>

#include <linux/ioctl.h>

namespace agtsbx::kernel {

// From 424 on, a system call has the same number on every architecture.

constexpr unsigned seccomp_wait_killable_recv = 1U << 5;                        // 5.19
constexpr unsigned long seccomp_notify_set_flags = _IOW('!', 4, std::uint64_t); // 6.6
constexpr unsigned long seccomp_notify_sync_wake_up = 1;

constexpr std::uint64_t landlock_fs_refer = 1U << 13;        // ABI 2
constexpr std::uint64_t landlock_fs_truncate = 1U << 14;     // ABI 3
constexpr std::uint64_t landlock_fs_ioctl_dev = 1U << 15;    // ABI 5
constexpr std::uint64_t landlock_fs_resolve_unix = 1U << 16; // ABI 9
constexpr std::uint64_t landlock_scope_abstract_socket = 1U << 0;
constexpr std::uint64_t landlock_scope_signal = 1U << 1;

constexpr int landlock_abi_refer = 2;
constexpr int landlock_abi_truncate = 3;
constexpr int landlock_abi_ioctl_dev = 5;
constexpr int landlock_abi_scopes = 6;
constexpr int landlock_abi_resolve_unix = 9;

struct LandlockRuleset {
    std::uint64_t handled_access_fs = 0;
    std::uint64_t handled_access_net = 0;
    std::uint64_t scoped = 0;
};

// The argument of mount_setattr. <linux/mount.h> has it, but clashes with <sys/mount.h> in some glibcs.
struct MountAttributes {
    std::uint64_t set = 0;
    std::uint64_t clear = 0;
    std::uint64_t propagation = 0;
    std::uint64_t user_namespace = 0;
};

constexpr unsigned mount_read_only = 0x1;
constexpr unsigned mount_nosuid = 0x2;
constexpr unsigned mount_nodev = 0x4;
constexpr unsigned mount_noexec = 0x8;
constexpr unsigned mount_idmap = 0x100000;
constexpr unsigned mount_api_cloexec = 0x1;
constexpr unsigned open_tree_clone = 0x1;
constexpr unsigned at_recursive = 0x8000;
constexpr unsigned move_mount_both_empty_paths = 0x4 | 0x40;
constexpr unsigned fsconfig_set_flag = 0;
constexpr unsigned fsconfig_set_string = 1;
constexpr unsigned fsconfig_create = 6;

} // namespace agtsbx::kernel
