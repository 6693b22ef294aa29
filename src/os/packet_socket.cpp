#include "os/packet_socket.h"

#include "base/units.h"
#include "os/files.h"
#include "os/program.h"

#include <array>
#include <cstring>
#include <memory>
#include <sys/socket.h>

namespace agtsbx {
namespace {

constexpr std::size_t longest_datagram = 72 * kib;
constexpr std::size_t longest_packet = 64 * mib;
constexpr std::size_t most_descriptors = 8;
/// Sent in place of a packet that is too long for a datagram. The last descriptor is then a file that holds
/// it.
constexpr std::string_view in_file_mark = "F";

using Control = std::array<char, CMSG_SPACE(sizeof(int) * most_descriptors)>;

std::vector<Fd> descriptors_in(msghdr& header) {
    std::vector<Fd> files;
    for (cmsghdr* part = CMSG_FIRSTHDR(&header); part != nullptr; part = CMSG_NXTHDR(&header, part)) {
        for (std::size_t at = 0; part->cmsg_type == SCM_RIGHTS && CMSG_LEN(at) < part->cmsg_len;
             at += sizeof(int)) {
            int descriptor = -1;
            std::memcpy(&descriptor, CMSG_DATA(part) + at, sizeof descriptor);
            files.emplace_back(descriptor);
        }
    }
    return files;
}

std::optional<Packet> packet_in(std::string_view bytes, std::vector<Fd> files) {
    std::string from_file;
    if (bytes == in_file_mark && !files.empty() && S_ISREG(status_of(files.back().get()).st_mode)) {
        bytes = from_file = read_up_to(files.back().get(), longest_packet);
        files.pop_back();
    }
    std::optional<Packet> packet = Packet::decode(bytes);
    if (packet) {
        packet->files = std::move(files);
    }
    return packet;
}

} // namespace

void PacketSocket::close() {
    socket_.reset();
    unsent_.clear();
}

void PacketSocket::stop_sending() {
    shutdown(socket_.get(), SHUT_WR);
    unsent_.clear();
}

void PacketSocket::send(Packet packet) {
    if (!socket_) {
        return;
    }
    Datagram datagram{packet.encode(), std::move(packet.files)};
    if (datagram.bytes.size() > longest_datagram) {
        datagram.files.push_back(memory_file(std::exchange(datagram.bytes, in_file_mark)));
    }
    unsent_.push_back(std::move(datagram));
    flush();
}

void PacketSocket::flush() {
    for (; !unsent_.empty(); unsent_.pop_front()) {
        auto& [bytes, files] = unsent_.front();
        iovec vector{bytes.data(), bytes.size()};
        alignas(cmsghdr) Control control = {};
        msghdr header{nullptr, 0, &vector, 1, control.data(), control.size(), 0};
        cmsghdr* rights = CMSG_FIRSTHDR(&header);
        const std::size_t count = std::min(files.size(), most_descriptors);
        for (std::size_t at = 0; at < count; ++at) {
            const int descriptor = files[at].get();
            std::memcpy(CMSG_DATA(rights) + at * sizeof descriptor, &descriptor, sizeof descriptor);
        }
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        rights->cmsg_len = CMSG_LEN(count * sizeof(int));
        header.msg_controllen = count > 0 ? CMSG_SPACE(count * sizeof(int)) : 0;
        if (sendmsg(socket_.get(), &header, MSG_NOSIGNAL | MSG_DONTWAIT) >= 0) {
            continue;
        }
        if (errno != EAGAIN) {
            // What the other side has sent can still be read, and it does not wait for the rest.
            stop_sending();
        }
        return;
    }
}

std::optional<Packet> PacketSocket::take() {
    // On the stack each of its pages would be probed, which costs a new process a fault for each.
    using Buffer = std::array<char, longest_datagram>;
    thread_local const auto storage = std::make_unique_for_overwrite<Buffer>();
    Buffer& buffer = *storage;
    iovec vector{buffer.data(), buffer.size()};
    alignas(cmsghdr) Control control = {};
    msghdr header{nullptr, 0, &vector, 1, control.data(), control.size(), 0};
    const auto read_once = [&] {
        return TEMP_FAILURE_RETRY(recvmsg(socket_.get(), &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC));
    };
    ssize_t size = read_once();
    // A reset only says that the other side left a packet unread, and its own may still be queued. gVisor
    // repeats it.
    size = size < 0 && errno == ECONNRESET ? read_once() : size;
    if (size < 0 && errno == EAGAIN) {
        return std::nullopt;
    }
    std::vector<Fd> files = size < 0 ? std::vector<Fd>() : descriptors_in(header);
    const bool is_whole = size > 0 && (header.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) == 0;
    std::optional<Packet> packet =
        is_whole ? packet_in({buffer.data(), static_cast<std::size_t>(size)}, std::move(files))
                 : std::nullopt;
    if (!packet) {
        close();
    }
    return packet;
}

void PacketSocket::watch(PollSet& round, const Handler& handle) {
    round.on_ready(unsent_.empty() ? -1 : socket_.get(), POLLOUT, [this] { flush(); });
    round.on_ready(handle ? socket_.get() : -1, POLLIN, [this, handle] {
        if (std::optional<Packet> packet = take()) {
            handle(*packet);
        }
    });
}

void PacketSocket::send_and_wait(Packet packet) {
    send(std::move(packet));
    while (has_unsent()) {
        PollSet round;
        watch(round, {});
        round.wait();
    }
}

std::optional<Packet> PacketSocket::receive(Instant deadline) {
    std::optional<Packet> received;
    do {
        PollSet round;
        watch(round, [&](Packet& packet) { received = std::move(packet); });
        round.at(is_open() ? deadline : Clock::now(), [] {});
        round.wait();
    } while (!received && is_open() && Clock::now() < deadline);
    return received;
}

} // namespace agtsbx
