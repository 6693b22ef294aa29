#include "plan/glob.h"

#include "base/files.h"
#include "base/paths.h"

#include <fnmatch.h>
#include <set>
#include <span>

namespace agtsbx {
namespace {

using Parts = std::span<const std::string>;

bool name_matches(const std::string& pattern, const std::string& name) {
    // A file's name may hold brackets that were never meant as a pattern.
    return pattern == name || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

/// The name that a part stands for, if it has no wildcard.
std::optional<std::string> literal_name(const std::string& part) {
    std::string name;
    for (std::size_t at = 0; at < part.size(); ++at) {
        if (part[at] == '*' || part[at] == '?' || part[at] == '[') {
            return std::nullopt;
        }
        at += part[at] == '\\' && at + 1 < part.size() ? 1 : 0;
        name += part[at];
    }
    return name;
}

void expand(const std::string& folder, Parts parts, std::set<std::string>& found) {
    if (parts.empty() || (parts.size() == 1 && parts.front() == "**")) {
        if (link_status_of(folder)) {
            found.insert(folder);
        } else if (const std::optional<std::string> closed = closed_folder_above(folder)) {
            found.insert(*closed);
        }
        return;
    }
    if (const std::optional<std::string> name = literal_name(parts.front())) {
        expand(join_path(folder, *name), parts.subspan(1), found);
        return;
    }
    if (!may_access(folder, R_OK | X_OK) && errno == EACCES &&
        (is_folder(folder) || closed_folder_above(folder))) {
        found.insert(closed_folder_above(folder).value_or(folder));
        return;
    }
    const bool any_depth = parts.front() == "**";
    const Parts here = any_depth ? parts.subspan(1) : parts;
    for (const FolderEntry& entry : list_folder(folder)) {
        if (name_matches(here.front(), entry.name)) {
            expand(join_path(folder, entry.name), here.subspan(1), found);
        }
        if (any_depth && entry.is_folder) {
            expand(join_path(folder, entry.name), parts, found);
        }
    }
}

bool parts_match(Parts pattern, Parts path) {
    if (!pattern.empty() && pattern.front() == "**") {
        return parts_match(pattern.subspan(1), path) ||
               (!path.empty() && parts_match(pattern, path.subspan(1)));
    }
    if (pattern.empty() || path.empty()) {
        return pattern.empty() && path.empty();
    }
    return name_matches(pattern.front(), path.front()) && parts_match(pattern.subspan(1), path.subspan(1));
}

Strings parts_of(const std::string& pattern) {
    Strings parts = split(normalise(pattern), "/");
    const auto repeats = [](const std::string& one, const std::string& next) {
        return one == "**" && next == one;
    };
    parts.erase(std::unique(parts.begin(), parts.end(), repeats), parts.end());
    return parts;
}

} // namespace

Strings expand_glob(const std::string& pattern) {
    std::set<std::string> found;
    expand("/", parts_of(pattern), found);
    return {found.begin(), found.end()};
}

bool matches_glob(const std::string& pattern, const std::string& path) {
    return parts_match(parts_of(pattern), split(path, "/"));
}

std::string escape_glob(std::string_view path) {
    std::string pattern;
    for (const char letter : path) {
        pattern += contains(std::string_view("*?[\\"), letter) ? "\\" : "";
        pattern += letter;
    }
    return pattern;
}

} // namespace agtsbx
