#pragma once

#include "model/trust.h"

#include <map>

namespace agtsbx {

struct ScanCategory {
    Score penalty;
    Strings patterns; ///< In RE2's syntax.
};

using ScanCategories = std::map<std::string, ScanCategory>;

/// It holds the pattern and not the text that matched, which could be a secret.
struct ScanFinding {
    std::string category;
    std::size_t line = 0;
    std::string pattern;
};

struct CodeScan {
    std::string sha256; ///< Empty if the run has no --code.
    Score penalty;      ///< Each category counts once.
    std::vector<ScanFinding> findings;
};

[[nodiscard]] ScanCategories built_in_scan_categories();
/// Throws InputError if RE2 does not take the pattern.
void check_scan_pattern(const std::string& pattern);

/// Takes time in proportion to the code. Each pattern reports its first few lines.
[[nodiscard]] CodeScan scan_code(std::string_view code, const ScanCategories& categories);

} // namespace agtsbx
