// Programs outside /usr. An installation is shown part by part, never whole, because credentials lie
// beside its parts: .condarc, pip.conf, etc/npmrc, credentials.toml.

#include "plan/root/toolchains.h"

#include "base/paths.h"
#include "plan/named_paths.h"
#include "plan/root/version_managers.h"

#include <array>

namespace agtsbx {
namespace {

constexpr std::string_view default_path = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin";
constexpr std::string_view common_parts = "bin sbin lib lib64 libexec include share";

/// How a kind of installation is recognised, and which parts it has besides the common ones.
struct Toolchain {
    std::string_view marker;
    std::string_view parts;
};

constexpr std::array<Toolchain, 11> toolchains = {{
    {"pyvenv.cfg", "pyvenv.cfg"},
    {"conda-meta", "conda-meta condabin ssl etc/fonts x86_64-conda-linux-gnu aarch64-conda-linux-gnu go"},
    {"shims", "shims"},
    {"bin/rustup", ""},
    {"lib/rustlib", ""},
    {"pkg/tool", "pkg src api misc go.env VERSION"},
    {"bin/java", "conf jmods jre release"},
    {"bin/mvn", "boot conf/logging"},
    {"bin/node", ""},
    {"bin/python3", ""},
    {"bin/ruby", ""},
}};

const Toolchain* recognise(const std::string& prefix) {
    const auto* found = std::ranges::find_if(toolchains, [&](const Toolchain& toolchain) {
        return link_status_of(join_path(prefix, toolchain.marker)).has_value();
    });
    return found == toolchains.end() ? nullptr : found;
}

bool is_version_manager(const std::string& prefix) {
    return is_folder(prefix + "/shims") &&
           (is_folder(prefix + "/versions") || is_folder(prefix + "/installs"));
}

bool is_program_folder(const std::string& folder) {
    return contains(split("bin sbin shims condabin"), name_of(folder));
}

void show_part(Draft& draft, const std::string& path, const Cause& why) {
    if (const std::optional<std::string> target = host_link(path)) {
        draft.plan.view.mirror({{path, *target}},
                               why); // Not followed: a venv in the workspace could have it.
    } else if (resolve(path).path == path && !too_broad(path, draft.host)) {
        const std::optional<FileStatus> status = status_of(path);
        draft.plan.view.show(path, why, status && (status->st_mode & S_IROTH) == 0);
        draft.needed.push_back(path);
    }
}

void show_rustup_home(Draft& draft) {
    const std::string chosen = value_of(draft.host.environment, "RUSTUP_HOME");
    const Resolution home = resolve(chosen.starts_with('/') ? chosen : draft.host.home + "/.rustup");
    if (exists(home.path + "/toolchains") && first_link_within(home, draft.untrusted) == nullptr) {
        draft.plan.view.show(home.path, "Rust's toolchains");
        draft.needed.push_back(home.path);
        draft.plan.environment["RUSTUP_HOME"] = home.path;
    }
}

/// A virtual environment is nothing without the Python that it was made from.
void show_base_python(Draft& draft, const std::string& venv) {
    expose_program(draft, venv + "/bin/python", false);
    for (const std::string& line : split(peek_file(venv + "/pyvenv.cfg").value_or(""), "\n")) {
        const std::size_t equals = line.find('=');
        if (equals != std::string::npos && trim(line.substr(0, equals)) == "home") {
            expose_program(draft, join_path(std::string(trim(line.substr(equals + 1))), "python3"), false);
            return;
        }
    }
}

void show_installation(Draft& draft, const std::string& prefix) {
    const Toolchain* toolchain = recognise(prefix);
    Strings parts = split(common_parts);
    if (name_of(prefix) == ".local") {
        // Its "share" is where desktop programs keep their data, keyrings included.
        parts = split("bin lib share/pipx/venvs pipx/venvs share/uv/python share/uv/tools");
    } else if (too_broad(prefix, draft.host)) {
        parts = {"bin"};
    } else if (is_version_manager(prefix) && !is_within_any(prefix, draft.untrusted)) {
        parts = {""}; // It holds installations and nothing else.
    } else if (toolchain != nullptr) {
        append(parts, split(toolchain->parts));
    }
    const bool is_new = !draft.plan.view.has(prefix + "/pyvenv.cfg");
    for (const std::string& part : parts) {
        show_part(draft, join_path(prefix, part), {"installed in " + prefix, ""});
    }
    if (is_new && draft.plan.view.has(prefix + "/pyvenv.cfg")) {
        show_base_python(draft, prefix);
    }
    if (exists(prefix + "/bin/rustup")) {
        show_rustup_home(draft);
    }
}

void show_path_folder(Draft& draft, const std::string& entry) {
    const Resolution folder = resolve(entry);
    View& view = draft.plan.view;
    const std::string prefix = parent_of(folder.path);
    if (view.shows(folder.path)) {
        if (exists(prefix + "/pyvenv.cfg")) {
            show_base_python(draft, prefix);
        } else if (exists(folder.path + "/rustup")) {
            show_rustup_home(draft);
        }
    } else if (!is_folder(folder.path) || is_within_any(folder.path, draft.untrusted)) {
        return;
    } else {
        const bool any_folder =
            draft.rules().all_path_folders && first_link_within(folder, draft.untrusted) == nullptr;
        if (is_program_folder(folder.path) && (any_folder || recognise(prefix) != nullptr)) {
            show_installation(draft, prefix);
        } else if (any_folder) {
            show_part(draft, folder.path, "on PATH");
        }
    }
    if (view.shows(folder.path)) {
        view.mirror(folder.links, "on PATH");
    }
}

/// Packages from `pip install --user` are found through HOME, which is another folder inside.
void show_user_packages(Draft& draft) {
    const std::string base = draft.host.home + "/.local";
    for (const FolderEntry& entry : list_folder(base + "/lib")) {
        if (entry.is_folder && entry.name.starts_with("python3") && !draft.host.home.empty()) {
            show_part(draft, base + "/lib/" + entry.name, "the user's Python packages");
            draft.plan.environment["PYTHONUSERBASE"] = base;
        }
    }
}

/// A PATH that the caller or the profile sets for the command is the one that it is looked for in.
std::string chosen_path(const Draft& draft) {
    std::string path = draft.has_image() ? "" : value_of(draft.host.environment, "PATH");
    if (const std::string set = value_of(draft.rules().set_variables, "PATH"); !set.empty()) {
        path = set;
    }
    for (const VariableRequest& variable : draft.request().variables) {
        path = variable.name == "PATH" ? variable.value.value_or(path) : path;
    }
    return path.empty() && !draft.has_image() ? std::string(default_path) : path;
}

} // namespace

bool expose_program(Draft& draft, const std::string& path, bool trusted) {
    const Resolution resolution = resolve(path);
    View& view = draft.plan.view;
    const std::optional<FileStatus> status = status_of(resolution.path);
    if (!status || !S_ISREG(status->st_mode)) {
        return false;
    }
    trusted = trusted && first_link_within(resolution, draft.untrusted) == nullptr;
    Strings stops;
    std::ranges::transform(resolution.links, std::back_inserter(stops), &Link::path);
    stops.push_back(resolution.path);
    for (const std::string& stop : stops) {
        const std::string prefix = parent_of(parent_of(stop));
        const bool may_show =
            (trusted && !is_within_any(stop, draft.untrusted)) || recognise(prefix) != nullptr;
        if (!view.shows(stop) && is_program_folder(parent_of(stop)) && may_show) {
            show_installation(draft, prefix);
        }
    }
    const bool in_workspace = is_within_any(resolution.path, draft.untrusted);
    if ((trusted || (in_workspace && is_within_any(path, draft.untrusted))) &&
        (status->st_mode & S_IXUSR) != 0) {
        view.show(resolution.path, "the command",
                  (status->st_mode & (S_IROTH | S_IXOTH)) != (S_IROTH | S_IXOTH));
    }
    if (view.shows(resolution.path)) {
        view.mirror(resolution.links, {"the way to " + name_of(path), ""});
    }
    return trusted && !in_workspace;
}

void plan_toolchains(Draft& draft) {
    if (draft.has_image()) {
        draft.path = split(chosen_path(draft), ":"); // If it is empty, the guest takes the image's.
        return;
    }
    for (const std::string& entry : split(chosen_path(draft), ":")) {
        if (const std::optional<ManagedVersion> managed = selected_version(entry, draft.host)) {
            draft.plan.environment.insert(managed->variables.begin(), managed->variables.end());
            append(draft.path, managed->program_folders);
            if (managed->program_folders.empty()) {
                continue; // The system's own is selected, so the shims would only stand in the way.
            }
        }
        draft.path.push_back(entry);
    }
    show_user_packages(draft);
    if (draft.policy.ring() == Ring::confined) {
        return; // Nothing but the command can start, and plan_steps exposes that.
    }
    // From the back, so that a version manager's whole tree comes before the versions in it.
    for (auto entry = draft.path.rbegin(); entry != draft.path.rend(); ++entry) {
        if (entry->starts_with('/')) {
            show_path_folder(draft, *entry);
        }
    }
    for (const char* name : {"/.venv", "/venv"}) {
        if (const std::string& workspace = draft.plan.places.workspace; !workspace.empty()) {
            show_base_python(draft, workspace + name);
        }
    }
    for (const char* variable : {"JAVA_HOME", "GOROOT"}) {
        const std::string prefix = value_of(draft.host.environment, variable);
        const std::string program =
            prefix + (variable == std::string_view("GOROOT") ? "/bin/go" : "/bin/java");
        if (prefix.starts_with('/') && exists(program)) {
            expose_program(draft, program, false);
            draft.plan.environment[variable] = prefix;
        }
    }
}

} // namespace agtsbx
