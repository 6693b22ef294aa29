#pragma once

#include "base/clock.h"
#include "model/network.h"

#include <atomic>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>

namespace agtsbx {

/// How long what the command sent last may take to leave, once the command has ended or closed its socket.
constexpr Milliseconds gateway_drain_time(5000);
constexpr std::string_view unsent_data_notice =
    "a host had not taken all that the command sent it; the connection was reset";

/// A fixed record from a gateway process to the supervisor, which trusts it no further than its bounds.
struct GatewayReport {
    enum class Type { ready, denial, notice, traffic };
    using Text = std::array<char, 320>;

    Type type = Type::notice;
    Text subject = {}; ///< What was denied, the notice, or the host.
    Text rule_source = {};
    Text rule_subject = {};
    Text hint = {};
    Port port = 0;
    std::uint64_t connections = 0;
    std::uint64_t bytes_sent = 0;
    std::uint64_t bytes_received = 0;

    [[nodiscard]] static Text text_from(std::string_view text);
    [[nodiscard]] static std::string read(const Text& text);
};

struct TrafficCounters {
    std::atomic<std::uint64_t> connections;
    std::atomic<std::uint64_t> bytes_sent;
    std::atomic<std::uint64_t> bytes_received;
};

/// What a gateway process tells the supervisor. Any thread may use it.
class GatewayReporter {
public:
    explicit GatewayReporter(int channel) : channel_(channel) {}

    [[nodiscard]] int channel() const { return channel_; }
    void ready() const { send({GatewayReport::Type::ready}); }
    void deny(const Denial& denial) const;
    void notice(std::string_view text) const;

    /// While one exists, something that the sandbox sent may still be on its way.
    using Hold = std::shared_ptr<void>;
    [[nodiscard]] Hold hold();
    /// Counts a connection. The counters last as long as this object.
    [[nodiscard]] TrafficCounters& open_connection(const Destination& destination);
    /// Gives what the sandbox sent last a moment to leave, and reports the traffic.
    void close(std::chrono::milliseconds patience);

private:
    void send(const GatewayReport& report) const;

    int channel_;
    std::mutex mutex_;
    std::condition_variable all_done_;
    std::size_t still_sending_ = 0;
    std::map<std::pair<std::string, Port>, TrafficCounters> traffic_;
};

/// Counts one connection's traffic.
struct ConnectionCounter {
    TrafficCounters& counters;
    GatewayReporter::Hold hold;
};

} // namespace agtsbx
