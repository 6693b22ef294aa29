#pragma once

#include "live/command_logs.h"
#include "live/command_records.h"
#include "live/context_protocol.h"
#include "live/monitor_supply.h"
#include "sandbox/notify/denial_recorder.h"

namespace agtsbx {

/// What the commands of one live sandbox share.
struct CommandServices {
    LiveRunParts run;
    MonitorSupply& monitors;
    const CommandRecords& records;
    CommandLogs& logs;
    Recorder& sandbox_recorder; ///< It gets every command's denials and execs too.
    std::function<double()> cpu_seconds;
    /// Asks the kernel whether it has killed for lack of memory, which then reaches `note_breach`.
    std::function<void()> check_memory;
    std::function<void()> after_exec;
    std::function<void(const std::string&)> on_missing_program;
    /// For processes that outlive being killed.
    std::function<void(const Ending&)> end_sandbox;
};

/// One command of a live sandbox, from its request until its last process has gone. Its result is due when
/// its program exits. What that leaves running still belongs to it, and writes to its log.
class LiveCommand final : public MonitorLink::Owner, public NoticeSink, public Recorder {
public:
    LiveCommand(const CommandServices& services, std::uint64_t number, CommandRequest request,
                PacketSocket client);

    /// A refusal is an ending too. `previous` is the last command of the same context, if there was one.
    void start(Packet& request, LiveCommand* previous);
    void watch(PollSet& round);
    /// Acts on what the last round has brought. To be called between rounds.
    void advance();

    /// Ends the command's processes, first with TERM if there is `grace`. The first ending that is imposed
    /// stands.
    void end(const Ending& ending, bool grace);
    /// For when the whole sandbox is about to end.
    void impose(const Ending& ending) { imposed_ = imposed_ ? imposed_ : ending; }
    /// For when it has.
    void abandon();
    void add_input(std::string_view bytes, bool closes);

    // What happened somewhere in the sandbox, and may have been this command's doing.
    void note_breach(const Ending& breach);
    void note_denial(const Denial& denial);
    void announce(const std::string& text);

    [[nodiscard]] bool is_running() const { return !is_finished_; }
    [[nodiscard]] bool has_processes() const { return link_ != nullptr; }
    [[nodiscard]] bool is_over() const { return is_finished_ && !link_ && !client_.is_open(); }
    [[nodiscard]] bool is_in_context() const { return request_.context.has_value(); }
    [[nodiscard]] std::size_t waiting_input() const { return link_ ? link_->waiting_input() : 0; }
    [[nodiscard]] bool has_unsent() const { return client_.has_unsent(); }
    [[nodiscard]] bool has_started() const { return has_started_; }
    [[nodiscard]] Json description() const;

private:
    /// Each is tried for a while, and then the next.
    enum class Force { none, ask, kill_in_context, kill, end_sandbox };

    void launch(Packet& request, LiveCommand* previous);
    void escalate(Force force);
    void hear_client(Packet& packet);
    void lose_client();
    void finish(Ending ending);
    [[nodiscard]] std::optional<Ending> ending_so_far();
    [[nodiscard]] bool is_file_operation() const { return !request_.file_operation.empty(); }
    [[nodiscard]] bool has_reader() const { return !is_finished_ && !request_.detaches; }

    Recorder& recorder() override { return *this; }
    void take_output(int stream, std::string_view bytes) override;
    void hear(Packet& packet) override;
    void say(std::string_view text) override;
    [[nodiscard]] bool is_standard_error(FileId file) const override {
        return link_ && link_->is_standard_error(file);
    }

    void record(const Denial& denial) override;
    void record_exec(Strings argv) override;
    [[nodiscard]] std::string record_for_shim(const Denial& denial,
                                              std::optional<FileId> its_stream) override;
    void add_to_log(int stream, std::string_view bytes);
    void pass_up(const Denial& denial);

    const CommandServices& services_;
    std::uint64_t number_;
    CommandRequest request_;
    PacketSocket client_;
    Result result_;
    Log log_;
    DenialRecorder denials_;
    std::unique_ptr<MonitorLink> link_;

    std::string context_input_;      ///< It waits until the monitor has noted what ran before.
    std::vector<MarkFinder> marks_;  ///< For a context's standard output and error.
    std::optional<Ending> reported_; ///< By the monitor.
    std::optional<Ending> imposed_;
    std::optional<Ending> breach_;
    Instant started_ = Clock::now();
    Limit timeout_ms_;
    Force force_ = Force::none;
    Instant next_force_ = Instant::max();
    std::uint64_t logged_bytes_ = 0;
    int last_signal_ = 0;
    bool has_asked_for_flush_ = false;
    bool is_flushed_ = false;
    bool has_started_ = false;
    bool has_client_ = true;
    bool has_violation_ = false;
    bool is_finished_ = false;
};

} // namespace agtsbx
