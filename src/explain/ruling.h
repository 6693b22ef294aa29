#pragma once

#include "plan/host.h"
#include "plan/plan.h"
#include "policy/rules/policy.h"

namespace agtsbx {

/// Something that a command might do.
struct Act {
    enum class Kind { read, write, exec, connect };

    Kind kind = Kind::read;
    std::string path = {}; ///< Absolute, as the command would write it.
    Strings command = {};
    Destination destination = {};
};
template <>
inline constexpr std::string_view enum_words<Act::Kind> = "read write exec connect";

/// What a plan makes of an act.
struct Ruling {
    bool allowed = false;
    Rule rule;
    std::string origin = {}; ///< The file and line, or the option; empty for what always holds.
    std::string remark = {};
    bool is_policy = true; ///< False if it would fail outside the sandbox too.
};

struct PlannedRun {
    const Policy& policy;
    const Plan& plan;
    const Host& host;
};

/// For an exec, the plan has to be that command's. A name that is allowed is looked up.
[[nodiscard]] Ruling rule_on(const Act& act, const PlannedRun& run);

// path_ruling.cpp
[[nodiscard]] Ruling rule_on_path(const std::string& path, bool writes, const PlannedRun& run);

} // namespace agtsbx
