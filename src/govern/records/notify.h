#pragma once

#include "os/log.h"
#include "os/poll_set.h"
#include "os/program.h"
#include "policy/config/config.h"

#include <memory>

namespace agtsbx {

/// Starts notify.command for one alert, which there has to be. Throws SystemError.
[[nodiscard]] std::unique_ptr<HostProgram> start_notifier(const std::string& line, const AlertRules& rules);

/// Runs notify.command for each alert, with its line on standard input. A failure is only a warning:
/// the alert is in the audit chain either way.
void send_alerts(const Strings& lines, const AlertRules& rules, const Log& log,
                 const std::function<void(PollSet&)>& meanwhile = {});

} // namespace agtsbx
