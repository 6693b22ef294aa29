#pragma once

#include "workspace/session/session.h"

namespace agtsbx {

// What `agtsbx session show` prints.
[[nodiscard]] Json session_json(const std::string& name, const Session& session);
[[nodiscard]] std::string session_page(const Json& session);

} // namespace agtsbx
