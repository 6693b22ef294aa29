#include "workspace/layer/change.h"

#include "base/digest.h"
#include "base/units.h"

namespace agtsbx {
namespace {

Fd open_item(const Item& item) {
    return open_without_links(item.location, O_RDONLY | O_NONBLOCK);
}

/// A commit or an editor may replace a file between the look at it and the reading.
bool is_still_there(const Item& item) {
    const std::optional<FileStatus> now = link_status_of(item.location);
    return now && stamp_of(*now) == stamp_of(item.status);
}

std::string digest_of(const Item& item) {
    constexpr std::size_t largest = 4 * mib;
    const bool is_small =
        S_ISREG(item.status.st_mode) && static_cast<std::size_t>(item.status.st_size) <= largest;
    const Fd file = is_small ? open_item(item) : Fd();
    const std::optional<std::string> content =
        file ? read_up_to(file.get(), largest + 1) : read_link(item.location);
    return content && is_still_there(item) ? sha256(*content) : "";
}

} // namespace

Version Version::of(const std::optional<Item>& item) {
    if (!item || item->is_folder()) {
        return {item ? plain_mode(item->status) : 0};
    }
    return {plain_mode(item->status), stamp_of(item->status), digest_of(*item)};
}

bool Version::is_same_as(const Version& other) const {
    return mode == other.mode &&
           (S_ISDIR(mode) || stamp == other.stamp || (!digest.empty() && digest == other.digest));
}

bool Version::matches(const std::optional<Item>& item) const {
    if (!item || mode != plain_mode(item->status)) {
        return !item && mode == 0;
    }
    return item->is_folder() || stamp == stamp_of(item->status) ||
           (!digest.empty() && digest == digest_of(*item));
}

void to_json(Json& json, const Version& version) {
    json = Json::array({version.mode, version.stamp, version.digest});
}

void from_json(const Json& json, Version& version) {
    version = {json.at(0).get<mode_t>(), json.at(1).get<std::string>(), json.at(2).get<std::string>()};
}

Changes without_redundant(Changes changes) {
    std::erase_if(changes, [](const Change& change) { return change.is_redundant; });
    return changes;
}

bool collides(const Change& change, const WrittenPaths& written) {
    const bool makes_folder = change.is_folder() && (!change.was_folder() || change.is_redundant);
    if (const auto same = written.find(change.path);
        same != written.end() && !(same->second && makes_folder)) {
        return true;
    }
    for (std::size_t slash = 0; (slash = change.path.find('/', slash + 1)) != std::string::npos;) {
        if (const auto above = written.find(change.path.substr(0, slash));
            above != written.end() && !above->second) {
            return true;
        }
    }
    const auto [first, last] = entries_beneath(written, change.path);
    return !change.is_folder() && first != last;
}

std::vector<ChangedPath> changed_paths(const Changes& changes) {
    std::vector<ChangedPath> paths;
    for (const Change& change : changes) {
        const bool is_folder = change.after ? change.is_folder() : change.was_folder();
        paths.push_back({change.path + (is_folder ? "/" : ""), !change.after   ? ChangeKind::deleted
                                                               : change.before ? ChangeKind::modified
                                                                               : ChangeKind::added});
    }
    return paths;
}

mode_t plain_mode(const FileStatus& status) {
    return status.st_mode & (S_IFMT | 0777 | (S_ISDIR(status.st_mode) ? S_ISVTX : 0));
}

std::string stamp_of(const FileStatus& status) {
    return fmt::format("{} {} {}.{} {}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                       status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

std::string stamp_but_ctime(FileStatus status) {
    status.st_ctim = {};
    return stamp_of(status);
}

bool have_same_content(const Item& one, const Item& other) {
    if (plain_mode(one.status) != plain_mode(other.status) || one.status.st_size != other.status.st_size) {
        return false;
    }
    if (!S_ISREG(one.status.st_mode)) {
        return read_link(one.location) == read_link(other.location) && is_still_there(one);
    }
    const Fd first = open_item(one);
    const Fd second = open_item(other);
    while (first && second) {
        const std::string piece = read_up_to(first.get(), mib);
        if (piece != read_up_to(second.get(), mib)) {
            return false;
        }
        if (piece.empty()) {
            return is_still_there(one);
        }
    }
    return false;
}

} // namespace agtsbx
