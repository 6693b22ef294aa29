#pragma once

// The steps that make a plan. make_plan calls them in the order in which they are declared here.

#include "plan/plan.h"

namespace agtsbx {

/// A plan in the making.
struct Draft {
    const Policy& policy;
    const Host& host;
    const RunInputs& inputs;
    Plan plan = {};

    /// Host folders that an earlier run may have written. A link in one of them picks no mount.
    Strings untrusted = {};
    /// The command's PATH, without the shims' folder.
    Strings path = {};
    /// Paths inside without which the command could not start.
    Strings needed = {};
    /// Files that must be executable when only listed programs are: interpreters and the loader.
    Strings interpreters = {};
    /// The folder in .git/worktrees of each linked worktree that was found.
    Strings worktree_entries = {};

    [[nodiscard]] const Profile& rules() const { return policy.rules(); }
    [[nodiscard]] const Request& request() const { return policy.request; }
    [[nodiscard]] bool has_namespaces() const { return plan.backend.has_namespaces; }
    /// The programs are then the image's, and nothing is known of them here.
    [[nodiscard]] bool has_image() const { return plan.backend.has_image; }
    [[nodiscard]] bool has_guest() const { return plan.backend.is_engine && !request().export_format; }
};

void refuse_what_the_backend_lacks(const Draft& draft); // engines.cpp
void plan_places(Draft& draft);                         // root/private_space.cpp: /tmp, HOME, --out
void plan_system(Draft& draft);                         // root/system_view.cpp: /usr, /etc, /dev, /proc
void plan_host_paths(Draft& draft);                     // root/host_paths.cpp: the workspace, --ro, --rw
void plan_job_files(Draft& draft);                      // root/private_space.cpp
void plan_network(Draft& draft);                        // network_plan.cpp
void plan_git(Draft& draft);                            // root/git.cpp: worktrees, identity
void plan_git_guards(Draft& draft);                     // protect/git_guards.cpp: hooks and configuration
void plan_toolchains(Draft& draft);                     // root/toolchains.cpp: PATH and what it leads to
void plan_environment(Draft& draft);                    // exec/variables.cpp
void plan_steps(Draft& draft);                          // exec/steps.cpp: the command, or a language's
void plan_jobs_folder(Draft& draft);                    // root/private_space.cpp
void plan_var_tmp(Draft& draft);                        // root/private_space.cpp
void plan_denylist(Draft& draft);                       // exec/denylist.cpp: shims, --only, ring 3
void plan_covers(Draft& draft);                         // protect/covers.cpp: hidden and read-only paths
void plan_unseen_worktrees(Draft& draft);               // root/git.cpp
void plan_engine(Draft& draft);                         // engines.cpp
void plan_layers(Draft& draft);                         // protect/kernel_layers.cpp: seccomp, AppArmor
void plan_identity(Draft& draft);                       // identity.cpp
void plan_grants(Draft& draft);                         // protect/landlock_grants.cpp

} // namespace agtsbx
