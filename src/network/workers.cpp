#include "network/workers.h"

#include "base/units.h"

#include <poll.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <thread>

namespace agtsbx {

Workers::Workers(const Ledger& ledger, unsigned most, std::string_view what)
    : ledger_(ledger), most_(most),
      rule_(fmt::format("the gateway takes at most {} {} at once", most, what)) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 * kib);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}

bool Workers::start(const std::string& subject, std::function<void()> work) {
    const auto run = [this, work = std::move(work)] {
        try {
            work();
        } catch (const std::exception&) {
            // Its sockets have closed, which is how the command learns of it.
        }
        --busy_;
    };
    std::string rule = rule_;
    try {
        if (++busy_ <= most_) {
            std::thread(run).detach();
            return true;
        }
    } catch (const std::system_error&) {
        rule = "the host lets the gateway start no more threads";
    }
    --busy_;
    ledger_.deny({DenialKind::network, subject, {}, rule, ""});
    return false;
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
