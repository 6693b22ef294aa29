#include "plan/host.h"

#include "base/paths.h"
#include "os/files.h"
#include "os/resolve.h"

#include <array>
#include <climits>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

namespace agtsbx {
namespace {

constexpr const char* system_state = "/var/lib/agtsbx";
constexpr const char* system_logs = "/var/log/sandbox";
// Beneath a home.
constexpr const char* user_state = ".local/state/agtsbx";
constexpr const char* user_logs = ".local/state/agtsbx/log";
constexpr const char* user_settings = ".config/agtsbx";

std::string current_folder() {
    std::array<char, PATH_MAX> path{};
    check(getcwd(path.data(), path.size()) != nullptr ? 0 : -1, "find the current folder");
    return path.data();
}

bool may_change_user() {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
    constexpr unsigned needed = 1U << CAP_SETUID | 1U << CAP_SETGID;
    return syscall(SYS_capget, &header, sets.data()) == 0 && (sets[0].effective & needed) == needed;
}

bool is_mapped(const std::string& map, std::uint64_t id) {
    const Strings numbers = split(map, " \n");
    for (std::size_t at = 0; at + 2 < numbers.size(); at += 3) {
        const std::uint64_t first = to_unsigned(numbers[at]).value_or(0);
        if (id >= first && id - first < to_unsigned(numbers[at + 2]).value_or(0)) {
            return true;
        }
    }
    return false;
}

std::optional<User> find_spare_user() {
    if (geteuid() != 0 || !may_change_user()) {
        return std::nullopt;
    }
    // Daemons run as nobody, so an id above every range that distributions hand out is better. A
    // container may have only the low ones.
    constexpr unsigned unassigned = 1'900'000'000;
    constexpr unsigned nobody = 65534;
    const std::string users = peek_file("/proc/self/uid_map").value_or("");
    const std::string groups = peek_file("/proc/self/gid_map").value_or("");
    for (const unsigned id : {unassigned, nobody}) {
        if (is_mapped(users, id) && is_mapped(groups, id)) {
            return User{id, id};
        }
    }
    return std::nullopt;
}

/// Read from the file, because a static binary cannot load the name service's modules.
std::string home_from_passwd(unsigned uid) {
    for (const std::string& line : split(peek_file("/etc/passwd").value_or(""), "\n")) {
        const Strings fields = split(line, ":");
        constexpr std::size_t fewest_fields = 6; // The comment may be empty.
        if (fields.size() >= fewest_fields && to_unsigned(fields[2]) == uid) {
            return fields[fields.size() - 2];
        }
    }
    return "";
}

bool can_write_system_logs() {
    const std::optional<FileStatus> status = status_of(system_logs);
    // There any user could replace another's summaries.
    const bool is_open_to_all = status && (status->st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH;
    return !is_open_to_all && access(status ? system_logs : "/var/log", W_OK | X_OK) == 0;
}

Strings config_folders(const Host& host) {
    return host.home.empty() ? Strings{"/etc/agtsbx"}
                             : Strings{join_path(host.home, user_settings), "/etc/agtsbx"};
}

ProfileSearch find_profile_folders(const Host& host) {
    ProfileSearch search{{}, host.home, host.current_folder};
    if (const std::string chosen = value_of(host.environment, "AGTSBX_PROFILE_DIR"); !chosen.empty()) {
        search.folders.push_back(join_path(host.current_folder, chosen));
    }
    for (const std::string& folder : config_folders(host)) {
        search.folders.push_back(folder + "/profiles");
    }
    return search;
}

/// A link that leads nowhere counts, so that it is an error and not a run without the rules.
Strings usual_config_files(const Host& host) {
    Strings files;
    for (const std::string& folder : config_folders(host)) {
        if (is_folder(folder) && access(folder.c_str(), X_OK) != 0) {
            throw InputError("cannot look for a configuration in {}: {}", folder, describe_errno(errno));
        }
        const bool has_long = link_status_of(folder + "/config.yaml").has_value();
        const bool has_short = link_status_of(folder + "/config.yml").has_value();
        if (has_long && has_short) {
            throw InputError("{} has both config.yaml and config.yml; keep one", folder);
        }
        if (has_long || has_short) {
            files.push_back(folder + (has_long ? "/config.yaml" : "/config.yml"));
        }
    }
    return files;
}

/// An option or a variable moves a folder for this run only. Other runs still use the usual ones.
OwnFolders find_own_folders(const Host& host, const std::string& account_home,
                            const std::optional<std::string>& log_folder) {
    const auto chosen = [&](const std::string& path) {
        return path.empty() ? path : join_path(host.current_folder, path);
    };
    const auto from_variable = [&](const char* name) { return chosen(value_of(host.environment, name)); };
    const auto beneath = [](const std::string& home, const char* path) {
        return home.starts_with('/') ? join_path(home, path) : "";
    };

    OwnFolders own;
    own.state = from_variable("AGTSBX_STATE_DIR");
    if (own.state.empty()) {
        own.state = host.caller.uid == 0 ? system_state : beneath(host.home, user_state);
    }
    own.logs = log_folder ? chosen(*log_folder) : from_variable("AGTSBX_LOG_DIR");
    if (own.logs.empty()) {
        own.logs = can_write_system_logs() ? system_logs : beneath(host.home, user_logs);
    }
    const auto add_all = [](Strings& folders, const Strings& more) {
        for (const std::string& folder : more) {
            if (!folder.empty()) {
                add_once(folders, folder);
            }
        }
    };
    add_all(own.states,
            {own.state, system_state, beneath(host.home, user_state), beneath(account_home, user_state)});
    own.unreadable = own.states;
    add_all(own.unreadable, {own.logs, from_variable("AGTSBX_LOG_DIR"), system_logs});
    own.settings = config_folders(host);
    add_all(own.settings, host.profile_search.folders);
    for (const std::string& home : {host.home, account_home}) {
        // It needs a cover of its own only if it leads out of the state folder.
        if (const std::string logs = beneath(home, user_logs); read_link(logs)) {
            add_once(own.unreadable, logs);
        }
        add_all(own.settings, {beneath(home, user_settings)});
    }
    return own;
}

/// The keys that a configuration trusts, and the program that it starts.
Strings files_named_by(const Config& config) {
    Strings files = config.elevation.key_files;
    for (const std::string& word : config.alerts.command) {
        if (word.starts_with('/') && !is_folder(word)) {
            files.push_back(word);
        }
    }
    return files;
}

/// As files_named_by, for a configuration that other runs obey and this one does not.
Strings files_named_in(const std::string& file, const std::string& home) {
    const std::optional<FileStatus> status = status_of(file);
    try {
        return status && S_ISREG(status->st_mode) ? files_named_by(read_config(file, home)) : Strings();
    } catch (const InputError&) {
        return {}; // No run obeys a file with a mistake in it.
    }
}

} // namespace

void load_config(Host& host, const std::optional<std::string>& named) {
    Strings files = usual_config_files(host);
    for (const std::string& chosen : {value_of(host.environment, "AGTSBX_CONFIG"), named.value_or("")}) {
        if (!chosen.empty()) {
            files.insert(files.begin(), join_path(host.current_folder, expand_tilde(chosen, host.home)));
        }
    }
    if (!files.empty()) {
        host.config = read_config(files.front(), host.home);
    }
    host.own.files = files;
    for (const std::string& file : files) {
        append(host.own.files,
               file == files.front() ? files_named_by(host.config) : files_named_in(file, host.home));
    }
}

Host inspect_host(const std::optional<std::string>& log_folder) {
    Host host;
    host.environment = current_environment();
    host.current_folder = current_folder();
    host.caller = {geteuid(), getegid()};
    const std::string account_home = home_from_passwd(host.caller.uid);
    std::string home = value_of(host.environment, "HOME");
    if (!home.starts_with('/')) {
        home = account_home;
    }
    host.home = home.starts_with('/') ? resolve(home).path : "";
    host.executable = read_link("/proc/self/exe").value_or("");
    host.spare_user = find_spare_user();
    if (utsname names{}; prctl(PR_GET_SECCOMP) > 0 && uname(&names) == 0) {
        host.inherited_name = names.nodename;
    }

    cpu_set_t cpus{};
    host.cpus =
        sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? static_cast<unsigned>(CPU_COUNT(&cpus)) : CPU_SETSIZE;
    rlimit open_files{};
    check(getrlimit(RLIMIT_NOFILE, &open_files), "read the limit on open files");
    host.most_open_files = open_files.rlim_max;
    host.landlock_abi = std::max(0, static_cast<int>(syscall(SYS_landlock_create_ruleset, nullptr, 0,
                                                             LANDLOCK_CREATE_RULESET_VERSION)));

    host.profile_search = find_profile_folders(host);
    host.own = find_own_folders(host, account_home, log_folder);
    return host;
}

} // namespace agtsbx
