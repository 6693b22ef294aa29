#include "workspace/layer/comparison.h"

#include "base/paths.h"
#include "workspace/layer/disk.h"

#include <set>
#include <sys/xattr.h>

namespace agtsbx {
namespace {

bool is_after(const timespec& time, Moment moment) {
    return time.tv_sec * 1'000'000'000 + time.tv_nsec > moment.time_ns;
}

/// Overlayfs marks what it has copied up from below.
bool was_copied_up(const Item& item) {
    return lgetxattr(item.location.c_str(), "user.overlay.origin", nullptr, 0) >= 0;
}

bool is_same_as_below(const Change& change) {
    if (!change.before || !change.after) {
        return !change.before && !change.after;
    }
    return change.is_folder() ? plain_mode(change.before->status) == plain_mode(change.after->status)
                              : have_same_content(*change.before, *change.after);
}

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
        /// What is below may have arrived since it was written, whatever its own times say.
        bool may_be_newer_below = false;
        bool has_changed_below = false; ///< An entry was made or removed there since the run's start.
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

    LayerContents contents;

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
        Fd inner =
            change.is_folder() ? open_without_links(name, O_PATH | O_DIRECTORY, place.own.get()) : Fd();
        const bool masks = place.masked_at || !inner || is_opaque(inner.get());
        change.note = note_for(change, masks, place, own && S_ISCHR(own->st_mode));
        const bool keeps_folder = change.was_folder() && change.is_folder();
        const bool is_same = is_same_as_below(change);
        // A folder is copied up with the mode that it had then, which is no wish to set that again.
        const bool is_unchanged = keeps_folder
                                      ? plain_mode(own.value_or(FileStatus{})) == change.note.base.mode
                                      : is_same && change.note.base.matches(change.before);
        change.is_redundant = is_same && !is_unchanged;
        if (!is_unchanged) {
            contents.changes.push_back(change);
        }
        contents.notes[change.path] = change.note;
        if (masks && !place.masked_at) {
            // What is gone from below is not walked, and may come back.
            const auto [first, last] = entries_beneath(old_notes_, change.path);
            contents.notes.insert(first, last);
        }
        if (change.was_folder() || change.is_folder()) {
            compare_folder(place_within(place, change, std::move(inner)));
        }
        if (is_unchanged && (!change.after || (keeps_folder ? !masks : !place.masked_at))) {
            contents.unchanged.push_back(change.path);
        }
    }

    [[nodiscard]] Place place_within(const Place& place, const Change& change, Fd own) const {
        const Note& note = change.note;
        const auto known = old_notes_.find(change.path);
        const bool is_real = change.was_folder() && change.before.value_or(Item()).is_in_base;
        const FileStatus below = is_real ? change.before.value_or(Item()).status : FileStatus{};
        const Moment moment = place.masked_at.value_or(now_);
        // All that a folder hid got its notes when it began to. And moving a folder leaves its entries'
        // times.
        const bool had_masked = known != old_notes_.end() && known->second.masks;
        const bool was_moved =
            is_after(below.st_ctim, moment) && (note.masks || !is_after(below.st_mtim, moment));
        return {change.path + "/",
                std::move(own),
                place.below.enter(name_of(change.path)),
                note.masks ? std::optional(note.moment) : std::nullopt,
                place.levels_left - 1,
                place.may_be_newer_below || had_masked || was_moved,
                is_after(below.st_mtim, moment)};
    }

    /// A path is first seen after its run. If it may have changed since the start, nobody knows what the run
    /// saw.
    [[nodiscard]] Note note_for(const Change& change, bool masks, const Place& place,
                                bool is_whiteout) const {
        const Moment moment = place.masked_at.value_or(now_);
        if (const auto known = old_notes_.find(change.path); known != old_notes_.end()) {
            return {known->second.base, masks && !known->second.masks ? moment : known->second.moment, masks};
        }
        bool is_unknown = false;
        if (!change.before) {
            is_unknown =
                is_whiteout || (place.has_changed_below && change.after && was_copied_up(*change.after));
        } else if (change.before->is_in_base) {
            const bool keeps_mode = change.after && change.is_folder() &&
                                    plain_mode(change.after->status) == plain_mode(change.before->status);
            is_unknown =
                !keeps_mode && (place.may_be_newer_below || is_after(change.before->status.st_ctim, moment));
        }
        return {is_unknown ? Version::lost() : Version::of(change.before), moment, masks};
    }

    std::string upper_;
    Moment now_;
    const Notes& old_notes_;
};

} // namespace

LayerContents compare_layer(const std::string& upper, const Strings& below, Moment now, const Notes& notes) {
    Comparison comparison(upper, now, notes);
    Fd top(check(open_without_links(upper, O_PATH | O_DIRECTORY).release(), "open {}", upper));
    const bool has_changed = is_after(status_of(below.back()).value_or(FileStatus{}).st_mtim, now);
    comparison.compare_folder(
        {"", std::move(top), OverlayFolder(below), std::nullopt, deepest_folder, false, has_changed});
    return std::move(comparison.contents);
}

} // namespace agtsbx
