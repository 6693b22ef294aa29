#pragma once

#include "policy/profile_loader.h"
#include "policy/request.h"

namespace agtsbx {

/// Who is running, under which profile and in which ring.
struct Standing {
    std::string agent_id;
    std::optional<Score> score;
    Profile profile;
    std::string profile_origin;
    Sourced<Ring> ring;
};

/// What a run may do: the profile, overridden by the options, and cut down to the ring.
struct Policy {
    Request request; ///< With its job's language filled in.
    Standing standing;
    Strings notices; ///< What the profile asked for and the ring took away.

    [[nodiscard]] const Profile& rules() const { return standing.profile; }
    [[nodiscard]] Ring ring() const { return standing.ring.value; }
};

/// Picks the profile and the ring from the request's level, profile, score and ring.
[[nodiscard]] Standing find_standing(const Request& request, const ProfileSearch& search);

/// Throws Refusal for an option that the ring forbids, or a language that the profile does.
[[nodiscard]] Policy make_policy(const Request& request, const Standing& standing);

[[nodiscard]] bool is_compiled(Language language);

} // namespace agtsbx
