// Each filter is held against a plain reading of its rules, for all 2^32 numbers and on both architectures.

#include "base/embedded.h"
#include "unit/bpf.h"

#include <array>
#include <linux/audit.h>
#include <set>

#include <doctest/doctest.h>
#include <seccomp.h>

namespace agtsbx::test {
namespace {

constexpr std::array<std::uint32_t, 2> both_architectures = {SCMP_ARCH_X86_64, SCMP_ARCH_AARCH64};
constexpr std::array<FilterVariant, 6> all_variants = {{{false, true, false},
                                                        {false, true, true},
                                                        {false, false, false},
                                                        {true, true, false},
                                                        {true, true, true},
                                                        {true, false, false}}};

struct Clause {
    std::vector<ArgumentTest> tests;
    std::uint32_t verdict;
};

/// What a filter is meant to do: a call gets the verdict of its first clause that holds.
struct Meaning {
    Meaning(std::uint32_t its_architecture, const std::vector<std::pair<SyscallRules, std::uint32_t>>& stages,
            std::uint32_t last_verdict)
        : architecture(its_architecture), otherwise(last_verdict) {
        for (const auto& [rules, verdict] : stages) {
            for (const SyscallRule& rule : rules) {
                for (const std::string& name : split(rule.names)) {
                    const int number = seccomp_syscall_resolve_name_arch(architecture, name.c_str());
                    if (number >= 0) { // Else this architecture lacks the call.
                        clauses[number].push_back({rule.tests, verdict});
                    }
                }
            }
        }
    }

    [[nodiscard]] const std::vector<Clause>& clauses_for(int number) const {
        static const std::vector<Clause> none;
        const auto found = clauses.find(number);
        return found == clauses.end() ? none : found->second;
    }

    [[nodiscard]] std::uint32_t verdict_on(const seccomp_data& call) const {
        constexpr std::uint32_t first_of_x32 = 0x40000000;
        // A tracer skips a call by making its number -1, so that one belongs to no ABI.
        const bool is_x32 = architecture == SCMP_ARCH_X86_64 && call.nr != -1 &&
                            static_cast<std::uint32_t>(call.nr) >= first_of_x32;
        if (call.arch != architecture || is_x32) {
            return SECCOMP_RET_KILL_PROCESS;
        }
        for (const Clause& clause : clauses_for(call.nr)) {
            if (std::ranges::all_of(clause.tests, [&](const ArgumentTest& test) {
                    return (call.args[test.index] & test.mask) == test.value;
                })) {
                return clause.verdict;
            }
        }
        return otherwise;
    }

    std::uint32_t architecture;
    std::uint32_t otherwise;
    std::map<int, std::vector<Clause>> clauses;
};

Meaning meaning_of_filter(FilterVariant variant, std::uint32_t architecture) {
    return {architecture,
            {{reported_calls(variant), reported},
             {allowed_calls(variant), allowed},
             {{{"socket socketpair"}}, no_such_family}},
            unknown};
}

Meaning meaning_of_guards(FilterVariant variant, std::uint32_t architecture) {
    return {architecture,
            {{reported_calls(variant), reported},
             {variant.namespaces ? SyscallRules() : allowed_calls(variant), allowed},
             {variant.namespaces ? SyscallRules() : SyscallRules{{"socket socketpair"}}, no_such_family},
             {opaque_calls(), unknown}},
            allowed};
}

/// A program only compares a number or an architecture with its constants, so all values between two
/// neighbouring constants take the same way through it. These stand for all 2^32.
std::set<std::uint32_t> telling_words(const BpfProgram& program) {
    std::set<std::uint32_t> words = {
        0,          0x3fffffff,     0x40000000,        0x7fffffff,      0x80000000,        0xfffffffe,
        0xffffffff, AUDIT_ARCH_ARM, AUDIT_ARCH_X86_64, AUDIT_ARCH_I386, AUDIT_ARCH_AARCH64};
    for (const sock_filter& step : program) {
        if (BPF_CLASS(step.code) == BPF_JMP && BPF_OP(step.code) != BPF_JA) {
            words.insert({step.k - 1, step.k, step.k + 1});
        }
    }
    for (std::uint32_t number = 0; number < 1024; ++number) { // The rules' own, should the program lack one.
        words.insert(number);
    }
    return words;
}

void fulfil(seccomp_data& call, const Clause& clause) {
    for (const ArgumentTest& test : clause.tests) {
        call.args[test.index] = (call.args[test.index] & ~test.mask) | test.value;
    }
}

/// Arguments that fulfil each clause, each pair of clauses, and each clause but for any one bit.
std::vector<seccomp_data> telling_calls(const seccomp_data& bare, const std::vector<Clause>& clauses) {
    seccomp_data full = bare;
    std::ranges::fill(full.args, UINT64_MAX);
    std::vector<seccomp_data> calls = {bare, full};
    for (const Clause& clause : clauses) {
        fulfil(calls.emplace_back(full), clause);
        seccomp_data call = bare;
        fulfil(call, clause);
        for (const Clause& other : clauses) {
            fulfil(calls.emplace_back(call), other);
        }
        for (const ArgumentTest& test : clause.tests) {
            for (unsigned bit = 0; bit < 64; ++bit) {
                calls.emplace_back(call).args[test.index] ^= std::uint64_t{1} << bit;
            }
        }
    }
    return calls;
}

/// Empty if there is none.
std::string first_difference(const BpfProgram& program, const Meaning& meaning) {
    for (const std::uint32_t word : telling_words(program)) {
        const seccomp_data bare{static_cast<int>(word), meaning.architecture, 0, {}};
        const std::vector<Clause>& clauses = meaning.clauses_for(bare.nr);
        unsigned arguments_tested = 0;
        for (const Clause& clause : clauses) {
            for (const ArgumentTest& test : clause.tests) {
                arguments_tested |= 1U << test.index;
            }
        }
        std::vector<seccomp_data> calls =
            arguments_tested == 0 ? std::vector{bare} : telling_calls(bare, clauses);
        calls.push_back({0, word, 0, {}});
        calls.push_back({bare.nr, word == meaning.architecture ? 0 : word, 0, {}});
        for (const seccomp_data& call : calls) {
            const Run run = run_filter(program, call);
            if (run.verdict != meaning.verdict_on(call) || (run.arguments_read & ~arguments_tested) != 0) {
                return fmt::format("call {} on {:#x} with {:#x} {:#x} {:#x} gets {:#x}, for {:#x}", call.nr,
                                   call.arch, call.args[0], call.args[1], call.args[2], run.verdict,
                                   meaning.verdict_on(call));
            }
        }
    }
    return "";
}

} // namespace

TEST_CASE("each variant's filter and guards give every call the verdict of its rules") {
    for (const std::uint32_t architecture : both_architectures) {
        for (const FilterVariant variant : all_variants) {
            CAPTURE(variant.name());
            CHECK_EQ(first_difference(compile_filter(variant, architecture),
                                      meaning_of_filter(variant, architecture)),
                     "");
            CHECK_EQ(first_difference(compile_guards(variant, architecture),
                                      meaning_of_guards(variant, architecture)),
                     "");
        }
    }
}

TEST_CASE("the gateway's filter gives every call the verdict of its rules") {
    for (const std::uint32_t architecture : both_architectures) {
        CHECK_EQ(first_difference(compile_gateway_filter(architecture),
                                  {architecture, {{gateway_calls(), allowed}}, unknown}),
                 "");
    }
}

TEST_CASE("the comparison notices a change to any of a filter's tests for equality") {
    const BpfProgram program = compile_gateway_filter(SCMP_ARCH_X86_64);
    const Meaning meaning{SCMP_ARCH_X86_64, {{gateway_calls(), allowed}}, unknown};
    for (std::size_t at = 0; at < program.size(); ++at) {
        BpfProgram changed = program;
        changed[at].k ^= 2;
        CAPTURE(at);
        CHECK(
            (program[at].code != (BPF_JMP | BPF_JEQ | BPF_K) || !first_difference(changed, meaning).empty()));
    }
}

TEST_CASE("the embedded filters are the ones that these tests examine") {
    const std::uint32_t native = seccomp_arch_native();
    for (const FilterVariant variant : all_variants) {
        CAPTURE(variant.name());
        CHECK(embedded_file(variant.name() + ".bpf") == bytes_of(compile_filter(variant, native)));
    }
    CHECK(embedded_file("gateway.bpf") == bytes_of(compile_gateway_filter(native)));
}

} // namespace agtsbx::test
