#pragma once

#include "base/text.h"

#include <functional>

namespace agtsbx::fuzz {

struct Target {
    std::string_view name;
    /// Returns whether the parser took the input. It may also refuse it by throwing Error; any other
    /// exception is a finding.
    bool (*takes)(const std::string& input);
    /// Each has to be taken, so that fuzzing starts inside the parser.
    Strings (*seeds)();
};

using Targets = std::vector<Target>;

[[nodiscard]] Targets value_targets();
[[nodiscard]] Targets document_targets();
[[nodiscard]] Targets filter_targets();
[[nodiscard]] Targets gateway_targets();
[[nodiscard]] Targets report_targets();
[[nodiscard]] Targets live_targets();

/// Aborts, which libFuzzer takes for a finding, unless the property holds.
void expect(bool holds, std::string_view property);
/// As expect, with a check that must not throw either.
void expect_of(const std::function<bool()>& holds, std::string_view property);

/// Whether the text is UTF-8 with nothing in it that ends a line or drives a terminal.
[[nodiscard]] bool is_printable(std::string_view text);

} // namespace agtsbx::fuzz
