#include "seccomp/compile.h"

#include "seccomp/stages.h"

#include <cerrno>
#include <cstring>

namespace agtsbx {
namespace {

/// Programs that probe for a kind of socket expect this answer, and not ENOSYS.
BpfProgram other_sockets(std::uint32_t otherwise, std::uint32_t architecture) {
    return compile_stage(stage_rules({{"socket socketpair"}}), SCMP_ACT_ERRNO(EAFNOSUPPORT), otherwise,
                         architecture);
}

BpfProgram reporting_stage(FilterVariant variant, std::uint32_t architecture) {
    return compile_stage(stage_rules(reported_calls(variant)), SCMP_ACT_NOTIFY, next_stage, architecture);
}

BpfProgram allowing_stage(FilterVariant variant, std::uint32_t architecture) {
    return compile_stage(stage_rules(allowed_calls(variant)), SCMP_ACT_ALLOW, next_stage, architecture);
}

} // namespace

std::string bytes_of(const BpfProgram& program) {
    return {reinterpret_cast<const char*>(program.data()), program.size() * sizeof(sock_filter)};
}

BpfProgram program_from(std::string_view bytes) {
    BpfProgram program(bytes.size() / sizeof(sock_filter));
    std::memcpy(program.data(), bytes.data(), program.size() * sizeof(sock_filter));
    return program;
}

BpfProgram compile_filter(FilterVariant variant, std::uint32_t architecture) {
    BpfProgram program = reporting_stage(variant, architecture);
    chain(program, allowing_stage(variant, architecture));
    chain(program, other_sockets(SCMP_ACT_ERRNO(ENOSYS), architecture));
    return program;
}

BpfProgram compile_guards(FilterVariant variant, std::uint32_t architecture) {
    BpfProgram program = reporting_stage(variant, architecture);
    // Without a network namespace, the kinds of socket that are left out are a guard too.
    if (!variant.namespaces) {
        chain(program, allowing_stage(variant, architecture));
        chain(program, other_sockets(next_stage, architecture));
    }
    chain(program,
          compile_stage(stage_rules(opaque_calls()), SCMP_ACT_ERRNO(ENOSYS), SCMP_ACT_ALLOW, architecture));
    return program;
}

BpfProgram compile_gateway_filter(std::uint32_t architecture) {
    return compile_stage(stage_rules(gateway_calls()), SCMP_ACT_ALLOW, SCMP_ACT_ERRNO(ENOSYS), architecture);
}

} // namespace agtsbx
