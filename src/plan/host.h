#pragma once

#include "os/environment.h"
#include "policy/config/config.h"
#include "policy/profile/loader.h"

namespace agtsbx {

/// Beneath the state folder. In it are LEVEL/AGENT/NAME.
constexpr const char* kept_homes = "/homes/v1";

/// Where agtsbx keeps its own files. No sandbox may write any of them.
struct OwnFolders {
    std::string state;
    std::string logs;
    Strings unreadable; ///< State and logs: the ones in use, and those that other runs use.
    Strings states;     ///< Those of `unreadable` that hold state.
    Strings settings;   ///< Folders that profiles and the configuration are read from.
    Strings files;      ///< Every configuration, and the keys and programs that each names.
};

/// What planning needs to know about the machine and the caller, apart from the file tree.
struct Host {
    Environment environment;
    std::string current_folder; ///< Free of links, like `home`.
    std::string home;           ///< Empty if the caller has none.
    std::string executable;
    /// Set under a seccomp filter, which may keep the sandbox from taking a name of its own.
    std::string inherited_name;
    User caller;
    /// An unprivileged host user that the caller is able to become; only root has one.
    std::optional<User> spare_user;
    /// False once it is known that this run's mounts cannot be idmapped.
    bool can_idmap = true;
    unsigned cpus = 1;
    std::uint64_t most_open_files = 0;
    int landlock_abi = 0; ///< 0: no Landlock.
    OwnFolders own;
    ProfileSearch profile_search;
    Config config;
};

/// Reads the configuration into `host`: the named file, else $AGTSBX_CONFIG, the user's or the system's.
void load_config(Host& host, const std::optional<std::string>& named);

/// Looks at the host and changes nothing.
[[nodiscard]] Host inspect_host(const std::optional<std::string>& log_folder = std::nullopt);

} // namespace agtsbx
