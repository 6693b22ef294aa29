#pragma once

#include "server/live/exchange.h"

namespace agtsbx {

/// Runs a command. The answer is its result, a stream of its output, or for a detached one its id.
[[nodiscard]] std::unique_ptr<Exchange> command_exchange(const ExchangeParties& parties,
                                                         const CommandRequest& command);

/// Answers with a command's state, and with its result if it has ended.
[[nodiscard]] std::unique_ptr<Exchange> command_state_exchange(const ExchangeParties& parties,
                                                               const std::string& id);

struct LogsQuery {
    std::string command_id;
    bool follows = false;
    std::uint64_t offset = 0;
    std::function<void()> check_access; ///< Throws once the client may no longer have the output.
};

[[nodiscard]] std::unique_ptr<Exchange> logs_exchange(const ExchangeParties& parties, const LogsQuery& query);

} // namespace agtsbx
