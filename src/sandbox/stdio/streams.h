#pragma once

#include "plan/plan.h"
#include "sandbox/protocol/channel.h"
#include "sandbox/stdio/notice_sink.h"
#include "sandbox/stdio/terminal.h"

#include <list>

namespace agtsbx {

struct OutputOptions {
    bool capture = false; ///< Keep the output for the result, and do not pass it on.
    int copy = -1;        ///< A file that also gets all of it.
};

/// /dev/stdout opens a pipe anew, which the kernel allows only as far as the pipe's mode does.
void open_to_host_user(const Identity& identity, int descriptor, mode_t bit);

/// Standard input, output and error. Pipes reach the command as they are. What would give it more than a
/// stream (a terminal, a file that it could truncate, a socket that it could redirect) is replaced.
class Streams final : public NoticeSink {
public:
    Streams(const Plan& plan, OutputOptions options);

    [[nodiscard]] StreamSetup& setup() { return setup_; }

    /// Once init is ready. The handles must outlive this object's use.
    void attach(const Handles& handles, const ProcessTable& processes);
    void watch(PollSet& round);
    void say(std::string_view text) override;
    [[nodiscard]] bool is_standard_error(FileId file) const override { return file == error_id_; }
    [[nodiscard]] Terminal* terminal() { return attached_ && terminal_ ? &*terminal_ : nullptr; }

    /// Once the command is gone: delivers what it can, and returns whether output is still waiting.
    [[nodiscard]] bool flush();
    /// Restores the terminal and the input's position. Returns a complaint if output was lost.
    [[nodiscard]] std::optional<std::string> finish(Result& result);

private:
    void route_input();
    void route_output(int stream);
    [[nodiscard]] Relay::Filter observer(CapturedOutput& kept);

    const Plan& plan_;
    OutputOptions options_;
    std::array<FileStatus, 3> statuses_ = {}; ///< Of the caller's streams.
    StreamSetup setup_;
    int reopened_input_ = -1;
    std::optional<Terminal> terminal_;
    std::optional<Relay> input_relay_;
    std::list<Relay> output_relays_;
    Relay* notice_relay_ = nullptr; ///< The one that carries agtsbx's own lines.
    FileId error_id_;
    std::array<CapturedOutput, 2> kept_;
    int copy_failure_ = 0;
    bool attached_ = false;
};

} // namespace agtsbx
