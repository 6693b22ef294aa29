#include "workspace/change.h"

#include "base/digest.h"
#include "base/units.h"

namespace agtsbx {
namespace {

Fd open_item(const Item& item) {
    return open_without_links(item.location, O_RDONLY | O_NONBLOCK);
}

std::string digest_of(const Item& item) {
    constexpr std::size_t largest = 4 * mib;
    if (S_ISLNK(item.status.st_mode)) {
        return sha256(read_link(item.location).value_or(""));
    }
    const bool is_small =
        S_ISREG(item.status.st_mode) && static_cast<std::size_t>(item.status.st_size) <= largest;
    const Fd file = is_small ? open_item(item) : Fd();
    return file ? sha256(read_up_to(file.get(), largest + 1)) : "";
}

} // namespace

Version Version::of(const std::optional<Item>& item) {
    if (!item || item->is_folder()) {
        return {item ? plain_mode(item->status) : 0};
    }
    return {plain_mode(item->status), stamp_of(item->status), digest_of(*item)};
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

std::vector<ChangedPath> changed_paths(const Changes& changes) {
    std::vector<ChangedPath> paths;
    for (const Change& change : changes) {
        const bool is_folder = change.after ? change.is_folder() : change.was_folder();
        paths.push_back({change.path + (is_folder ? "/" : ""), !change.before ? ChangeKind::added
                                                               : change.after ? ChangeKind::modified
                                                                              : ChangeKind::deleted});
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

bool have_same_content(const Item& one, const Item& other) {
    if (plain_mode(one.status) != plain_mode(other.status) || one.status.st_size != other.status.st_size) {
        return false;
    }
    if (!S_ISREG(one.status.st_mode)) {
        return read_link(one.location) == read_link(other.location);
    }
    const Fd first = open_item(one);
    const Fd second = open_item(other);
    while (first && second) {
        const std::string piece = read_up_to(first.get(), mib);
        if (piece != read_up_to(second.get(), mib)) {
            return false;
        }
        if (piece.empty()) {
            return true;
        }
    }
    return false;
}

} // namespace agtsbx
