#pragma once

#include "model/request.h"
#include "policy/config/config.h"
#include "policy/profile/loader.h"

namespace agtsbx {

/// A profile and a ring that a run may not get more than, although it has others.
struct Ceiling {
    Profile profile;
    Sourced<Ring> ring;
};

/// What the paths in a request are relative to. All are free of links.
struct CallerFolders {
    std::string current;
    std::string home;
    std::optional<std::string> workspace;
};

/// Who is running, under which profile and in which ring.
struct AgentTrust {
    std::string agent_id;
    std::optional<Score> score;
    CodeScan scan;
    Profile profile;
    std::string profile_origin;
    Sourced<Ring> ring;
    std::optional<Elevation> elevation; ///< Set if the ring rests on one.
    /// How an operator gets the agent out of ring 3, if its stored score put it there; else empty.
    std::string way_up;
    /// What the run would have had, if the request, its code or a score had not led to another level or ring.
    std::vector<Ceiling> ceilings;
    CallerFolders caller; ///< Needed only to compare paths with those of a ceiling.
};

/// Picks the profile and the ring from the request's level, profile, score and ring, and from what is
/// known of the agent and its code.
[[nodiscard]] AgentTrust find_agent_trust(const Request& request, const ProfileSearch& search,
                                          const TrustRules& rules = {},
                                          const std::optional<Agent>& agent = {}, const CodeScan& scan = {});

} // namespace agtsbx
