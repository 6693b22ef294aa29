#pragma once

// What the files that define profile keys share.

#include "model/profile.h"
#include "policy/yaml/setting.h"

#include <functional>
#include <set>
#include <tuple>

namespace agtsbx {

/// One setting on its way into a profile.
struct SettingChange {
    Profile& profile;
    const Setting& setting;
    const std::string& home;
};

using Apply = std::function<void(const SettingChange&)>;

struct ProfileKey {
    std::string name;
    Apply apply;
};

inline void note_inert(const SettingChange& change, std::string_view reason) {
    change.profile.inert_keys.push_back({change.setting.key(), change.setting.origin(), std::string(reason)});
}

/// A key that changes nothing. Its value is still checked, so that a mistake shows today.
template <typename Check>
Apply inert(Check check_value, std::string_view reason) {
    return [=](const SettingChange& change) {
        std::ignore = std::invoke(check_value, change.setting);
        note_inert(change, reason);
    };
}

/// Adds those of the setting's items that the list lacks.
template <typename Value, typename Parse>
void add_names(std::vector<Value>& names, const Setting& setting, const Parse& parse) {
    std::set<Value> known(names.begin(), names.end());
    for (const std::string& text : setting.texts()) {
        if (Value name = parse(text); known.insert(name).second) {
            names.push_back(std::move(name));
        }
    }
}

[[nodiscard]] std::vector<ProfileKey> language_keys(Language language);
/// Quotas, monitors and kill switches.
[[nodiscard]] std::vector<ProfileKey> oversight_keys();

} // namespace agtsbx
