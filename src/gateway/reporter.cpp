#include "gateway/reporter.h"

#include <cstring>
#include <sys/socket.h>

namespace agtsbx {

using Type = GatewayReport::Type;

GatewayReport::Text GatewayReport::text_from(std::string_view text) {
    Text fixed{};
    text.copy(fixed.data(), fixed.size());
    return fixed;
}

std::string GatewayReport::read(const Text& text) {
    return {text.data(), strnlen(text.data(), text.size())};
}

void GatewayReporter::deny(const Denial& denial) const {
    send({Type::denial, GatewayReport::text_from(denial.subject),
          GatewayReport::text_from(denial.rule.source), GatewayReport::text_from(denial.rule.subject),
          GatewayReport::text_from(denial.hint)});
}

void GatewayReporter::notice(std::string_view text) const {
    send({Type::notice, GatewayReport::text_from(text)});
}

TrafficCounters& GatewayReporter::open_connection(const Destination& destination) {
    constexpr std::size_t most_hosts = 1024;
    const std::lock_guard lock(mutex_);
    const std::pair key(destination.host(), destination.port);
    TrafficCounters& counters =
        traffic_.size() < most_hosts || traffic_.contains(key) ? traffic_[key] : traffic_[{"(others)", 0}];
    ++counters.connections;
    return counters;
}

GatewayReporter::Hold GatewayReporter::hold() {
    const std::lock_guard lock(mutex_);
    ++still_sending_;
    return {nullptr, [this](void* /*nothing*/) {
                const std::lock_guard releasing(mutex_);
                --still_sending_;
                all_done_.notify_one();
            }};
}

void GatewayReporter::close(std::chrono::milliseconds patience) {
    std::unique_lock lock(mutex_);
    if (!all_done_.wait_for(lock, patience, [this] { return still_sending_ == 0; }) && patience.count() > 0) {
        notice(unsent_data_notice);
    }
    for (const auto& [key, counters] : traffic_) {
        send({.type = Type::traffic,
              .subject = GatewayReport::text_from(key.first),
              .port = key.second,
              .connections = counters.connections,
              .bytes_sent = counters.bytes_sent,
              .bytes_received = counters.bytes_received});
    }
}

void GatewayReporter::send(const GatewayReport& report) const {
    ::send(channel_, &report, sizeof report,
           MSG_NOSIGNAL); // If the supervisor is gone, so is this process shortly.
}

} // namespace agtsbx
