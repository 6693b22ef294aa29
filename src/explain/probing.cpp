#include "explain/probing.h"

#include "base/paths.h"
#include "plan/protect/glob.h"

#include <fnmatch.h>

namespace agtsbx {
namespace {

constexpr std::string_view probed_folders = "/proc /sys /run /var/run /dev /etc/ld.so.conf.d /etc/selinux "
                                            "/etc/terminfo /etc/profile.d /etc/perl /etc/xdg "
                                            "/etc/gnutls /etc/gcrypt /etc/pkcs11 /etc/dpkg/origins";
constexpr std::string_view probed_in_etc =
    "ld.so.* locale* timezone resolv.conf host.conf gai.conf gitconfig gitattributes inputrc profile "
    "bash.bashrc "
    "bash.bash_logout *-release *_version issue machine-id pip.conf npmrc papersize login.defs";
/// Looked for in each folder from a project up to the root.
constexpr std::string_view probed_upwards =
    ".git HEAD objects package.json node_modules .npmrc .nvmrc .node-version tsconfig.json pyproject.toml "
    "setup.cfg setup.py "
    "tox.ini pytest.ini conftest.py pyvenv.cfg .python-version .tool-versions go.mod go.work Cargo.toml "
    ".cargo rust-toolchain* .editorconfig";

bool is_named_in(const std::string& name, std::string_view patterns) {
    return std::ranges::any_of(split(patterns), [&](const std::string& pattern) {
        return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    });
}

bool is_named_by_the_command(const std::string& path, const Plan& plan) {
    const Strings words = split(join(plan.command, " "), " \t\n;&|<>()`\"'=,");
    return std::ranges::any_of(words, [&](const std::string& word) {
        return normalise(join_path(plan.places.start, word)) == path;
    });
}

bool is_probed_upwards(const std::string& path, const std::string& start) {
    for (std::string at = path; at != "/"; at = parent_of(at)) {
        if (is_within(start, parent_of(at))) {
            return is_named_in(name_of(at), probed_upwards) &&
                   (parent_of(at) != start || name_of(at) == "pyvenv.cfg");
        }
    }
    return false;
}

} // namespace

bool is_routine_probe(const std::string& path, bool writes, const Plan& plan) {
    if (is_named_by_the_command(path, plan)) {
        return false;
    }
    if (writes) {
        return contains(split(path, "/"), "__pycache__") || path.ends_with("/.git/index.lock") ||
               path == "/dev/tty";
    }
    const Strings program_folders = split(value_of(plan.environment, "PATH"), ":");
    return is_within_any(path, split(probed_folders)) ||
           (parent_of(path) == "/etc" && is_named_in(name_of(path), probed_in_etc)) ||
           contains(program_folders, path) || contains(program_folders, parent_of(path)) ||
           is_probed_upwards(path, plan.places.start);
}

} // namespace agtsbx
