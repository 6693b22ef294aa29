#include "gateway/relay/dialer.h"

#include "base/units.h"
#include "gateway/secrets/http.h"
#include "gateway/sockets.h"

#include <ifaddrs.h>
#include <poll.h>

namespace agtsbx {
namespace {

/// Reads a byte at a time, because what follows the head is already the server's.
std::string read_response_head(int socket) {
    const Instant deadline = Clock::now() + Milliseconds(60'000);
    std::string head;
    while (!head.ends_with("\r\n\r\n") && head.size() < 16 * kib) {
        char byte = 0;
        const ssize_t count = recv(socket, &byte, 1, 0);
        if (count < 0 && errno == EAGAIN) {
            await_socket(socket, POLLIN, deadline, "hear from the proxy");
        } else if (count <= 0) {
            break;
        } else {
            head += byte;
        }
    }
    return head;
}

} // namespace

bool Dialer::uses_proxy(const Destination& destination) const {
    return plan_.proxy && !bypasses(*plan_.proxy, destination);
}

std::optional<std::vector<Address>> Dialer::vet(const Destination& destination) {
    std::vector<Address> vetted;
    if (const std::optional<Denial> denial = judge(destination, vetted)) {
        reporter_.deny(*denial);
        return std::nullopt;
    }
    return vetted;
}

std::optional<Denial> Dialer::judge(const Destination& destination, std::vector<Address>& vetted) {
    const std::vector<Address> candidates = destination.name.empty()
                                                ? std::vector{destination.address}
                                                : resolver_.known_addresses(destination.name);
    std::optional<Denial> denial =
        candidates.empty() ? judge_unresolved(plan_.rules, destination) : std::nullopt;
    for (const Address& address : candidates) {
        if (std::optional<Denial> objection = judge_connection(
                plan_.rules, {destination.name, address, destination.port}, is_own(address))) {
            denial = std::move(objection);
        } else {
            vetted.push_back(address);
        }
    }
    // A proxy picks among a name's addresses by itself, so for it all must pass.
    return vetted.empty() || uses_proxy(destination) ? denial : std::nullopt;
}

Fd Dialer::dial(const Destination& destination, const std::vector<Address>& vetted) {
    if (!plan_.proxy || !uses_proxy(destination)) {
        return connect_to_any(vetted, destination.port);
    }
    try {
        return tunnel_to(destination, *plan_.proxy);
    } catch (const Error& error) {
        // The command knows of no proxy, and sees only a refused connection.
        reporter_.notice(
            fmt::format("{} cannot be reached through the proxy: {}", destination.text(), error.what()));
        throw;
    }
}

Fd Dialer::tunnel_to(const Destination& destination, const Proxy& proxy) {
    if (!proxy.complaint.empty()) {
        throw InputError("{}", proxy.complaint);
    }
    Fd tunnel = connect_to_any(proxy.server.name.empty() ? std::vector{proxy.server.address}
                                                         : resolver_.look_up(proxy.server.name).addresses,
                               proxy.server.port);
    const std::string login = proxy.credentials.empty()
                                  ? ""
                                  : "Proxy-Authorization: Basic " + to_base64(proxy.credentials) + "\r\n";
    const std::string request =
        fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n", destination.text(), login);
    check(send(tunnel.get(), request.data(), request.size(), MSG_NOSIGNAL), "write to the proxy");
    const std::optional<unsigned> status = response_status(read_response_head(tunnel.get()));
    if (!status || *status / 100 != 2) {
        throw Error(Reason::host_error,
                    status ? fmt::format("it answered {}", *status) : "its answer is not HTTP");
    }
    return tunnel;
}

bool Dialer::is_own(const Address& address) {
    const std::lock_guard lock(mutex_);
    if (Clock::now() >= own_addresses_until_) {
        ifaddrs* first = nullptr;
        if (getifaddrs(&first) != 0) {
            return true; // Not knowing, take it for the host's.
        }
        own_addresses_.clear();
        for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
            if (each->ifa_addr != nullptr) {
                own_addresses_.push_back(SocketAddress::from(*each->ifa_addr).address());
            }
        }
        freeifaddrs(first);
        own_addresses_until_ = Clock::now() + Milliseconds(1000);
    }
    return contains(own_addresses_, address);
}

} // namespace agtsbx
