#pragma once

// The audit chain's format. An event is one line:
//     {"format":1,"seq":N,"type":...,"previous":"HASH","hash":"HASH"}
// Its hash is the SHA-256 of all its bytes before `,"hash"`, so checking it takes no JSON parser.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace agtsbx {

/// The last event of a chain, written "SEQ:HASH".
struct Head {
    std::int64_t seq = 0;
    std::string hash = std::string(64, '0');

    [[nodiscard]] std::string text() const { return std::to_string(seq) + ":" + hash; }
    bool operator==(const Head&) const = default;
};

[[nodiscard]] std::optional<Head> parse_head(std::string_view text);

/// The line of the event after `previous`. `fields` are the members of a JSON object, without its braces.
[[nodiscard]] std::string chain_line(const Head& previous, std::string_view fields);
/// What a line says its own number and hash are; nothing if it is not shaped as an event.
[[nodiscard]] std::optional<Head> head_of(std::string_view line);

/// Checks lines one after another, in constant memory.
class ChainChecker {
public:
    /// Events before `first_seq` are passed over, and that one's link is taken on trust. `saved` is a head
    /// that the chain has to pass through.
    ChainChecker(std::int64_t first_seq, std::vector<Head> saved)
        : first_seq_(first_seq), saved_(std::move(saved)) {}

    /// Returns false once the chain is broken.
    bool take(std::string_view line);
    /// Says that there are no more lines.
    void finish();
    void fail(std::int64_t seq, std::string cause);

    [[nodiscard]] const Head& head() const { return head_; }
    [[nodiscard]] std::int64_t count() const { return count_; }
    /// The number of the first bad event, and what is wrong; 0 while the chain holds.
    [[nodiscard]] std::int64_t bad_seq() const { return bad_seq_; }
    [[nodiscard]] const std::string& cause() const { return cause_; }

private:
    [[nodiscard]] std::string fault_in(std::string_view line, const std::optional<Head>& claimed) const;

    std::int64_t first_seq_;
    std::vector<Head> saved_;
    Head head_;
    std::int64_t count_ = 0;
    std::int64_t bad_seq_ = 0;
    std::string cause_;
};

/// The type of the event that says that the database had lost its last events. It counts as a break.
constexpr std::string_view tail_lost_event = "tail_lost";

} // namespace agtsbx
