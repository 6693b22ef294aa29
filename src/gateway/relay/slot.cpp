#include "gateway/relay/slot.h"

#include <sys/socket.h>

namespace agtsbx {
namespace {

Slot*& own_slot() {
    thread_local Slot* slot = nullptr;
    return slot;
}

} // namespace

void Slot::enter() {
    own_slot() = this;
}

void Slot::serve(const SocketKey& command_socket, const GatewayReporter::Hold& hold) {
    Slot& slot = *own_slot();
    const std::lock_guard lock(slot.mutex_);
    slot.command_socket_ = command_socket;
    slot.hold_ = hold;
}

int Slot::poll(std::span<pollfd> requests, int timeout) {
    Slot* slot = own_slot();
    if (slot == nullptr) {
        return ::poll(requests.data(), requests.size(), timeout);
    }
    std::unique_lock lock(slot->mutex_);
    slot->awaited_ = requests;
    slot->since_ = Clock::now();
    lock.unlock();
    const int ready = ::poll(requests.data(), requests.size(), timeout);
    lock.lock();
    slot->awaited_ = {};
    if (slot->is_cancelled_) {
        throw SlotCancelled();
    }
    return ready;
}

std::optional<Slot::Wait> Slot::wait() const {
    const std::lock_guard lock(mutex_);
    if (!command_socket_ || awaited_.empty() || is_cancelled_) {
        return std::nullopt;
    }
    return Wait{*command_socket_, since_, !hold_.expired()};
}

bool Slot::cancel(const Wait& seen) {
    const std::lock_guard lock(mutex_);
    if (awaited_.empty() || since_ != seen.since) {
        return false;
    }
    is_cancelled_ = true;
    // Either call wakes a poll. The first resets, so that a part of an upload is not taken for the whole.
    for (const pollfd& request : awaited_) {
        if (const sockaddr nowhere{AF_UNSPEC, {}};
            !seen.has_unsent_data || connect(request.fd, &nowhere, sizeof nowhere) != 0) {
            shutdown(request.fd, SHUT_RDWR);
        }
    }
    return true;
}

} // namespace agtsbx
