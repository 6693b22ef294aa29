#pragma once

#include "run/pipeline.h"

namespace agtsbx {

struct ApiCall {
    std::string url;
    std::string idempotency_key;
    std::string body; ///< JSON.
    Milliseconds timeout;
};

/// An http or https URL, without its final slash.
[[nodiscard]] std::string parse_base_url(const std::string& text);

/// POSTs with the host's curl, which follows no redirect. Only a status of 2xx is a success.
[[nodiscard]] HostTask host_task_for(const ApiCall& call);

} // namespace agtsbx
