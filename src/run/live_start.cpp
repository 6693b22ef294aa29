#include "run/live_start.h"

#include "base/random.h"
#include "control/sandbox_protocol.h"
#include "govern/state.h"
#include "run/live_process.h"
#include "run/pipeline.h"
#include "sandbox/limits/systemd_scope.h"
#include "store/result_json.h"

#include <csignal>
#include <sys/prctl.h>
#include <sys/wait.h>

namespace agtsbx {
namespace {

std::vector<int> open_descriptors() {
    std::vector<int> all;
    for (const FolderEntry& entry : list_folder("/proc/self/fd")) {
        const auto descriptor = static_cast<int>(to_unsigned(entry.name).value_or(0));
        if (descriptor > STDERR_FILENO &&
            fcntl(descriptor, F_GETFD) >= 0) { // The listing's own is closed by now.
            all.push_back(descriptor);
        }
    }
    return all;
}

[[noreturn]] void become_supervisor(const Request& request, const Reporting& reporting, const Log& log,
                                    LiveProcess& process, std::optional<Error> complaint) {
    try {
        if (!complaint) {
            process.claim_name(request, reporting);
            enter_systemd_scope(request.backend, folder_name_for(reporting.run_id.value_or("")), log);
        }
    } catch (const Error& error) {
        complaint = error;
    }
    try {
        const Result result = run_live_request(request, reporting, log, complaint, process);
        process.finish(result);
        _exit(result.ending.exit_code); // The starter's objects are not this process's to destroy.
    } catch (const std::exception&) {
        _exit(exit_status::not_run);
    }
}

} // namespace

std::string new_sandbox_name() {
    constexpr std::size_t digits = 12;
    return "box-" + random_id().substr(0, digits);
}

LiveStart start_live_sandbox(const Request& request, const Reporting& reporting, const Log& log,
                             const LiveOptions& options, const std::optional<Error>& complaint) {
    Reporting with_id = reporting;
    with_id.run_id = reporting.run_id.value_or(random_id());
    std::vector<int> inherited = open_descriptors();
    auto [own_end, supervisors_end] = message_socket_pair();
    const pid_t starter = getpid();
    const pid_t supervisor = check(fork(), "start the sandbox's supervisor");
    if (supervisor == 0) {
        own_end.reset();
        if (prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 || getppid() != starter) {
            _exit(exit_status::not_run);
        }
        LiveProcess process(options, PacketSocket(std::move(supervisors_end)), std::move(inherited));
        become_supervisor(request, with_id, log, process, complaint);
    }
    supervisors_end.reset();

    const Packet answer = PacketSocket(std::move(own_end)).receive().value_or(Packet());
    if (answer.is("ready")) {
        // It may have reached a very short --ttl already.
        const std::string name = request.live_name.value_or("");
        return {find_sandbox(state_folder(inspect_host(reporting.log_folder)), name)
                    .value_or(SandboxRecord{name, *with_id.run_id})};
    }
    waitpid(supervisor, nullptr, 0);
    if (std::optional<CommandEnd> end = command_end_in(answer)) {
        return {std::nullopt, std::move(end->ending), std::move(end->json)};
    }
    Result lost;
    lost.run_id = *with_id.run_id;
    lost.ending = {Outcome::setup_failed,
                   exit_status::not_run,
                   Reason::host_error,
                   "the sandbox's supervisor was ended before it was ready",
                   {}};
    log.error(lost.ending.message);
    return {std::nullopt, lost.ending, result_json(lost, true)};
}

} // namespace agtsbx
