#include "server/mcp/mcp.h"

#include "base/escape.h"
#include "os/relay.h"
#include "sandbox/supervisor/signals.h"
#include "server/mcp/revisions.h"
#include "server/mcp/tool_result.h"
#include "server/mcp/tool_schema.h"
#include "server/runner.h"
#include "server/submission.h"

#include <list>

namespace agtsbx {
namespace {

bool is_rpc_id(const Json& value) {
    return value.is_string() || value.is_number();
}

class McpServer {
public:
    explicit McpServer(ToolSet& tools) : tools_(tools) {}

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
                std::ranges::for_each(calls_, [](PendingCall& call) { call.tool->cancel(); });
            });
            round.at(exit_time(), [] {});
            output_.watch(round);
            watch_calls(round);
            round.wait();
            answer_finished_calls();
            answer_finished_batches();
            send_answers();
        }
    }

private:
    /// Where a response goes, and in what form.
    struct Recipient {
        Json id = {}; ///< Null if the request had none that could be read.
        bool is_stateless = false;
        /// The responses so far to the batch that the request was part of, each after a comma.
        std::shared_ptr<std::string> batch = {};
    };

    struct PendingCall {
        std::optional<Recipient> recipient; ///< Nothing once the client has cancelled it.
        std::unique_ptr<ToolCall> tool;
        Json progress_token;
        Instant next_progress;
        std::uint64_t progress_count = 0;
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
    [[nodiscard]] bool is_backed_up() const { return answers_.size() > mib; }
    /// It takes more than one long result to fill this, so a host that is behind can still cancel a call.
    [[nodiscard]] bool has_room_for_requests() const { return answers_.size() < 32 * mib; }

    void watch_calls(PollSet& round) {
        const bool has_room = stopped_at_ || !is_backed_up();
        tools_.watch(round, has_room);
        for (PendingCall& call : calls_) {
            call.tool->watch(round, has_room);
            round.at(call.next_progress, [this, &call] { report_progress(call); });
        }
    }

    void report_progress(PendingCall& call) {
        call.next_progress = Clock::now() + std::chrono::seconds(5);
        if (!call.recipient || call.tool->is_over() || is_backed_up()) {
            return;
        }
        Json progress = {{"progressToken", call.progress_token}, {"progress", ++call.progress_count}};
        if (const std::string message = call.tool->progress(); !message.empty()) {
            progress["message"] = message;
        }
        answers_ += to_line({{"jsonrpc", "2.0"}, {"method", "notifications/progress"}, {"params", progress}});
    }

    void answer_finished_calls() {
        for (PendingCall& call : calls_) {
            if (call.tool->is_over() && call.recipient && !(stopped_at_ && is_backed_up())) {
                answer(*call.recipient, call.tool->take_result());
            }
        }
        calls_.remove_if([](const PendingCall& call) { return call.tool->is_over(); });
    }

    void answer_finished_batches() {
        batches_.remove_if([this](const std::shared_ptr<std::string>& batch) {
            const bool is_finished = batch.use_count() == 1; // No call is left to answer into it.
            if (is_finished && !batch->empty()) {
                answers_ += "[" + batch->substr(1) + "]\n";
            }
            return is_finished;
        });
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
            fail({}, {RpcCode::invalid_request, fmt::format("the message is too large: the limit is {} MiB",
                                                            largest_submission / mib)});
            return;
        }
        if (trim(line_).empty()) {
            return;
        }
        Json message;
        try {
            message = parse_json(line_);
        } catch (const InputError& error) {
            fail({}, {RpcCode::parse_error, error.what()});
            return;
        }
        if (!message.is_array() || message.empty() || !takes_batches_) {
            take_message(message, {});
        } else if (message.size() > most_calls) {
            fail({},
                 {RpcCode::invalid_request, fmt::format("a batch can have {} messages at most", most_calls)});
        } else {
            batches_.push_back(std::make_shared<std::string>());
            for (Json& part : message) {
                take_message(part, {.batch = batches_.back()});
            }
        }
    }

    void take_message(Json& message, Recipient recipient) {
        if (message.contains("result") || message.contains("error")) {
            return; // This server asks nothing, so it awaits no answer.
        }
        const bool has_id = message.contains("id");
        if (has_id && is_rpc_id(message["id"])) {
            recipient.id = message["id"];
        }
        try {
            if (!message.is_object() || !message["method"].is_string()) {
                throw RpcError(RpcCode::invalid_request, "a message is one object, with a method");
            }
            if (has_id && recipient.id.is_null()) {
                throw RpcError(RpcCode::invalid_request, "a request's id is a string or a number");
            }
            const std::string method = message["method"];
            const Json parameters = message["params"].is_object() ? message["params"] : Json::object();
            if (has_id) {
                recipient.is_stateless = is_stateless_request(method, parameters);
                take_request(recipient, method, parameters);
            } else if (method == "notifications/cancelled") {
                cancel_call(parameters.value("requestId", Json()));
            }
        } catch (const RpcError& error) {
            fail(recipient, error);
        }
    }

    void cancel_call(const Json& id) {
        for (PendingCall& call : calls_) {
            if (call.recipient && call.recipient->id == id) {
                call.recipient.reset();
                call.tool->cancel();
            }
        }
    }

    void take_request(const Recipient& recipient, const std::string& method, const Json& parameters) {
        if (method == "initialize") {
            const Json result = initialize_result(parameters, tools_.instructions());
            takes_batches_ = result.value("protocolVersion", "") == revision_with_batches;
            answer(recipient, result);
        } else if (method == "server/discover") {
            answer(recipient, discover_result(tools_.instructions()));
        } else if (method == "ping" && !recipient.is_stateless) {
            answer(recipient, Json::object());
        } else if (method == "tools/list") {
            answer(recipient, tool_list_result(tools_.definitions(), recipient.is_stateless));
        } else if (method == "tools/call") {
            call_tool(recipient, parameters);
        } else {
            throw RpcError(RpcCode::method_not_found, "there is no method " + quote(method));
        }
    }

    [[nodiscard]] const Json& find_tool(const Json& name) const {
        Strings names;
        for (const Json& tool : tools_.definitions()) {
            if (tool["name"] == name) {
                return tool;
            }
            names.push_back(tool["name"]);
        }
        throw RpcError(RpcCode::invalid_params, "there is no such tool; the tools are " + join(names, ", "));
    }

    /// A mistake in the arguments is the tool's answer, so that the model sees it.
    void call_tool(const Recipient& recipient, const Json& parameters) {
        const Json& tool = find_tool(parameters.value("name", Json()));
        const Json given = parameters.value("arguments", Json());
        const Json arguments = given.is_null() ? Json::object() : given;
        const Json token = request_metadata(parameters).value("progressToken", Json());
        try {
            check_argument_names(tool, arguments);
            if (calls_.size() >= most_calls) {
                throw Refusal(Reason::busy, "{} calls are under way; wait for one to end", most_calls);
            }
            calls_.push_back({recipient, tools_.call(tool["name"], arguments), token,
                              is_rpc_id(token) ? Clock::now() + std::chrono::seconds(1) : Instant::max()});
        } catch (const Error& error) {
            answer(recipient, tool_error(error.what()));
        }
    }

    void answer(const Recipient& recipient, Json result) {
        if (recipient.is_stateless) {
            complete_stateless_result(result);
        }
        if (recipient.batch && recipient.batch->size() + to_line(result).size() > largest_mcp_reply) {
            result =
                tool_error("The call has ended, but its result does not fit into the reply to this batch.");
        }
        respond(recipient, "result", std::move(result));
    }

    void fail(const Recipient& recipient, const RpcError& error) {
        respond(recipient, "error", error.object());
    }

    void respond(const Recipient& recipient, const char* kind, Json value) {
        Json response = {{"jsonrpc", "2.0"}};
        if (!recipient.id.is_null()) {
            response["id"] = recipient.id;
        }
        response[kind] = std::move(value);
        if (recipient.batch) {
            *recipient.batch += "," + to_line(response);
            recipient.batch->pop_back();
        } else {
            answers_ += to_line(response);
        }
    }

    static constexpr std::size_t most_calls = 50;

    ToolSet& tools_;
    SignalWatcher signals_;
    std::list<PendingCall> calls_;
    std::list<std::shared_ptr<std::string>> batches_;
    bool takes_batches_ = false;
    std::string line_;
    Relay output_{Fd(), duplicate(STDOUT_FILENO)};
    std::string answers_; ///< Those that wait for `output_` to be done with earlier ones.
    Instant kill_time_ = Instant::max();
    std::optional<Instant> stopped_at_; ///< When a signal came, or the output was closed.
    bool is_reading_ = true;
};

} // namespace

void serve_mcp(ToolSet& tools) {
    McpServer(tools).run();
}

} // namespace agtsbx
