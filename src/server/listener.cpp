#include "server/listener.h"

#include "base/escape.h"
#include "base/files.h"

#include <cstring>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>

namespace agtsbx {
namespace {

template <typename SocketAddress>
Fd bound_to(SocketAddress& address, const std::string& name) {
    auto* general = reinterpret_cast<sockaddr*>(&address);
    Fd listener(check(socket(general->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                      "listen on {}", name));
    const int on = 1;
    setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    setsockopt(listener.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    socklen_t size = sizeof address;
    check(bind(listener.get(), general, size), "listen on {}", name);
    check(listen(listener.get(), SOMAXCONN), "listen on {}", name);
    check(getsockname(listener.get(), general, &size), "listen on {}", name);
    return listener;
}

Listener listen_on_file(const std::string& path) {
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    if (path.empty() || path.copy(address.sun_path, sizeof address.sun_path) == sizeof address.sun_path) {
        throw InputError("--socket: the path has to have 1 to {} bytes", sizeof address.sun_path - 1);
    }
    const Fd probe(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (S_ISSOCK(link_status_of(path).value_or(FileStatus{}).st_mode) &&
        connect(probe.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 &&
        errno == ECONNREFUSED) {
        unlink(path.c_str());
    }
    return {bound_to(address, path), "unix:" + path};
}

} // namespace

Listener listen_at(const ListenAddress& address) {
    if (address.socket_path) {
        return listen_on_file(*address.socket_path);
    }
    const std::optional<Address> host =
        parse_address(address.host == "localhost" ? "127.0.0.1" : address.host);
    if (!host) {
        throw InputError("--host: {} is not an address, such as 127.0.0.1 or ::", quote(address.host));
    }
    sockaddr_in four{AF_INET, htons(address.port), {htonl(host->v4())}, {}};
    sockaddr_in6 six{AF_INET6, htons(address.port), 0, {}, 0};
    std::memcpy(&six.sin6_addr, host->bytes.data(), host->bytes.size());
    const std::string name = Destination{"", *host, address.port}.text();
    Fd listener = host->is_v4() ? bound_to(four, name) : bound_to(six, name);
    const Port port = ntohs(host->is_v4() ? four.sin_port : six.sin6_port);
    return {std::move(listener), "http://" + Destination{"", *host, port}.text(), is_loopback(*host)};
}

} // namespace agtsbx
