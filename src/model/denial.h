#pragma once

#include "base/names.h"
#include "model/rule.h"

namespace agtsbx {

enum class DenialKind { command, subprocess, syscall, module, path, network };
template <>
inline constexpr std::string_view enum_words<DenialKind> = "command subprocess syscall module path network";

/// What a refusal suggests to the monitors. A lookup is too often a library's own to end a run.
enum class Sign { none, name_lookup, suspicious_call, privilege_call };

/// One thing that the command tried and the policy refused.
struct Denial {
    DenialKind kind = DenialKind::command;
    std::string subject;
    Strings argv;
    Rule rule;
    std::string hint; ///< The option that would allow it; empty if none would.
    std::uint64_t count = 1;
    Sign sign = Sign::none;
    bool only_reads = false; ///< Of a path.
};

/// Such as "reaching example.org:443".
[[nodiscard]] std::string what_was_tried(const Denial& denial);
/// Arguments as they are recorded: past a bound they end in a mark.
[[nodiscard]] Strings shortened(Strings arguments);

/// The same for all of a denial that the command has chosen.
[[nodiscard]] Denial shortened(Denial denial);

/// What was denied, by which rule, and how to allow it, on one line.
[[nodiscard]] std::string describe(const Denial& denial);
[[nodiscard]] std::uint64_t attempts_in(const std::vector<Denial>& denials);

/// A run's denials in bounded memory. Repeats are counted; past a bound, attempts are counted without
/// their arguments, and then without their subject. The counts always add up to the attempts.
class DenialTally {
public:
    void add(Denial denial);
    [[nodiscard]] const std::vector<Denial>& entries() const { return entries_; }

private:
    bool count_as_repeat(const Denial& denial);

    std::vector<Denial> entries_;
};

} // namespace agtsbx
