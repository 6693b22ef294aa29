#pragma once

#include "model/profile.h"

namespace agtsbx {

// How code of each language is started.

[[nodiscard]] LanguageRules rules_for(Language language, const Profile& profile);

/// Such as "main.py", for code that has no file of its own.
[[nodiscard]] std::string source_name_for(Language language);

[[nodiscard]] Strings compiler_arguments(Language language, const std::string& code,
                                         const std::string& built);

/// The interpreter's name and its options.
[[nodiscard]] Strings interpreter_arguments(Language language, const LanguageRules& rules);

/// The embedded file that checks the code's imports.
[[nodiscard]] std::string guard_name_for(Language language);
/// What makes the interpreter load that file.
[[nodiscard]] Strings guard_arguments(Language language, const std::string& guard);
/// The file "modules" that it reads.
[[nodiscard]] std::string module_rules_text(const LanguageRules& rules);

} // namespace agtsbx
