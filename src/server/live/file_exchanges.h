#pragma once

#include "server/live/exchange.h"

namespace agtsbx {

// Each runs one operation of live/files/helper.h inside the sandbox. The server holds one piece of a file at
// a time.

[[nodiscard]] std::unique_ptr<Exchange> download_exchange(const ExchangeParties& parties,
                                                          const std::string& path, std::uint64_t offset);
/// The request's body is streamed, and has that size.
[[nodiscard]] std::unique_ptr<Exchange> upload_exchange(const ExchangeParties& parties,
                                                        const std::string& path, std::uint64_t size);
[[nodiscard]] std::unique_ptr<Exchange> listing_exchange(const ExchangeParties& parties,
                                                         const std::string& path);
[[nodiscard]] std::unique_ptr<Exchange> removal_exchange(const ExchangeParties& parties,
                                                         const std::string& path);

} // namespace agtsbx
