#include "cli/live_sandbox.h"

#include "cli/parser/options.h"
#include "control/control_messages.h"
#include "govern/state.h"

namespace agtsbx {

NamedSandbox::NamedSandbox(const std::string& name)
    : host(inspect_host()), state_folder(agtsbx::state_folder(host)),
      record(require_sandbox(state_folder, name)) {}

Request NamedSandbox::writable_places() const {
    Request request;
    for (const std::string& path : record.writable_paths) {
        request.paths.push_back({path, "", true, "the sandbox"});
    }
    return request;
}

int stop_sandbox(const NamedSandbox& sandbox, bool json) {
    // Writing a large --out takes a while, so this is generous.
    const Instant deadline = Clock::now() + std::chrono::minutes(10);
    for (const LiveRun& run : LiveRun::find(sandbox.state_folder, {sandbox.record.run_id})) {
        if (sandbox.record.is_ready) {
            run.resume();
            continue;
        }
        run.send({Reason::manual, Milliseconds(0)}); // It waits for an approval or a slot.
        return run.await_end(deadline) ? 0 : exit_status::not_run;
    }
    SandboxCall call = sandbox.call(stop_request());
    const Packet& done = call.wait({}, deadline);
    const CommandEnd end = command_end_in(done).value_or(CommandEnd());
    if (end.ending.exit_code != 0) {
        std::ignore = write_all(STDERR_FILENO, done.text("complaints"));
    }
    print(json ? end.json : "");
    return end.ending.exit_code;
}

} // namespace agtsbx
