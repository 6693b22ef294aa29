#include "plan/docker_probe.h"

#include "base/error.h"
#include "base/json.h"
#include "base/units.h"
#include "os/files.h"
#include "os/program.h"

#include <elf.h>

namespace agtsbx {
namespace {

/// Empty if it fails. The run itself then fails too, and quotes the engine.
std::string engine_output(const Strings& command, const Environment& environment) {
    constexpr std::chrono::seconds patience(10);
    const Fd output = memory_file();
    HostProgram client(command, {.output = output.get(), .set_variables = engine_variables(environment)});
    return client.wait(Clock::now() + patience) == 0 ? content_of(output, mib) : "";
}

} // namespace

bool is_script(const std::string& program) {
    return peek_file(program, AT_FDCWD, SELFMAG) != ELFMAG;
}

bool wraps_podman(const std::string& program, const Environment& environment) {
    return is_script(program) && engine_output({program, "--version"}, environment).starts_with("podman");
}

std::optional<DockerDaemon> probe_docker_daemon(const std::string& program, const Environment& environment) {
    try {
        const Json info = parse_json(engine_output({program, "info", "--format", "{{json .}}"}, environment));
        // Some clients exit with 0 and list their failure to connect.
        if (!info.is_object() || !list_at(info, "ServerErrors").empty()) {
            return std::nullopt;
        }
        return DockerDaemon{
            .is_rootless = contains(texts_at(info, "SecurityOptions").value_or(Strings()), "name=rootless"),
            .is_snap = text_at(info, "DockerRootDir").value_or("").starts_with("/var/snap/docker/"),
            .has_cpu_quota = flag_at(info, "CpuCfsQuota").value_or(true),
            .cpus = static_cast<unsigned>(count_at(info, "NCPU").value_or(0))};
    } catch (const InputError&) {
        return std::nullopt;
    }
}

Strings engine_variables(Environment environment) {
    environment.erase("PATH");
    return assignments_in(environment);
}

} // namespace agtsbx
