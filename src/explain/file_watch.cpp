#include "explain/file_watch.h"

#include "base/paths.h"
#include "explain/probing.h"

namespace agtsbx {

void FileWatch::watch(PollSet& round, const RunControls& controls) {
    round.on_ready(tracer_ ? tracer_->descriptor() : -1, POLLIN, [&] {
        const Instant until = Clock::now() + Milliseconds(5); // The supervisor has limits to hold too.
        for (std::optional<Sighting> sighting;
             Clock::now() < until && tracer_ && (sighting = tracer_->take());) {
            take(*sighting, controls);
        }
    });
}

void FileWatch::program_is_missing(const std::string& path, const RunControls& controls) {
    take({Sighting::Kind::read, true, path}, controls);
}

void FileWatch::run_is_over(const RunControls& controls) {
    for (std::optional<Sighting> sighting; tracer_ && (sighting = tracer_->take());) {
        take(*sighting, controls);
    }
    tracer_.reset();
}

void FileWatch::take(const Sighting& sighting, const RunControls& controls) {
    constexpr std::size_t most_judged = 20'000;
    if (sighting.kind == Sighting::Kind::processes) {
        footprint_.most_processes = to_unsigned(sighting.text).value_or(0);
    } else if (sighting.text.starts_with('/') && !sighting.failed) {
        remember(sighting);
    } else if (sighting.text.starts_with('/')) {
        if (judged_.size() == most_judged) {
            judged_.clear();
        }
        const auto [entry, is_new] =
            judged_.try_emplace({sighting.text, sighting.kind == Sighting::Kind::write});
        entry->second = is_new ? denial_for(sighting.text, entry->first.second) : entry->second;
        if (const std::optional<Denial>& denial = entry->second) {
            controls.record(*denial);
        }
    }
}

void FileWatch::remember(const Sighting& sighting) {
    constexpr std::size_t most_kept = 200'000;
    const bool is_exec = sighting.kind > Sighting::Kind::write;
    if (is_exec && footprint_.programs.size() + footprint_.interpreters.size() < most_kept) {
        (sighting.kind == Sighting::Kind::started ? footprint_.programs : footprint_.interpreters)
            .insert(sighting.text);
    }
    // Past the bound, a path counts as a use of the whole mount that it is in.
    const auto* provider = run_.plan.view.provider_of(sighting.text);
    const std::string& path = footprint_.paths.size() < most_kept ? sighting.text
                              : provider != nullptr               ? provider->first
                                                                  : run_.plan.places.start;
    Sighting::Kind& most = footprint_.paths[path];
    most = std::max(most, is_exec ? Sighting::Kind::read : sighting.kind);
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
    return Denial{DenialKind::path,
                  subject,
                  {},
                  ruling.origin.empty() ? ruling.rule : fmt::format("{}, by {}", ruling.rule, ruling.origin),
                  hints_sought_++ < most_hints ? option_that_changes(act, ruling, run_, sources_) : "",
                  1,
                  Sign::none,
                  !writes};
}

} // namespace agtsbx
