#pragma once

#include "gateway/relay/slot.h"
#include "os/fd.h"

#include <functional>
#include <list>

namespace agtsbx {

/// A bounded number of threads, one for each connection or look-up, so that each can simply wait.
/// They end with the process, so what they use must last as long.
class Workers {
public:
    Workers(const GatewayReporter& reporter, unsigned most, std::string_view what);

    /// Past the bound, records a denial of `subject` and returns false. What `work` throws ends only itself.
    bool start(const std::string& subject, std::function<void()> work);
    /// At the bound, ends workers that wait on behalf of a socket that the command has closed. The caller
    /// must hold no lock that a worker needs in order to end.
    void make_room(const SocketTable& table);

private:
    /// Returns whether it ended any.
    bool cancel_abandoned(const SocketTable& table);

    const GatewayReporter& reporter_;
    unsigned most_;
    std::string rule_;
    std::mutex mutex_;
    std::condition_variable slot_freed_;
    std::list<Slot> slots_;
};

constexpr unsigned most_connections = 2048;
/// That, or as many as the limit on open files leaves room for.
[[nodiscard]] unsigned connection_limit();

/// Accepts each connection that is waiting at a listener.
void accept_waiting(const Fd& listener, const std::function<void(Fd)>& take);

} // namespace agtsbx
