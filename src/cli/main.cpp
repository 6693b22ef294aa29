#include "backend/guest/guest.h"
#include "base/version.h"
#include "cli/commands/commands.h"
#include "cli/parser/options.h"
#include "live/files/helper.h"
#include "model/result.h"
#include "os/log.h"
#include "payload/file_helper.h"
#include "server/runner.h"

#include <csignal>
#include <fcntl.h>
#include <tuple>

namespace agtsbx {
namespace {

/// Undoes what a careless parent may have left: a closed standard descriptor would be taken by the next
/// file opened, and with SIGCHLD ignored no child could be waited for.
void reset_inherited_state() {
    for (int stream = 0; stream <= 2; ++stream) {
        if (fcntl(stream, F_GETFD) < 0) {
            check(open("/dev/null", O_RDWR), "open /dev/null");
        }
    }
    std::ignore = signal(SIGCHLD, SIG_DFL);
}

int dispatch(const Strings& arguments) {
    const std::string first = arguments.empty() ? "" : arguments.front();
    const Strings rest(arguments.begin() + (arguments.empty() ? 0 : 1), arguments.end());
    if (first == "--version") {
        print(fmt::format("agtsbx {}\n", version()));
        return 0;
    }
    if (first == guest_argument) {
        return run_guest();
    }
    if (first == file_helper_argument) {
        return run_file_helper(rest);
    }
    if (first == runner_argument) {
        return runner_command(rest);
    }
    if (const Subcommand* subcommand = find_subcommand(first)) {
        return subcommand->make()->run(subcommand->name, rest);
    }
    return run_subcommand.make()->run(run_subcommand.name, first == "help" ? Strings{"--help"} : arguments);
}

} // namespace

} // namespace agtsbx

int main(int argc, char** argv) {
    try {
        agtsbx::reset_inherited_state();
        return agtsbx::dispatch({argv + std::min(argc, 1), argv + argc});
    } catch (const std::exception& error) {
        agtsbx::Log().error(error.what());
        return agtsbx::exit_status::not_run;
    }
}
