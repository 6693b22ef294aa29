// Runs during the build: prebuild FOLDER PROFILE...
// Writes the compiled filters and the parsed profiles into a folder from which they are embedded, so
// that a launch only loads ready bytes.

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "filter/compile.h"
#include "policy/yaml_image.h"

#include <seccomp.h>

namespace agtsbx {
namespace {

void replace_file(const std::string& path, std::string_view content) {
    unlink(path.c_str());
    create_file(AT_FDCWD, path, content, 0644);
}

void write_filter(const std::string& path, const BpfProgram& program) {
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

void write_all_files(const std::string& folder, const Strings& profiles) {
    for (const std::string& profile : profiles) {
        const YamlPointer document =
            parse_yaml(read_named_file(profile, "the profile", largest_yaml_bytes), profile);
        replace_file(join_path(folder, name_of(profile) + ".image"), pack_yaml(*document));
    }
    const std::uint32_t native = seccomp_arch_native();
    write_filter(join_path(folder, "gateway.bpf"), compile_gateway_filter(native));
    write_filter(join_path(folder, "native-strict.bpf"),
                 compile_filter({.debugging = false, .namespaces = true}, native));
    write_filter(join_path(folder, "native-default.bpf"),
                 compile_filter({.debugging = true, .namespaces = true}, native));
    write_filter(join_path(folder, "landlock-strict.bpf"),
                 compile_filter({.debugging = false, .namespaces = false}, native));
    write_filter(join_path(folder, "landlock-default.bpf"),
                 compile_filter({.debugging = true, .namespaces = false}, native));
    replace_file(join_path(folder, "reported-calls.txt"), reported_names());
}

} // namespace
} // namespace agtsbx

int main(int argc, char** argv) {
    try {
        const agtsbx::Strings arguments(argv, argv + argc);
        agtsbx::write_all_files(arguments.at(1), {arguments.begin() + 2, arguments.end()});
        return 0;
    } catch (const std::exception& error) {
        std::fputs(error.what(), stderr);
        return 1;
    }
}
