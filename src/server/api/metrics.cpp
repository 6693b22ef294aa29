#include "server/api/metrics.h"

#include "govern/runs.h"
#include "govern/trust/agents.h"
#include "server/api/history.h"

#include <cmath>

namespace agtsbx {
namespace {

struct MetricKind {
    const char* name;
    const char* type;
    const char* help;
};

constexpr auto metric_kinds = std::to_array<MetricKind>({
    {"runs_total", "counter", "Runs that have ended or were refused."},
    {"runs_failed_total", "counter", "Runs that started, and failed by their own doing."},
    {"throttled_total", "counter", "Runs that a quota refused."},
    {"denials_total", "counter", "Attempts that a policy refused."},
    {"violations_total", "counter", "Violations that were put on an agent's record."},
    {"threats_total", "counter", "Signs of ill intent that a monitor saw."},
    {"run_cpu_seconds_total", "counter", "CPU time of the runs that have ended."},
    {"run_duration_seconds", "histogram", "Wall time of the runs that have ended."},
    {"runs_active", "gauge", "Runs under way."},
    {"agents_quarantined", "gauge", "Agents in quarantine."},
    {"http_responses_total", "counter", "Answers of this server."},
});

constexpr auto duration_buckets = std::to_array<double>({0.01, 0.05, 0.25, 1, 5, 30, 120, 600});

std::string labelled(std::string_view label, std::string_view value) {
    return fmt::format("{{{}=\"{}\"}}", label, value);
}

std::string bucket_for(double bound) {
    return "_bucket" + labelled("le", std::isinf(bound) ? "+Inf" : fmt::format("{}", bound));
}

} // namespace

Metrics::Metrics(const State& state) : state_(state), seen_(last_seq(state.database())) {
    // A series that appears only with its first event would show no increase for that one.
    for (const std::string& outcome : split(enum_words<Outcome>)) {
        series_["runs_total"][labelled("outcome", outcome)];
    }
    for (const std::string& kind : split(enum_words<DenialKind>)) {
        series_["denials_total"][labelled("kind", kind)];
    }
    for (const std::string& name :
         split("runs_failed_total throttled_total violations_total threats_total run_cpu_seconds_total")) {
        series_[name][""];
    }
}

void Metrics::catch_up() {
    const EventFilter filter{split("run_finished run_refused run_lost violation threat")};
    for (const std::string& line : events_after(state_, filter, seen_, {})) {
        count(Json::parse(line, nullptr, false));
    }
}

void Metrics::count(const Json& event) {
    const auto add_if_known = [&](const char* metric, const std::string& labels, double amount) {
        if (const auto series = series_[metric].find(labels); series != series_[metric].end()) {
            series->second += amount;
        }
    };
    const std::string type = event.is_object() ? event.value("type", "") : "";
    if (!type.starts_with("run_")) {
        add_if_known(type == "threat" ? "threats_total" : "violations_total", "", type.empty() ? 0 : 1);
        return;
    }
    add_if_known("runs_total", labelled("outcome", event.value("outcome", "killed")), 1);
    add_if_known("runs_failed_total", "", event.value("failed", false) ? 1 : 0);
    add_if_known("throttled_total", "",
                 type == "run_refused" && event.value("reason", Json()) == word_for(Reason::rate_limit) ? 1
                                                                                                        : 0);
    for (const Json& denial : event.value("denials", Json::array())) {
        add_if_known("denials_total", labelled("kind", denial.value("kind", "")), denial.value("count", 1.0));
    }
    if (event.contains("usage")) {
        const double seconds = event["usage"].value("wall_seconds", 0.0);
        add_if_known("run_cpu_seconds_total", "", event["usage"].value("cpu_seconds", 0.0));
        std::map<std::string, double>& durations = series_["run_duration_seconds"];
        for (const double bound : duration_buckets) {
            durations[bucket_for(bound)] += seconds <= bound ? 1 : 0;
        }
        durations["_sum"] += seconds;
        durations["_count"] += 1;
    }
}

std::string Metrics::page(const std::map<unsigned, std::uint64_t>& responses_by_status) const {
    auto all = series_;
    for (const std::string& run_state : split(enum_words<RunState>)) {
        all["runs_active"][labelled("state", run_state)];
    }
    for (const ListedRun& run : list_runs(state_)) {
        all["runs_active"][labelled("state", run.state)] += 1;
    }
    all["agents_quarantined"][""] =
        static_cast<double>(state_.database().number("SELECT count(quarantine) FROM agents").value_or(0));
    for (const unsigned status : {200, 401, 403, 429, 500, 503}) {
        all["http_responses_total"][labelled("code", std::to_string(status))];
    }
    for (const auto& [status, number] : responses_by_status) {
        all["http_responses_total"][labelled("code", std::to_string(status))] = static_cast<double>(number);
    }
    std::string text;
    for (const auto& [name, type, help] : metric_kinds) {
        text += fmt::format("# HELP agtsbx_{0} {1}\n# TYPE agtsbx_{0} {2}\n", name, help, type);
        std::map<std::string, double>& series = all[name];
        const auto add = [&, metric = name](const std::string& rest, double value) {
            text += fmt::format("agtsbx_{}{} {}\n", metric, rest, value);
        };
        if (type != std::string_view("histogram")) {
            std::ranges::for_each(series, [&](const auto& each) { add(each.first, each.second); });
            continue;
        }
        std::ranges::for_each(duration_buckets,
                              [&](double bound) { add(bucket_for(bound), series[bucket_for(bound)]); });
        add(bucket_for(INFINITY), series["_count"]);
        add("_sum", series["_sum"]);
        add("_count", series["_count"]);
    }
    return text;
}

} // namespace agtsbx
