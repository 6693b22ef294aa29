#pragma once

#include "explain/needs.h"
#include "explain/profile_text.h"
#include "policy/profile/loader.h"

namespace agtsbx {

/// The file that `agtsbx learn` writes. It is read before the run, which may be able to change it.
class LearnedProfile {
public:
    /// The path is absolute and free of links. Throws InputError if a file is there that cannot be merged
    /// with.
    LearnedProfile(std::string file, const Host& host);

    /// Adds what the run needed, and those of its options that a profile can hold.
    void take(const PlannedRun& run, const Needs& needs, const Result& result);
    /// Whole or not at all.
    void save() const;

private:
    /// What the file only inherits was not learned, and need not be kept.
    template <typename Value>
    [[nodiscard]] bool is_files_own(const Sourced<Value>& value) const {
        return value.origin.starts_with(file_ + ":");
    }
    void take_base(const Policy& policy);
    void take_limits(const Needs& needs, const Policy& policy);
    void take_network(const Needs& needs, const PlannedRun& run);
    void take_files(const Needs& needs, const PlannedRun& run);
    void take_commands(const Needs& needs, const PlannedRun& run);
    void take_remarks(const PlannedRun& run, const Result& result);
    void add(const char* section, const char* key, const Strings& items);
    /// Relative to the profile if that lies in the workspace too, so that it can be committed with it.
    [[nodiscard]] Strings as_written(const Strings& paths, const PlannedRun& run) const;

    std::string file_;
    ProfileSearch search_;
    ProfileText text_;
    std::optional<Profile> earlier_; ///< What the file amounted to.
};

} // namespace agtsbx
