#include "backend/docker/command.h"

#include "backend/guest/guest.h"
#include "backend/oci/config.h"
#include "base/escape.h"
#include "base/paths.h"
#include "base/units.h"

#include <sys/resource.h>

namespace agtsbx {
namespace {

/// Neither option has a way to quote that both Docker and Podman read.
std::string docker_mount(const Layout::Mount& mount, const std::string& folder, Limit temp_bytes) {
    const auto has_any = [&](const char* characters) {
        return (folder + mount.source + mount.destination).find_first_of(characters) != std::string::npos;
    };
    if (mount.source.empty()) {
        return fmt::format("--tmpfs={}:rw,nosuid,nodev,{},mode=1777,size={}", mount.destination,
                           mount.executable ? "exec" : "noexec", temp_bytes.value_or(0));
    }
    const std::string source = join_path(folder, mount.source);
    if (!mount.writable && has_mounts_beneath(source)) {
        throw Refusal(Reason::backend_unsupported,
                      "{} has mounts beneath it, which Docker would leave writable", source);
    }
    if (!has_any(",\"=\n\r") && trim(source) == source && trim(mount.destination) == mount.destination) {
        return fmt::format("--mount=type=bind,source={},target={}{}", source, mount.destination,
                           mount.writable ? "" : ",readonly");
    }
    if (!has_any(":\n\r")) {
        return fmt::format("--volume={}:{}:{}", source, mount.destination, mount.writable ? "rw" : "ro");
    }
    throw Refusal(Reason::backend_unsupported,
                  "Docker cannot be told to mount {}, for the punctuation in its name", quote(source));
}

void add_docker_limits(Strings& command, const Plan& plan) {
    const auto add = [&](fmt::format_string<std::uint64_t&> option, Limit limit) {
        if (limit) {
            command.push_back(fmt::format(option, *limit));
        }
    };
    add("--memory={}", plan.limits.memory_bytes.value);
    add("--memory-swap={}", plan.limits.memory_bytes.value);
    add("--pids-limit={}", task_bound(plan.limits));
    add("--blkio-weight={}", host_has_io_weights() && geteuid() == 0 ? Limit(plan.io_weight) : std::nullopt);
    if (const Limit share = plan.engine.cpu_quota) {
        command.push_back("--cpus=" + format_thousandths(*share));
    }
    if (!plan.limits.processes.value) {
        command.emplace_back("--pids-limit=-1");
    }
    // The guest needs some files itself, and lowers this for the command.
    constexpr std::uint64_t files_for_guest = 64;
    const Limit files = plan.limits.open_files.value;
    add("--ulimit=nofile={0}:{0}", files ? Limit(std::max(*files, files_for_guest)) : files);
    // Podman lowers its own to pid_max, and would then try to raise the container's past that.
    if (rlimit own{}; plan.engine.is_podman && getrlimit(RLIMIT_NPROC, &own) == 0) {
        add("--ulimit=nproc={0}:{0}",
            stricter(own.rlim_max, to_unsigned(trim(peek_file("/proc/sys/kernel/pid_max").value_or("")))));
    }
}

} // namespace

Strings docker_command(const Plan& plan, const Layout& layout, const std::string& folder,
                       const std::string& name) {
    const User user = plan.identity.inside;
    // With its default detach keys, Podman holds back a Ctrl-P in the guest's input, even from a pipe.
    Strings command = {plan.engine.program,
                       "run",
                       "--rm",
                       "--interactive",
                       "--detach-keys=",
                       "--name=" + name,
                       "--pull=never",
                       "--log-driver=none",
                       "--no-healthcheck",
                       "--init=false",
                       "--stop-timeout=0",
                       "--hostname=sandbox",
                       "--workdir=/",
                       "--read-only",
                       "--cap-drop=ALL",
                       "--security-opt=no-new-privileges",
                       fmt::format("--security-opt=seccomp={}/seccomp.json", folder),
                       fmt::format("--user={}:{}", user.uid, user.gid),
                       plan.network.mode == NetworkMode::host ? "--network=host" : "--network=none"};
    if (plan.engine.is_podman) {
        append(command, {"--read-only-tmpfs=false", "--image-volume=ignore", "--http-proxy=false"});
    }
    if (plan.engine.is_podman && plan.engine.is_rootless) {
        command.emplace_back("--userns=keep-id");
    }
    if (plan.engine.disables_selinux) {
        command.emplace_back("--security-opt=label=disable");
    }
    if (plan.enters_apparmor) {
        command.push_back(fmt::format("--security-opt=apparmor={}", apparmor_profile_name));
    }
    if (!plan.engine.runtime.empty()) {
        command.push_back("--runtime=" + plan.engine.runtime);
    }
    add_docker_limits(command, plan);
    for (const Layout::Mount& mount : layout.mounts()) {
        command.push_back(docker_mount(mount, folder, plan.limits.temp_bytes.value));
    }
    for (const auto& [path, node] : plan.view.nodes()) {
        if (node.kind == Node::Kind::device) {
            command.push_back(fmt::format("--device={0}:{0}:rw", path));
        }
    }
    append(command, {"--entrypoint=" + plan.places.guest(), plan.engine.image, std::string(guest_argument)});
    return command;
}

} // namespace agtsbx
