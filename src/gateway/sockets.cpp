#include "gateway/sockets.h"

#include "gateway/relay/slot.h"

#include <cstring>
#include <poll.h>

namespace agtsbx {
namespace {

Fd new_socket(int family, int type) {
    return Fd(check(socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "make a socket"));
}

Fd connect_to(const Address& address, Port port, Milliseconds patience) {
    const SocketAddress target(address, port);
    const std::string attempt = "connect to " + Destination{"", address, port}.text();
    Fd connection = new_socket(target.family(), SOCK_STREAM);
    int error = connect(connection.get(), target.raw(), target.size()) == 0 ? 0 : errno;
    if (error == EINPROGRESS) {
        await_socket(connection.get(), POLLOUT, Clock::now() + patience, attempt);
        socklen_t size = sizeof error;
        getsockopt(connection.get(), SOL_SOCKET, SO_ERROR, &error, &size);
    }
    if (error != 0) {
        throw SystemError(error, attempt);
    }
    return connection;
}

} // namespace

SocketAddress::SocketAddress(const Address& address, Port port) {
    if (address.is_v4()) {
        const sockaddr_in four{AF_INET, htons(port), {htonl(address.v4())}, {}};
        std::memcpy(&storage_, &four, sizeof four);
    } else {
        storage_.sin6_family = AF_INET6;
        storage_.sin6_port = htons(port);
        std::memcpy(&storage_.sin6_addr, address.bytes.data(), address.bytes.size());
    }
}

SocketAddress SocketAddress::of_own_end(int socket) {
    SocketAddress end;
    socklen_t size = end.size();
    getsockname(socket, end.raw(), &size);
    return end;
}

SocketAddress SocketAddress::of_peer(int socket) {
    SocketAddress end;
    socklen_t size = end.size();
    getpeername(socket, end.raw(), &size);
    return end;
}

SocketAddress SocketAddress::from(const sockaddr& raw) {
    SocketAddress copy;
    if (raw.sa_family == AF_INET || raw.sa_family == AF_INET6) {
        copy.storage_.sin6_family = raw.sa_family;
        std::memcpy(&copy.storage_, &raw, copy.size());
    }
    return copy;
}

Address SocketAddress::address() const {
    if (family() == AF_INET) {
        sockaddr_in four{};
        std::memcpy(&four, &storage_, sizeof four);
        return Address::from_v4(ntohl(four.sin_addr.s_addr));
    }
    Address address;
    std::memcpy(address.bytes.data(), &storage_.sin6_addr, address.bytes.size());
    return address;
}

Port SocketAddress::port() const {
    return ntohs(storage_.sin6_port); // It is in the same place for both families.
}

Fd bound_socket(int type, const Address& address, Port port) {
    const SocketAddress own(address, port);
    Fd bound = new_socket(own.family(), type);
    set_socket_option(bound.get(), SOL_SOCKET, SO_REUSEADDR, 1);
    if (!address.is_v4()) {
        set_socket_option(bound.get(), IPPROTO_IPV6, IPV6_V6ONLY, 1);
    }
    check(bind(bound.get(), own.raw(), own.size()), "listen on {}", Destination{"", address, port}.text());
    return bound;
}

Fd listening_socket(const Address& address, Port port) {
    Fd listener = bound_socket(SOCK_STREAM, address, port);
    check(listen(listener.get(), SOMAXCONN), "listen on port {}", port);
    return listener;
}

Fd connect_to_any(const std::vector<Address>& addresses, Port port) {
    constexpr Milliseconds patience_with_others_left(5'000);
    constexpr Milliseconds patience_with_the_last(60'000);
    for (std::size_t at = 0; at + 1 < addresses.size(); ++at) {
        try {
            return connect_to(addresses[at], port, patience_with_others_left);
        } catch (const SystemError&) {
            continue;
        }
    }
    if (addresses.empty()) {
        throw SystemError(EHOSTUNREACH, "find an address to connect to");
    }
    return connect_to(addresses.back(), port, patience_with_the_last);
}

void await_socket(int socket, short events, Instant deadline, std::string_view attempt) {
    pollfd request{socket, events, 0};
    if (Slot::poll({&request, 1}, poll_timeout(deadline)) <= 0) {
        throw SystemError(ETIMEDOUT, std::string(attempt));
    }
}

void set_socket_option(int socket, int level, int name, int value) {
    check(setsockopt(socket, level, name, &value, sizeof value), "set a socket's option {}", name);
}

} // namespace agtsbx
