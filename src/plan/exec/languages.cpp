#include "plan/exec/languages.h"

#include "model/request.h"

namespace agtsbx {

LanguageRules rules_for(Language language, const Profile& profile) {
    const auto found = profile.languages.find(language);
    return found == profile.languages.end() ? LanguageRules() : found->second;
}

std::string source_name_for(Language language) {
    return split("main.py main.js main.sh main.go main.rs").at(static_cast<std::size_t>(language));
}

Strings compiler_arguments(Language language, const std::string& code, const std::string& built) {
    return language == Language::go
               ? Strings{"go", "build", "-o", built, code}
               : Strings{"rustc", "--edition=2021", "--crate-name=main", "-o", built, code};
}

Strings interpreter_arguments(Language language, const LanguageRules& rules) {
    Strings argv = {programs_for(language).front()};
    if (rules.restricted) {
        argv.emplace_back(language == Language::node ? "--disallow-code-generation-from-strings"
                                                     : "--restricted");
    }
    return argv;
}

std::string guard_name_for(Language language) {
    return language == Language::node ? "guard.cjs" : "guard.py";
}

Strings guard_arguments(Language language, const std::string& guard) {
    return language == Language::node ? Strings{"--require", guard} : Strings{guard};
}

std::string module_rules_text(const LanguageRules& rules) {
    std::string text = rules.allowed_modules ? "listed-only\n" : "";
    for (const std::string& module : rules.blocked_modules) {
        text += "block " + module + "\n";
    }
    for (const std::string& module : rules.allowed_modules.value_or(Strings())) {
        text += "allow " + module + "\n";
    }
    return text;
}

} // namespace agtsbx
