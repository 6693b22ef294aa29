#include "plan/named_paths.h"

#include "base/files.h"
#include "base/paths.h"

namespace agtsbx {

std::optional<std::string> too_broad(const std::string& path, const Host& host) {
    if (path == "/") {
        return "the whole file system";
    }
    if (path == host.home || path == "/root" || parent_of(path) == "/home") {
        return "a home folder";
    }
    if (is_within(host.home, path) || path == "/home") {
        return "a folder that holds a home folder";
    }
    const bool holds_sockets =
        contains(split("/run /run/user /tmp /var /dev /dev/shm"), path) || parent_of(path) == "/run/user";
    if (holds_sockets || path == "/etc" || path == "/sys" || is_within(path, "/proc")) {
        return "a system folder";
    }
    return std::nullopt;
}

std::optional<std::string> workspace_folder(const Request& request, const Host& host) {
    if (request.workspace) {
        return resolve(join_path(host.current_folder, expand_tilde(*request.workspace, host.home))).path;
    }
    // Standing in one of these is no sign that the caller wants it shown, let alone written.
    const std::string& here = host.current_folder;
    const bool in_system =
        contains(split("/usr /usr/local /opt"), here) ||
        is_within_any(here, split("/etc /sys /boot /usr/bin /usr/sbin /usr/lib /usr/local/bin"));
    return too_broad(here, host) || in_system ? std::nullopt : std::optional(here);
}

const Link* first_link_within(const Resolution& resolution, const Strings& folders) {
    const auto found = std::ranges::find_if(
        resolution.links, [&](const Link& link) { return is_within_any(link.path, folders); });
    return found == resolution.links.end() ? nullptr : &*found;
}

Resolution resolve_named(const std::string& path, std::string_view origin, const Request& request,
                         const Host& host) {
    Resolution resolution = resolve(join_path(host.current_folder, expand_tilde(path, host.home)));
    const std::optional<std::string> workspace = workspace_folder(request, host);
    if (!workspace || is_within(resolution.path, *workspace)) {
        return resolution;
    }
    if (const Link* link = first_link_within(resolution, {*workspace})) {
        throw Refusal(
            "unsafe_path",
            "{} {} is refused: the link {} leads out of the workspace, and an earlier run could have made "
            "it; if you mean {}, name that",
            origin, path, link->path, resolution.path);
    }
    return resolution;
}

} // namespace agtsbx
