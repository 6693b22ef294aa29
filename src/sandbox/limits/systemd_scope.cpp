#include "sandbox/limits/systemd_scope.h"

#include "os/files.h"
#include "os/program.h"
#include "sandbox/limits/cgroup.h"

#include <thread>

namespace agtsbx {

void enter_systemd_scope(const Backend& backend, const std::string& name, const Log& log) {
    if (!host_has_cgroup_v2() || !exists("/run/systemd/system") || probe_cgroup(backend).all()) {
        return;
    }
    const std::string unit = name + ".scope";
    Strings command = {"busctl", geteuid() == 0 ? "--system" : "--user"};
    append(command,
           split("call org.freedesktop.systemd1 /org/freedesktop/systemd1 org.freedesktop.systemd1.Manager "
                 "StartTransientUnit ssa(sv)a(sa(sv))"));
    // OOMPolicy: systemd would otherwise end the whole scope when the kernel kills one process. Before
    // version 253 it neither does that nor knows the property.
    const std::string properties =
        fmt::format("PIDs au 1 {} Delegate b true CollectMode s inactive-or-failed", getpid());
    const Instant deadline = Clock::now() + std::chrono::seconds(5);
    const auto ask = [&](const std::string& counted_properties) {
        Strings whole = command;
        append(whole, split(fmt::format("{} fail {} 0", unit, counted_properties)));
        return HostProgram(whole, {.passed_variables = "XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS"})
                   .wait(deadline) == 0;
    };
    try {
        if (!ask("4 " + properties + " OOMPolicy s continue") && !ask("3 " + properties)) {
            log.info("systemd gave no scope, so the limits are held by sampling");
            return;
        }
    } catch (const SystemError& error) {
        log.info(error.what());
        return;
    }
    // The answer comes before the move.
    while (peek_file("/proc/self/cgroup").value_or("").find(unit) == std::string::npos &&
           Clock::now() < deadline) {
        std::this_thread::sleep_for(Milliseconds(2));
    }
}

} // namespace agtsbx
