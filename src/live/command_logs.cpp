#include "live/command_logs.h"

namespace agtsbx {
namespace {

constexpr std::size_t longest_log_piece = 32 * kib;
constexpr std::size_t piece_overhead = 64;

} // namespace

void CommandLogs::add(std::uint64_t command, int stream, std::string_view bytes, std::uint64_t offset) {
    if (bytes.empty()) {
        return;
    }
    CommandLog& log = logs_[command];
    log.end = std::max(log.end, offset);
    cost_ -= log.cost;
    if (log.pieces.empty() || log.pieces.back().stream != stream ||
        log.pieces.back().bytes.size() + bytes.size() > longest_log_piece) {
        log.pieces.push_back({stream, log.end, ""});
        log.cost += piece_overhead;
    }
    log.pieces.back().bytes += bytes;
    log.end += bytes.size();
    log.cost += bytes.size();
    for (; log.cost > bytes_per_command && log.pieces.size() > 1; log.pieces.pop_front()) {
        log.cost -= log.pieces.front().bytes.size() + piece_overhead;
    }
    cost_ += log.cost;
    make_room(command);
}

void CommandLogs::set_ending(std::uint64_t command, CommandEnd end) {
    cost_ += end.json.size();
    logs_[command].ending = std::move(end);
    make_room(command);
}

void CommandLogs::make_room(std::uint64_t spared) {
    for (auto each = logs_.begin();
         each != logs_.end() && (cost_ > bytes_in_all || logs_.size() > most_commands);) {
        if (const auto& [command, log] = *each; command == spared) {
            ++each;
        } else {
            cost_ -= log.cost + (log.ending ? log.ending->json.size() : 0);
            each = logs_.erase(each);
        }
    }
}

std::optional<CommandLogs::Piece> CommandLogs::read(std::uint64_t command, std::uint64_t offset) const {
    const auto log = logs_.find(command);
    if (log == logs_.end() || offset >= log->second.end) {
        return std::nullopt;
    }
    const Piece& piece = *std::ranges::partition_point(
        log->second.pieces, [&](const Piece& each) { return each.offset + each.bytes.size() <= offset; });
    const std::uint64_t start = std::max(offset, piece.offset);
    return Piece{piece.stream, start, piece.bytes.substr(start - piece.offset)};
}

LogReader::LogReader(const CommandLogs& logs, std::uint64_t command, std::uint64_t offset, bool follows)
    : logs_(logs), command_(command), follows_(follows), offsets_{{command, offset}} {
    for (const auto& [number, log] : logs.all()) {
        ends_[number] = log.end;
        had_ended_ = had_ended_ || (number == command && log.ending);
    }
}

std::optional<Packet> LogReader::next() {
    std::erase_if(offsets_, [&](const auto& entry) {
        return entry.first != command_ && !logs_.all().contains(entry.first);
    });
    for (const auto& [number, log] : logs_.all()) {
        if (command_ != 0 && number != command_) {
            continue;
        }
        std::uint64_t& offset = offsets_[number];
        if (std::optional<CommandLogs::Piece> piece =
                follows_ || offset < ends_[number] ? logs_.read(number, offset) : std::nullopt) {
            skipped_ += piece->offset - offset;
            offset = piece->offset + piece->bytes.size();
            return output_packet(piece->stream, std::move(piece->bytes));
        }
    }
    return std::nullopt;
}

Packet LogReader::done() const {
    const auto log = logs_.all().find(command_);
    // An ending that came meanwhile may have output before it that was not sent.
    const std::optional<CommandEnd> end =
        log != logs_.all().end() && (follows_ || had_ended_) ? log->second.ending : std::nullopt;
    Packet packet = end ? done_with(*end) : Packet("done");
    packet.set_number("offset", offsets_.at(command_));
    packet.set_number("skipped", skipped_);
    return packet;
}

Packet output_packet(int stream, std::string bytes) {
    Packet packet(reply::output);
    packet.set_number("stream", stream);
    packet.set("bytes", std::move(bytes));
    return packet;
}

} // namespace agtsbx
