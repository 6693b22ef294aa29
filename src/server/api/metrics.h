#pragma once

#include "govern/state.h"

#include <map>

namespace agtsbx {

/// Counts the audit trail's events from the server's start on, so runs from the command line count too.
/// No label holds text of a client's, so there is nothing in it to keep from strangers.
class Metrics {
public:
    explicit Metrics(const State& state);

    void catch_up();
    /// In Prometheus's text format.
    [[nodiscard]] std::string page(const std::map<unsigned, std::uint64_t>& responses_by_status) const;

private:
    void count(const Json& event);

    const State& state_;
    std::int64_t seen_;
    std::map<std::string, std::map<std::string, double>>
        series_; ///< By metric, and then by what follows its name.
};

} // namespace agtsbx
