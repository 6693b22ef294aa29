#include "support/shell.h"

#include "base/error.h"
#include "os/environment.h"
#include "os/files.h"
#include "support/scratch.h"

#include <ostream>
#include <spawn.h>
#include <sys/wait.h>

namespace agtsbx::test {
namespace {

constexpr int skipped = 77;

std::string setting(const char* name) {
    return value_of(current_environment(), name);
}

std::string without_indentation(const std::string& text) {
    const std::size_t first = text.find_first_not_of(" \n");
    if (first == std::string::npos || !text.starts_with('\n')) {
        return text;
    }
    const std::string margin = text.substr(text.rfind('\n', first), first - text.rfind('\n', first));
    std::string plain = text;
    for (std::size_t at = plain.find(margin); at != std::string::npos; at = plain.find(margin, at + 1)) {
        plain.erase(at + 1, margin.size() - 1);
    }
    return std::string(trim(plain));
}

int run_to_end(Strings command) {
    std::vector<char*> argv;
    for (std::string& word : command) {
        argv.push_back(word.data());
    }
    argv.push_back(nullptr);
    pid_t pid = 0;
    int status = 0;
    errno = posix_spawnp(&pid, argv.front(), nullptr, nullptr, argv.data(), environ);
    check(errno == 0 ? waitpid(pid, &status, 0) : -1, "run {}", command.front());
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

} // namespace

bool as_root() {
    return geteuid() == 0 && setting("AGTSBX_TEST_USER").empty();
}

void expect_output(const char* file, int line, const std::string& script, const std::string& expected) {
    REQUIRE_MESSAGE(exists(setting("AGTSBX_TEST_BINARY")), "run these tests through ctest");
    const Scratch top;
    top.write("case.sh", without_indentation(script) + "\n");
    const int status =
        run_to_end({"bash", setting("AGTSBX_TEST_SOURCE") + "/tests/support/run-case.sh", top.path()});
    const std::string output(trim(peek_file(top.path("stdout")).value_or("")));
    const std::string errors = peek_file(top.path("stderr"), AT_FDCWD, 4096).value_or("");
    if (status == skipped && setting("CI").empty()) {
        ADD_MESSAGE_AT(file, line, "SKIPPED: ", errors);
        return;
    }
    INFO("standard error:\n", errors);
    CHECK_EQ("\n" + output + "\n", "\n" + without_indentation(expected) + "\n");
}

} // namespace agtsbx::test
