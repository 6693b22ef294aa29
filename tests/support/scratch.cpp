#include "support/scratch.h"

#include "base/error.h"
#include "base/paths.h"
#include "os/files.h"

namespace agtsbx::test {

Scratch::Scratch() : path_("/var/tmp/agtsbx-test.XXXXXX") {
    check(mkdtemp(path_.data()) != nullptr ? chmod(path_.c_str(), 0755) : -1, "make {}", path_);
}

Scratch::~Scratch() {
    remove_tree(AT_FDCWD, path_);
}

std::string Scratch::path(const std::string& name) const {
    return join_path(path_, name);
}

std::string Scratch::write(const std::string& name, const std::string& content, unsigned mode) const {
    make_folders(parent_of(path(name)), 0755);
    unlink(path(name).c_str());
    create_file(AT_FDCWD, path(name), content, mode);
    return path(name);
}

void Scratch::link(const std::string& name, const std::string& target) const {
    make_folders(parent_of(path(name)), 0755);
    check(symlink(target.c_str(), path(name).c_str()), "make the link {}", name);
}

std::string error_from(const std::function<void()>& act) {
    try {
        act();
    } catch (const Error& error) {
        return error.what();
    }
    return "no error";
}

std::string part_of(const std::string& text, const std::string& wanted) {
    return text.find(wanted) == std::string::npos ? text : wanted;
}

} // namespace agtsbx::test
