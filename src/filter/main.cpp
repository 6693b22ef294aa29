// Runs during the build: writes each variant of the filter, and the names of the reported calls, into a
// folder from which they are embedded. A launch then loads ready bytes.

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "filter/compile.h"

#include <seccomp.h>

namespace agtsbx {
namespace {

void replace_file(const std::string& path, std::string_view content) {
    unlink(path.c_str());
    create_file(AT_FDCWD, path, content, 0644);
}

void write_filter(const std::string& path, FilterVariant variant) {
    const BpfProgram program = compile_filter(variant, seccomp_arch_native());
    replace_file(path, {reinterpret_cast<const char*>(program.data()), program.size() * sizeof(sock_filter)});
}

std::string reported_names() {
    Strings lines;
    for (const SyscallRule& rule : reported_calls({.debugging = false, .namespaces = false})) {
        for (const std::string& name : split(rule.names)) {
            add_once(lines, fmt::format("{} {}", seccomp_syscall_resolve_name(name.c_str()), name));
        }
    }
    return join(lines, "\n");
}

void write_all_files(const std::string& folder) {
    write_filter(join_path(folder, "native-strict.bpf"), {.debugging = false, .namespaces = true});
    write_filter(join_path(folder, "native-default.bpf"), {.debugging = true, .namespaces = true});
    write_filter(join_path(folder, "landlock-strict.bpf"), {.debugging = false, .namespaces = false});
    write_filter(join_path(folder, "landlock-default.bpf"), {.debugging = true, .namespaces = false});
    replace_file(join_path(folder, "reported-calls.txt"), reported_names());
}

} // namespace
} // namespace agtsbx

int main(int argc, char** argv) {
    try {
        agtsbx::write_all_files(argc > 1 ? argv[1] : ".");
        return 0;
    } catch (const std::exception& error) {
        std::fputs(error.what(), stderr);
        return 1;
    }
}
