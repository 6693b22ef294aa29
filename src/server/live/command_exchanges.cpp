#include "server/live/command_exchanges.h"

#include "server/api/run_response.h"
#include "server/live/output_lines.h"
#include "store/result_json.h"

namespace agtsbx {
namespace {

/// The whole result, unless the client's agent has too much unread already. The command has run, so a refusal
/// that invites a retry would be wrong.
SharedText result_that_fits(const Reply& reply, CommandEnd end, const std::string& command_id) {
    SharedText whole = share(std::move(end.json));
    if (reply.has_room_for(whole)) {
        return whole;
    }
    Result brief;
    brief.ending = end.ending;
    brief.standard_output.truncated = brief.standard_error.truncated = true;
    brief.command_id = command_id;
    brief.sandbox = sandbox_of_command(command_id).value_or("");
    return share(result_json(brief, true));
}

/// Adds the field "result" to an object, without parsing the result. An empty one is null.
std::string line_with_result(const Json& object, std::string_view result) {
    std::string line = to_line(object);
    line.resize(line.rfind('}'));
    return fmt::format("{},\"result\":{}}}\n", line, result.empty() ? "null" : trim(result));
}

class WaitedCommand final : public Exchange {
public:
    using Exchange::Exchange;

private:
    void take(const Packet& packet) override {
        if (packet.is(reply::started)) {
            id_ = packet.text("id");
        }
    }

    void finish(const Packet& done) override {
        CommandEnd end = require_command_end(done);
        const std::optional<HttpResponse> refusal = refusal_in(end);
        reply().send(refusal ? *refusal : json_text_response(result_that_fits(reply(), std::move(end), id_)));
    }

    std::string id_;
};

/// An answer with a line of JSON for each thing that happens. The last has the type `end` or `error`.
class LineStream : public Exchange {
public:
    using Exchange::Exchange;

protected:
    void send_lines(std::string lines) { stream("application/x-ndjson", std::move(lines)); }

    void send_last_line(const std::string& line) {
        send_lines(output_.finish() + line);
        reply().end_chunks();
    }

    void take(const Packet& packet) override {
        if (packet.is(reply::output)) {
            send_lines(output_.add(packet.number("stream") == STDERR_FILENO, packet.text("bytes")));
        } else if (packet.is(reply::notice) && is_streaming()) {
            send_lines(to_line({{"type", "notice"}, {"text", packet.text("value")}}));
        }
    }

    void fail(const HttpResponse& error) override {
        is_streaming() ? send_last_line(*with_fields(*error.body, {{"type", "error"}})) : reply().send(error);
    }

private:
    OutputLines output_;
};

class StreamedCommand final : public LineStream {
public:
    using LineStream::LineStream;

private:
    void take(const Packet& packet) override {
        if (packet.is(reply::started)) {
            id_ = packet.text("id");
            send_lines(to_line({{"type", "started"}, {"id", id_}}));
        }
        LineStream::take(packet);
    }

    void finish(const Packet& done) override {
        CommandEnd end = require_command_end(done);
        if (const std::optional<HttpResponse> refusal = is_streaming() ? std::nullopt : refusal_in(end)) {
            fail(*refusal);
        } else {
            send_last_line(
                line_with_result({{"type", "end"}}, *result_that_fits(reply(), std::move(end), id_)));
        }
    }

    std::string id_;
};

class LogStream final : public LineStream {
public:
    LogStream(const ExchangeParties& parties, const LogsQuery& query)
        : LineStream(parties, logs_request(query.command_id, query.follows, query.offset)), query_(query) {}

    [[nodiscard]] bool is_endless() const override { return query_.follows; }

private:
    void take(const Packet& packet) override {
        query_.check_access();
        LineStream::take(packet);
    }

    void finish(const Packet& done) override {
        query_.check_access();
        const std::optional<CommandEnd> end = command_end_in(done);
        send_last_line(line_with_result(
            {{"type", "end"}, {"offset", done.number("offset")}, {"skipped", done.number("skipped")}},
            end ? *result_that_fits(reply(), *end, query_.command_id) : ""));
    }

    LogsQuery query_;
};

HttpResponse response_for_detached(const Packet& done) {
    if (const std::optional<CommandEnd> end = command_end_in(done)) {
        return refusal_in(*end).value_or(json_text_response(share(end->json)));
    }
    const std::string id = done.text("id");
    HttpResponse accepted = json_response({{"id", id}, {"state", "running"}}, 202);
    accepted.headers.emplace("Location", "/v1/sandboxes/" + join(split(id, "/"), "/commands/"));
    return accepted;
}

} // namespace

std::unique_ptr<Exchange> command_exchange(const ExchangeParties& parties, const CommandRequest& command) {
    if (command.detaches) {
        return simple_exchange(parties, exec_request(command), response_for_detached);
    }
    if (command.streams_output) {
        return std::make_unique<StreamedCommand>(parties, exec_request(command));
    }
    return std::make_unique<WaitedCommand>(parties, exec_request(command));
}

std::unique_ptr<Exchange> command_state_exchange(const ExchangeParties& parties, const std::string& id) {
    return simple_exchange(parties, logs_request(id, false), [id](const Packet& done) {
        const std::optional<CommandEnd> end = command_end_in(done);
        return json_text_response(share(
            line_with_result({{"id", id}, {"state", end ? "finished" : "running"}}, end ? end->json : "")));
    });
}

std::unique_ptr<Exchange> logs_exchange(const ExchangeParties& parties, const LogsQuery& query) {
    return std::make_unique<LogStream>(parties, query);
}

} // namespace agtsbx
