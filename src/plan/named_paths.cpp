#include "plan/named_paths.h"

#include "base/paths.h"
#include "os/files.h"

namespace agtsbx {
namespace {

Resolution resolve_from_caller(const std::string& path, const Host& host) {
    return resolve(join_path(host.current_folder, expand_tilde(path, host.home)));
}

std::string extension_of(const std::string& path) {
    const std::string name = name_of(path);
    return name.substr(std::min(name.rfind('.'), name.size()));
}

} // namespace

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
        return resolve_from_caller(*request.workspace, host).path;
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

const std::set<std::string>& NamedPathResolver::writable_folders() {
    if (writable_folders_) {
        return *writable_folders_;
    }
    std::set<std::string> folders = {workspace_folder(request_, host_).value_or(""),
                                     workspace_folder({}, host_).value_or("")};
    for (const NamedPath& named : request_.paths) {
        if (named.writable) {
            folders.insert(resolve_from_caller(named.source, host_).path);
        }
    }
    // The links of a whole system folder, which only ring 1 can be given, are the system's own.
    std::erase_if(folders, [&](const std::string& folder) { return too_broad(folder, host_).has_value(); });
    return writable_folders_.emplace(std::move(folders));
}

Resolution NamedPathResolver::resolve(const std::string& path, std::string_view origin, PathUse use) {
    Resolution resolution = resolve_from_caller(path, host_);
    const bool may_follow =
        use == PathUse::read || (use == PathUse::run && extension_of(path) == extension_of(resolution.path));
    for (const Link& link : resolution.links) {
        for (std::string folder = link.path; folder != "/"; folder = parent_of(folder)) {
            if (writable_folders().contains(folder) && !(may_follow && is_within(resolution.path, folder))) {
                throw Refusal(
                    Reason::unsafe_path,
                    "{} {} is refused: {} is a link that an earlier run could have made; if you mean "
                    "{}, name that",
                    origin, path, link.path, resolution.path);
            }
        }
    }
    return resolution;
}

Resolution resolve_named(const std::string& path, std::string_view origin, PathUse use,
                         const Request& request, const Host& host) {
    return NamedPathResolver(request, host).resolve(path, origin, use);
}

} // namespace agtsbx
