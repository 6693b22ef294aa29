#pragma once

#include "os/log.h"
#include "plan/plan.h"
#include "sandbox/protocol/recorder.h"
#include "sandbox/stdio/notice_sink.h"

#include <set>

namespace agtsbx {

/// Records a run's denials, and tells the caller of each kind once.
class DenialRecorder final : public Recorder {
public:
    using Observer = std::function<void(const Denial&)>;

    DenialRecorder(NoticeSink& notices, const Log& log, Observer observe)
        : notices_(notices), log_(log), observe_(std::move(observe)) {}

    void record(const Denial& denial) override;
    /// Says something about the run once, within the same bound as denials.
    void announce(const std::string& text) { announce_once(text, text); }
    [[nodiscard]] std::string record_for_shim(const Denial& denial,
                                              std::optional<FileId> its_stream) override;
    void record_exec(Strings argv) override;

    [[nodiscard]] const std::vector<Exec>& execs() const { return execs_; }
    [[nodiscard]] const std::vector<Denial>& denials() const { return tally_.entries(); }

private:
    void announce_once(const std::string& topic, const std::string& text);
    [[nodiscard]] bool may_print_another();

    NoticeSink& notices_;
    const Log& log_;
    Observer observe_;
    DenialTally tally_;
    std::vector<Exec> execs_;
    std::set<std::string> announced_;
    std::size_t lines_ = 0;
};

} // namespace agtsbx
