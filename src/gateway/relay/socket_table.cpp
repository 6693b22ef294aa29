#include "gateway/relay/socket_table.h"

#include "gateway/sockets.h"
#include "os/files.h"

#include <charconv>
#include <cstring>
#include <netinet/tcp.h>

namespace agtsbx {
namespace {

std::uint32_t from_hex(std::string_view digits) {
    std::uint32_t value = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), value, 16);
    return value;
}

Port port_in(std::string_view end) {
    return static_cast<Port>(from_hex(end.substr(end.find(':') + 1)));
}

/// An address is printed as one word or four, each in this machine's byte order.
Address address_in(std::string_view end) {
    constexpr std::size_t word_digits = 8;
    Address address = Address::from_v4(0);
    const std::size_t words = end.find(':') == 4 * word_digits ? 4 : 1;
    for (std::size_t at = 0; at < words; ++at) {
        const std::uint32_t word = from_hex(end.substr(at * word_digits, word_digits));
        std::memcpy(&address.bytes.at((4 - words + at) * sizeof word), &word, sizeof word);
    }
    return address;
}

void add_open_sockets(const Fd& table, std::set<SocketKey>& sockets) {
    enum Field { own_end = 1, far_end, state, inode = 9 };
    check(lseek(table.get(), 0, SEEK_SET), "rewind the list of sockets");
    for (const std::string& line : split(read_up_to(table.get(), SIZE_MAX), "\n")) {
        const Strings fields = split(line);
        if (fields.size() <= inode || !contains(fields[far_end], ':')) {
            continue;
        }
        // A socket has no inode once it is closed, and none before it is accepted.
        constexpr std::array<std::uint32_t, 3> before_accept = {TCP_SYN_RECV, TCP_ESTABLISHED,
                                                                TCP_CLOSE_WAIT};
        if (fields[inode] != "0" || contains(before_accept, from_hex(fields[state]))) {
            sockets.emplace(address_in(fields[far_end]), port_in(fields[far_end]), port_in(fields[own_end]));
        }
    }
}

} // namespace

SocketKey key_of_peer(int socket) {
    const SocketAddress own = SocketAddress::of_own_end(socket);
    return {own.address(), own.port(), SocketAddress::of_peer(socket).port()};
}

SocketTable SocketTable::open_own() {
    SocketTable table;
    table.four_ = Fd(open("/proc/self/net/tcp", O_RDONLY | O_CLOEXEC));
    table.six_ = Fd(open("/proc/self/net/tcp6", O_RDONLY | O_CLOEXEC));
    return table;
}

std::optional<std::set<SocketKey>> SocketTable::open_sockets() const {
    std::set<SocketKey> sockets;
    try {
        // The kernel can skip a line if the list changes while it is read.
        for (int reading = 0; reading < 2; ++reading) {
            add_open_sockets(four_, sockets);
            if (six_) {
                add_open_sockets(six_, sockets);
            }
        }
    } catch (const SystemError&) {
        return std::nullopt;
    }
    return sockets;
}

} // namespace agtsbx
