#include "seccomp/file_calls.h"

#include "seccomp/stages.h"

#include <fcntl.h>
#include <map>

namespace agtsbx {
namespace {

using Use = FileCall::Use;

constexpr auto file_calls = std::to_array<FileCall>({
    {"open", Use::open, -1, 0, 1},    {"openat", Use::open, 0, 1, 2},
    {"stat", Use::look, -1, 0},       {"lstat", Use::look, -1, 0},
    {"newfstatat", Use::look, 0, 1},  {"statx", Use::look, 0, 1},
    {"access", Use::look, -1, 0},     {"faccessat", Use::look, 0, 1},
    {"faccessat2", Use::look, 0, 1},  {"chdir", Use::look, -1, 0},
    {"readlink", Use::look, -1, 0},   {"readlinkat", Use::look, 0, 1},
    {"statfs", Use::look, -1, 0},     {"inotify_add_watch", Use::look, -1, 1},
    {"bind", Use::bind, -1, 1},       {"chown", Use::change, -1, 0},
    {"lchown", Use::change, -1, 0},   {"fchownat", Use::change, 0, 1},
    {"utime", Use::change, -1, 0},    {"utimes", Use::change, -1, 0},
    {"setxattr", Use::change, -1, 0}, {"lsetxattr", Use::change, -1, 0},
    {"creat", Use::change, -1, 0},    {"truncate", Use::change, -1, 0},
    {"mkdir", Use::change, -1, 0},    {"mkdirat", Use::change, 0, 1},
    {"mknod", Use::change, -1, 0},    {"mknodat", Use::change, 0, 1},
    {"rmdir", Use::change, -1, 0},    {"unlink", Use::change, -1, 0},
    {"unlinkat", Use::change, 0, 1},  {"chmod", Use::change, -1, 0},
    {"fchmodat", Use::change, 0, 1},  {"utimensat", Use::change, 0, 1},
    {"symlink", Use::change, -1, 1},  {"symlinkat", Use::change, 1, 2},
    {"link", Use::change, -1, 0},     {"link", Use::change, -1, 1},
    {"linkat", Use::change, 0, 1},    {"linkat", Use::change, 2, 3},
    {"rename", Use::change, -1, 0},   {"rename", Use::change, -1, 1},
    {"renameat", Use::change, 0, 1},  {"renameat", Use::change, 2, 3},
    {"renameat2", Use::change, 0, 1}, {"renameat2", Use::change, 2, 3},
});

} // namespace

std::vector<FileCall> file_calls_numbered(int number) {
    static const auto by_number = [] {
        std::map<int, std::vector<FileCall>> calls;
        for (const FileCall& call : file_calls) {
            calls[seccomp_syscall_resolve_name(call.name)].push_back(call);
        }
        return calls;
    }();
    const auto found = by_number.find(number);
    return found == by_number.end() ? std::vector<FileCall>() : found->second;
}

BpfProgram compile_file_trace() {
    SyscallRules rules;
    for (const FileCall& call : file_calls) {
        // With this flag they are libc's fstat, which is frequent and names nothing.
        const std::string_view name = call.name;
        const unsigned flags = name == "statx" ? 2 : 3;
        rules.push_back(name == "statx" || name == "newfstatat"
                            ? SyscallRule{name, {{flags, AT_EMPTY_PATH, 0}}}
                            : SyscallRule{name});
    }
    return compile_stage(stage_rules(rules), SECCOMP_RET_TRACE, SCMP_ACT_ALLOW, seccomp_arch_native());
}

} // namespace agtsbx
