#include "workspace/layer/working_copy.h"

#include "base/paths.h"
#include "os/mounts.h"
#include "workspace/layer/disk.h"
#include "workspace/layer/layer_writer.h"

#include <sched.h>
#include <sys/utsname.h>
#include <sys/xattr.h>
#include <thread>
#include <tuple>

namespace agtsbx {
namespace {

/// For each path in the copy, its mode and stamp as it was made.
using Manifest = std::map<std::string, std::pair<mode_t, std::string>>;

/// Before 5.19 overlayfs takes no idmapped layer, which root's sandbox needs.
bool has_idmapped_layers() {
    utsname names{};
    uname(&names);
    return strverscmp(names.release, "5.19") >= 0;
}

void copy_folder(const OverlayFolder& from, int to, const std::string& prefix, const Strings& left_out,
                 Manifest& manifest) {
    for (const std::string& name : from.names()) {
        const std::optional<Item> item = from.find(name);
        if (!item || !is_ordinary(item->status) || (item->is_in_base && contains(left_out, item->location))) {
            continue;
        }
        const FileStatus& status = item->status;
        if (item->is_folder()) {
            check(std::ranges::count(prefix, '/') < deepest_folder ? mkdirat(to, name.c_str(), 0700)
                                                                   : (errno = ENAMETOOLONG, -1),
                  "copy {}", item->location);
            copy_folder(from.enter(name), open_without_links(name, O_PATH | O_DIRECTORY, to).get(),
                        prefix + name + "/", left_out, manifest);
            check(fchmodat(to, name.c_str(), status.st_mode & 01777, 0), "copy {}", item->location);
        } else {
            copy_entry(item->location, status.st_mode, to, name);
        }
        const std::array<timespec, 2> times = {status.st_atim, status.st_mtim};
        check(geteuid() == 0 ? fchownat(to, name.c_str(), status.st_uid, status.st_gid, AT_SYMLINK_NOFOLLOW)
                             : 0,
              "copy {}", item->location);
        utimensat(to, name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
        const FileStatus made = link_status_of(name, to).value_or(FileStatus{});
        manifest[prefix + name] = {plain_mode(made), stamp_of(made)};
    }
}

/// Takes each path that is still there off the manifest.
void find_changes(const OverlayFolder& folder, const std::string& prefix, Manifest& manifest,
                  Changes& changes) {
    for (const std::string& name : folder.names()) {
        const std::optional<Item> item = folder.find(name);
        if (!item || !is_ordinary(item->status)) {
            continue;
        }
        const auto made = manifest.extract(prefix + name);
        if (made.empty() || made.mapped().first != plain_mode(item->status) ||
            (!item->is_folder() && made.mapped().second != stamp_of(item->status))) {
            changes.push_back({prefix + name, std::nullopt, item, {}});
        }
        if (item->is_folder() && std::ranges::count(prefix, '/') < deepest_folder) {
            find_changes(folder.enter(name), prefix + name + "/", manifest, changes);
        }
    }
}

} // namespace

bool can_overlay(const std::string& own_folder, const std::string& workspace) {
    // Without attributes overlayfs mounts, and then fails to replace a folder.
    const char* attribute = "user.agtsbx";
    if (setxattr(own_folder.c_str(), attribute, "", 0, 0) != 0 ||
        removexattr(own_folder.c_str(), attribute) != 0 || (geteuid() == 0 && !has_idmapped_layers())) {
        return false;
    }
    const std::string trial = own_folder + "/trial";
    const auto open_folder = [](const std::string& path) {
        return Fd(check(open(path.c_str(), O_PATH | O_CLOEXEC), "open {}", path));
    };
    bool works = false;
    try {
        make_folders(trial + "/upper", 0700);
        make_folders(trial + "/work", 0700);
        works = in_own_user_namespace(CLONE_NEWNS, [&] {
            std::ignore = new_overlay({open_folder(workspace).get()}, open_folder(trial + "/upper").get(),
                                      open_folder(trial + "/work").get());
        });
    } catch (const SystemError&) {
        works = false;
    }
    remove_tree(AT_FDCWD, trial);
    return works && !is_within(own_folder, workspace);
}

void make_working_copy(const std::string& own_folder, const Strings& roots, const Strings& left_out) {
    const std::string tree = own_folder + "/tree";
    const FileStatus top = status_of(own_folder + "/upper").value_or(FileStatus{});
    check(mkdir(tree.c_str(), top.st_mode & 0777), "make {}", tree);
    check(geteuid() == 0 ? chown(tree.c_str(), top.st_uid, top.st_gid) : 0, "make {}", tree);
    Manifest manifest;
    copy_folder(OverlayFolder(roots), open_without_links(tree, O_PATH | O_DIRECTORY).get(), "", left_out,
                manifest);
    save_record(own_folder + "/manifest",
                {{"paths", std::vector<Manifest::value_type>(manifest.begin(), manifest.end())}},
                Durability::crash);
    // Files are stamped by a coarse clock, and a write has to get a later stamp than the copy.
    std::this_thread::sleep_for(Milliseconds(10));
}

void absorb_working_copy(const std::string& own_folder, const Strings& roots) {
    if (const Json record = load_record(own_folder + "/manifest"); !record.is_null()) {
        Manifest manifest;
        for (const Json& entry : record.at("paths")) {
            manifest[entry.at(0)] = entry.at(1).get<Manifest::mapped_type>();
        }
        const OverlayFolder tree({own_folder + "/tree"});
        Changes changes;
        find_changes(tree, "", manifest, changes);
        for (const auto& [path, made] : manifest) {
            changes.push_back({path, std::nullopt, std::nullopt, {}});
        }
        LayerWriter(roots.front(), {roots.begin() + 1, roots.end()}).apply(changes, tree);
        check(unlink((own_folder + "/manifest").c_str()), "finish with the copy in {}", own_folder);
    }
    if (link_status_of(own_folder + "/tree")) {
        throw_away(own_folder + "/tree");
    }
}

} // namespace agtsbx
