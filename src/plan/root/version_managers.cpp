#include "plan/root/version_managers.h"

#include "base/paths.h"
#include "os/files.h"

#include <array>
#include <cstring>

namespace agtsbx {
namespace {

struct Manager {
    std::string_view name;
    std::string_view version_file;
    std::string_view variable_prefix;
};

constexpr std::array<Manager, 4> managers = {{
    {"pyenv", ".python-version", "PYENV"},
    {"rbenv", ".ruby-version", "RBENV"},
    {"nodenv", ".node-version", "NODENV"},
    {"goenv", ".go-version", "GOENV"},
}};

Strings versions_in_file(const std::string& file) {
    constexpr std::size_t longest = 4096;
    Strings versions;
    for (const std::string& line : split(peek_file(file, AT_FDCWD, longest).value_or(""), "\r\n")) {
        append(versions, split(line.substr(0, line.find('#'))));
    }
    return versions;
}

Strings wanted_versions(const Manager& manager, const std::string& root, const Host& host) {
    Strings versions =
        split(value_of(host.environment, fmt::format("{}_VERSION", manager.variable_prefix)), ":");
    for (std::string folder = host.current_folder; versions.empty(); folder = parent_of(folder)) {
        versions = versions_in_file(join_path(folder, manager.version_file));
        if (folder == "/") {
            break;
        }
    }
    return versions.empty() ? versions_in_file(root + "/version") : versions;
}

/// Picks among the installed versions by name, so that no text from a file becomes a path. "3.11"
/// stands for the newest 3.11.x.
std::string installed_version(const std::string& wanted, const std::vector<FolderEntry>& installed) {
    std::string best;
    for (const FolderEntry& entry : installed) {
        if (entry.name == wanted) {
            return wanted;
        }
        if (entry.name.starts_with(wanted + ".") && strverscmp(entry.name.c_str(), best.c_str()) > 0) {
            best = entry.name;
        }
    }
    return best;
}

} // namespace

std::optional<ManagedVersion> selected_version(const std::string& path_entry, const Host& host) {
    const std::string shims = normalise(path_entry);
    const std::string root = parent_of(shims);
    const auto* manager = std::ranges::find_if(managers, [&](const Manager& each) {
        return name_of(shims) == "shims" &&
               (name_of(root).ends_with(each.name) || exists(fmt::format("{}/libexec/{}", root, each.name)));
    });
    if (manager == managers.end()) {
        return std::nullopt;
    }
    ManagedVersion selected;
    Strings names;
    const std::vector<FolderEntry> installed = list_folder(root + "/versions");
    for (const std::string& wanted : wanted_versions(*manager, root, host)) {
        const std::string name = wanted == "system" ? wanted : installed_version(wanted, installed);
        if (name.empty()) {
            return std::nullopt; // The shim itself then says that this version is not installed.
        }
        names.push_back(name);
        if (name != "system") {
            selected.program_folders.push_back(fmt::format("{}/versions/{}/bin", root, name));
        }
    }
    selected.variables = {
        {fmt::format("{}_ROOT", manager->variable_prefix), root},
        {fmt::format("{}_VERSION", manager->variable_prefix), names.empty() ? "system" : join(names, ":")}};
    return selected;
}

} // namespace agtsbx
