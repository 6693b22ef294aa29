// A --seccomp file. Its filter is compiled and interpreted, and never loaded.

#include "fuzz/target.h"
#include "seccomp/docker_import.h"
#include "seccomp/stages.h"
#include "unit/bpf.h"

#include <array>

namespace agtsbx::fuzz {
namespace {

bool takes_seccomp_file(const std::string& input) {
    const BpfProgram program = compile_docker_profile(input, {}, {SCMP_ARCH_X86_64, "6.1.0"});
    expect(program.size() <= BPF_MAXINSNS && BPF_CLASS(program.back().code) == BPF_RET, "the filter ends");
    for (std::size_t at = 0; at < program.size(); ++at) {
        const sock_filter& step = program[at];
        const std::size_t reach = BPF_OP(step.code) == BPF_JA ? step.k : std::max(step.jt, step.jf);
        expect(BPF_CLASS(step.code) != BPF_JMP || at + 1 + reach < program.size(), "no jump leaves it");
        expect(BPF_CLASS(step.code) != BPF_RET || step.k != next_stage, "each stage leads to the next");
    }
    return true;
}

Strings seccomp_seeds() {
    return {
        R"({"defaultAction":"SCMP_ACT_ERRNO","defaultErrno":"EPERM","syscalls":[{"names":["read","kill"],)"
        R"("action":"SCMP_ACT_ALLOW","includes":{"minKernel":"4.8","arches":["amd64"]}}]})",
        R"({"defaultAction":"SCMP_ACT_ALLOW","syscalls":[{"name":"dup","action":"SCMP_ACT_KILL","args":)"
        R"([{"index":0,"value":3,"op":"SCMP_CMP_EQ"},{"index":1,"value":6,"valueTwo":2,)"
        R"("op":"SCMP_CMP_MASKED_EQ"}]},{"name":"dup","action":"SCMP_ACT_KILL","errnoRet":1,)"
        R"("args":[{"index":2,"value":7,"op":"SCMP_CMP_GE"}]}]})"};
}

/// The strictest first.
constexpr std::array<std::pair<const char*, std::uint32_t>, 3> seccomp_actions = {
    {{"KILL", SCMP_ACT_KILL}, {"ERRNO", SCMP_ACT_ERRNO(EPERM)}, {"ALLOW", SCMP_ACT_ALLOW}}};
/// Filters compare each half of an argument by itself, so these differ in either or both.
constexpr std::array<std::uint64_t, 8> argument_values = {
    0, 1, 2, 3, 0xffffffff, 1ULL << 32U, (1ULL << 32U) + 1, UINT64_MAX};

/// Two bytes of the input.
struct Comparison {
    explicit Comparison(std::string_view bytes)
        : index(bytes[0] & 1), operation((bytes[0] >> 1 & 7) % 7), value(argument_values.at(bytes[1] & 7)),
          second_value(value & argument_values.at(bytes[1] >> 3 & 7)) {}

    [[nodiscard]] std::string json() const {
        return fmt::format(R"({{"index":{},"op":"SCMP_CMP_{}","value":{},"valueTwo":{}}})", index,
                           split("EQ MASKED_EQ NE LT LE GE GT").at(operation), value, second_value);
    }
    [[nodiscard]] bool holds_for(const seccomp_data& call) const {
        const std::uint64_t given = call.args[index];
        return std::array{given == value, (given & value) == second_value, given != value,
                          given<value, given <= value, given >= value, given> value}
            .at(operation);
    }

    unsigned index;
    unsigned operation;
    std::uint64_t value;
    std::uint64_t second_value;
};

/// Five bytes of the input.
struct FileRule {
    explicit FileRule(std::string_view bytes) : action((bytes[0] & 3) % 3) {
        for (int at = 0; at < (bytes[0] >> 2 & 3) % 3; ++at) {
            comparisons.emplace_back(bytes.substr(1 + 2 * at));
        }
    }

    [[nodiscard]] std::string json() const {
        Strings each;
        std::ranges::transform(comparisons, std::back_inserter(each), &Comparison::json);
        return fmt::format(R"({{"name":"dup","action":"SCMP_ACT_{}","args":[{}]}})",
                           seccomp_actions.at(action).first, join(each, ","));
    }
    [[nodiscard]] bool matches(const seccomp_data& call) const {
        const auto holds = [&](const Comparison& comparison) { return comparison.holds_for(call); };
        const bool are_alternatives = comparisons.size() == 2 && comparisons[0].index == comparisons[1].index;
        return are_alternatives ? std::ranges::any_of(comparisons, holds)
                                : std::ranges::all_of(comparisons, holds);
    }

    std::size_t action;
    std::vector<Comparison> comparisons;
};

/// Text seldom mutates into rules that overlap, so here the bytes stand for rules on one call.
bool takes_seccomp_rules(const std::string& input) {
    constexpr std::size_t rule_size = 5;
    constexpr std::size_t most_rules = 6;
    std::vector<FileRule> rules;
    Strings texts;
    for (std::size_t at = 0; at + rule_size <= input.size() && rules.size() < most_rules; at += rule_size) {
        texts.push_back(rules.emplace_back(std::string_view(input).substr(at)).json());
    }
    const std::string file =
        fmt::format(R"({{"defaultAction":"SCMP_ACT_TRAP","syscalls":[{}]}})", join(texts, ","));
    const BpfProgram program = compile_docker_profile(file, {}, {SCMP_ARCH_X86_64, "6.1.0"});
    const int number = seccomp_syscall_resolve_name_arch(SCMP_ARCH_X86_64, "dup");
    for (const std::uint64_t first : argument_values) {
        for (const std::uint64_t second : argument_values) {
            const seccomp_data call{number, SCMP_ARCH_X86_64, 0, {first, second}};
            std::size_t strictest = SIZE_MAX;
            for (const FileRule& rule : rules) {
                strictest = rule.matches(call) ? std::min(strictest, rule.action) : strictest;
            }
            const std::uint32_t verdict =
                strictest == SIZE_MAX ? SCMP_ACT_TRAP : seccomp_actions.at(strictest).second;
            if (test::interpret(program, call) != verdict) {
                expect(false, fmt::format("the strictest rule that matches dup({}, {}) wins in {}", first,
                                          second, file));
            }
        }
    }
    return !rules.empty();
}

} // namespace

Targets filter_targets() {
    return {{"seccomp-file", takes_seccomp_file, seccomp_seeds},
            {"seccomp-rules", takes_seccomp_rules,
             [] { return Strings{"\x09\x10\x01\x03\x0b\x06\x0a\x05\x01\x01"}; }}};
}

} // namespace agtsbx::fuzz
