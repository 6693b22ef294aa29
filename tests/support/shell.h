#pragma once

#include <doctest/doctest.h>
#include <string>

namespace agtsbx::test {

/// Runs a bash script as a user would, in an empty workspace, and checks all that it prints. Indentation
/// that all lines share is removed from both. The script has support/helpers.sh, a HOME of its own, $T
/// for files outside the workspace, and $R for --result.
void expect_output(const char* file, int line, const std::string& script, const std::string& expected);

/// Whether the scripts run as root.
[[nodiscard]] bool as_root();

} // namespace agtsbx::test

#define EXPECT_OUTPUT(script, expected) agtsbx::test::expect_output(__FILE__, __LINE__, script, expected)
