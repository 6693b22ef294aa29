#pragma once

#include "gateway/secrets/http.h"

#include <deque>

namespace agtsbx {

/// Follows the requests and responses on a secret's connection, to tell when a request can move to a new
/// connection to the server: once every request before it has been answered in full.
class Exchanges {
public:
    Exchanges();
    Exchanges(const Exchanges&) = delete;
    Exchanges& operator=(const Exchanges&) = delete;
    ~Exchanges();

    void note_request(const RequestStart& request);
    void note_sent(std::size_t bytes) { sent_bytes_ += bytes; }
    void note_received(std::string_view bytes);

    /// How many more bytes of the requests may be sent on the present connection.
    [[nodiscard]] std::uint64_t room() const;
    /// With no room left: whether all that was sent has been answered. Throws InputError if it cannot tell.
    [[nodiscard]] bool is_answered() const;
    /// A response has said that no other follows.
    [[nodiscard]] bool is_closing() const { return is_closing_; }
    void note_new_connection();

private:
    struct Parser;

    /// Returns false if it needs more bytes.
    bool parse_some();
    [[nodiscard]] bool awaits_response() const;

    std::deque<RequestStart> unanswered_;
    std::deque<std::uint64_t> breaks_; ///< The offsets of requests that need a new connection.
    std::uint64_t sent_bytes_ = 0;
    std::unique_ptr<Parser> parser_;
    std::string unparsed_;
    bool has_lost_track_ = false;
    bool is_closing_ = false;
};

} // namespace agtsbx
