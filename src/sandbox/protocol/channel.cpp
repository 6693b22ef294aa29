#include "sandbox/protocol/channel.h"

#include "base/error.h"
#include "os/files.h"

#include <cstring>
#include <sys/socket.h>

namespace agtsbx {
namespace {

constexpr std::size_t slot_count = 13;

std::array<Fd*, slot_count> slots_of(Handles& handles) {
    auto& [first, second, third, fourth] = handles.cgroup_entrances;
    return {&handles.network,
            &first,
            &second,
            &third,
            &fourth,
            &handles.listener,
            &handles.processes,
            &handles.temporary,
            &handles.reports,
            &handles.shared_memory,
            &handles.terminal_master,
            &handles.terminal_slave,
            &handles.input};
}

/// A message as it travels: which slots are filled, and room for their descriptors.
struct Envelope {
    struct {
        Message message;
        std::array<bool, slot_count> filled = {};
    } body;
    iovec vector{&body, sizeof body};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int) * slot_count)> control = {};
    msghdr header{nullptr, 0, &vector, 1, control.data(), control.size(), 0};
};

bool says_peer_is_gone(int code) {
    return code == EPIPE || code == ECONNRESET;
}

} // namespace

Message Message::with_text(Type type, int value, std::string_view text) {
    Message message{type, value};
    text.copy(message.text.data(), message.text.size() - 1);
    return message;
}

Message Message::of_failure(const std::exception& error) {
    const auto* of_system = dynamic_cast<const SystemError*>(&error);
    return with_text(Type::setup_failed, of_system != nullptr ? of_system->code() : 0, error.what());
}

std::string Message::read_text() const {
    return {text.data(), strnlen(text.data(), text.size())};
}

std::pair<Channel, Channel> Channel::make_pair() {
    auto [one, other] = message_socket_pair();
    return {Channel(std::move(one)), Channel(std::move(other))};
}

bool Channel::send(const Message& message, Handles* handles) const {
    Envelope envelope;
    envelope.body.message = message;
    cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
    std::size_t size = 0;
    for (std::size_t slot = 0; handles != nullptr && slot < slot_count; ++slot) {
        if (const int descriptor = slots_of(*handles).at(slot)->get(); descriptor >= 0) {
            envelope.body.filled.at(slot) = true;
            std::memcpy(CMSG_DATA(rights) + size, &descriptor, sizeof descriptor);
            size += sizeof descriptor;
        }
    }
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(size);
    envelope.header.msg_controllen = size > 0 ? CMSG_SPACE(size) : 0;
    const bool is_sent = sendmsg(socket_.get(), &envelope.header, MSG_NOSIGNAL | MSG_DONTWAIT) >= 0;
    if (!is_sent && errno != EAGAIN && !says_peer_is_gone(errno)) {
        shutdown(socket_.get(), SHUT_RDWR); // Or the other side would wait for that message for ever.
    }
    return is_sent;
}

void Channel::deliver(const Message& message, Handles* handles) const {
    check(send(message, handles) || says_peer_is_gone(errno) ? 0 : -1, "reach the sandbox's init");
}

std::optional<Message> Channel::receive(Handles* handles) const {
    Envelope envelope;
    const auto read_once = [&] {
        return TEMP_FAILURE_RETRY(recvmsg(socket_.get(), &envelope.header, MSG_CMSG_CLOEXEC));
    };
    ssize_t size = read_once();
    // A reset only says that the other side left a message unread, and its own may still be queued. gVisor
    // repeats it.
    size = size < 0 && errno == ECONNRESET ? read_once() : size;
    if (size != sizeof envelope.body) {
        return std::nullopt;
    }
    check((envelope.header.msg_flags & MSG_CTRUNC) != 0 ? (errno = EMFILE, -1) : 0,
          "take the sandbox's descriptors");
    const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
    std::size_t offset = 0;
    for (std::size_t slot = 0; handles != nullptr && rights != nullptr && slot < slot_count; ++slot) {
        if (envelope.body.filled.at(slot)) {
            int descriptor = -1;
            std::memcpy(&descriptor, CMSG_DATA(rights) + offset, sizeof descriptor);
            offset += sizeof descriptor;
            *slots_of(*handles).at(slot) = Fd(descriptor);
        }
    }
    return envelope.body.message;
}

} // namespace agtsbx
