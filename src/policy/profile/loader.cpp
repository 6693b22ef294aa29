#include "policy/profile/loader.h"

#include "base/embedded.h"
#include "base/paths.h"
#include "os/files.h"
#include "policy/profile/keys.h"
#include "policy/yaml/yaml_image.h"

namespace agtsbx {
namespace {

constexpr std::string_view built_in_names = "low medium high build";
constexpr std::size_t longest_chain = 32;

struct Source {
    std::string file; ///< An absolute path; for a built-in profile, a bare file name.
    std::optional<FileId> id;
    std::string name; ///< What it was found as, if it was found by name.
};

bool has_yaml_ending(const std::string& name) {
    const std::string lower = lowercase(name);
    return lower.ends_with(".yaml") || lower.ends_with(".yml");
}

/// "Medium" and "medium-risk" are both "medium".
std::string short_name(const std::string& name) {
    const std::string lower = lowercase(trim(name));
    const std::string stem = lower.ends_with("-risk") ? lower.substr(0, lower.rfind('-')) : lower;
    return is_built_in_profile(stem) ? stem : name;
}

Source built_in(const std::string& name) {
    const bool is_level = contains(split(enum_words<RiskLevel>), name);
    return {name + (is_level ? "-risk.yaml" : ".yaml"), std::nullopt, name};
}

const Setting* find_setting(const std::vector<Setting>& settings, std::string_view key) {
    const auto found = std::ranges::find(settings, key, &Setting::key);
    return found == settings.end() ? nullptr : &*found;
}

class Loader {
public:
    explicit Loader(const ProfileSearch& search) : search_(search) {}

    [[nodiscard]] Source locate(const std::string& reference, const std::string& folder) const {
        if (!names_profile_file(reference)) {
            return find_by_name(short_name(reference));
        }
        const std::string file = join_path(folder, expand_tilde(reference, search_.home));
        const std::optional<FileStatus> status = status_of(file);
        if (!status) {
            throw InputError("cannot read the profile {}: {}", file, describe_errno(errno));
        }
        return {file, id_of(*status), ""};
    }

    Profile load(const Source& source) {
        const YamlPointer document =
            source.id
                ? parse_yaml(read_named_file(source.file, "the profile", largest_yaml_bytes), source.file)
                : unpack_yaml(embedded_file(source.file + ".image"));
        const std::vector<Setting> settings = read_settings(document, source.file, profile_key_names());
        chain_.push_back(source);
        Profile profile = load_base(source, settings);
        chain_.pop_back();

        profile.name = name_of(source.file).substr(0, name_of(source.file).rfind('.'));
        profile.description.clear();
        apply_settings(profile, settings, search_.home);
        if (source.name != "defaults") {
            profile.files.push_back(source.file);
        }
        return profile;
    }

private:
    [[nodiscard]] Source find_by_name(const std::string& name) const {
        for (const std::string& folder : search_.folders) {
            for (const char* ending : {"-risk.yaml", "-risk.yml", ".yaml", ".yml"}) {
                const std::string file = join_path(folder, name + ending);
                const std::optional<FileStatus> status = status_of(file);
                // A file that replaces "medium" can extend the "medium" that it replaces.
                if (status && !(is_built_in_profile(name) && is_replacing(name, id_of(*status)))) {
                    return {file, id_of(*status), name};
                }
            }
        }
        if (!is_built_in_profile(name)) {
            const Strings names = profile_names(search_);
            throw InputError("there is no profile named {}; did you mean '{}'? (A file needs a slash or a "
                             ".yaml ending.)",
                             quote(name), nearest(name, names));
        }
        return built_in(name);
    }

    [[nodiscard]] bool is_replacing(const std::string& name, FileId id) const {
        const auto loading = std::ranges::find(chain_, std::optional(id), &Source::id);
        return loading != chain_.end() && std::all_of(loading + 1, chain_.end(), [&](const Source& later) {
                   return later.name == name;
               });
    }

    Profile load_base(const Source& source, const std::vector<Setting>& settings) {
        if (const Setting* extends = find_setting(settings, "extends")) {
            return load(
                at_place(extends->origin() + ": extends", [&] { return locate_base(*extends, source); }));
        }
        if (!source.id) {
            return source.name == "defaults" ? Profile() : load(built_in("defaults"));
        }
        // A file that extends nothing is completed from its level, so that it cannot forget a limit.
        const bool replaces_built_in = is_built_in_profile(source.name);
        std::string base = replaces_built_in ? source.name : "medium";
        if (const Setting* level = find_setting(settings, "risk_level");
            level != nullptr && !replaces_built_in) {
            base = at_place(level->origin() + ": risk_level",
                            [&] { return word_for(parse_enum<RiskLevel>(level->text())); });
        }
        Profile profile = load(built_in(base));
        if (replaces_built_in) {
            forget_replaced_lists(profile, settings);
        }
        return profile;
    }

    [[nodiscard]] Source locate_base(const Setting& extends, const Source& source) const {
        Source base = locate(extends.text(), parent_of(source.file));
        if (std::ranges::any_of(chain_, [&](const Source& earlier) {
                return base.id ? earlier.id == base.id : earlier.file == base.file;
            })) {
            Strings files;
            std::ranges::transform(chain_, std::back_inserter(files), &Source::file);
            throw InputError("a cycle: {} -> {}", join(files, " -> "), base.file);
        }
        if (base.id && chain_.size() >= longest_chain) {
            throw InputError("the chain is too deep: the limit is {} levels", longest_chain);
        }
        return base;
    }

    /// Someone who copies a built-in profile and deletes an item from a list means it to be gone.
    static void forget_replaced_lists(Profile& profile, const std::vector<Setting>& settings) {
        if (find_setting(settings, "commands.deny") != nullptr) {
            std::erase_if(profile.denied_commands,
                          [](const CommandRule& rule) { return rule.key == "commands.deny"; });
        }
        if (find_setting(settings, "commands.shell_tools") != nullptr) {
            profile.shell_tools.clear();
        }
        if (find_setting(settings, "filesystem.hide") != nullptr) {
            profile.hidden_patterns.clear();
        }
        for (auto& [language, rules] : profile.languages) {
            if (find_setting(settings, "languages." + word_for(language) + ".blocked_modules") != nullptr) {
                rules.blocked_modules.clear();
            }
        }
    }

    const ProfileSearch& search_;
    std::vector<Source> chain_;
};

} // namespace

bool names_profile_file(const std::string& reference) {
    return contains(reference, '/') || has_yaml_ending(reference);
}

bool is_built_in_profile(const std::string& name) {
    return contains(split(built_in_names), name);
}

bool is_replaced_profile(const std::string& name, const ProfileSearch& search) {
    return Loader(search).locate(name, search.current_folder).id.has_value();
}

Profile load_profile(const std::string& reference, const ProfileSearch& search) {
    Loader loader(search);
    return loader.load(loader.locate(reference, search.current_folder));
}

Strings profile_names(const ProfileSearch& search) {
    Strings found;
    for (const std::string& folder : search.folders) {
        for (const FolderEntry& entry : list_folder(folder)) {
            if (has_yaml_ending(entry.name) && !entry.name.starts_with('.')) {
                found.push_back(short_name(entry.name.substr(0, entry.name.rfind('.'))));
            }
        }
    }
    std::ranges::sort(found);
    Strings names = split(built_in_names);
    for (const std::string& name : found) {
        add_once(names, name);
    }
    return names;
}

} // namespace agtsbx
