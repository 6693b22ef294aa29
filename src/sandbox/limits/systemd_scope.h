#pragma once

#include "model/backend.h"
#include "os/log.h"

namespace agtsbx {

/// If this process can make no cgroup where it is, asks systemd to move it into a delegated scope of that
/// name. Where there is no systemd, or it refuses, the process stays, and the supervisor samples as usual.
void enter_systemd_scope(const Backend& backend, const std::string& name, const Log& log);

} // namespace agtsbx
