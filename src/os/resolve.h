#pragma once

// Path resolution that remembers the links on the way, because who could have written a link decides
// whether it may be trusted.

#include "base/text.h"
#include "os/files.h"

#include <functional>

namespace agtsbx {

struct Link {
    std::string path;
    std::string target;
};

struct Resolution {
    std::string path; ///< Free of links, and given even if its last parts do not exist.
    std::vector<Link> links;
};

/// Tells what a link at a link-free path points to, or nothing if there is no link.
using LinkReader = std::function<std::optional<std::string>(const std::string&)>;

/// Resolves an absolute path in the file tree that the reader stands for. In a loop of links it stops
/// following them, so the path that it returns cannot be opened.
[[nodiscard]] Resolution resolve(std::string_view path, const LinkReader& read);

/// While one exists, each of the host's paths is looked at only once. That is quicker,
/// and gives a plan one consistent picture of the host.
class LinkMemory {
public:
    LinkMemory();
    LinkMemory(const LinkMemory&) = delete;
    LinkMemory& operator=(const LinkMemory&) = delete;
    ~LinkMemory();
};

/// As link_status_of, but without errno.
[[nodiscard]] std::optional<FileStatus> host_status(const std::string& path);
/// What the host's link at a path points to, or nothing if there is no link.
[[nodiscard]] std::optional<std::string> host_link(const std::string& path);

/// Resolves an absolute path on this host.
[[nodiscard]] Resolution resolve(std::string_view path);

} // namespace agtsbx
