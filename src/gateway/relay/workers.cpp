#include "gateway/relay/workers.h"

#include "base/units.h"

#include <poll.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <thread>

namespace agtsbx {

Workers::Workers(const GatewayReporter& reporter, unsigned most, std::string_view what)
    : reporter_(reporter), most_(most),
      rule_(fmt::format("the gateway takes at most {} {} at once", most, what)) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 * kib);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}

bool Workers::start(const std::string& subject, std::function<void()> work) {
    std::string rule = rule_;
    if (const std::lock_guard lock(mutex_); slots_.size() < most_) {
        const auto slot = slots_.emplace(slots_.end());
        try {
            std::thread([this, slot, work = std::move(work)] {
                try {
                    slot->enter();
                    work();
                } catch (const std::exception&) {
                    // Its sockets have closed, which is how the command learns of it.
                }
                const std::lock_guard freeing(mutex_);
                slots_.erase(slot);
                slot_freed_.notify_all();
            }).detach();
            return true;
        } catch (const std::system_error&) {
            slots_.erase(slot);
            rule = "the host lets the gateway start no more threads";
        }
    }
    reporter_.deny({DenialKind::network, subject, {}, {"", rule}, ""});
    return false;
}

void Workers::make_room(const SocketTable& table) {
    constexpr Milliseconds time_to_end(2000);
    std::unique_lock lock(mutex_);
    if (slots_.size() >= most_ && cancel_abandoned(table)) {
        slot_freed_.wait_for(lock, time_to_end, [this] { return slots_.size() < most_; });
    }
}

bool Workers::cancel_abandoned(const SocketTable& table) {
    // The waits are noted first, so that each one's socket is older than the reading of the table.
    std::vector<std::pair<Slot*, Slot::Wait>> waits;
    for (Slot& slot : slots_) {
        const std::optional<Slot::Wait> wait = slot.wait();
        if (wait && (!wait->has_unsent_data || Clock::now() - wait->since >= gateway_drain_time)) {
            waits.emplace_back(&slot, *wait);
        }
    }
    const std::optional<std::set<SocketKey>> open = waits.empty() ? std::nullopt : table.open_sockets();
    if (!open) {
        return false;
    }
    std::erase_if(waits, [&](const auto& entry) { return open->contains(entry.second.command_socket); });
    bool has_cancelled = false;
    for (const auto& [slot, wait] : waits) {
        has_cancelled = (!wait.has_unsent_data && slot->cancel(wait)) || has_cancelled;
    }
    // Data is given up only as a last resort, and for one connection at a time.
    for (const auto& [slot, wait] : waits) {
        if (!has_cancelled && wait.has_unsent_data && slot->cancel(wait)) {
            reporter_.notice(unsent_data_notice);
            has_cancelled = true;
        }
    }
    return has_cancelled;
}

unsigned connection_limit() {
    constexpr rlim_t reserve = 64;
    rlimit files{};
    check(getrlimit(RLIMIT_NOFILE, &files), "read the limit on open files");
    return static_cast<unsigned>(
        std::min<rlim_t>(most_connections, (std::max(files.rlim_max, reserve + 2) - reserve) / 2));
}

void accept_waiting(const Fd& listener, const std::function<void(Fd)>& take) {
    constexpr int most_in_one_round = 256;
    for (int count = 0; count < most_in_one_round; ++count) {
        Fd connection(accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
        if (!connection) {
            poll(nullptr, 0,
                 errno == EMFILE ? 10 : 0); // The listener stays ready until a descriptor is free.
            return;
        }
        take(std::move(connection));
    }
}

} // namespace agtsbx
