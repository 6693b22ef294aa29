#include "store/chain.h"

#include "base/digest.h"
#include "base/format.h"
#include "base/text.h"

namespace agtsbx {
namespace {

constexpr std::string_view opening = R"({"format":1,"seq":)";
constexpr std::string_view before_previous = R"(,"previous":")";
constexpr std::string_view before_hash = R"(,"hash":")";
constexpr std::size_t hash_size = 64;
constexpr std::size_t unhashed_size = before_hash.size() + hash_size + 2;

std::optional<Head> make_head(std::string_view seq, std::string_view hash) {
    const std::optional<std::uint64_t> number = to_unsigned(seq);
    const bool is_hash =
        hash.size() == hash_size && hash.find_first_not_of("0123456789abcdef") == std::string_view::npos;
    if (!number || *number >= INT64_MAX || !is_hash) {
        return std::nullopt;
    }
    return Head{static_cast<std::int64_t>(*number), std::string(hash)};
}

} // namespace

std::optional<Head> parse_head(std::string_view text) {
    const std::size_t colon = text.find(':');
    return colon == std::string_view::npos ? std::nullopt
                                           : make_head(text.substr(0, colon), text.substr(colon + 1));
}

std::string chain_line(const Head& previous, std::string_view fields) {
    const std::string hashed =
        fmt::format("{}{},{}{}{}\"", opening, previous.seq + 1, fields, before_previous, previous.hash);
    return fmt::format("{}{}{}\"}}", hashed, before_hash, sha256(hashed));
}

std::optional<Head> head_of(std::string_view line) {
    if (!line.starts_with(opening) || line.size() < opening.size() + unhashed_size ||
        !line.ends_with("\"}")) {
        return std::nullopt;
    }
    const std::string_view ending = line.substr(line.size() - unhashed_size);
    const std::string_view rest = line.substr(opening.size());
    return ending.starts_with(before_hash)
               ? make_head(rest.substr(0, rest.find(',')), ending.substr(before_hash.size(), hash_size))
               : std::nullopt;
}

std::string ChainChecker::fault_in(std::string_view line, const std::optional<Head>& claimed) const {
    if (!claimed) {
        return "it is not an event of format 1, byte for byte as agtsbx writes them";
    }
    const std::string_view hashed = line.substr(0, line.size() - unhashed_size);
    if (sha256(hashed) != claimed->hash) {
        return "it does not match its hash";
    }
    if (claimed->seq != std::max(head_.seq + 1, first_seq_)) {
        return fmt::format("event {} stands in its place", claimed->seq);
    }
    if ((count_ > 0 || first_seq_ == 1) &&
        !hashed.ends_with(fmt::format("{}{}\"", before_previous, head_.hash))) {
        return "it does not follow from the event before it";
    }
    if (std::ranges::any_of(saved_,
                            [&](const Head& head) { return head.seq == claimed->seq && head != *claimed; })) {
        return "it is not the event that the saved head names, so the chain was rewritten at or before it";
    }
    const bool reports_loss = line.substr(line.find(',', opening.size()))
                                  .starts_with(fmt::format(R"(,"type":"{}")", tail_lost_event));
    return reports_loss ? fmt::format("it says that events before it were lost; --from {} checks the rest",
                                      claimed->seq + 1)
                        : "";
}

bool ChainChecker::take(std::string_view line) {
    const std::optional<Head> claimed = head_of(line);
    if (count_ == 0 && first_seq_ > 1 && (!claimed || claimed->seq < first_seq_)) {
        return true;
    }
    if (std::string fault = fault_in(line, claimed); !fault.empty()) {
        fail(std::max(head_.seq + 1, first_seq_), std::move(fault));
        return false;
    }
    head_ = claimed.value_or(head_);
    ++count_;
    return true;
}

void ChainChecker::finish() {
    if (count_ == 0 && first_seq_ > 1) {
        fail(first_seq_, "there is no such event to start from");
    }
    for (const Head& saved : saved_) {
        if (saved.seq > head_.seq) {
            fail(std::max(head_.seq + 1, first_seq_),
                 fmt::format("it is missing: the tail is cut, for the saved head is event {}", saved.seq));
        }
    }
}

void ChainChecker::fail(std::int64_t seq, std::string cause) {
    if (bad_seq_ == 0) {
        bad_seq_ = seq;
        cause_ = std::move(cause);
    }
}

} // namespace agtsbx
