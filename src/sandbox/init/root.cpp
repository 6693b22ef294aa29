#include "sandbox/init/root.h"

#include "base/embedded.h"
#include "base/paths.h"
#include "base/units.h"
#include "os/kernel.h"
#include "os/mounts.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <tuple>

namespace agtsbx {
namespace {

using Kind = Node::Kind;
using Ground = Node::Ground;

constexpr unsigned inert = kernel::mount_nodev | kernel::mount_noexec;

/// Without these options a tmpfs may take half of the machine's memory, and as many inodes.
Strings temporary_options(Limit bytes) {
    constexpr std::uint64_t spare_inodes = 1024;
    return {"mode=0755", fmt::format("size={}", bytes.value_or(0)),
            fmt::format("nr_inodes={}", bytes ? *bytes / kib + spare_inodes : 0)};
}

Fd make_folder(int parent, const std::string& name, mode_t mode) {
    check(mkdirat(parent, name.c_str(), mode), "make the folder {}", name);
    return Fd(check(openat(parent, name.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC), "open {}", name));
}

// The files that are mounted over others are kept in this folder, which the command cannot enter.
constexpr const char* private_folder_name = "private";
constexpr const char* shim_name = "shim";

const char* closed_name(bool is_folder) {
    return is_folder ? "closed-folder" : "closed-file";
}

std::string generated_name(const Plan& plan, const std::string& path) {
    return fmt::format("file-{}", std::distance(plan.view.nodes().begin(), plan.view.nodes().find(path)));
}

class RootBuilder {
public:
    RootBuilder(const Plan& plan, OwnedMounts& mounts) : plan_(plan), mounts_(mounts) {}

    RootHandles build_at(const std::string& place) {
        const mode_t callers_mask = umask(0);
        root_ = new_filesystem("tmpfs", {"mode=0755"}, kernel::mount_nodev);
        attach_tree(root_.get(), open_without_links(place, O_PATH).get(), "the new root");
        // The command cannot enter this folder, and cannot change its mode on a read-only mount.
        private_folder_ = make_folder(make_folder(root_.get(), plan_.places.own.substr(1), 0755).get(),
                                      private_folder_name, 0);
        // With no permission bits, so that a hidden file fails to open and never reads as empty.
        check(mkdirat(private_folder_.get(), closed_name(true), 0), "make a cover");
        check(mknodat(private_folder_.get(), closed_name(false), S_IFREG, 0), "make a cover");
        handles_.temporary =
            new_filesystem("tmpfs", temporary_options(plan_.limits.temp_bytes.value), kernel::mount_nodev);
        attach_privately(handles_.temporary.get());
        if (mounts_.devices) {
            attach_privately(mounts_.devices.get());
        }
        for (const auto& [path, node] : plan_.view.nodes()) {
            add(path, node);
        }
        if (!handles_.processes) {
            handles_.processes = new_filesystem("proc", {}, inert);
        }
        for (const Fd& veil : veils_) {
            restrict_tree(veil.get(), kernel::mount_read_only, "a blocked folder", false);
        }
        restrict_tree(root_.get(), kernel::mount_read_only, "the new root", false);
        umask(callers_mask);
        return std::move(handles_);
    }

    void enter() const {
        check(fchdir(root_.get()), "enter the new root");
        check(syscall(SYS_pivot_root, ".", "."), "switch to the new root");
        check(umount2(".", MNT_DETACH), "let go of the host's root");
        check(chdir("/"), "enter the new root");
    }

private:
    void add(const std::string& path, const Node& node) {
        const bool creates =
            node.ground == Ground::sealed || (node.ground == Ground::writable && !node.optional);
        if (creates && make_in_place(path, node)) {
            return;
        }
        const int parent = creates ? folder_at(parent_of(path)) : existing_folder(parent_of(path));
        const std::string name = name_of(path);
        bool on_folder = node.is_folder;
        if (creates) {
            const int made =
                on_folder ? mkdirat(parent, name.c_str(), 0755) : mknodat(parent, name.c_str(), S_IFREG, 0);
            check(made != 0 && errno == EEXIST ? 0 : made, "make a mount point at {}", path);
        } else if (const std::optional<FileStatus> there =
                       parent < 0 ? std::nullopt : link_status_of(name, parent)) {
            on_folder = S_ISDIR(there->st_mode);
        } else {
            // The plan has hidden any closed folder that the command could open up, so it cannot get there
            // either.
            check(node.optional && (errno == ENOENT || errno == EACCES) ? 0 : -1, "find {} in the sandbox",
                  path);
            return;
        }
        if (node.kind == Kind::pinned && node.writable && on_folder) {
            pin_folder(parent, name);
            return;
        }
        Fd tree = tree_for(path, node, parent, on_folder);
        attach_tree(tree.get(), parent, path, name);
        if (node.kind == Kind::veil) {
            veils_.push_back(std::move(tree));
        } else if (node.kind == Kind::shim && !shim_mount_) {
            shim_mount_ = std::move(tree); // A copy of it is read-only already.
        } else if (node.kind == Kind::terminals) {
            handles_.terminals = std::move(tree);
        } else if (node.kind == Kind::processes && node.source.empty()) {
            handles_.processes = std::move(tree);
        }
    }

    /// A folder cannot be renamed or removed if it is a mount point anywhere in the namespace. So it is
    /// mounted on out of sight, because a mount in its own place would make each rename into it fail with
    /// EXDEV.
    void pin_folder(int parent, const std::string& name) {
        const Fd copy = restricted_copy(parent, name, kernel::mount_read_only);
        attach_privately(copy.get());
        attach_tree(read_only_copy(closed_name(true)).get(), copy.get(), name);
    }

    /// On the root, which ends up read-only, most nodes need no mount.
    bool make_in_place(const std::string& path, const Node& node) {
        const bool sealed = node.ground == Ground::sealed;
        const std::string name = name_of(path);
        if (node.kind == Kind::folder) {
            std::ignore = folder_at(path);
        } else if (node.kind == Kind::link) {
            const int made = symlinkat(node.source.c_str(), folder_at(parent_of(path)), name.c_str());
            check(made != 0 && errno == EEXIST ? 0 : made, "make the link {}", path);
        } else if (node.kind == Kind::file && sealed) {
            create_file(folder_at(parent_of(path)), name, node.source, mode_of(node));
        } else if (node.kind == Kind::shim && is_within(path, plan_.places.own)) {
            check(linkat(private_folder_.get(), staged_shim(), folder_at(parent_of(path)), name.c_str(), 0),
                  "make {}", path);
        } else if (node.kind == Kind::fifo) {
            check(mkfifoat(folder_at(parent_of(path)), name.c_str(), 0600), "make {}", path);
            handles_.reports = open_without_links(name, O_RDWR | O_NONBLOCK, folder_at(parent_of(path)));
            check(handles_.reports.get(), "open {}", path);
        } else {
            return false;
        }
        return true;
    }

    Fd tree_for(const std::string& path, const Node& node, int parent, bool on_folder) {
        switch (node.kind) {
        case Kind::host: return std::move(mounts_.trees.at(path));
        case Kind::device:
            return mounts_.trees.contains(path) ? std::move(mounts_.trees.at(path)) : device_copy(node);
        case Kind::scratch: return overlay(mounts_.trees.at(path), node);
        case Kind::staged: return staged_workspace(mounts_.trees.at(path), node, plan_.stage.value());
        case Kind::temporary: return temporary_folder(node);
        case Kind::processes:
            return new_filesystem("proc", node.source.empty() ? Strings() : Strings{"subset=pid"}, inert);
        case Kind::terminals: return new_terminals();
        case Kind::pinned:
            return restricted_copy(parent, name_of(path), node.writable ? 0 : kernel::mount_read_only);
        case Kind::veil: return clone_tree(make_folder(private_folder_.get(), next_name(), 0111).get(), path);
        case Kind::shim:
            return shim_mount_ ? clone_tree(shim_mount_.get(), path) : read_only_copy(staged_shim());
        case Kind::hidden: return read_only_copy(closed_name(on_folder));
        case Kind::file: return read_only_copy(staged_file(path, node));
        case Kind::folder:
        case Kind::link:
        case Kind::fifo: break;
        }
        throw SystemError(EROFS, "make " + path + " in a folder of the host's");
    }

    Fd temporary_folder(const Node& node) {
        const mode_t mode = node.source == "tmp" || node.source == "shm" ? 01777 : 0700;
        check(mkdirat(handles_.temporary.get(), node.source.c_str(), mode), "make the folder {}",
              node.source);
        return restricted_copy(handles_.temporary.get(), node.source,
                               node.executable ? 0 : kernel::mount_noexec);
    }

    Fd device_copy(const Node& node) {
        return restricted_copy(mounts_.devices.get(), device_copy_name(node), kernel::mount_read_only);
    }

    Fd overlay(const Fd& lower, const Node& node) {
        attach_privately(lower.get());
        const Fd upper =
            make_folder(handles_.temporary.get(), next_name(), (node.status.st_mode & 0777) | S_IRWXU);
        const Fd work = make_folder(handles_.temporary.get(), next_name(), 0700);
        try {
            return new_overlay({lower.get()}, upper.get(), work.get());
        } catch (const SystemError& error) {
            throw SystemError(error.code(), "lay a scratch layer over " + node.source +
                                                " (overlayfs takes no folder that has mounts beneath it)");
        }
    }

    Fd staged_workspace(const Fd& base, const Node& node, const StageSources& stage) {
        std::vector<int> layers = {mounts_.trees.at(own_layer_key).get(), base.get()};
        if (stage.committed) {
            layers.insert(layers.begin() + 1, mounts_.trees.at(committed_layer_key).get());
        }
        std::ranges::for_each(layers, [this](int tree) { attach_privately(tree); });
        const auto part = [&](const char* name) {
            return Fd(check(openat(layers.front(), name, O_PATH | O_DIRECTORY | O_CLOEXEC), "open {}",
                            node.why.text()));
        };
        Fd tree = stage.by_copy ? clone_tree(part("tree").get(), node.why.text())
                                : new_overlay({layers.begin() + 1, layers.end()}, part("upper").get(),
                                              part("work").get());
        restrict_tree(tree.get(), node.writable ? 0 : kernel::mount_read_only, node.why.text());
        // The sandbox keeps no way to the layers themselves, not even one that it cannot enter.
        for (const int helper : layers) {
            check(umount2(path_of_descriptor(helper).c_str(), MNT_DETACH), "let go of a layer");
        }
        return tree;
    }

    /// A tree has to be attached somewhere before parts of it can be copied.
    void attach_privately(int tree) {
        attach_tree(tree, make_folder(private_folder_.get(), next_name(), 0700).get(), "a helper");
    }

    static Fd restricted_copy(int folder, const std::string& entry, unsigned flags) {
        Fd tree = clone_tree(folder, entry, entry);
        if (flags != 0) {
            restrict_tree(tree.get(), flags, entry);
        }
        return tree;
    }

    Fd read_only_copy(const std::string& staged) {
        return restricted_copy(private_folder_.get(), staged, kernel::mount_read_only);
    }

    static mode_t mode_of(const Node& file) { return (file.status.st_mode & S_IXUSR) != 0 ? 0555 : 0444; }

    std::string staged_file(const std::string& path, const Node& node) {
        std::string name = generated_name(plan_, path);
        create_file(private_folder_.get(), name, node.source, mode_of(node));
        return name;
    }

    const char* staged_shim() {
        if (!std::exchange(has_shim_, true)) {
            create_file(private_folder_.get(), shim_name, embedded_file("agtsbx-shim"), 0555);
        }
        return shim_name;
    }

    std::string next_name() { return std::to_string(names_used_++); }

    /// Opens a folder inside; -1 if it cannot. The descriptor lasts until the next call for another
    /// folder. A parent is mounted before its children are made, so it cannot go stale.
    int existing_folder(const std::string& path) {
        if (path != open_path_ || !open_folder_) {
            open_folder_.reset();
            open_path_ = path;
            open_folder_ = open_without_links("." + path, O_PATH | O_DIRECTORY, root_.get());
        }
        return open_folder_.get();
    }

    /// As existing_folder, but makes what is missing.
    int folder_at(const std::string& path) {
        if (existing_folder(path) < 0 && errno == ENOENT) {
            open_folder_ = make_folder(folder_at(parent_of(path)), name_of(path), 0755);
            open_path_ = path;
        }
        return check(open_folder_.get(), "make the folder {} in the sandbox", path);
    }

    const Plan& plan_;
    OwnedMounts& mounts_;
    RootHandles handles_;
    Fd root_;
    Fd private_folder_;
    Fd shim_mount_;
    std::vector<Fd> veils_;
    std::string open_path_;
    Fd open_folder_;
    unsigned names_used_ = 0;
    bool has_shim_ = false;
};

} // namespace

void clone_remaining_sources(const Plan& plan, OwnedMounts& mounts) {
    for (const auto& [key, node] : sources_of(plan)) {
        const bool has_copy = node->kind == Kind::device && node->as_owner && mounts.devices;
        if (!has_copy && !mounts.trees.contains(key)) {
            mounts.trees[key] = clone_source(*node);
        }
    }
}

RootHandles build_and_enter_root(const Plan& plan, OwnedMounts& mounts) {
    RootBuilder builder(plan, mounts);
    // On top of the old root it needs no mount point, and absolute paths still reach the host's.
    RootHandles handles = builder.build_at("/");
    builder.enter();
    return handles;
}

RootHandles open_host_handles(const Plan& plan) {
    const std::string& folder = plan.places.run_folder;
    RootHandles handles;
    handles.processes = Fd(check(open("/proc", O_PATH | O_CLOEXEC), "open /proc"));
    handles.temporary = Fd(check(open(folder.c_str(), O_PATH | O_CLOEXEC), "open {}", folder));
    for (const auto& [path, node] : plan.view.nodes()) {
        if (node.kind == Kind::fifo && is_within(path, folder)) {
            handles.reports = Fd(check(open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC), "open {}", path));
        }
    }
    return handles;
}

RootHandles build_root_in_bundle(const Plan& plan, OwnedMounts& mounts) {
    restrict_tree(open_without_links("/", O_PATH).get(), kernel::mount_read_only, "the host's files");
    const Fd bundle = new_filesystem("tmpfs", {"mode=0755", "size=16m"}, kernel::mount_nodev);
    attach_tree(bundle.get(), open_without_links(bundle_folder, O_PATH).get(), bundle_folder);
    std::ignore = make_folder(bundle.get(), "rootfs", 0755);
    RootHandles handles = RootBuilder(plan, mounts).build_at(join_path(bundle_folder, "rootfs"));
    // The runtime looks its children up by the ids that they have here.
    attach_tree(handles.processes.get(), open_without_links("/proc", O_PATH).get(), "/proc");
    return handles;
}

Fd clone_cover(const Plan& plan, const std::string& path, bool on_folder) {
    const Kind kind = on_folder ? Kind::hidden : plan.view.nodes().at(path).kind;
    const std::string name = kind == Kind::shim   ? shim_name
                             : kind == Kind::file ? generated_name(plan, path)
                                                  : closed_name(on_folder);
    return clone_tree(AT_FDCWD, path, fmt::format("{}/{}/{}", plan.places.own, private_folder_name, name));
}

Fd new_terminals() {
    return new_filesystem("devpts", {"ptmxmode=0666", "mode=0620", "max=64"}, kernel::mount_noexec);
}

} // namespace agtsbx
