#include "backend/oci/config.h"

#include "backend/guest/guest.h"
#include "base/paths.h"
#include "sandbox/init/root.h"
#include "sandbox/limits/cgroup_versions.h"
#include "seccomp/docker_export.h"

#include <sys/sysmacros.h>

namespace agtsbx {
namespace {

Json oci_mount(const std::string& destination, const char* type, const std::string& source,
               const Strings& options) {
    return {{"destination", destination}, {"type", type}, {"source", source}, {"options", options}};
}

Json oci_bind(const std::string& destination, const std::string& source, bool writable, bool executable) {
    Strings options = {"rbind", "rprivate", "nosuid", "nodev", writable ? "rw" : "ro"};
    if (!executable) {
        options.emplace_back("noexec");
    }
    return oci_mount(destination, "bind", source, options);
}

/// The runtime fills it with the usual devices.
Json own_devices() {
    return oci_mount("/dev", "tmpfs", "tmpfs", {"nosuid", "noexec", "mode=755", "size=64k"});
}

Json oci_process(const Strings& arguments, User user, const Strings& capabilities) {
    return {{"terminal", false},
            {"user", {{"uid", user.uid}, {"gid", user.gid}}},
            {"args", arguments},
            {"cwd", "/"},
            {"capabilities",
             {{"bounding", capabilities},
              {"effective", capabilities},
              {"permitted", capabilities},
              {"inheritable", Strings()},
              {"ambient", Strings()}}},
            {"noNewPrivileges", true}};
}

/// All but the process, the view's mounts, the limits and the filter.
Json oci_frame(const Plan& plan, const std::string& root, const Json& devices, const Strings& namespaces) {
    Strings masked = split("/proc/acpi /proc/asound /proc/kcore /proc/latency_stats /proc/sched_debug "
                           "/proc/scsi /proc/timer_list");
    Strings read_only = split("/proc/bus /proc/fs /proc/irq /proc/sysrq-trigger");
    for (const auto& [path, node] : plan.view.nodes()) {
        if (is_within(path, "/proc") &&
            (node.kind == Node::Kind::hidden || node.kind == Node::Kind::pinned)) {
            add_once(node.kind == Node::Kind::hidden ? masked : read_only, path);
        }
    }
    Json config = {
        {"ociVersion", "1.0.2"},
        {"root", {{"path", root}, {"readonly", true}}},
        {"hostname", "sandbox"},
        {"process", {}},
        {"mounts",
         Json::array({oci_mount("/proc", "proc", "proc", {"nosuid", "nodev", "noexec"}), devices,
                      oci_mount("/dev/pts", "devpts", "devpts",
                                {"nosuid", "noexec", "newinstance", "ptmxmode=0666", "mode=0620"})})},
        {"linux", {{"namespaces", Json::array()}, {"maskedPaths", masked}, {"readonlyPaths", read_only}}}};
    for (const std::string& type : namespaces) {
        config["linux"]["namespaces"].push_back({{"type", type}});
    }
    return config;
}

Json oci_rlimits(const Limits& limits) {
    Json list = Json::array();
    for (const auto& [type, limit] :
         std::map<std::string, Limit>{{"RLIMIT_CORE", 0},
                                      {"RLIMIT_FSIZE", limits.file_bytes.value},
                                      {"RLIMIT_NOFILE", limits.open_files.value}}) {
        if (limit) {
            list.push_back({{"type", type}, {"hard", *limit}, {"soft", *limit}});
        }
    }
    return list;
}

Json oci_resources(const Plan& plan) {
    Json resources = {{"devices", Json::array({{{"allow", false}, {"access", "rwm"}}})}};
    if (const Limit bytes = plan.limits.memory_bytes.value) {
        resources["memory"] = {{"limit", *bytes}, {"swap", *bytes}};
    }
    if (const Limit share = plan.limits.cpu_thousandths.value) {
        resources["cpu"] = {{"quota", *share * cpu_period_microseconds / 1000},
                            {"period", cpu_period_microseconds}};
    }
    if (const Limit tasks = task_bound(plan.limits)) {
        resources["pids"] = {{"limit", *tasks}};
    }
    if (host_has_io_weights()) {
        resources["blockIO"] = {{"weight", plan.io_weight}};
    }
    return resources;
}

void add_oci_devices(Json& linux_part, const Plan& plan) {
    for (const auto& [path, node] : plan.view.nodes()) {
        if (node.kind == Node::Kind::device && !is_made_by_engine(path, node)) {
            const Json device = {{"type", S_ISBLK(node.status.st_mode) ? "b" : "c"},
                                 {"major", major(node.status.st_rdev)},
                                 {"minor", minor(node.status.st_rdev)}};
            linux_part["devices"].emplace_back(device).update({{"path", path}, {"fileMode", 0666}});
            linux_part["resources"]["devices"].emplace_back(device).update(
                {{"allow", true}, {"access", "rw"}});
        }
    }
}

} // namespace

bool host_has_io_weights() {
    if (host_has_cgroup_v2()) {
        return exists("/sys/fs/cgroup/io.cost.model") ||
               (exists("/sys/fs/cgroup/io.stat") && exists("/sys/module/bfq"));
    }
    return exists("/sys/fs/cgroup/blkio/blkio.weight") ||
           exists("/sys/fs/cgroup/blkio/blkio.bfq.io_serviced");
}

Json exported_oci_config(const Plan& plan, const Layout& layout, const std::string& folder) {
    Json config =
        oci_frame(plan, folder + "/rootfs", own_devices(),
                  split(plan.network.mode == NetworkMode::host ? "pid mount ipc uts cgroup"
                                                               : "pid mount ipc uts cgroup network"));
    Json& process = config["process"] = oci_process(plan.steps.at(0).argv, plan.identity.inside, {});
    process["cwd"] = plan.places.start;
    process["env"] = assignments_in(plan.environment);
    process["rlimits"] = oci_rlimits(plan.limits);
    if (plan.enters_apparmor) {
        process["apparmorProfile"] = apparmor_profile_name;
    }
    for (const auto& [destination, source, writable, executable] : layout.mounts()) {
        if (source.empty()) {
            const std::string size = fmt::format("size={}", plan.limits.temp_bytes.value.value_or(0));
            config["mounts"].push_back(
                oci_mount(destination, "tmpfs", "tmpfs",
                          {"nosuid", "nodev", executable ? "exec" : "noexec", "mode=1777", size}));
            continue;
        }
        Json& mount = config["mounts"].emplace_back(
            oci_bind(destination, join_path(folder, source), writable, executable));
        // Only where it is needed, because older runtimes do not know it.
        if (!writable && has_mounts_beneath(source)) {
            mount["options"].push_back("rro");
        }
    }
    config["linux"]["resources"] = oci_resources(plan);
    add_oci_devices(config["linux"], plan);
    config["linux"]["seccomp"] = docker_profile(plan.filter);
    return config;
}

Json guest_oci_config(const Plan& plan) {
    const std::string root = join_path(bundle_folder, "rootfs");
    Json config =
        oci_frame(plan, root,
                  plan.engine.is_gvisor ? own_devices() : oci_mount("/dev", "bind", root + "/dev", {"rbind"}),
                  split("pid mount uts"));
    // With this capability the guest may map the plan's user onto the runtime's root. Then it drops it.
    config["process"] =
        oci_process({plan.places.guest(), std::string(guest_argument)}, {0, 0}, {"CAP_SETFCAP"});
    config["linux"]["seccomp"] = envelope_profile(!plan.custom_filter.file.empty());
    // The tree has all its mounts. A runtime with a kernel of its own has to be told which may be written.
    for (const auto& [path, node] : plan.view.nodes()) {
        if (node.kind == Node::Kind::temporary ||
            (node.is_from_host() && node.kind != Node::Kind::device && (node.writable || node.as_owner))) {
            config["mounts"].push_back(oci_bind(path, root + path, node.writable, node.executable));
        }
    }
    if (plan.view.has("/sys")) {
        config["mounts"].push_back(oci_bind("/sys", root + "/sys", false, false));
    }
    return config;
}

} // namespace agtsbx
