#pragma once

// What the kernel runs for a file, as the start of the file tells.

#include "base/text.h"

namespace agtsbx {

/// How much of a program's start the functions below need.
constexpr std::size_t executable_head_bytes = 4096;
constexpr int most_interpreters = 5; // The kernel's own bound.

/// The words of a "#!" line.
[[nodiscard]] Strings interpreter_line(const std::string& start);
/// The dynamic loader that an ELF program names.
[[nodiscard]] std::optional<std::string> loader_of(const std::string& start);
/// The words after "env", if they only name a program and its arguments.
[[nodiscard]] std::optional<Strings> words_after_env(Strings words);

} // namespace agtsbx
