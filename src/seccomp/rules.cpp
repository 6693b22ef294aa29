#include "seccomp/rules.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/socket.h>
#include <sys/stat.h>

namespace agtsbx {
namespace {

constexpr std::string_view debugging_calls = "ptrace process_vm_readv process_vm_writev kcmp";
constexpr std::string_view shared_ipc_calls =
    "shmget shmat shmdt shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl "
    "mq_open mq_unlink mq_timedsend mq_timedreceive mq_notify mq_getsetattr";

ArgumentTest int_is(unsigned index, std::uint64_t value) {
    return {index, 0xffffffff, value};
}

ArgumentTest has_bit(unsigned index, std::uint64_t bit) {
    return {index, bit, bit};
}

/// Root's workspace is idmapped, so a set-id file made in it would be root's on the host.
SyscallRules set_id_rules() {
    SyscallRules rules;
    constexpr std::uint64_t unnamed_file = 020000000; // O_TMPFILE's own bit, on both architectures.
    for (const std::uint64_t bit : {S_ISUID, S_ISGID}) {
        rules.push_back({"chmod fchmod creat mknod", {has_bit(1, bit)}});
        rules.push_back({"fchmodat fchmodat2 mknodat", {has_bit(2, bit)}});
        for (const std::uint64_t creating : {std::uint64_t{O_CREAT}, unnamed_file}) {
            rules.push_back({"open", {has_bit(1, creating), has_bit(2, bit)}});
            rules.push_back({"openat", {has_bit(2, creating), has_bit(3, bit)}});
        }
    }
    return rules;
}

SyscallRules privilege_rules() {
    return {
        // Changing the file tree would undo the sandbox's covers.
        {"mount umount2 pivot_root chroot open_tree move_mount fsopen fsconfig fsmount fspick mount_setattr"},
        // These reach past the namespaces.
        {"setns open_by_handle_at"},
        // These administer the machine.
        {"init_module finit_module delete_module kexec_load kexec_file_load reboot swapon swapoff acct "
         "quotactl settimeofday clock_settime sethostname setdomainname iopl ioperm vhangup"},
        // Becoming root would fail anyway. This way the attempt is seen.
        {"setuid setgid setreuid setregid setresuid setresgid", {int_is(0, 0)}},
        {"setreuid setregid setresuid setresgid", {int_is(1, 0)}},
    };
}

/// A new user namespace would bring every capability back.
SyscallRules new_namespace_rules() {
    SyscallRules rules = {{"unshare", {has_bit(0, CLONE_NEWTIME)}}};
    for (const std::uint64_t flag : {CLONE_NEWUSER, CLONE_NEWNS, CLONE_NEWPID, CLONE_NEWNET, CLONE_NEWIPC,
                                     CLONE_NEWUTS, CLONE_NEWCGROUP}) {
        rules.push_back({"clone unshare", {has_bit(0, flag)}});
    }
    return rules;
}

SyscallRules hazard_rules() {
    SyscallRules rules = {
        // No namespace confines these.
        {"add_key request_key keyctl fanotify_init pidfd_getfd syslog"},
        // These are the usual tools for attacking the kernel.
        {"bpf perf_event_open userfaultfd modify_ldt"},
        // These type into a terminal.
        {"ioctl", {int_is(1, TIOCSTI)}},
        {"ioctl", {int_is(1, TIOCLINUX)}},
        // A second listener could answer in the supervisor's place.
        {"seccomp", {int_is(0, SECCOMP_SET_MODE_FILTER), has_bit(1, SECCOMP_FILTER_FLAG_NEW_LISTENER)}},
    };
    for (const std::uint64_t family : {AF_PACKET, AF_VSOCK, AF_ALG, AF_BLUETOOTH, AF_KEY, AF_XDP}) {
        rules.push_back({"socket", {int_is(0, family)}});
    }
    return rules;
}

void add_socket_rules(SyscallRules& rules) {
    rules.push_back({"socket socketpair", {int_is(0, AF_UNIX)}});
    rules.push_back({"socket", {int_is(0, AF_NETLINK), int_is(2, NETLINK_ROUTE)}}); // To list interfaces.
    for (const std::uint64_t family : {AF_INET, AF_INET6}) {
        // Asking for another protocol would make the kernel load the module for it.
        for (const std::uint64_t protocol :
             {int{IPPROTO_IP}, int{IPPROTO_TCP}, int{IPPROTO_UDP}, int{IPPROTO_ICMP}, int{IPPROTO_ICMPV6}}) {
            rules.push_back({"socket", {int_is(0, family), int_is(2, protocol)}});
        }
    }
}

} // namespace

std::map<CallGroup, SyscallRules> refused_calls(FilterVariant variant) {
    std::map<CallGroup, SyscallRules> groups = {{CallGroup::privilege, privilege_rules()},
                                                {CallGroup::new_namespace, new_namespace_rules()},
                                                {CallGroup::set_id, set_id_rules()},
                                                {CallGroup::hazard, hazard_rules()}};
    if (!variant.debugging) {
        groups[CallGroup::debugging] = {{debugging_calls}, {"clone", {has_bit(0, CLONE_UNTRACED)}}};
    }
    if (!variant.namespaces) {
        groups[CallGroup::host_reach] = {
            {"socket", {int_is(0, AF_INET)}}, {"socket", {int_is(0, AF_INET6)}}, {shared_ipc_calls}};
    }
    return groups;
}

SyscallRules reported_calls(FilterVariant variant) {
    // sysinfo is where libc, and so the JVM, learn the size of memory.
    SyscallRules rules = {{"execve execveat sysinfo"}};
    for (const auto& [group, refused] : refused_calls(variant)) {
        append(rules, refused);
    }
    if (variant.connections) {
        // A filter cannot read the address, but its length tells an internet one from a local one.
        for (const std::uint64_t length :
             {sizeof(sockaddr_in), sizeof(sockaddr_in6), sizeof(sockaddr_storage)}) {
            rules.push_back({"connect", {int_is(2, length)}});
            rules.push_back({"sendto", {int_is(5, length)}});
        }
    }
    return rules;
}

SyscallRules opaque_calls() {
    return {{"clone3 openat2 io_uring_setup io_uring_enter io_uring_register"}};
}

SyscallRules allowed_calls(FilterVariant variant) {
    SyscallRules rules = {
        // Using descriptors that are already open.
        {"read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek close close_range "
         "dup dup2 dup3 fcntl ioctl flock pipe pipe2 sendfile splice tee vmsplice copy_file_range "
         "fsync fdatasync sync syncfs sync_file_range fallocate fadvise64 readahead ftruncate"},
        // Files by name. The mounts decide which there are.
        {"open openat creat stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 "
         "readlink readlinkat getdents getdents64 getcwd chdir fchdir mkdir mkdirat rmdir unlink unlinkat "
         "rename renameat renameat2 link linkat symlink symlinkat mknod mknodat truncate umask "
         "chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat utime utimes utimensat futimesat "
         "getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr setxattr lsetxattr fsetxattr "
         "removexattr lremovexattr fremovexattr"},
        // Waiting for something to happen.
        {"poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait "
         "epoll_pwait2 "
         "eventfd eventfd2 inotify_init inotify_init1 inotify_add_watch inotify_rm_watch "
         "io_setup io_destroy io_submit io_cancel io_getevents"},
        // A process's own memory.
        {"brk mmap munmap mremap mprotect madvise msync mincore mlock mlock2 munlock mlockall munlockall "
         "memfd_create membarrier pkey_alloc pkey_free pkey_mprotect get_mempolicy set_mempolicy mbind "
         "map_shadow_stack mseal"},
        // Processes and threads.
        {"clone fork vfork unshare exit exit_group wait4 waitid getpid getppid gettid pidfd_open "
         "getpgid setpgid getpgrp getsid setsid set_tid_address set_robust_list get_robust_list "
         "futex futex_waitv rseq arch_prctl prctl restart_syscall"},
        // Signals.
        {"kill tkill tgkill pidfd_send_signal rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending "
         "rt_sigsuspend rt_sigtimedwait rt_sigqueueinfo rt_tgsigqueueinfo sigaltstack signalfd signalfd4 "
         "pause"},
        // Reading clocks, and timers.
        {"time gettimeofday clock_gettime clock_getres nanosleep clock_nanosleep alarm getitimer setitimer "
         "timer_create timer_settime timer_gettime timer_getoverrun timer_delete "
         "timerfd_create timerfd_settime timerfd_gettime times"},
        // Priorities and limits. Without a capability they can only go down.
        {"sched_yield sched_getaffinity sched_setaffinity sched_getparam sched_setparam sched_getscheduler "
         "sched_setscheduler sched_getattr sched_setattr sched_get_priority_min sched_get_priority_max "
         "sched_rr_get_interval getpriority setpriority ioprio_get ioprio_set getrlimit setrlimit prlimit64"},
        // Identity. There is no other to change to.
        {"getuid geteuid getresuid getgid getegid getresgid getgroups setuid setreuid setresuid setfsuid "
         "setgid setregid setresgid setfsgid setgroups capget capset"},
        // Facts about the machine.
        {"uname sysinfo getcpu getrusage getrandom"},
        // Sockets that exist already.
        {"bind listen accept accept4 connect shutdown getsockname getpeername getsockopt setsockopt "
         "sendto recvfrom sendmsg recvmsg sendmmsg recvmmsg"},
        // A program may confine itself further.
        {"seccomp landlock_create_ruleset landlock_add_rule landlock_restrict_self"},
        // Asking for the personality, and setting the ordinary one.
        {"personality", {int_is(0, 0xffffffff)}},
        {"personality", {int_is(0, PER_LINUX)}},
    };
    if (variant.debugging) {
        rules.push_back({debugging_calls});
        rules.push_back({"personality", {int_is(0, ADDR_NO_RANDOMIZE)}});
    }
    if (variant.namespaces) {
        rules.push_back({shared_ipc_calls});
        add_socket_rules(rules);
    } else {
        // Unlike a datagram pair, these cannot be aimed at one of the host's sockets.
        constexpr std::uint64_t type_mask = 0xf;
        rules.push_back({"socketpair", {int_is(0, AF_UNIX), {1, type_mask, SOCK_STREAM}}});
        rules.push_back({"socketpair", {int_is(0, AF_UNIX), {1, type_mask, SOCK_SEQPACKET}}});
    }
    return rules;
}

// It can open no file, start no program and signal no process.
SyscallRules gateway_calls() {
    return {
        {"read readv write writev lseek close fcntl poll ppoll"},
        {"accept4 connect bind shutdown getsockname getpeername getsockopt setsockopt sendto recvfrom "
         "sendmsg recvmsg"},
        {"socket", {int_is(0, AF_INET)}},
        {"socket", {int_is(0, AF_INET6)}},
        {"socket", {int_is(0, AF_NETLINK), int_is(2, NETLINK_ROUTE)}}, // To list the host's own addresses.
        {"ioctl", {int_is(1, TIOCOUTQ)}},
        {"brk mmap munmap mremap mprotect madvise"},
        {"clone", {has_bit(0, CLONE_THREAD)}},
        {"futex set_robust_list rseq rt_sigprocmask rt_sigreturn sched_yield sched_getaffinity exit "
         "exit_group restart_syscall"},
        {"clock_gettime gettimeofday time getpid gettid getrandom"},
    };
}

} // namespace agtsbx
