#pragma once

#include "gateway/reporter.h"
#include "os/fd.h"

#include <functional>
#include <span>

namespace agtsbx {

/// One end of a relayed connection. This class speaks plain TCP, and never waits.
class Endpoint {
public:
    struct Transfer {
        enum class State { moved, blocked, ended, cut, failed };
        State state = State::moved;
        std::size_t bytes = 0;
        short wait_for = 0; ///< When blocked: the poll event, or 0 if it waits for the other direction.
    };

    explicit Endpoint(Fd socket);
    Endpoint(const Endpoint&) = delete;
    Endpoint& operator=(const Endpoint&) = delete;
    virtual ~Endpoint() = default;

    [[nodiscard]] int descriptor() const { return socket_.get(); }
    [[nodiscard]] virtual Transfer read(std::span<char> buffer);
    [[nodiscard]] virtual Transfer write(std::string_view bytes);
    /// Passes on the end of the other side's data; `orderly` is false if its TLS stream was cut.
    virtual void finish_writing(bool orderly);

protected:
    /// In the middle of a relay: closes the connection to the far side, and goes on with another.
    void replace_socket(Fd socket);

private:
    void set_options() const;

    Fd socket_;
};

/// Turns what the sandbox sends into what goes out. It may hold bytes back, and throws to end the connection.
using Rewriter = std::function<std::string(std::string_view)>;

/// Relays in both directions until both have ended, with one bounded buffer for each. Half-closes and
/// resets are passed on.
void pump(Endpoint& sandbox, Endpoint& outside, ConnectionCounter& counter, const Rewriter& rewrite = {});

} // namespace agtsbx
