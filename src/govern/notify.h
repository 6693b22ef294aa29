#pragma once

#include "base/log.h"
#include "base/poll_set.h"
#include "policy/config.h"

namespace agtsbx {

/// Runs notify.command for each alert, with its line on standard input. A failure is only a warning:
/// the alert is in the audit chain either way.
void send_alerts(const Strings& lines, const AlertRules& rules, const Log& log,
                 const std::function<void(PollSet&)>& meanwhile = {});

} // namespace agtsbx
