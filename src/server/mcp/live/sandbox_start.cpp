#include "server/mcp/live/sandbox_start.h"

#include "os/files.h"
#include "run/live_start.h"

#include <csignal>
#include <sys/prctl.h>
#include <sys/wait.h>

namespace agtsbx {
namespace {

/// The child must hold none of the server's streams and connections, or closing them would tell nobody.
void detach_from_server(pid_t server, int kept) {
    check(prctl(PR_SET_PDEATHSIG, SIGKILL), "tie the start to its server");
    if (getppid() != server) {
        throw Error(Reason::host_error, "the server has gone");
    }
    close_all_but({STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, kept});
    const Fd null = open_null_device();
    check(std::min(dup2(null.get(), STDIN_FILENO), dup2(null.get(), STDOUT_FILENO)),
          "leave the server's streams");
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
}

[[noreturn]] void start_in_child(KeptSandboxOptions options, const std::string& name, pid_t server,
                                 PacketSocket socket) {
    std::string failure;
    try {
        detach_from_server(server, socket.descriptor());
        options.request.live_name = name;
        options.reporting.on_state = [&](const std::string& state) {
            socket.send(packet_with("state", state));
        };
        const LiveStart start =
            start_live_sandbox(options.request, options.reporting, options.log, {.owner = server});
        if (!start.sandbox) {
            failure = start.ending.message.empty() ? word_for(start.ending.outcome) : start.ending.message;
        }
    } catch (const std::exception& error) {
        failure = error.what();
    }
    socket.send_and_wait(packet_with("failure", failure));
    _exit(0);
}

} // namespace

SandboxStart::SandboxStart(const KeptSandboxOptions& options, const std::string& name) {
    auto [ours, theirs] = message_socket_pair();
    const pid_t server = getpid();
    child_ = check(fork(), "start the sandbox");
    if (child_ == 0) {
        start_in_child(options, name, server, PacketSocket(std::move(theirs)));
    }
    socket_ = PacketSocket(std::move(ours));
}

SandboxStart::~SandboxStart() {
    end_child();
}

void SandboxStart::watch(PollSet& round) {
    socket_.watch(round, [this](Packet& packet) {
        if (packet.is("state")) {
            state_ = packet.text("value");
            return;
        }
        failure_ = packet.text("value");
        socket_.close();
        end_child();
    });
}

void SandboxStart::end_child() {
    if (child_ > 0) {
        kill(child_, SIGKILL);
        waitpid(std::exchange(child_, 0), nullptr, 0);
    }
}

} // namespace agtsbx
