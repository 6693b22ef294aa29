#include "workspace/comparison.h"

#include "base/paths.h"
#include "workspace/disk.h"

#include <set>

namespace agtsbx {
namespace {

class Comparison {
public:
    Comparison(std::string upper, Moment now, const Notes& old_notes)
        : upper_(std::move(upper)), now_(now), old_notes_(old_notes) {}

    /// One folder of the layer, with the same folder below it.
    struct Place {
        std::string prefix;
        Fd own;
        OverlayFolder below;
        std::optional<Moment> masked_at; ///< Set if the layer hides all that is below here.
        int levels_left = deepest_folder;
    };

    void compare_folder(const Place& place) {
        std::set<std::string> names;
        for (FolderEntry& entry :
             place.own ? list_folder(".", place.own.get()) : std::vector<FolderEntry>()) {
            names.insert(std::move(entry.name));
        }
        for (std::string& name : place.masked_at ? place.below.names() : Strings()) {
            names.insert(std::move(name));
        }
        for (const std::string& name : names) {
            compare_entry(place, name);
        }
    }

    Changes changes;
    Notes notes;

private:
    void compare_entry(const Place& place, const std::string& name) {
        Change change{place.prefix + name, place.below.find(name), std::nullopt, {}};
        const std::optional<FileStatus> own =
            place.own ? link_status_of(name, place.own.get()) : std::nullopt;
        if (own && is_ordinary(*own)) {
            change.after = {join_path(upper_, change.path), *own};
        }
        constexpr std::size_t longest_path = 3000;
        if (place.levels_left == 0 || change.path.size() > longest_path) {
            throw InputError("{} lies too deep to be staged: the limits are {} folders and {} bytes; a "
                             "further run can remove it",
                             quote(change.path), deepest_folder, longest_path);
        }
        const bool is_idle = change.before && change.after && !change.is_folder() &&
                             have_same_content(*change.before, *change.after);
        if ((is_idle && !place.masked_at) || (!change.before && !change.after)) {
            unlinkat(place.own.get(), name.c_str(), 0);
            return;
        }

        Fd inner =
            change.is_folder() ? open_without_links(name, O_PATH | O_DIRECTORY, place.own.get()) : Fd();
        const bool masks = place.masked_at || !inner || is_opaque(inner.get());
        change.note = note_for(change, masks, place.masked_at.value_or(now_));
        notes[change.path] = change.note;
        const bool keeps_folder = change.was_folder() && change.is_folder();
        // A folder is copied up with the mode that it had then, which is no wish to set that again.
        const mode_t mode = plain_mode(own.value_or(FileStatus{}));
        const bool differs = keeps_folder ? mode != change.note.base.mode &&
                                                mode != plain_mode(change.before.value_or(Item()).status)
                                          : !is_idle;
        if (differs) {
            changes.push_back(change);
        }
        if (change.was_folder() || change.is_folder()) {
            compare_folder({change.path + "/", std::move(inner), place.below.enter(name),
                            masks ? std::optional(change.note.moment) : std::nullopt, place.levels_left - 1});
        }
        if (keeps_folder && !differs && !masks &&
            unlinkat(place.own.get(), name.c_str(), AT_REMOVEDIR) == 0) {
            notes.erase(change.path);
        }
    }

    [[nodiscard]] Note note_for(const Change& change, bool masks, Moment moment) const {
        if (const auto known = old_notes_.find(change.path); known != old_notes_.end()) {
            return {known->second.base, masks && !known->second.masks ? moment : known->second.moment, masks};
        }
        // The file is first seen after the run. If it has changed since the start, nobody knows what the run
        // saw.
        const timespec changed = change.before ? change.before->status.st_ctim : timespec{};
        const bool is_newer = change.before && change.before->is_in_base && !change.was_folder() &&
                              changed.tv_sec * 1'000'000'000 + changed.tv_nsec > moment.time_ns;
        return {is_newer ? Version::lost() : Version::of(change.before), moment, masks};
    }

    std::string upper_;
    Moment now_;
    const Notes& old_notes_;
};

} // namespace

Changes compare_layer(const std::string& upper, const Strings& below, Moment now, Notes& notes) {
    Comparison comparison(upper, now, notes);
    Fd top(check(open_without_links(upper, O_PATH | O_DIRECTORY).release(), "open {}", upper));
    comparison.compare_folder({"", std::move(top), OverlayFolder(below), std::nullopt});
    notes = std::move(comparison.notes);
    return std::move(comparison.changes);
}

} // namespace agtsbx
