#include "server/mcp/mcp.h"

#include "base/escape.h"
#include "base/random.h"
#include "base/units.h"
#include "base/version.h"
#include "os/relay.h"
#include "sandbox/supervisor/signals.h"
#include "server/mcp/tools.h"
#include "server/submission.h"

#include <list>

namespace agtsbx {
namespace {

/// JSON-RPC's own.
enum RpcError {
    parse_error = -32700,
    invalid_request = -32600,
    method_not_found = -32601,
    invalid_params = -32602
};

class McpServer {
public:
    explicit McpServer(const ServerSetup& setup) : setup_(setup) {}

    void run() {
        while ((is_reading_ || !calls_.empty() || has_unsent()) && Clock::now() < exit_time()) {
            PollSet round;
            round.on_ready(is_reading_ && has_room_for_requests() ? STDIN_FILENO : -1, POLLIN,
                           [this] { receive(); });
            round.on_ready(signals_.descriptor(), POLLIN,
                           [this] { signals_.take_ending_signal() ? stop_now() : void(); });
            round.on_ready(stopped_at_ ? -1 : STDOUT_FILENO, 0, [this] { stop_now(); }); // The host has gone.
            round.at(kill_time_, [this] {
                kill_time_ = Instant::max();
                std::ranges::for_each(calls_, [](ToolCall& call) { call.runner.cancel(); });
            });
            round.at(exit_time(), [] {});
            output_.watch(round);
            watch_calls(round);
            round.wait();
            answer_finished_calls();
            send_answers();
        }
    }

private:
    struct ToolCall {
        ToolCall(Json request_id, const ServerSetup& setup, const RunnerRequest& order)
            : id(std::move(request_id)), runner(setup, order) {}

        Json id; ///< Null once the client has cancelled it.
        Runner runner;
    };

    void stop_after(Milliseconds grace) {
        is_reading_ = false;
        kill_time_ = std::min(kill_time_, Clock::now() + grace);
    }

    void stop_now() {
        stop_after(Milliseconds(0));
        stopped_at_ = stopped_at_.value_or(Clock::now());
    }

    /// After a signal, neither a host that does not read nor a run that is stuck keeps the server alive.
    [[nodiscard]] Instant exit_time() const {
        constexpr Milliseconds time_to_read(500);
        return !stopped_at_ ? Instant::max()
                            : *stopped_at_ + (calls_.empty() ? time_to_read : time_to_obey_cancellation);
    }

    [[nodiscard]] bool has_unsent() { return output_.flush() || !answers_.empty(); }
    /// Long results then stay in their runs' processes, which bounds the memory.
    [[nodiscard]] bool is_backed_up() const { return answers_.size() > mib; }
    /// It takes more than one long result to fill this, so a host that is behind can still cancel a call.
    [[nodiscard]] bool has_room_for_requests() const { return answers_.size() < 32 * mib; }

    void watch_calls(PollSet& round) {
        const auto first_with = [this](Runner::LongResult state) {
            return std::ranges::find(calls_, state,
                                     [](const ToolCall& call) { return call.runner.long_result(); });
        };
        const auto waiting = first_with(Runner::LongResult::waiting);
        if (waiting != calls_.end() && first_with(Runner::LongResult::being_read) == calls_.end() &&
            (stopped_at_ || !is_backed_up())) {
            waiting->runner.read_long_result();
        }
        std::ranges::for_each(calls_, [&](ToolCall& call) { call.runner.watch(round); });
    }

    void answer_finished_calls() {
        for (ToolCall& call : calls_) {
            if (call.runner.is_over() && !call.id.is_null() && !(stopped_at_ && is_backed_up())) {
                answer(call.id, "result", tool_result(Json::parse(call.runner.take_answer().whole)));
            }
        }
        calls_.remove_if([](const ToolCall& call) { return call.runner.is_over(); });
    }

    void send_answers() {
        if (!answers_.empty() && !output_.flush()) {
            output_.insert(std::exchange(answers_, {}));
        }
        if (output_.failure() != 0 && !stopped_at_) {
            stop_now();
        }
    }

    void receive() {
        std::array<char, 64 * kib> buffer;
        const ssize_t count = read_briefly(STDIN_FILENO, buffer);
        if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
            return;
        }
        if (count <= 0) {
            stop_after(std::chrono::seconds(2)); // A script that pipes its calls in gets the quick answers.
        }
        for (const char byte :
             count > 0 ? std::string_view(buffer.data(), static_cast<std::size_t>(count)) : "\n") {
            if (byte == '\n') {
                take_line();
                line_.clear();
            } else if (line_.size() <= largest_submission) {
                line_ += byte;
            }
        }
    }

    void take_line() {
        if (line_.size() > largest_submission) {
            fail({}, invalid_request,
                 fmt::format("the message is too large: the limit is {} MiB", largest_submission / mib));
            return;
        }
        if (trim(line_).empty()) {
            return;
        }
        Json message;
        try {
            message = parse_json(line_);
        } catch (const InputError& error) {
            fail({}, parse_error, error.what());
            return;
        }
        const Json id = message.is_object() ? message.value("id", Json()) : Json();
        if (message.contains("result") || message.contains("error")) {
            return; // This server asks nothing, so it awaits no answer.
        }
        if (!message.is_object() || !message["method"].is_string() || id.is_structured() || id.is_boolean()) {
            fail(id.is_number() || id.is_string() ? id : Json(), invalid_request,
                 "a message is one object, with a method");
            return;
        }
        const Json parameters = message["params"].is_object() ? message["params"] : Json::object();
        id.is_null() ? take_notification(message["method"], parameters)
                     : take_request(id, message["method"], parameters);
    }

    void take_notification(const std::string& method, const Json& parameters) {
        for (ToolCall& call : calls_) {
            if (method == "notifications/cancelled" && call.id == parameters.value("requestId", Json())) {
                call.id = Json();
                call.runner.cancel();
            }
        }
    }

    void take_request(const Json& id, const std::string& method, const Json& parameters) {
        if (method == "initialize") {
            const Json versions = Strings{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};
            const Json wanted = parameters.value("protocolVersion", Json());
            answer(id, "result",
                   {{"protocolVersion", contains(versions, wanted) ? wanted : versions.front()},
                    {"capabilities", {{"tools", Json::object()}}},
                    {"serverInfo", {{"name", "agtsbx"}, {"version", version()}}}});
        } else if (method == "ping") {
            answer(id, "result", Json::object());
        } else if (method == "tools/list") {
            static const Json tools = {{"tools", mcp_tools()}};
            answer(id, "result", tools);
        } else if (method == "tools/call") {
            call_tool(id, parameters);
        } else {
            fail(id, method_not_found, "there is no method " + quote(method));
        }
    }

    /// A mistake in the arguments is the tool's answer, so that the model sees it.
    void call_tool(const Json& id, const Json& parameters) {
        constexpr std::size_t most_calls = 50;
        try {
            const Json arguments = parameters.value("arguments", Json());
            const std::optional<Json> body = submission_for_tool(
                text_at(parameters, "name").value_or(""), arguments.is_null() ? Json::object() : arguments);
            if (!body) {
                fail(id, invalid_params, "there is no such tool; the tools are run_command and run_code");
            } else if (calls_.size() >= most_calls) {
                answer(id, "result",
                       tool_error(fmt::format("{} calls are under way; wait for one to end", most_calls)));
            } else {
                std::ignore = parse_submission(*body);
                calls_.emplace_back(id, setup_, RunnerRequest{random_id(), std::nullopt, *body});
            }
        } catch (const Error& error) {
            answer(id, "result", tool_error(error.what()));
        }
    }

    void fail(const Json& id, RpcError code, const std::string& message) {
        answer(id, "error", {{"code", code}, {"message", message}});
    }

    void answer(const Json& id, const char* kind, const Json& value) {
        answers_ += to_line({{"jsonrpc", "2.0"}, {"id", id}, {kind, value}});
    }

    const ServerSetup& setup_;
    SignalWatcher signals_;
    std::list<ToolCall> calls_;
    std::string line_;
    Relay output_{Fd(), duplicate(STDOUT_FILENO)};
    std::string answers_; ///< Those that wait for `output_` to be done with earlier ones.
    Instant kill_time_ = Instant::max();
    std::optional<Instant> stopped_at_; ///< When a signal came, or the output was closed.
    bool is_reading_ = true;
};

} // namespace

void serve_mcp(const ServerSetup& setup) {
    McpServer(setup).run();
}

} // namespace agtsbx
