#include "base/paths.h"

namespace agtsbx {

std::string join_path(std::string_view folder, std::string_view path) {
    if (path.starts_with('/')) {
        return std::string(path);
    }
    std::string joined(folder);
    if (!path.empty() && !joined.ends_with('/')) {
        joined += '/';
    }
    return joined.append(path);
}

std::string parent_of(std::string_view path) {
    const std::size_t slash = path.rfind('/');
    if (slash == std::string_view::npos) {
        return ".";
    }
    return std::string(path.substr(0, std::max<std::size_t>(slash, 1)));
}

std::string name_of(std::string_view path) {
    return std::string(path.substr(path.rfind('/') + 1));
}

std::string normalise(std::string_view path) {
    std::string normal = "/";
    for (const std::string& name : split(path, "/")) {
        if (name != ".") {
            normal = name == ".." ? parent_of(normal) : join_path(normal, name);
        }
    }
    return normal;
}

std::string expand_tilde(const std::string& path, const std::string& home) {
    const bool has_tilde = path == "~" || path.starts_with("~/");
    return has_tilde && !home.empty() ? home + path.substr(1) : path;
}

bool is_within(std::string_view path, std::string_view folder) {
    return !folder.empty() && path.starts_with(folder) &&
           (folder == "/" || path.size() == folder.size() || path[folder.size()] == '/');
}

bool is_within_any(std::string_view path, const Strings& folders) {
    return std::ranges::any_of(folders, [&](const std::string& folder) { return is_within(path, folder); });
}

std::string rebase(std::string_view path, std::string_view from, std::string_view to) {
    std::string_view rest = path.substr(from.size());
    if (rest.starts_with('/')) {
        rest.remove_prefix(1);
    }
    return join_path(to, rest);
}

} // namespace agtsbx
