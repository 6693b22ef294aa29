#include "seccomp/docker_import.h"

#include "base/json.h"
#include "base/names.h"
#include "payload/shim/protocol.h"
#include "seccomp/stages.h"

#include <cstring>
#include <map>
#include <sys/utsname.h>

namespace agtsbx {
namespace {

std::uint16_t errno_in(const Json& object, const char* number_key, const char* name_key,
                       std::uint16_t usual) {
    constexpr std::uint16_t highest = 4095;
    const std::optional<std::uint64_t> number = count_at(object, number_key);
    if (number > highest) {
        throw InputError("{} is above {}", number_key, highest);
    }
    const std::string name = text_at(object, name_key).value_or(""); // Podman's profiles have these.
    for (std::uint16_t code = 1; !name.empty() && code <= highest; ++code) {
        if (const char* known = strerrorname_np(code); known != nullptr && name == known) {
            return code;
        }
    }
    if (!name.empty() && !number) {
        throw InputError("{} is no errno's name", quote(name));
    }
    return static_cast<std::uint16_t>(number.value_or(usual));
}

std::uint32_t action_in(const Json& object, const char* key, std::uint16_t error,
                        const FilterTarget& target) {
    const std::map<std::string, std::uint32_t> actions = {{"SCMP_ACT_ALLOW", SCMP_ACT_ALLOW},
                                                          {"SCMP_ACT_LOG", SCMP_ACT_LOG},
                                                          {"SCMP_ACT_ERRNO", SCMP_ACT_ERRNO(error)},
                                                          {"SCMP_ACT_TRAP", SCMP_ACT_TRAP},
                                                          {"SCMP_ACT_KILL", SCMP_ACT_KILL_THREAD},
                                                          {"SCMP_ACT_KILL_THREAD", SCMP_ACT_KILL_THREAD},
                                                          {"SCMP_ACT_KILL_PROCESS", SCMP_ACT_KILL_PROCESS}};
    const std::optional<std::string> word = text_at(object, key);
    if (!word) {
        throw InputError("{} is missing", key);
    }
    if (!actions.contains(*word)) {
        throw InputError(
            "{} {} is not one of SCMP_ACT_ALLOW, _LOG, _ERRNO, _TRAP, _KILL, _KILL_THREAD and _KILL_PROCESS",
            key, quote(*word));
    }
    if (target.is_gvisor && (word == "SCMP_ACT_LOG" || word == "SCMP_ACT_KILL_PROCESS")) {
        throw InputError("gVisor does not have {}, and would kill the thread instead", *word);
    }
    return actions.at(*word);
}

/// The kernel's own order: the lower, the stricter.
std::int32_t leniency_of(std::uint32_t action) {
    return static_cast<std::int32_t>(action & SECCOMP_RET_ACTION_FULL);
}

std::pair<std::uint64_t, std::uint64_t> parse_release(const std::string& text) {
    const Strings parts = split(text, ".-+");
    if (parts.size() < 2 || !to_unsigned(parts[0]) || !to_unsigned(parts[1])) {
        throw InputError("{} is not a kernel's version, such as 4.8", quote(text));
    }
    return {to_unsigned(parts[0]).value_or(0), to_unsigned(parts[1]).value_or(0)};
}

/// Whether each of the conditions that are given holds.
std::vector<bool> conditions_in(const Json& rule, const char* key, const FilterTarget& target) {
    const Json conditions = rule.value(key, Json()).is_null() ? Json::object() : rule[key];
    at_place(key, [&] { expect_keys(conditions, "caps arches minKernel"); });
    std::vector<bool> holds;
    if (!texts_at(conditions, "caps").value_or(Strings()).empty()) {
        holds.push_back(false);
    }
    if (const Strings names = texts_at(conditions, "arches").value_or(Strings()); !names.empty()) {
        const Strings known =
            split("amd64 x86 x32 386 arm arm64 ppc ppc64 ppc64le s390 s390x riscv64 loong64 mips "
                  "mipsel mipsle mips64 mips64le mips64n32 mipsel64 mipsel64n32 mips3l64n32");
        for (const std::string& name : names) {
            if (!contains(known, name)) {
                throw InputError("{} is not an architecture as Docker names them, such as amd64 or arm64",
                                 quote(name));
            }
        }
        holds.push_back(contains(names, target.architecture == SCMP_ARCH_X86_64 ? "amd64" : "arm64"));
    }
    if (const std::optional<std::string> least = text_at(conditions, "minKernel")) {
        holds.push_back(parse_release(target.kernel_release) >= parse_release(*least));
    }
    return holds;
}

/// Comparisons all have to hold, unless two are of one argument: runc then takes each as an alternative.
std::vector<std::vector<scmp_arg_cmp>> alternatives_in(const Json& rule) {
    const std::map<std::string, scmp_compare> operators = {{"SCMP_CMP_NE", SCMP_CMP_NE},
                                                           {"SCMP_CMP_LT", SCMP_CMP_LT},
                                                           {"SCMP_CMP_LE", SCMP_CMP_LE},
                                                           {"SCMP_CMP_EQ", SCMP_CMP_EQ},
                                                           {"SCMP_CMP_GE", SCMP_CMP_GE},
                                                           {"SCMP_CMP_GT", SCMP_CMP_GT},
                                                           {"SCMP_CMP_MASKED_EQ", SCMP_CMP_MASKED_EQ}};
    constexpr unsigned argument_count = 6;
    std::vector<scmp_arg_cmp> all;
    std::vector<std::vector<scmp_arg_cmp>> singly;
    bool has_repeat = false;
    for (const Json& test : list_at(rule, "args")) {
        expect_keys(test, "index value valueTwo op");
        const std::uint64_t index = count_at(test, "index").value_or(0);
        const auto comparison = operators.find(text_at(test, "op").value_or(""));
        if (index >= argument_count || comparison == operators.end()) {
            throw InputError("each of args needs an index from 0 to 5, and an op such as SCMP_CMP_EQ");
        }
        has_repeat = has_repeat || std::ranges::count(all, index, &scmp_arg_cmp::arg) > 0;
        all.push_back({static_cast<unsigned>(index), comparison->second, count_at(test, "value").value_or(0),
                       count_at(test, "valueTwo").value_or(0)});
        singly.push_back({all.back()});
    }
    return has_repeat ? singly : std::vector<std::vector<scmp_arg_cmp>>{all};
}

class ProfileReader {
public:
    ProfileReader(const Json& profile, const FilterTarget& target) : target_(target) {
        expect_keys(
            profile,
            "defaultAction defaultErrnoRet defaultErrno architectures archMap flags syscalls comment");
        default_action_ = action_in(profile, "defaultAction",
                                    errno_in(profile, "defaultErrnoRet", "defaultErrno", EPERM), target);
        // These list further ABIs to allow, and no sandbox allows any.
        std::ignore = texts_at(profile, "architectures");
        std::ignore = list_at(profile, "archMap");
        for (const std::string& flag : texts_at(profile, "flags").value_or(Strings())) {
            if (flag != "SECCOMP_FILTER_FLAG_TSYNC") {
                throw InputError("flags: {} is not supported", quote(flag));
            }
        }
        std::size_t number = 0;
        for (const Json& rule : list_at(profile, "syscalls")) {
            at_place(fmt::format("syscalls[{}]", number++), [&] { read_rule(rule); });
        }
    }

    void append_to(BpfProgram& program) const {
        for (const auto& [rank, rules] : rules_by_strictness_) {
            std::vector<StageRule> plain;
            for (const StageRule& rule : rules) {
                const bool only_equalities =
                    std::ranges::all_of(rule.comparisons, [](const scmp_arg_cmp& test) {
                        return test.op == SCMP_CMP_EQ || test.op == SCMP_CMP_MASKED_EQ;
                    });
                if (only_equalities) {
                    plain.push_back(rule);
                } else { // Alone, since libseccomp has had bugs in merging these.
                    chain(program, compile_stage({rule}, rank.second, next_stage, target_.architecture));
                }
            }
            chain(program, compile_stage(plain, rank.second, next_stage, target_.architecture));
        }
        chain(program, {BPF_STMT(BPF_RET | BPF_K, default_action_)});
    }

private:
    void read_rule(const Json& rule) {
        expect_keys(rule, "name names action errnoRet errno args includes excludes comment");
        const std::uint32_t action =
            action_in(rule, "action", errno_in(rule, "errnoRet", "errno", EPERM), target_);
        Strings names = texts_at(rule, "names").value_or(Strings());
        if (const std::optional<std::string> name = text_at(rule, "name")) {
            names.push_back(*name);
        }
        if (names.empty()) {
            throw InputError("it names no call");
        }
        const auto alternatives = alternatives_in(rule);
        const bool is_included = !contains(conditions_in(rule, "includes", target_), false);
        if (contains(conditions_in(rule, "excludes", target_), true) || !is_included) {
            return;
        }
        for (const std::string& name : names) {
            const bool is_known =
                is_word(name, "_") && seccomp_syscall_resolve_name(name.c_str()) != __NR_SCMP_ERROR;
            // Passing over an unknown name is safe only where the call then gets something stricter.
            if (!is_known && leniency_of(action) < leniency_of(default_action_)) {
                throw InputError("{} is no system call that agtsbx knows, so it cannot be refused",
                                 quote(name));
            }
            for (const std::vector<scmp_arg_cmp>& comparisons :
                 is_known ? alternatives : decltype(alternatives)()) {
                constexpr std::size_t most_rules = 4000;
                if (++rule_count_ > most_rules) {
                    throw InputError("too many rules: the limit is {}", most_rules);
                }
                rules_by_strictness_[{leniency_of(action), action}].push_back({name, comparisons});
            }
        }
    }

    const FilterTarget& target_;
    std::uint32_t default_action_ = 0;
    std::map<std::pair<std::int32_t, std::uint32_t>, std::vector<StageRule>> rules_by_strictness_;
    std::size_t rule_count_ = 0;
};

} // namespace

FilterTarget FilterTarget::this_host(bool is_gvisor) {
    utsname names{};
    check(uname(&names), "ask for the kernel's version");
    return {seccomp_arch_native(), names.release, is_gvisor};
}

BpfProgram compile_docker_profile(std::string_view text, FilterVariant variant, const FilterTarget& target) {
    // Of stacked filters, an error outranks a report. So what the guards refuse is left for them to record.
    SyscallRules left_to_guards = {
        {"execveat", {{0, 0xffffffff, static_cast<std::uint32_t>(shim_report_marker)}}}};
    for (const auto& [group, refused] : refused_calls(variant)) {
        append(left_to_guards, refused);
    }
    append(left_to_guards, opaque_calls());
    BpfProgram program =
        compile_stage(stage_rules(left_to_guards), SCMP_ACT_ALLOW, next_stage, target.architecture);
    ProfileReader(parse_json(text), target).append_to(program);
    return program;
}

} // namespace agtsbx
