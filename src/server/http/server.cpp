#include "server/http/server.h"

#include "server/http/connection.h"

#include <set>
#include <sys/socket.h>

namespace agtsbx {

void Reply::send(const HttpResponse& response) const {
    if (const auto connection = connection_.lock()) {
        (*connection)->answer(response, false);
    }
}

bool Reply::has_room_for(const SharedText& body) const {
    const auto connection = connection_.lock();
    return connection && (*connection)->has_room_for(body);
}

void Reply::begin_stream(const HttpResponse& start) const {
    if (const auto connection = connection_.lock()) {
        (*connection)->answer(start, true);
    }
}

bool Reply::has_room() const {
    const auto connection = connection_.lock();
    return connection && (*connection)->unsent().empty();
}

void Reply::stream(std::string text) const {
    if (const auto connection = connection_.lock()) {
        (*connection)->queue(share(std::move(text)));
    }
}

void Reply::end_stream() const {
    if (const auto connection = connection_.lock()) {
        (*connection)->close();
    }
}

HttpServer::HttpServer(Fd listener, HttpService& service)
    : listener_(std::move(listener)), service_(service) {}

HttpServer::~HttpServer() = default;

void HttpServer::watch(PollSet& round) {
    connections_.remove_if([](const auto& connection) { return connection->is_closed(); });
    for (const auto& connection : connections_) {
        connection->watch(round);
        if (connection->has_request()) {
            const auto pause = paused_until_.find(connection->agent_id());
            round.at(pause == paused_until_.end() ? Clock::now() : pause->second, [] {});
        }
    }
    if (Clock::now() < next_accept_) {
        round.at(next_accept_, [] {});
    } else {
        round.on_ready(listener_.get(), POLLIN, [this] { accept_some(); });
    }
}

/// There is one thread, so an agent whose requests have taken a while then waits as long, and the others
/// have the server to themselves.
void HttpServer::handle_requests() {
    constexpr Milliseconds time_slice(10);
    constexpr Milliseconds longest_pause(1000);
    std::erase_if(paused_until_, [](const auto& pause) { return pause.second <= Clock::now(); });
    std::map<std::string, Clock::duration> used;
    for (auto next = connections_.begin(); next != connections_.end();) {
        const auto current = next++;
        Connection& connection = **current;
        if (!connection.has_request() || paused_until_.contains(connection.agent_id())) {
            continue;
        }
        const Instant start = Clock::now();
        connection.handle_request();
        const Clock::duration total = used[connection.agent_id()] += Clock::now() - start;
        if (total > time_slice) {
            paused_until_[connection.agent_id()] =
                Clock::now() + std::min<Clock::duration>(total, longest_pause);
        }
        connections_.splice(connections_.end(), connections_, current);
    }
}

void HttpServer::accept_some() {
    constexpr int most_at_once = 16;
    for (int count = 0; count < most_at_once; ++count) {
        Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
        if (!socket) {
            // The listener stays readable, so without a pause this would be a busy loop.
            next_accept_ =
                errno == EMFILE || errno == ENFILE ? Clock::now() + Milliseconds(50) : next_accept_;
            return;
        }
        if (connections_.size() < connection_bound_.in_all || close_one_of_largest_holder()) {
            connections_.push_back(std::make_unique<Connection>(std::move(socket), *this));
        }
    }
}

/// Connections without a token count as one holder's.
bool HttpServer::close_one_of_largest_holder() {
    std::map<std::string_view, std::size_t> counts;
    for (const auto& connection : connections_) {
        counts[connection->agent_id()] += connection->is_closed() ? 0 : 1;
    }
    Connection* chosen = nullptr;
    for (const auto& connection : connections_) {
        if (connection->is_dispensable() &&
            (chosen == nullptr || counts[connection->agent_id()] > counts[chosen->agent_id()])) {
            chosen = connection.get();
        }
    }
    if (chosen != nullptr) {
        chosen->close();
    }
    return chosen != nullptr;
}

void HttpServer::make_room_for_connection(const std::string& agent_id) {
    const auto is_agents = [&](const auto& each) {
        return !each->is_closed() && each->agent_id() == agent_id;
    };
    if (agent_id.empty() ||
        std::cmp_less(std::ranges::count_if(connections_, is_agents), connection_bound_.per_agent)) {
        return;
    }
    const auto idle = std::ranges::find_if(
        connections_, [&](const auto& each) { return is_agents(each) && each->is_idle(); });
    if (idle == connections_.end()) {
        throw HttpError(429, "busy",
                        fmt::format("an agent may have {} connections in use", connection_bound_.per_agent));
    }
    (*idle)->close();
}

bool HttpServer::has_room(const std::string& agent_id, std::size_t bytes, const SharedText& text) const {
    if (bytes <= small_message_bytes) {
        return true;
    }
    Holding held;
    std::set<SharedText> counted;
    for (const auto& connection : connections_) {
        const bool is_agents_own = connection->agent_id() == agent_id;
        held.add(connection->request_bytes(), is_agents_own);
        for (const SharedText& unsent : connection->unsent()) {
            held.add(counted.insert(unsent).second ? unsent->size() : 0, is_agents_own);
        }
    }
    return counted.contains(text) || bytes_in_transit.allows_more(held);
}

bool HttpServer::is_sending() const {
    return std::ranges::any_of(
        connections_, [](const auto& each) { return each->has_request() || !each->unsent().empty(); });
}

} // namespace agtsbx
