#include "explain/file_watch.h"

#include "base/paths.h"
#include "explain/probing.h"

namespace agtsbx {

void FileWatch::watch(PollSet& round, const RunControls& controls) {
    round.on_ready(tracer_ ? tracer_->descriptor() : -1, POLLIN, [&] {
        const Instant until = Clock::now() + Milliseconds(5); // The supervisor has limits to hold too.
        for (std::optional<TracedAccess> traced;
             Clock::now() < until && tracer_ && (traced = tracer_->take());) {
            take(*traced, controls);
        }
    });
}

void FileWatch::program_is_missing(const std::string& path, const RunControls& controls) {
    take({TracedAccess::Kind::read, true, path}, controls);
}

void FileWatch::run_is_over(const RunControls& controls) {
    for (std::optional<TracedAccess> traced; tracer_ && (traced = tracer_->take());) {
        take(*traced, controls);
    }
    tracer_.reset();
}

void FileWatch::take(const TracedAccess& traced, const RunControls& controls) {
    constexpr std::size_t most_judged = 20'000;
    if (traced.kind == TracedAccess::Kind::processes) {
        footprint_.most_processes = to_unsigned(traced.text).value_or(0);
    } else if (traced.text.starts_with('/') && !traced.failed) {
        remember(traced);
    } else if (traced.text.starts_with('/')) {
        if (judged_.size() == most_judged) {
            judged_.clear();
        }
        const auto [entry, is_new] =
            judged_.try_emplace({traced.text, traced.kind == TracedAccess::Kind::write});
        entry->second = is_new ? denial_for(traced.text, entry->first.second) : entry->second;
        if (const std::optional<Denial>& denial = entry->second) {
            controls.record(*denial);
        }
    }
}

void FileWatch::remember(const TracedAccess& traced) {
    constexpr std::size_t most_kept = 200'000;
    const bool is_exec = traced.kind > TracedAccess::Kind::write;
    if (is_exec && footprint_.programs.size() + footprint_.interpreters.size() < most_kept) {
        (traced.kind == TracedAccess::Kind::started ? footprint_.programs : footprint_.interpreters)
            .insert(traced.text);
    }
    // Past the bound, a path counts as a use of the whole mount that it is in.
    const auto* provider = run_.plan.view.provider_of(traced.text);
    const std::string& path = footprint_.paths.size() < most_kept ? traced.text
                              : provider != nullptr               ? provider->first
                                                                  : run_.plan.places.start;
    TracedAccess::Kind& most = footprint_.paths[path];
    most = std::max(most, is_exec ? TracedAccess::Kind::read : traced.kind);
}

std::optional<Denial> FileWatch::denial_for(const std::string& path, bool writes) {
    const Ruling ruling = rule_on_path(path, writes, run_);
    const std::string subject = run_.plan.view.resolve(path).path;
    if (ruling.allowed || !ruling.is_policy || is_routine_probe(subject, writes, run_.plan)) {
        return std::nullopt;
    }
    // A server's client is not to learn which files the host has.
    if (run_.policy.request.narrowing && !run_.plan.view.has(subject) && !run_.plan.view.source_of(subject)) {
        return std::nullopt;
    }
    constexpr std::size_t most_hints = 128; // Each takes a plan, and no more denials are listed in full.
    const Act act{writes ? Act::Kind::write : Act::Kind::read, path};
    return Denial{
        DenialKind::path,
        subject,
        {},
        {ruling.rule.source, ruling.rule.subject + (ruling.origin.empty() ? "" : ", by " + ruling.origin)},
        hints_sought_++ < most_hints ? option_that_changes(act, ruling, run_, sources_) : "",
        1,
        Sign::none,
        !writes};
}

} // namespace agtsbx
