#include "sandbox/protocol/module_reports.h"

#include "base/units.h"

namespace agtsbx {

void read_module_reports(int pipe, const ModuleGuard& guard, Recorder& recorder) {
    const auto& [language, rules] = guard;
    std::array<char, 64 * kib> buffer; // A whole pipe's worth, so that no name is split.
    const ssize_t count = read(pipe, buffer.data(), buffer.size());
    const std::string_view text(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    for (const std::string& name : split(text, "\n")) {
        // The command can write anything here, so only what the rules do block is believed.
        const bool blocked = contains(rules.blocked_modules, name);
        const bool unlisted =
            rules.allowed_modules && !contains(*rules.allowed_modules, name) && is_word(name, "_.-/@");
        if (blocked || unlisted) {
            const std::string key = "languages." + word_for(language);
            recorder.record({DenialKind::module,
                             name,
                             {},
                             blocked ? Rule(key + ".blocked_modules", name)
                                     : Rule(key + ".allowed_modules", "not in the list"),
                             "--allow-module " + name});
        }
    }
}

} // namespace agtsbx
