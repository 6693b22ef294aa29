#include "os/resolve.h"

#include "base/paths.h"
#include "os/files.h"

#include <unordered_map>

namespace agtsbx {
namespace {

struct CachedPath {
    std::optional<FileStatus> status;
    std::optional<std::string> target;
};

using Links = std::unordered_map<std::string, CachedPath>;

std::optional<Links>& remembered_links() {
    thread_local std::optional<Links> links;
    return links;
}

const CachedPath& look_once(Links& links, const std::string& path) {
    const auto [known, is_new] = links.try_emplace(path);
    CachedPath& cached = known->second;
    if (const auto parent = is_new ? links.find(parent_of(path)) : links.end();
        is_new && (parent == links.end() || parent == known || parent->second.status)) {
        cached.status = link_status_of(path);
        cached.target = cached.status && S_ISLNK(cached.status->st_mode) ? read_link(path) : std::nullopt;
    }
    return cached;
}

} // namespace

Resolution resolve(std::string_view path, const LinkReader& read) {
    constexpr std::size_t most_links = 40;
    Resolution resolution{"/", {}};
    Strings names_left;
    const auto put_in_front = [&](std::string_view more) {
        const Strings names = split(more, "/");
        names_left.insert(names_left.end(), names.rbegin(), names.rend());
    };
    put_in_front(path);
    while (!names_left.empty()) {
        const std::string name = std::move(names_left.back());
        names_left.pop_back();
        if (name == "." || name == "..") {
            resolution.path = name == "." ? resolution.path : parent_of(resolution.path);
            continue;
        }
        std::string next = join_path(resolution.path, name);
        const std::optional<std::string> target =
            resolution.links.size() < most_links ? read(next) : std::nullopt;
        if (!target) {
            resolution.path = std::move(next);
            continue;
        }
        resolution.links.push_back({next, *target});
        if (target->starts_with('/')) {
            resolution.path = "/";
        }
        put_in_front(*target);
    }
    return resolution;
}

LinkMemory::LinkMemory() {
    remembered_links().emplace();
}

LinkMemory::~LinkMemory() {
    remembered_links().reset();
}

std::optional<FileStatus> host_status(const std::string& path) {
    std::optional<Links>& links = remembered_links();
    return links ? look_once(*links, path).status : link_status_of(path);
}

std::optional<std::string> host_link(const std::string& path) {
    std::optional<Links>& links = remembered_links();
    return links ? look_once(*links, path).target : read_link(path);
}

Resolution resolve(std::string_view path) {
    return resolve(path, host_link);
}

} // namespace agtsbx
