#include "server/http/server.h"

#include "server/http/connection.h"
#include "server/http/fairness.h"

#include <set>
#include <sys/socket.h>

namespace agtsbx {

void Reply::send(const HttpResponse& response) const {
    if (const auto connection = connection_.lock()) {
        (*connection)->answer(response);
    }
}

bool Reply::has_room_for(const SharedText& body) const {
    const auto connection = connection_.lock();
    return connection && (*connection)->has_room_for(body);
}

void Reply::begin_stream(const HttpResponse& start) const {
    if (const auto connection = connection_.lock()) {
        (*connection)->answer(start, Connection::Framing::until_closed);
    }
}

bool Reply::has_room() const {
    const auto connection = connection_.lock();
    return connection && (*connection)->unsent().empty();
}

void Reply::stream(std::string text) const {
    if (const auto connection = connection_.lock()) {
        (*connection)->stream(std::move(text));
    }
}

void Reply::end_stream() const {
    if (const auto connection = connection_.lock()) {
        (*connection)->close();
    }
}

void Reply::begin_chunks(const HttpResponse& start) const {
    if (const auto connection = connection_.lock()) {
        (*connection)->begin_chunks(start);
    }
}

void Reply::end_chunks() const {
    if (const auto connection = connection_.lock()) {
        (*connection)->end_chunks();
    }
}

std::string_view Reply::peek_body() const {
    const auto connection = connection_.lock();
    return connection ? (*connection)->peek_body() : std::string_view();
}

void Reply::consume_body(std::size_t count) const {
    if (const auto connection = connection_.lock()) {
        (*connection)->consume_body(count);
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

void HttpServer::handle_requests() {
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
        if (const Clock::duration pause = pause_after(total); pause != Clock::duration::zero()) {
            paused_until_[connection.agent_id()] = Clock::now() + pause;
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

bool HttpServer::close_one_of_largest_holder() {
    std::vector<Connection*> candidates;
    std::vector<OpenConnection> descriptions;
    for (const auto& connection : connections_) {
        if (!connection->is_closed()) {
            candidates.push_back(connection.get());
            descriptions.push_back({connection->agent_id(), connection->awaits_answer()});
        }
    }
    const std::optional<std::size_t> chosen = connection_to_close(descriptions);
    if (chosen) {
        candidates[*chosen]->close();
    }
    return chosen.has_value();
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
        throw HttpError(429, Reason::busy,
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
