#pragma once

#include "base/clock.h"
#include "model/network.h"
#include "os/fd.h"

#include <netinet/in.h>

namespace agtsbx {

/// An address and port as the socket calls want them.
class SocketAddress {
public:
    SocketAddress() = default;
    SocketAddress(const Address& address, Port port);

    [[nodiscard]] static SocketAddress of_own_end(int socket);
    [[nodiscard]] static SocketAddress of_peer(int socket);
    [[nodiscard]] static SocketAddress from(const sockaddr& raw);

    [[nodiscard]] Address address() const;
    [[nodiscard]] Port port() const;
    [[nodiscard]] int family() const { return storage_.sin6_family; }
    [[nodiscard]] const sockaddr* raw() const { return reinterpret_cast<const sockaddr*>(&storage_); }
    [[nodiscard]] sockaddr* raw() { return reinterpret_cast<sockaddr*>(&storage_); }
    [[nodiscard]] socklen_t size() const {
        return family() == AF_INET ? sizeof(sockaddr_in) : sizeof storage_;
    }

private:
    sockaddr_in6 storage_{};
};

// Every socket made here is non-blocking. Each function throws SystemError.

[[nodiscard]] Fd bound_socket(int type, const Address& address, Port port);
[[nodiscard]] Fd listening_socket(const Address& address, Port port);
/// Tries each address in turn, and throws the last one's failure.
[[nodiscard]] Fd connect_to_any(const std::vector<Address>& addresses, Port port);

/// Waits for a poll event, and throws at the deadline.
void await_socket(int socket, short events, Instant deadline, std::string_view attempt);
void set_socket_option(int socket, int level, int name, int value);

} // namespace agtsbx
