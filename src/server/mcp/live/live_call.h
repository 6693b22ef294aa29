#pragma once

#include "server/mcp/live/kept_sandbox.h"
#include "server/mcp/tool_set.h"

#include <list>

namespace agtsbx {

class LiveCall;

/// What one call does in the sandbox, once its arguments have been checked.
struct LiveWork {
    /// Calls with the same queue run one after the other. Empty is none.
    std::string queue;
    std::function<void(LiveCall&)> first_step;
};

/// A call in this queue also holds up all later calls, so that a command finds the file that was written for
/// it.
constexpr const char* file_queue = "files";

/// A tool of a kept sandbox.
struct LiveTool {
    Json definition;
    /// Throws InputError for a mistake in the arguments.
    LiveWork (*prepare)(const Json& arguments);
};

/// A call of such a tool. The server cannot wait, so the work is a chain of steps. Each step ends by waiting
/// for the sandbox, with the next step, or by finishing the call. An Error from a step is the call's result.
class LiveCall : public ToolCall {
public:
    using Exchange = std::shared_ptr<SandboxExchange>;
    using Step = std::function<void(const Exchange&)>;

    /// When a step stops waiting for an exchange that is not over.
    struct Patience {
        Instant deadline = Instant::max();
        /// Whether the deadline waits for the command to start, since it has no handle before.
        bool needs_handle = false;
        /// For output that is of use only if it is whole: the most bytes of it.
        std::optional<std::size_t> most_output = {};
    };

    /// It is listed in `calls` while it exists.
    LiveCall(KeptSandbox& kept, std::list<LiveCall*>& calls, LiveWork work);
    LiveCall(const LiveCall&) = delete;
    LiveCall& operator=(const LiveCall&) = delete;
    ~LiveCall() override { calls_.remove(this); }

    /// Takes the steps that are due. Call it for each call in order, before any is watched.
    void advance(bool has_room);

    void watch(PollSet& round, bool has_room) override;
    void cancel() override { finish(tool_error("The server is stopping.")); }
    [[nodiscard]] bool is_over() const override { return result_.has_value(); }
    [[nodiscard]] std::string progress() const override;
    [[nodiscard]] Json take_result() override;

    // For the steps.
    void send(Packet request, const Patience& patience, Step next);
    void wait_for(Exchange exchange, const Patience& patience, Step next);
    /// The line will stand in front of the result.
    void add_notice(const std::string& line) { notices_ += line + "\n"; }
    void finish(Json result);
    [[nodiscard]] const SandboxRecord& sandbox() const { return sandbox_.value(); }
    [[nodiscard]] KeptCommands& commands() { return kept_.commands(); }

private:
    [[nodiscard]] bool is_queued() const;
    [[nodiscard]] Instant deadline() const;
    [[nodiscard]] bool is_step_due() const;
    void begin();

    KeptSandbox& kept_;
    std::list<LiveCall*>& calls_;
    LiveWork work_;
    std::shared_ptr<const SandboxStart> start_;
    std::optional<SandboxRecord> sandbox_; ///< Set once the work has begun.
    bool may_begin_again_ = true;
    Exchange exchange_;
    Patience patience_;
    Step next_;
    std::string notices_;
    std::optional<Json> result_;
};

} // namespace agtsbx
