// What every sandbox has of a system: programs, /etc, /dev, /proc, and its limits where runtimes look.

#include "base/paths.h"
#include "base/units.h"
#include "plan/draft.h"

#include <fnmatch.h>

namespace agtsbx {
namespace {

using Kind = Node::Kind;

constexpr std::string_view system_folders = "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /opt /nix/store";

// Entries of /etc that runtimes need, and that hold no credentials.
constexpr std::string_view runtime_etc =
    "ld.so.cache alternatives localtime os-release protocols services mime.types fonts crypto-policies "
    "ssl/certs ssl/cert.pem ssl/openssl.cnf pki/tls/certs pki/ca-trust/extracted ca-certificates/extracted "
    "maven/m2.conf maven/logging";
constexpr std::string_view runtime_etc_patterns = "java* python3.* ld-musl-*";

// What /proc tells any user of the host's kernel and keys. The rest of what is sensitive there is
// root's alone, and plan_identity covers that when it has to.
constexpr std::string_view hidden_proc_files = "kallsyms keys cmdline";

/// Shows a host path under the name that it has on the host, whatever links that goes through.
void show_by_name(View& view, const std::string& path, const Cause& why) {
    const Resolution resolution = resolve(path);
    if (host_status(resolution.path)) {
        view.show(resolution.path, why);
        view.mirror(resolution.links, why);
    }
}

bool is_public_file(const std::string& path) {
    const std::optional<FileStatus> status = status_of(path);
    return status && S_ISREG(status->st_mode) && (status->st_mode & S_IROTH) != 0;
}

void add_full_etc(View& view) {
    view.show("/etc", "filesystem.host_etc");
    for (const FolderEntry& entry : list_folder("/etc")) {
        const std::string path = "/etc/" + entry.name;
        if (entry.is_link && !is_within(resolve(path).path, "/proc") && is_public_file(path)) {
            show_by_name(view, path, "a link in /etc leads to it");
        }
    }
}

void add_runtime_etc(View& view) {
    Strings names = split(runtime_etc);
    const Strings patterns = split(runtime_etc_patterns);
    for (const FolderEntry& entry : list_folder("/etc")) {
        if (std::ranges::any_of(patterns, [&](const std::string& pattern) {
                return fnmatch(pattern.c_str(), entry.name.c_str(), 0) == 0;
            })) {
            names.push_back(entry.name);
        }
    }
    for (const std::string& name : names) {
        show_by_name(view, "/etc/" + name, "runtimes need it");
    }
}

void add_identity_files(Draft& draft) {
    const User user = draft.rules().user.value;
    constexpr unsigned nobody = 65534;
    std::string passwd =
        fmt::format("root:x:0:0:root:/root:/usr/sbin/nologin\nsandbox:x:{}:{}:Sandbox:{}:/bin/sh\n", user.uid,
                    user.gid, draft.plan.places.home);
    std::string group = fmt::format("root:x:0:\nsandbox:x:{}:\n", user.gid);
    // Files of any other host user appear to belong to this id.
    passwd += user.uid == nobody ? "" : "nobody:x:65534:65534:nobody:/nonexistent:/usr/sbin/nologin\n";
    group += user.gid == nobody ? "" : "nogroup:x:65534:\n";

    const std::map<std::string, std::string> files = {
        {"/etc/passwd", passwd},
        {"/etc/group", group},
        {"/etc/hostname", "sandbox\n"},
        {"/etc/hosts",
         "127.0.0.1 localhost sandbox " + draft.host.inherited_name + "\n::1 localhost ip6-localhost\n"},
        {"/etc/nsswitch.conf",
         "passwd: files\ngroup: files\nhosts: files dns\nprotocols: files\nservices: files\n"},
    };
    for (const auto& [path, content] : files) {
        if (!draft.has_namespaces()) {
            show_by_name(draft.plan.view, path, "names of users and hosts");
        } else if (!draft.rules().full_etc || link_status_of(path)) {
            draft.plan.view.put(path, file_node(content, "generated"));
        }
    }
}

void add_devices(Draft& draft) {
    View& view = draft.plan.view;
    for (const std::string& name : split("null zero random urandom full tty")) {
        if (std::optional<Node> device = host_node("/dev/" + name, "a harmless device")) {
            device->kind = Kind::device;
            device->writable = true;
            device->essential = name != "full" && name != "tty";
            view.put(device->source, *device);
        }
    }
    if (!draft.has_namespaces()) {
        return;
    }
    view.put("/dev/pts", {.kind = Kind::terminals, .why = "private terminals", .writable = true});
    const std::map<std::string, std::string> links = {
        {"ptmx", "pts/ptmx"},          {"fd", "/proc/self/fd"},       {"stdin", "/proc/self/fd/0"},
        {"stdout", "/proc/self/fd/1"}, {"stderr", "/proc/self/fd/2"},
    };
    for (const auto& [name, target] : links) {
        view.put("/dev/" + name, link_node(target, "a standard link"));
    }
}

void add_proc(View& view) {
    view.put("/proc", {.kind = Kind::processes, .why = "the sandbox's processes", .writable = true});
    view.put("/proc/sys", {.kind = Kind::pinned, .why = "kernel settings", .optional = true});
    for (const std::string& name : split(hidden_proc_files)) {
        view.put("/proc/" + name,
                 {.kind = Kind::hidden, .why = "the host's kernel", .is_folder = false, .optional = true});
    }
}

/// Runtimes size their heaps and pools from these files. They only inform: the limits hold without them.
void add_limit_files(Draft& draft) {
    View& view = draft.plan.view;
    const Limits& limits = draft.plan.limits;
    const auto add = [&](const std::string& path, const std::string& text) {
        Node node = file_node(text + "\n", "shows a limit to runtimes");
        node.optional = is_within(path, "/proc");
        view.put(path, node);
    };
    const std::string cpu_list =
        fmt::format("0-{}", (draft.plan.cpus > 0 ? draft.plan.cpus : draft.host.cpus) - 1);
    add("/sys/devices/system/cpu/online", cpu_list);
    // Allocators index tables by processor number, so this one has to be the truth.
    if (const std::optional<std::string> possible = peek_file("/sys/devices/system/cpu/possible")) {
        add("/sys/devices/system/cpu/possible", std::string(trim(*possible)));
    }

    constexpr std::uint64_t period = 100'000;
    const Limit share = limits.cpu_thousandths.value;
    add("/sys/fs/cgroup/cpu.max",
        fmt::format("{} {}", share ? std::to_string(*share * period / 1000) : "max", period));
    add("/sys/fs/cgroup/cgroup.controllers", "cpu memory");
    if (const Limit memory = limits.memory_bytes.value) {
        add("/sys/fs/cgroup/memory.max", std::to_string(*memory));
        add("/sys/fs/cgroup/memory.high", std::to_string(*memory));
        add("/sys/fs/cgroup/memory.current", "0");
        add("/sys/fs/cgroup/memory/memory.limit_in_bytes", std::to_string(*memory));
        add("/sys/fs/cgroup/memory/memory.soft_limit_in_bytes", std::to_string(*memory));
        add("/proc/meminfo",
            fmt::format("MemTotal: {0} kB\nMemFree: {0} kB\nMemAvailable: {0} kB\nBuffers: 0 kB\n"
                        "Cached: 0 kB\nActive: 0 kB\nInactive: 0 kB\nSwapTotal: 0 kB\n"
                        "SwapFree: 0 kB\nShmem: 0 kB\nSReclaimable: 0 kB",
                        *memory / kib));
    }
}

} // namespace

void plan_system(Draft& draft) {
    View& view = draft.plan.view;
    for (const std::string& folder : split(system_folders)) {
        show_by_name(view, folder, "installed programs");
    }
    if (draft.rules().full_etc) {
        add_full_etc(view);
    } else {
        add_runtime_etc(view);
    }
    add_identity_files(draft);
    add_devices(draft);
    if (draft.has_namespaces()) {
        add_proc(view);
        add_limit_files(draft);
    } else {
        // Landlock keeps the memory, environment and descriptors of other processes closed.
        view.show("/proc", "the host's processes");
        view.show("/sys/devices/system/cpu", "the number of processors");
    }
}

} // namespace agtsbx
