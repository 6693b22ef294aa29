#pragma once

#include "plan/draft.h"

namespace agtsbx {

/// Finds a program as the command's shell would, and makes it runnable inside. Returns its path inside,
/// with its links unresolved: a virtual environment is found by the path that its Python is started by.
[[nodiscard]] std::optional<std::string> find_program(Draft& draft, const std::string& name);

/// Follows a program's "#!" lines, making each interpreter runnable. Returns the step that starts it.
/// Where the command may not start programs freely, "/usr/bin/env" is resolved here and not run.
[[nodiscard]] Step prepare_step(Draft& draft, const std::string& program, Strings argv);

/// The program that the kernel ends up running for a path inside: itself, or its last interpreter.
[[nodiscard]] std::string final_interpreter(const Draft& draft, const std::string& program);

} // namespace agtsbx
