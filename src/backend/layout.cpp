#include "backend/layout.h"

#include "base/digest.h"
#include "base/embedded.h"
#include "base/paths.h"

namespace agtsbx {
namespace {

using Kind = Node::Kind;

std::string as_in_mountinfo(const std::string& path) {
    std::string escaped;
    for (const char byte : path) {
        escaped += contains(std::string_view(" \t\n\\"), byte)
                       ? fmt::format("\\{:03o}", static_cast<int>(byte))
                       : std::string(1, byte);
    }
    return escaped;
}

} // namespace

bool is_made_by_engine(const std::string& path, const Node& node) {
    const bool is_standard = node.kind == Kind::link || node.kind == Kind::terminals ||
                             (node.kind == Kind::device && node.why.origin.empty());
    return is_within(path, "/proc") || (is_within(path, "/dev") && is_standard);
}

bool has_mounts_beneath(const std::string& folder) {
    static const Strings lines = split(peek_file("/proc/self/mountinfo").value_or(""), "\n");
    constexpr std::size_t mount_point = 4;
    return std::ranges::any_of(lines, [prefix = as_in_mountinfo(folder) + "/"](const std::string& line) {
        const Strings fields = split(line);
        return fields.size() > mount_point && fields[mount_point].starts_with(prefix);
    });
}

Layout::Layout(const Plan& plan) : plan_(plan) {
    if (plan.backend.has_image) {
        own_folders_[plan.places.own] = "own";
        mounts_.push_back({plan.places.own, "own"});
    } else {
        own_folders_["/"] = "rootfs";
        files_["rootfs/proc"] = files_["rootfs/dev"] = {S_IFDIR | 0755, ""};
    }
    files_[own_folders_.begin()->second] = {S_IFDIR | 0755, ""};
    for (const auto& [path, node] : plan.view.nodes()) {
        if (!is_made_by_engine(path, node) && node.kind != Kind::device) {
            add(path, node);
        }
    }
}

std::optional<std::string> Layout::place_of(const std::string& path) const {
    const auto* below = plan_.view.provider_of(parent_of(path));
    const auto folder = own_folders_.find(below != nullptr          ? below->first
                                          : plan_.backend.has_image ? plan_.places.own
                                                                    : "/");
    if (folder == own_folders_.end() || !is_within(path, folder->first)) {
        return std::nullopt;
    }
    return folder->second + rebase(path, folder->first, "/");
}

std::string Layout::add_part(const File& file) {
    std::string name = fmt::format("parts/{}", mounts_.size());
    files_[name] = file;
    return name;
}

void Layout::add(const std::string& path, const Node& node) {
    const std::optional<std::string> place = place_of(path);
    std::optional<File> file;
    if (node.kind == Kind::file) {
        file = {S_IFREG | ((node.status.st_mode & S_IXUSR) != 0 ? 0555U : 0444U), node.source};
    } else if (node.kind == Kind::shim) {
        file = {S_IFREG | 0555, embedded_file("agtsbx-shim")};
    } else if (node.kind == Kind::link) {
        file = {S_IFLNK, node.source};
    }
    if (place) {
        const mode_t folder_mode =
            node.kind == Kind::temporary ? 01777 : 0755; // runc gives a tmpfs the mode of its mount point.
        files_[*place] = file.value_or(File{node.is_folder ? S_IFDIR | folder_mode : S_IFREG | 0444U, ""});
    }
    if ((place && file) || node.kind == Kind::folder) {
        return;
    }
    // An engine follows a link where it should mount on it.
    const bool covers_link =
        node.optional && read_link(plan_.view.source_of(parent_of(path)).value_or("") + "/" + name_of(path));
    if (node.kind == Kind::link) {
        not_held_.push_back(fmt::format("the link {} to {}", path, node.source));
    } else if (covers_link && node.kind == Kind::pinned) {
        throw Refusal(Reason::backend_unsupported,
                      "{} is a link that has to stay as it is ({}), and this engine cannot hold that", path,
                      node.why.text());
    } else if (covers_link) {
        not_held_.push_back(fmt::format("the cover on the link {} ({})", path, node.why.text()));
    } else {
        mounts_.push_back(file ? Mount{path, add_part(*file)} : mount_for(path, node));
    }
}

Layout::Mount Layout::mount_for(const std::string& path, const Node& node) {
    if (node.kind == Kind::temporary) {
        // Docker's tmpfs is gone before anything could be copied from it.
        const bool is_out = path == plan_.places.out;
        if (is_out) {
            files_["out"] = {S_IFDIR | 0777, ""};
        }
        return {path, is_out ? "out" : "", true, node.executable};
    }
    if (node.kind == Kind::hidden) {
        return {path, add_part({node.is_folder ? mode_t{S_IFDIR} : mode_t{S_IFREG}, ""})};
    }
    if (node.kind == Kind::veil) {
        return {path, own_folders_[path] = add_part({S_IFDIR | 0111, ""})};
    }
    if (const std::optional<std::string> source = plan_.view.source_of(path);
        source && (node.kind == Kind::host || node.kind == Kind::pinned)) {
        return {path, *source, node.writable, node.executable};
    }
    throw Refusal(Reason::backend_unsupported, "this engine cannot hold {} ({})", path, node.why.text());
}

std::string Layout::digest() const {
    std::string all;
    for (const auto& [path, file] : files_) {
        all += fmt::format("{} {} {}\n", sha256(path), file.mode, sha256(file.content));
    }
    return sha256(all);
}

void Layout::write_files(const std::string& folder) const {
    const mode_t callers_mask = umask(0);
    for (const auto& [name, file] : files_) {
        const std::string path = join_path(folder, name);
        make_folders(S_ISDIR(file.mode) ? path : parent_of(path), 0755);
        if (S_ISLNK(file.mode)) {
            check(symlink(std::string(file.content).c_str(), path.c_str()), "make {}", path);
        } else if (S_ISREG(file.mode)) {
            create_file(AT_FDCWD, path, file.content, file.mode & 0777);
        }
    }
    umask(callers_mask);
    // The inner ones first, while they can still be reached.
    for (auto each = files_.rbegin(); each != files_.rend(); ++each) {
        const std::string path = join_path(folder, each->first);
        check(S_ISDIR(each->second.mode) ? chmod(path.c_str(), each->second.mode & 07777) : 0,
              "set the mode of {}", path);
    }
}

} // namespace agtsbx
