#include "model/trust.h"

#include "base/units.h"

namespace agtsbx {

Score parse_score(std::string_view text) {
    const std::uint64_t thousandths = parse_thousandths(text);
    const bool just_over_one = thousandths == 1000 && text.find_last_of("123456789") != text.find('1');
    if (thousandths > 1000 || just_over_one) {
        throw InputError("{} is not between 0 and 1", quote(text));
    }
    return Score{static_cast<int>(thousandths)};
}

Ring parse_ring(std::string_view text) {
    if (trim(text) == "0") {
        throw Refusal(Reason::ring_breach, "ring 0 is never given to a run; the widest is ring 1");
    }
    return static_cast<Ring>(parse_choice(text, "1 2 3") + 1);
}

std::string parse_agent_id(std::string_view text) {
    constexpr std::size_t longest = 256;
    if (!is_word(text, "._:-%") || text.size() > longest || !is_word(text.substr(0, 1), "") ||
        !is_word(text.substr(text.size() - 1), "")) {
        throw InputError("{} is not an agent id: use 1 to {} letters, digits and . _ : - %, with a letter "
                         "or digit at each end",
                         quote(text), longest);
    }
    if (text == anonymous_agent) {
        throw InputError("'anonymous' is what runs without an agent id are called; choose another id");
    }
    return std::string(text);
}

std::string text_of(Score score) {
    return format_thousandths(static_cast<std::uint64_t>(score.thousandths));
}

RiskLevel level_for(Score score, const Thresholds& thresholds) {
    if (score >= thresholds.low_risk) {
        return RiskLevel::low;
    }
    return score >= thresholds.medium_risk ? RiskLevel::medium : RiskLevel::high;
}

Ring ring_for(Score score, bool consensus, const Thresholds& thresholds) {
    if (score >= thresholds.ring_1 && consensus) {
        return Ring::privileged;
    }
    return score >= thresholds.ring_2 ? Ring::standard : Ring::confined;
}

} // namespace agtsbx
