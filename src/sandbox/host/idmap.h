#pragma once

// Root's sandbox runs as an unprivileged host user. An idmapped mount lets that user act as the owner of
// what it was given, while the files keep their owner on disk. Only root can make one, so they are
// made before the clone.

#include "sandbox/protocol/sources.h"

namespace agtsbx {

/// The mounts for the plan's `as_owner` nodes. Nothing if one cannot be made; the plan then has to be
/// made again for a host that cannot idmap. Changes nothing that anyone else can see.
[[nodiscard]] std::optional<OwnedMounts> make_owned_mounts(const Plan& plan);

/// One such mount; empty if it cannot be made.
[[nodiscard]] Fd clone_as_owner(const Node& node, User host_user);

} // namespace agtsbx
