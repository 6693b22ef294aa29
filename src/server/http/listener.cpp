#include "server/http/listener.h"

#include "base/escape.h"
#include "gateway/sockets.h"
#include "os/files.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>

namespace agtsbx {
namespace {

Fd bound_to(const sockaddr* address, socklen_t size, const std::string& name) {
    Fd listener(check(socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                      "listen on {}", name));
    const int on = 1;
    setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    setsockopt(listener.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    // Otherwise the kernel would take megabytes of each answer that a client does not read.
    const int most_unsent = 128 * 1024;
    setsockopt(listener.get(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &most_unsent, sizeof most_unsent);
    check(bind(listener.get(), address, size), "listen on {}", name);
    check(listen(listener.get(), SOMAXCONN), "listen on {}", name);
    return listener;
}

Listener listen_on_file(const std::string& path) {
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    if (path.empty() || path.copy(address.sun_path, sizeof address.sun_path) == sizeof address.sun_path) {
        throw InputError("--socket: the path has to have 1 to {} bytes", sizeof address.sun_path - 1);
    }
    const auto* general = reinterpret_cast<const sockaddr*>(&address);
    const Fd probe(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (S_ISSOCK(link_status_of(path).value_or(FileStatus{}).st_mode) &&
        connect(probe.get(), general, sizeof address) != 0 && errno == ECONNREFUSED) {
        unlink(path.c_str());
    }
    return {bound_to(general, sizeof address, path), "unix:" + path};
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
    const SocketAddress own(*host, address.port);
    Fd listener = bound_to(own.raw(), own.size(), Destination{"", *host, address.port}.text());
    const Port port = SocketAddress::of_own_end(listener.get()).port();
    return {std::move(listener), "http://" + Destination{"", *host, port}.text(), is_loopback(*host)};
}

} // namespace agtsbx
