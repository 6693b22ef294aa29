#pragma once

// Which host paths a caller may name, and what a name is taken to mean.

#include "os/resolve.h"
#include "plan/host.h"
#include "policy/rules/policy.h"

#include <set>

namespace agtsbx {

/// Why a link-free path is too much to show whole below ring 1, such as "a home folder"; else nothing.
[[nodiscard]] std::optional<std::string> too_broad(const std::string& path, const Host& host);

/// The folder that is the workspace if the run has one. Nothing if the caller named none and stands
/// somewhere too broad.
[[nodiscard]] std::optional<std::string> workspace_folder(const Request& request, const Host& host);

/// The first link on the way that lies in one of the folders.
[[nodiscard]] const Link* first_link_within(const Resolution& resolution, const Strings& folders);

enum class PathUse { read, run, write };

/// Resolves paths that the caller wrote. An earlier run may have planted a link in the workspace, the
/// current folder or a --rw path. Such a link is never written through. It is read through only if it
/// stays in that folder, and code is run through it only if it also keeps its extension.
class NamedPathResolver {
public:
    NamedPathResolver(const Request& request, const Host& host) : request_(request), host_(host) {}

    [[nodiscard]] Resolution resolve(const std::string& path, std::string_view origin, PathUse use);

private:
    /// The folders that an earlier run could write. They are found once, and only if a path has a link.
    [[nodiscard]] const std::set<std::string>& writable_folders();

    const Request& request_;
    const Host& host_;
    std::optional<std::set<std::string>> writable_folders_;
};

/// For a single path.
[[nodiscard]] Resolution resolve_named(const std::string& path, std::string_view origin, PathUse use,
                                       const Request& request, const Host& host);

} // namespace agtsbx
