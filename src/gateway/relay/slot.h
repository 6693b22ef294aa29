#pragma once

#include "base/clock.h"
#include "gateway/relay/socket_table.h"
#include "gateway/reporter.h"

#include <poll.h>
#include <span>

namespace agtsbx {

/// Ends a thread whose slot has been taken back. It is no Error, since nothing has failed.
class SlotCancelled : public std::exception {};

/// A worker thread's place under the bound on connections. Another thread can take it back while the
/// worker is waiting for a socket.
class Slot {
public:
    /// What a waiting worker is doing.
    struct Wait {
        SocketKey command_socket;
        Instant since;
        bool has_unsent_data = false; ///< Something that the command sent may not have left yet.
    };

    /// Makes it the calling thread's.
    void enter();
    /// Says which socket of the command the calling thread serves, and what holds that one's unsent data.
    static void serve(const SocketKey& command_socket, const GatewayReporter::Hold& hold);
    /// As poll(2). Throws SlotCancelled if the calling thread's slot is taken back meanwhile.
    static int poll(std::span<pollfd> requests, int timeout);

    /// Nothing unless the worker is waiting, on behalf of a socket of the command.
    [[nodiscard]] std::optional<Wait> wait() const;
    /// Wakes the worker and has it end. Returns false if it has moved on since that wait.
    bool cancel(const Wait& seen);

private:
    mutable std::mutex mutex_;
    std::optional<SocketKey> command_socket_;
    std::weak_ptr<void> hold_;
    std::span<const pollfd> awaited_;
    Instant since_;
    bool is_cancelled_ = false;
};

} // namespace agtsbx
