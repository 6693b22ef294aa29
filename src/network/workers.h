#pragma once

#include "base/fd.h"
#include "network/ledger.h"

#include <functional>

namespace agtsbx {

/// A bounded number of threads, one for each connection or look-up, so that each can simply wait.
/// They end with the process, so what they use must last as long.
class Workers {
public:
    Workers(const Ledger& ledger, unsigned most, std::string_view what);

    /// Past the bound, records a denial of `subject` and returns false. What `work` throws ends only itself.
    bool start(const std::string& subject, std::function<void()> work);

private:
    const Ledger& ledger_;
    unsigned most_;
    std::string rule_;
    std::atomic<unsigned> busy_ = 0;
};

constexpr unsigned most_connections = 2048;
/// That, or as many as the limit on open files leaves room for.
[[nodiscard]] unsigned connection_limit();

/// Accepts each connection that is waiting at a listener.
void accept_waiting(const Fd& listener, const std::function<void(Fd)>& take);

} // namespace agtsbx
