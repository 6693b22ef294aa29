#include "gateway/dns/resolver.h"

#include "base/units.h"
#include "gateway/sockets.h"
#include "os/files.h"

#include <poll.h>

// Later versions deprecate calls whose replacements earlier versions lack.
#define CARES_NO_DEPRECATED
#include <ares.h>

namespace agtsbx {
namespace {

/// Shared with c-ares, which may answer after the asker has stopped waiting.
using PendingLookup = std::shared_ptr<std::optional<Lookup>>;

void take_answer(void* target, int status, int /*timeouts*/, ares_addrinfo* answer) {
    const std::unique_ptr<PendingLookup> pending(static_cast<PendingLookup*>(target));
    Lookup lookup;
    // Older versions say EBADNAME when they go on to search domains after a final dot.
    lookup.failed =
        !contains(std::array<int, 4>{ARES_SUCCESS, ARES_ENOTFOUND, ARES_ENODATA, ARES_EBADNAME}, status);
    for (const ares_addrinfo_node* node = answer != nullptr ? answer->nodes : nullptr; node != nullptr;
         node = node->ai_next) {
        add_once(lookup.addresses, SocketAddress::from(*node->ai_addr).address());
    }
    ares_freeaddrinfo(answer);
    **pending = lookup;
}

std::vector<pollfd> sockets_of(ares_channel channel) {
    std::array<ares_socket_t, ARES_GETSOCK_MAXNUM> sockets{};
    const auto bits = static_cast<unsigned>(ares_getsock(channel, sockets.data(), ARES_GETSOCK_MAXNUM));
    std::vector<pollfd> requests;
    for (std::size_t at = 0; at < sockets.size(); ++at) {
        const int events =
            ((bits >> at & 1U) != 0 ? POLLIN : 0) | ((bits >> (at + sockets.size()) & 1U) != 0 ? POLLOUT : 0);
        if (events != 0) {
            requests.push_back({sockets.at(at), static_cast<short>(events), 0});
        }
    }
    return requests;
}

} // namespace

Resolver::Resolver() : hosts_file_(open("/etc/hosts", O_RDONLY | O_CLOEXEC)) {
    std::string only_dns = "b";
    ares_options options{};
    options.lookups = only_dns.data();
    options.timeout = 2000;
    options.tries = 2;
    if (const int status =
            ares_init_options(&channel_, &options, ARES_OPT_LOOKUPS | ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES);
        status != ARES_SUCCESS) {
        throw Error(Reason::host_error,
                    fmt::format("cannot read the host's name servers: {}", ares_strerror(status)));
    }
}

Resolver::~Resolver() {
    ares_destroy(channel_);
}

Lookup Resolver::look_up(const std::string& name, Instant deadline) {
    constexpr std::size_t most_addresses = 8;
    constexpr Milliseconds lifetime(60'000);
    std::unique_lock lock(mutex_);
    if (const auto known = known_.find(name); known != known_.end() && Clock::now() < known->second.until) {
        return {known->second.addresses};
    }
    Lookup lookup{from_hosts_file(name)};
    if (lookup.addresses.empty()) {
        lookup = from_name_servers(name, deadline, lock);
    }
    std::stable_partition(lookup.addresses.begin(), lookup.addresses.end(),
                          [](const Address& address) { return address.is_v4(); });
    lookup.addresses.resize(std::min(lookup.addresses.size(), most_addresses));
    if (!lookup.addresses.empty()) {
        known_[name] = {lookup.addresses, Clock::now() + lifetime};
    }
    return lookup;
}

std::vector<Address> Resolver::known_addresses(const std::string& name) {
    const std::lock_guard lock(mutex_);
    const auto known = known_.find(name);
    return known == known_.end() ? std::vector<Address>() : known->second.addresses;
}

/// c-ares would open the file anew for each name.
std::vector<Address> Resolver::from_hosts_file(const std::string& name) {
    if (!hosts_) {
        hosts_ = "\n" + (hosts_file_ ? lowercase(read_up_to(hosts_file_.get(), 64 * mib)) : "") + "\n";
    }
    const std::string_view text = *hosts_;
    std::vector<Address> addresses;
    for (std::size_t at = text.find(name); at != std::string_view::npos;
         at = text.find(name, text.find('\n', at))) {
        const std::string_view line = text.substr(text.rfind('\n', at) + 1);
        const Strings words = split(line.substr(0, line.find_first_of("#\r\n")));
        if (const auto address = words.empty() ? std::nullopt : parse_address(words.front());
            address && contains(words, name)) {
            add_once(addresses, *address);
        }
    }
    return addresses;
}

/// Each waiting thread drives the one channel, and so may deliver another's answer.
Lookup Resolver::from_name_servers(const std::string& name, Instant deadline,
                                   std::unique_lock<std::mutex>& lock) {
    constexpr int recheck_milliseconds = 20;
    const PendingLookup answer = std::make_shared<std::optional<Lookup>>();
    const ares_addrinfo_hints hints{ARES_AI_NOSORT, AF_UNSPEC, SOCK_STREAM, 0};
    // With a final dot no search domain is tried: a rule for one host must not lead to another. A name
    // of one label has no meaning without them.
    ares_getaddrinfo(channel_, (contains(name, '.') ? name + "." : name).c_str(), nullptr, &hints,
                     take_answer, std::make_unique<PendingLookup>(answer).release());
    while (!answer->has_value() && Clock::now() < deadline) {
        std::vector<pollfd> sockets = sockets_of(channel_);
        lock.unlock();
        poll(sockets.data(), sockets.size(), recheck_milliseconds);
        lock.lock();
        for (const pollfd& socket : sockets) {
            ares_process_fd(channel_, (socket.revents & ~POLLOUT) != 0 ? socket.fd : ARES_SOCKET_BAD,
                            (socket.revents & POLLOUT) != 0 ? socket.fd : ARES_SOCKET_BAD);
        }
        ares_process_fd(channel_, ARES_SOCKET_BAD, ARES_SOCKET_BAD); // For its timeouts.
    }
    return answer->value_or(Lookup{{}, true});
}

} // namespace agtsbx
