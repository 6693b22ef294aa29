#include "server/live/file_exchanges.h"

#include "base/escape.h"
#include "live/files/helper.h"
#include "os/files.h"

namespace agtsbx {
namespace {

Packet file_operation_request(Strings operation, Fd input = {}) {
    CommandRequest command;
    command.file_operation = std::move(operation);
    command.wants_json = true; // A refusal's result says when to try again.
    Packet packet = exec_request(command);
    if (input) {
        packet.files.push_back(std::move(input));
    }
    return packet;
}

HttpError file_error(const Ending& ending, std::string_view complaint) {
    if (ending.outcome != Outcome::exited) {
        return {409, Reason::interrupted,
                "the file operation was ended" + (ending.message.empty() ? "" : ": " + ending.message)};
    }
    constexpr std::string_view prefix = "agtsbx: ";
    const std::string message =
        escape(trim(complaint.substr(complaint.starts_with(prefix) ? prefix.size() : 0)));
    switch (ending.exit_code) {
    case file_status::missing: return {404, Reason::not_found, message};
    case file_status::forbidden: return {403, Reason::refused, message};
    case file_status::no_room: return {507, Reason::storage_limit, message};
    default: return {400, Reason::bad_input, message};
    }
}

/// With a content type, the operation's output is the answer.
class FileExchange : public Exchange {
public:
    FileExchange(const ExchangeParties& parties, Packet request, std::string_view content_type = {})
        : Exchange(parties, std::move(request)), content_type_(content_type) {}

private:
    void take(const Packet& packet) override {
        constexpr std::size_t longest_complaint = 8 * kib;
        if (packet.is(reply::output) && packet.number("stream") == STDERR_FILENO) {
            complaint_ += packet.text("bytes").substr(0, longest_complaint - complaint_.size());
        } else if (packet.is(reply::output) && !content_type_.empty()) {
            stream(content_type_, packet.text("bytes"));
        }
    }

    void finish(const Packet& done) override {
        const CommandEnd end = require_command_end(done);
        if (const std::optional<HttpResponse> refusal = refusal_in(end)) {
            fail(*refusal);
        } else if (end.ending.outcome != Outcome::exited || end.ending.exit_code != 0) {
            fail(error_response(file_error(end.ending, complaint_)));
        } else if (content_type_.empty()) {
            reply().send(json_response({{"ok", true}}));
        } else {
            stream(content_type_, "");
            reply().end_chunks();
        }
    }

    std::string_view content_type_;
    std::string complaint_;
};

class Upload final : public FileExchange {
public:
    Upload(const ExchangeParties& parties, Packet request, Fd pipe, std::uint64_t size)
        : FileExchange(parties, std::move(request)), pipe_(std::move(pipe)), left_(size) {}

    [[nodiscard]] std::size_t descriptors() const override { return 2; }

private:
    void watch_more(PollSet& round) override {
        if (const std::string_view bytes = reply().peek_body(); pipe_ && !bytes.empty()) {
            const ssize_t count = write(pipe_.get(), bytes.data(), bytes.size());
            if (count > 0) {
                reply().consume_body(static_cast<std::size_t>(count));
                left_ -= static_cast<std::size_t>(count);
            } else if (errno != EAGAIN) {
                pipe_.reset(); // The operation has failed, and its answer will say why.
            }
        }
        if (left_ == 0) {
            pipe_.reset();
        }
        round.on_ready(reply().peek_body().empty() ? -1 : pipe_.get(), POLLOUT, [] {});
    }

    Fd pipe_;
    std::uint64_t left_;
};

} // namespace

std::unique_ptr<Exchange> download_exchange(const ExchangeParties& parties, const std::string& path,
                                            std::uint64_t offset) {
    return std::make_unique<FileExchange>(
        parties, file_operation_request({"read", path, std::to_string(offset)}), "application/octet-stream");
}

std::unique_ptr<Exchange> upload_exchange(const ExchangeParties& parties, const std::string& path,
                                          std::uint64_t size) {
    auto [inside, outside] = make_pipe();
    check(fcntl(outside.get(), F_SETFL, O_NONBLOCK), "set up the upload");
    return std::make_unique<Upload>(
        parties, file_operation_request({"write", path, std::to_string(size)}, std::move(inside)),
        std::move(outside), size);
}

std::unique_ptr<Exchange> listing_exchange(const ExchangeParties& parties, const std::string& path) {
    return std::make_unique<FileExchange>(parties, file_operation_request({"list", path}),
                                          "application/x-ndjson");
}

std::unique_ptr<Exchange> removal_exchange(const ExchangeParties& parties, const std::string& path) {
    return std::make_unique<FileExchange>(parties, file_operation_request({"remove", path}));
}

} // namespace agtsbx
