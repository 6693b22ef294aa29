#include "govern/records/notify.h"

#include "base/units.h"
#include "os/program.h"

namespace agtsbx {
namespace {

/// Returns what went wrong, if anything.
std::string send(const std::string& line, const AlertRules& rules,
                 const std::function<void(PollSet&)>& meanwhile) {
    const std::optional<int> status =
        start_notifier(line, rules)->wait(Clock::now() + Milliseconds(rules.command_timeout_ms), meanwhile);
    if (!status) {
        return "it took longer than notify.timeout, " + format_duration(rules.command_timeout_ms);
    }
    return *status == 0 ? "" : fmt::format("it exited with {}", *status);
}

} // namespace

std::unique_ptr<HostProgram> start_notifier(const std::string& line, const AlertRules& rules) {
    const Fd input = memory_file(line + "\n"); // A program that does not read it holds nothing up.
    return std::make_unique<HostProgram>(
        rules.command,
        HostProgram::Setup{.input = input.get(),
                           .passed_variables =
                               "HOME LANG TZ HTTPS_PROXY ALL_PROXY NO_PROXY DBUS_SESSION_BUS_ADDRESS"});
}

void send_alerts(const Strings& lines, const AlertRules& rules, const Log& log,
                 const std::function<void(PollSet&)>& meanwhile) {
    for (const std::string& line : rules.command.empty() ? Strings() : lines) {
        std::string failure;
        try {
            failure = send(line, rules, meanwhile);
        } catch (const SystemError& error) {
            failure = error.what();
        }
        if (!failure.empty()) {
            log.warning("notify.command failed: " + failure);
        }
    }
}

} // namespace agtsbx
