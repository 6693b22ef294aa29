#include "base/resolve.h"

#include "base/files.h"
#include "base/paths.h"

#include <unordered_map>

namespace agtsbx {
namespace {

using Links = std::unordered_map<std::string, std::optional<std::string>>;

std::optional<Links>& remembered_links() {
    thread_local std::optional<Links> links;
    return links;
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

std::optional<std::string> host_link(const std::string& path) {
    std::optional<Links>& links = remembered_links();
    if (!links) {
        return read_link(path);
    }
    const auto [known, is_new] = links->try_emplace(path);
    if (is_new) {
        known->second = read_link(path);
    }
    return known->second;
}

Resolution resolve(std::string_view path) {
    return resolve(path, host_link);
}

} // namespace agtsbx
