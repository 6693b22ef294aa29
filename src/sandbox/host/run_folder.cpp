#include "sandbox/host/run_folder.h"

#include "base/embedded.h"
#include "base/paths.h"
#include "sandbox/host/stale_folders.h"

namespace agtsbx {

RunFolder::RunFolder(const Plan& plan) : path_(plan.places.run_folder) {
    sweep_stale_folders(parent_of(path_), [](const std::string& path) { remove_tree(AT_FDCWD, path); });
    lock_ = make_locked_folder(path_, 0700);
    check(lock_.get(), "make the run's folder {}", path_);
    fill(plan.view);
}

RunFolder::~RunFolder() {
    remove_tree(AT_FDCWD, path_);
}

void RunFolder::fill(const View& view) {
    const std::string shim = path_ + "/shim";
    create_file(AT_FDCWD, shim, embedded_file("agtsbx-shim"), 0500);
    for (const auto& [path, node] : view.nodes()) {
        if (!is_within(path, path_)) {
            continue;
        }
        make_folders(node.is_folder ? path : parent_of(path), 0700);
        if (node.kind == Node::Kind::file) {
            create_file(AT_FDCWD, path, node.source, 0400 | (node.status.st_mode & S_IXUSR));
        } else if (node.kind == Node::Kind::shim) {
            check(link(shim.c_str(), path.c_str()), "make {}", path);
        } else if (node.kind == Node::Kind::fifo) {
            check(mkfifo(path.c_str(), 0600), "make {}", path);
        }
    }
}

} // namespace agtsbx
