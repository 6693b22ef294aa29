#pragma once

// What the two versions of cgroups share, and how cgroup.cpp reaches each.

#include "sandbox/limits/cgroup.h"

namespace agtsbx {

constexpr std::uint64_t cpu_period_microseconds = 100'000;

/// The caller's own cgroup folder in the hierarchy with that v1 controller, or with "" in the v2 one.
[[nodiscard]] std::optional<std::string> own_cgroup_folder(const std::string& controller);
[[nodiscard]] std::uint64_t cgroup_number(const Fd& folder, const char* file, std::string_view label = "");
/// Throws SystemError if the kernel does not take the value.
void set_cgroup_value(const Fd& folder, const char* file, const std::string& value);
[[nodiscard]] Fd open_entrance(const Fd& folder, const char* file);
/// Removes a cgroup whose last processes may still be on their way out.
void remove_cgroup(const std::string& path);
void sweep_cgroups(const std::string& parent);

[[nodiscard]] CgroupAbilities probe_cgroup_v1();
[[nodiscard]] CgroupAbilities probe_cgroup_v2();
[[nodiscard]] std::unique_ptr<Cgroup> make_cgroup_v1(const Limits& limits, const std::string& name);
[[nodiscard]] std::unique_ptr<Cgroup> make_cgroup_v2(const Limits& limits, const std::string& name);

} // namespace agtsbx
