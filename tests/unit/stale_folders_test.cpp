#include "os/files.h"
#include "plan/plan.h"
#include "sandbox/host/stale_folders.h"
#include "support/scratch.h"

#include <doctest/doctest.h>
#include <sys/file.h>

using namespace agtsbx;

TEST_CASE("a sweep removes a folder that nobody holds, and leaves one that is in use") {
    const test::Scratch parent;
    const Fd used = make_locked_folder(parent.path(folder_name_for("used")), 0700);
    REQUIRE(make_locked_folder(parent.path(folder_name_for("stale")), 0700).get() >= 0);
    Strings removed;
    sweep_stale_folders(parent.path(), [&](const std::string& path) { removed.push_back(path); });
    CHECK(removed == Strings{parent.path(folder_name_for("stale"))});
}

TEST_CASE("the lock on a folder that was removed gives no claim to a new folder of its name") {
    const test::Scratch parent;
    const std::string path = parent.path(folder_name_for("run"));
    make_folders(path, 0700);
    const Fd slow_sweep(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    CHECK(lock_folder_at(path, Fd(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)), LOCK_NB));

    // A quicker sweep removes it, and its run makes it again.
    REQUIRE(rmdir(path.c_str()) == 0);
    const Fd again = make_locked_folder(path, 0700);
    REQUIRE(again.get() >= 0);
    CHECK_FALSE(lock_folder_at(path, slow_sweep, LOCK_NB));
}
