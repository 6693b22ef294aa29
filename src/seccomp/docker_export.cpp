#include "seccomp/docker_export.h"

#include "base/text.h"
#include "seccomp/file_growth.h"

#include <cerrno>
#include <map>
#include <set>

namespace agtsbx {
namespace {

/// Tests that all have to hold, at most one for each argument.
using Conjunction = std::map<unsigned, ArgumentTest>;
using Alternatives = std::vector<Conjunction>;

std::map<std::string, Alternatives> by_name(const SyscallRules& rules) {
    std::map<std::string, Alternatives> calls;
    for (const SyscallRule& rule : rules) {
        Conjunction tests;
        for (const ArgumentTest& test : rule.tests) {
            tests.emplace(test.index, test);
        }
        for (const std::string& name : split(rule.names)) {
            calls[name].push_back(tests);
        }
    }
    return calls;
}

ArgumentTest& test_of(Conjunction& tests, unsigned index) {
    return tests.try_emplace(index, ArgumentTest{index, 0, 0}).first->second;
}

/// The format cannot say "except". So what is left is cut into pieces that each differ from `refused` in one
/// bit.
Alternatives subtract(Conjunction allowed, const Conjunction& refused) {
    for (const auto& [index, test] : refused) {
        const auto own = allowed.find(index);
        if (own != allowed.end() && ((own->second.value ^ test.value) & own->second.mask & test.mask) != 0) {
            return {allowed};
        }
    }
    Alternatives pieces;
    for (const auto& [index, test] : refused) {
        for (std::uint64_t open = test.mask & ~test_of(allowed, index).mask; open != 0; open &= open - 1) {
            const std::uint64_t bit = open & -open;
            test_of(allowed, index).mask |= bit;
            test_of(pieces.emplace_back(allowed), index).value |= ~test.value & bit;
            test_of(allowed, index).value |= test.value & bit;
        }
    }
    return pieces;
}

/// One entry for all the calls that have the same tests.
void add_entries(Json& entries, const std::map<std::string, Alternatives>& calls, const Json& verdict) {
    std::map<std::string, Strings> names_by_tests;
    for (const auto& [name, alternatives] : calls) {
        for (const Conjunction& tests : alternatives) {
            Json arguments = Json::array();
            for (const auto& [index, test] : tests) {
                arguments.push_back({{"index", index},
                                     {"value", test.mask},
                                     {"valueTwo", test.value},
                                     {"op", "SCMP_CMP_MASKED_EQ"}});
            }
            add_once(names_by_tests[tests.empty() ? "" : arguments.dump()], name);
        }
    }
    for (const auto& [arguments, names] : names_by_tests) {
        Json& entry = entries.emplace_back(Json{{"names", names}});
        entry.update(verdict);
        if (!arguments.empty()) {
            entry["args"] = Json::parse(arguments);
        }
    }
}

Json profile_with(const Json& entries) {
    return {{"defaultAction", "SCMP_ACT_ERRNO"}, {"defaultErrnoRet", ENOSYS}, {"syscalls", entries}};
}

} // namespace

Json docker_profile(FilterVariant variant) {
    SyscallRules guards;
    for (const auto& [group, rules] : refused_calls(variant)) {
        append(guards, rules);
    }
    // These fail without a capability anyway. The guards have them only so that the attempt is seen.
    std::erase_if(guards, [](const SyscallRule& rule) { return contains(split(rule.names), "setresuid"); });
    const SyscallRules unsupported = variant.bounded_files ? growth_calls() : SyscallRules();
    SyscallRules exceptions = guards;
    append(exceptions, unsupported);
    std::map<std::string, Alternatives> allowed = by_name(allowed_calls(variant));
    allowed["execve"] = allowed["execveat"] = {{}};
    for (const auto& [name, alternatives] : by_name(exceptions)) {
        for (const Conjunction& tests : alternatives) {
            Alternatives left;
            for (const Conjunction& piece : allowed[name]) {
                append(left, subtract(piece, tests));
            }
            allowed[name] = left;
        }
    }
    Json entries = Json::array();
    add_entries(entries, allowed, {{"action", "SCMP_ACT_ALLOW"}});
    add_entries(entries, by_name(guards), {{"action", "SCMP_ACT_ERRNO"}, {"errnoRet", EPERM}});
    add_entries(entries, by_name(unsupported), {{"action", "SCMP_ACT_ERRNO"}, {"errnoRet", EOPNOTSUPP}});
    return profile_with(entries);
}

Json envelope_profile(bool has_custom_allowlist) {
    if (has_custom_allowlist) {
        return {{"defaultAction", "SCMP_ACT_ALLOW"}};
    }
    const FilterVariant widest{.debugging = true};
    SyscallRules rules = allowed_calls(widest);
    append(rules, reported_calls(widest));
    Strings names;
    std::ranges::transform(by_name(rules), std::back_inserter(names),
                           [](const auto& call) { return call.first; });
    return profile_with(Json::array({{{"names", names}, {"action", "SCMP_ACT_ALLOW"}}}));
}

} // namespace agtsbx
