#pragma once

#include "plan/plan.h"
#include "policy/rules/policy.h"

namespace agtsbx {

/// A plan for another program to carry out.
struct Export {
    std::string text;
    Strings not_held = {}; ///< What the policy asks for, and that program will not do.
};

/// Beneath the state folder. It has the files that an exported config.json mounts, by their digest.
constexpr const char* exported_roots = "/roots/v1";

/// Writes the files that the config names, unless they are there already.
[[nodiscard]] Export export_oci(const Plan& plan, const std::string& state_folder);
[[nodiscard]] Export export_seccomp(const Plan& plan);
[[nodiscard]] Export export_apparmor(const Plan& plan);
/// A NetworkPolicy and a Job, and a ConfigMap if there is --code.
[[nodiscard]] Export export_kubernetes(const Policy& policy, const Plan& plan);

/// What no export holds, because it takes a supervisor.
[[nodiscard]] Strings needs_a_supervisor(const Plan& plan);

/// Throws Refusal unless the command is one program, with text that JSON can carry.
void expect_one_plain_step(const Plan& plan);

} // namespace agtsbx
