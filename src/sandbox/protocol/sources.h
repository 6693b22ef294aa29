#pragma once

// The host's files that a sandbox is built from. The supervisor opens those that need an idmap, and init the
// rest.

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

/// A detached copy of a node's host source, with the node's restrictions. Throws if the source is no
/// longer the file that was planned.
[[nodiscard]] Fd clone_source(const Node& node);

/// The name of a device's copy in OwnedMounts::devices.
[[nodiscard]] std::string device_copy_name(const Node& node);

} // namespace agtsbx
