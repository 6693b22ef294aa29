#pragma once

#include "base/clock.h"
#include "model/address.h"
#include "os/fd.h"

#include <map>
#include <mutex>
#include <vector>

struct ares_channeldata;

namespace agtsbx {

struct Lookup {
    std::vector<Address> addresses; ///< IPv4 first.
    bool failed = false;            ///< No server answered, so the name may well exist.
};

/// Looks names up as the host does: in its hosts file, then by its name servers. Any thread may use it.
class Resolver {
public:
    /// Opens the host's files, which the gateway cannot do later.
    Resolver();
    Resolver(const Resolver&) = delete;
    Resolver& operator=(const Resolver&) = delete;
    ~Resolver();

    /// Waits for the answer, and fails at `deadline` at the latest. Addresses are kept for a minute.
    [[nodiscard]] Lookup look_up(const std::string& name, Instant deadline = Instant::max());
    /// The addresses that the last look-up of a name gave, however long ago.
    [[nodiscard]] std::vector<Address> known_addresses(const std::string& name);

private:
    struct Known {
        std::vector<Address> addresses;
        Instant until;
    };

    [[nodiscard]] std::vector<Address> from_hosts_file(const std::string& name);
    [[nodiscard]] Lookup from_name_servers(const std::string& name, Instant deadline,
                                           std::unique_lock<std::mutex>& lock);

    std::mutex mutex_;
    Fd hosts_file_;
    std::optional<std::string> hosts_;
    ares_channeldata* channel_ = nullptr;
    std::map<std::string, Known> known_;
};

} // namespace agtsbx
