#pragma once

// Root's sandbox runs as an unprivileged host user. An idmapped mount lets that user act as the owner of
// what it was given, while the files keep their owner on disk. Only root can make one, so they are
// made before the clone.

#include "plan/plan.h"

namespace agtsbx {

struct OwnedMounts {
    std::map<std::string, Fd> trees; ///< By the keys of sources_of.
    Fd devices;                      ///< A file system with a copy, owned by the host user, of each device.
};

/// Every node that is mounted from the host: by its path inside, or for a stage's folders by these keys.
[[nodiscard]] std::vector<std::pair<std::string, const Node*>> sources_of(const Plan& plan);
constexpr const char* own_layer_key = "own layer";
constexpr const char* committed_layer_key = "committed layer";

/// The mounts for the plan's `as_owner` nodes. Nothing if one cannot be made; the plan then has to be
/// made again for a host that cannot idmap. Changes nothing that anyone else can see.
[[nodiscard]] std::optional<OwnedMounts> make_owned_mounts(const Plan& plan);

/// One such mount; empty if it cannot be made.
[[nodiscard]] Fd clone_as_owner(const Node& node, User host_user);

/// The name of a device's copy in OwnedMounts::devices.
[[nodiscard]] std::string device_copy_name(const Node& node);

} // namespace agtsbx
