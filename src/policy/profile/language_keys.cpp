#include "policy/profile/key_table.h"

namespace agtsbx {
namespace {

void add_allowed_modules(LanguageRules& rules, const Setting& setting) {
    if (const Strings names = setting.texts(); names.size() == 1 && lowercase(names.front()) == "all") {
        rules.allowed_modules.reset();
        return;
    }
    Strings names = rules.allowed_modules.value_or(Strings());
    add_names(names, setting, parse_module_name);
    rules.allowed_modules = names;
}

void unblock_modules(LanguageRules& rules, const Setting& setting) {
    for (const std::string& name : setting.texts()) {
        allow_module(rules, parse_module_name(name));
    }
}

void require_listed_modules(LanguageRules& rules, const Setting& setting) {
    if (setting.flag() && !rules.allowed_modules) {
        rules.allowed_modules.emplace();
    }
}

} // namespace

std::vector<ProfileKey> language_keys(Language language) {
    std::vector<ProfileKey> keys;
    const std::string section = "languages." + word_for(language) + ".";
    const auto add = [&](const char* name, void (*apply)(LanguageRules&, const Setting&)) {
        keys.push_back({section + name,
                        [=](const SettingChange& c) { apply(c.profile.languages[language], c.setting); }});
    };
    const auto set_restricted = [](LanguageRules& rules, const Setting& s) { rules.restricted = s.flag(); };
    keys.push_back(
        {section + "image", [=](const SettingChange& c) {
             c.profile.languages[language].image = parse_image_name(c.setting.text());
             note_inert(
                 c, "only --backend docker and export k8s use an image; the others use the host's programs");
         }});
    add("enabled", [](LanguageRules& rules, const Setting& s) { rules.enabled = s.sourced(s.flag()); });
    if (language == Language::python || language == Language::node) {
        add("allowed_modules", add_allowed_modules);
        add("interpreter_only", require_listed_modules);
        add("unblocked_modules", unblock_modules);
        add("blocked_modules", [](LanguageRules& rules, const Setting& s) {
            add_names(rules.blocked_modules, s, parse_module_name);
        });
    }
    if (language == Language::node || language == Language::bash) {
        add(language == Language::node ? "restricted" : "restricted_mode", set_restricted);
    }
    return keys;
}

} // namespace agtsbx
