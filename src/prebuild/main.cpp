// Runs during the build: prebuild FOLDER PROFILE...
// Writes the compiled filters and the parsed profiles into a folder from which they are embedded, so
// that a launch only loads ready bytes.

#include "base/error.h"
#include "base/paths.h"
#include "os/files.h"
#include "policy/yaml/yaml_image.h"
#include "seccomp/compile.h"

#include <seccomp.h>

namespace agtsbx {
namespace {

void replace_file(const std::string& path, std::string_view content) {
    unlink(path.c_str());
    create_file(AT_FDCWD, path, content, 0644);
}

void write_filter(const std::string& path, const BpfProgram& program) {
    replace_file(path, bytes_of(program));
}

/// A line for each call: its number here, its name and its group.
std::string refused_call_table(FilterVariant variant) {
    Strings lines;
    for (const auto& [group, rules] : refused_calls(variant)) {
        for (const SyscallRule& rule : rules) {
            for (const std::string& name : split(rule.names)) {
                add_once(lines, fmt::format("{} {} {}", seccomp_syscall_resolve_name(name.c_str()), name,
                                            word_for(group)));
            }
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
    for (const bool debugging : {false, true}) {
        for (const FilterVariant variant :
             {FilterVariant{debugging, true, false}, {debugging, true, true}, {debugging, false, false}}) {
            const std::string stem = join_path(folder, variant.name());
            write_filter(stem + ".bpf", compile_filter(variant, native));
            replace_file(stem + ".calls", refused_call_table(variant));
        }
    }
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
