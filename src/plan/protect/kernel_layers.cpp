// Which filter a run gets, and whether it gets Landlock and AppArmor.

#include "base/names.h"
#include "base/units.h"
#include "plan/draft.h"
#include "plan/named_paths.h"
#include "plan/protect/covers.h"
#include "seccomp/docker_import.h"

namespace agtsbx {
namespace {

void plan_seccomp(Draft& draft) {
    Plan& plan = draft.plan;
    const std::optional<std::string>& file = draft.request().seccomp_file;
    plan.filter.namespaces = draft.has_namespaces();
    plan.filter.debugging = draft.rules().syscalls.value == SyscallSet::standard;
    plan.filter.bounded_files = plan.limits.file_bytes.value.has_value();
    // gVisor has no seccomp notification, so the guest traces the command, and nobody else may.
    if (plan.filter.debugging && (plan.engine.is_gvisor || (file && draft.has_guest()))) {
        plan.filter.debugging = false;
        plan.not_held.emplace_back("debuggers: ptrace is refused, as at medium risk");
    }
    if (file) {
        const std::string path =
            resolve_named(*file, "--seccomp", PathUse::read, draft.request(), draft.host).path;
        const std::string text = read_named_file(*file, "--seccomp", mib);
        const FilterTarget target = FilterTarget::this_host(plan.engine.is_gvisor);
        plan.custom_filter = {*file, bytes_of(compile_guards(plan.filter, target.architecture)),
                              at_place("--seccomp " + *file, [&] {
                                  return bytes_of(compile_docker_profile(text, plan.filter, target));
                              })};
        protect(draft, path, "this run's seccomp profile", false);
    }
}

void plan_landlock(Plan& plan, const Host& host) {
    if (plan.backend.is_engine) {
        plan.landlock_note = "it is not used under another engine";
    } else if (host.landlock_abi == 1 && plan.backend.is_native()) {
        // Behind namespaces it is a second wall, and not worth breaking mv and git for.
        plan.landlock_note = "ABI 1 would refuse every rename across folders; Linux 5.19 has ABI 2";
    } else {
        plan.landlock_abi = host.landlock_abi;
        plan.landlock_note = host.landlock_abi > 0 ? fmt::format("ABI {}", host.landlock_abi)
                                                   : "this kernel has none, or it is not enabled";
    }
}

/// Empty if the profile is to be entered.
std::string why_no_apparmor(const Draft& draft) {
    const Plan& plan = draft.plan;
    if (!draft.rules().apparmor.value) {
        return fmt::format("security.apparmor is unconfined ({})", draft.rules().apparmor.origin);
    }
    // Only asks whether the change would be allowed. A plain user cannot list the profiles.
    if (!write_setting(AT_FDCWD, "/proc/self/attr/apparmor/current",
                       fmt::format("permprofile {}", apparmor_profile_name))) {
        return fmt::format("{} is not loaded", apparmor_profile_name);
    }
    if (!draft.rules().allowed_commands.empty()) {
        return fmt::format("{} is allowed, and the profile might still deny it",
                           draft.rules().allowed_commands.front());
    }
    if (draft.has_guest() &&
        (!draft.has_image() || !plan.engine.runtime.empty() || plan.engine.is_rootless)) {
        return "this engine enters no profile";
    }
    return "";
}

} // namespace

void plan_layers(Draft& draft) {
    Plan& plan = draft.plan;
    plan_seccomp(draft);
    plan_landlock(plan, draft.host);
    const std::string obstacle = why_no_apparmor(draft);
    plan.enters_apparmor = obstacle.empty();
    plan.apparmor_note = obstacle.empty() ? apparmor_profile_name : obstacle;
}

} // namespace agtsbx
