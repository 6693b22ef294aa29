#include "sandbox/init/landlock.h"

#include "os/kernel.h"

#include <linux/landlock.h>
#include <sys/syscall.h>

namespace agtsbx {
namespace {

constexpr std::uint64_t file_writes = LANDLOCK_ACCESS_FS_WRITE_FILE | kernel::landlock_fs_truncate |
                                      kernel::landlock_fs_ioctl_dev | kernel::landlock_fs_resolve_unix;
constexpr std::uint64_t folder_writes = LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |
                                        LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG |
                                        LANDLOCK_ACCESS_FS_MAKE_SOCK | LANDLOCK_ACCESS_FS_MAKE_FIFO |
                                        LANDLOCK_ACCESS_FS_MAKE_SYM | kernel::landlock_fs_refer;

kernel::LandlockRuleset handled_by(int abi) {
    kernel::LandlockRuleset ruleset{.handled_access_fs = kernel::landlock_fs_refer - 1};
    ruleset.handled_access_fs |= abi >= kernel::landlock_abi_refer ? kernel::landlock_fs_refer : 0;
    ruleset.handled_access_fs |= abi >= kernel::landlock_abi_truncate ? kernel::landlock_fs_truncate : 0;
    ruleset.handled_access_fs |= abi >= kernel::landlock_abi_ioctl_dev ? kernel::landlock_fs_ioctl_dev : 0;
    ruleset.handled_access_fs |=
        abi >= kernel::landlock_abi_resolve_unix ? kernel::landlock_fs_resolve_unix : 0;
    if (abi >= kernel::landlock_abi_scopes) {
        ruleset.scoped = kernel::landlock_scope_abstract_socket | kernel::landlock_scope_signal;
    }
    return ruleset;
}

std::uint64_t rights_for(const PathGrant& grant, bool is_folder) {
    return (grant.list && is_folder ? LANDLOCK_ACCESS_FS_READ_DIR : 0) |
           (grant.read ? LANDLOCK_ACCESS_FS_READ_FILE : 0) | (grant.write ? file_writes : 0) |
           (grant.write && is_folder ? folder_writes : 0) | (grant.execute ? LANDLOCK_ACCESS_FS_EXECUTE : 0);
}

class Ruleset {
public:
    explicit Ruleset(const kernel::LandlockRuleset& handled)
        : handled_(handled.handled_access_fs),
          file_(check(syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0),
                      "make a Landlock ruleset")) {}

    /// Returns what the kernel does.
    long add(int descriptor, const PathGrant& grant) {
        const landlock_path_beneath_attr rule{
            rights_for(grant, S_ISDIR(status_of(descriptor).st_mode)) & handled_, descriptor};
        return rule.allowed_access == 0
                   ? 0
                   : syscall(SYS_landlock_add_rule, file_.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
    }

    /// A path that has gone, or lies under a cover, is simply not granted.
    void grant(const PathGrant& grant) {
        if (const Fd target = open_without_links(grant.path, O_PATH)) {
            check(add(target.get(), grant), "add a Landlock rule for {}", grant.path);
        }
    }

    [[nodiscard]] Fd release() { return std::move(file_); }

private:
    std::uint64_t handled_;
    Fd file_;
};

} // namespace

Fd make_landlock_ruleset(const Plan& plan, int processes, int terminals) {
    if (plan.landlock_abi == 0) {
        return {};
    }
    Ruleset ruleset(handled_by(plan.landlock_abi));
    std::ranges::for_each(plan.grants, [&](const PathGrant& grant) { ruleset.grant(grant); });
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        const int mode = fcntl(stream, F_GETFL) & O_ACCMODE;
        // Pipes need no rule, and take none.
        ruleset.add(stream, {.path = "", .read = mode != O_WRONLY, .write = mode != O_RDONLY});
    }
    if (plan.is_live) {
        check(ruleset.add(processes, {.path = "", .list = true, .read = true}),
              "add a Landlock rule for /proc");
        check(ruleset.add(terminals, {.path = "", .read = true, .write = true}),
              "add a Landlock rule for /dev/pts");
        ruleset.grant({.path = "/", .execute = true}); // Each command narrows this for itself.
    }
    return ruleset.release();
}

Fd make_exec_ruleset(const Plan& plan, const Strings& programs) {
    if (plan.landlock_abi == 0 || plan.exec.mode == ExecRules::Mode::any) {
        return {};
    }
    // A ruleset that does not grant moves between folders forbids them.
    Ruleset ruleset({.handled_access_fs = LANDLOCK_ACCESS_FS_EXECUTE | kernel::landlock_fs_refer});
    ruleset.grant({.path = "/", .write = true});
    std::ranges::for_each(plan.grants, [&](const PathGrant& grant) { ruleset.grant(grant); });
    for (const std::string& program : programs) {
        // The right to execute a folder would pass to all that is in it.
        if (const Fd file = open_without_links(program, O_PATH);
            file && S_ISREG(status_of(file.get()).st_mode)) {
            check(ruleset.add(file.get(), {.path = "", .execute = true}), "add a Landlock rule for {}",
                  program);
        }
    }
    return ruleset.release();
}

} // namespace agtsbx
