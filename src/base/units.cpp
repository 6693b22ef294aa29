#include "base/units.h"

#include "base/error.h"
#include "base/escape.h"

#include <array>
#include <span>

namespace agtsbx {
namespace {

struct Unit {
    std::string_view spellings; ///< The first is the one that is printed.
    std::uint64_t scale;
};

constexpr std::array<Unit, 5> size_units = {{
    {"t tb ti tib", 1024 * gib},
    {"g gb gi gib", gib},
    {"m mb mi mib", mib},
    {"k kb ki kib", kib},
    {"b", 1},
}};

constexpr std::array<Unit, 5> duration_units = {{
    {"d day days", 86'400'000},
    {"h hr hour hours", 3'600'000},
    {"m min minute minutes", 60'000},
    {"s sec second seconds", 1000},
    {"ms", 1},
}};

std::optional<std::uint64_t> scale_of(const std::string& spelling, std::span<const Unit> units) {
    for (const Unit& unit : units) {
        if (contains(split(unit.spellings), spelling)) {
            return unit.scale;
        }
    }
    return std::nullopt;
}

/// Exact decimal arithmetic: in floating point, 0.6 times 1000 may fall short of a threshold.
std::uint64_t parse_quantity(std::string_view text, std::span<const Unit> units, std::uint64_t bare_scale,
                             std::string_view expected) {
    if (contains(text, ',')) {
        throw InputError("{} has a comma; write a decimal point and no separators ({})", quote(text),
                         expected);
    }
    const std::string_view trimmed = trim(text);
    const std::string_view number = trimmed.substr(0, trimmed.find_first_not_of("0123456789."));
    const std::string unit = lowercase(trim(trimmed.substr(number.size())));
    const std::optional<std::uint64_t> scale = unit.empty() ? bare_scale : scale_of(unit, units);
    if (!scale || number.empty() || number == "." || std::ranges::count(number, '.') > 1) {
        throw InputError("{} is not {}", quote(text), expected);
    }

    const std::string_view whole_digits = number.substr(0, number.find('.'));
    const std::optional<std::uint64_t> whole = whole_digits.empty() ? 0 : to_unsigned(whole_digits);
    std::uint64_t fraction = 0;
    for (std::size_t at = number.size(); at > whole_digits.size() + 1; --at) {
        fraction = (fraction + static_cast<std::uint64_t>(number[at - 1] - '0') * *scale) / 10;
    }
    constexpr std::uint64_t largest = std::uint64_t{1} << 60U;
    if (!whole || *whole > (largest - fraction) / *scale) {
        throw InputError("{} is too large", quote(text));
    }
    return *whole * *scale + fraction;
}

std::string format_quantity(std::uint64_t value, std::span<const Unit> units) {
    const Unit& unit =
        *std::ranges::find_if(units, [&](const Unit& each) { return value % each.scale == 0; });
    return fmt::format("{}{}", value / unit.scale, split(unit.spellings).front());
}

} // namespace

std::uint64_t parse_size(std::string_view text) {
    return parse_quantity(text, size_units, 1, "a size such as 512m or 1.5g");
}

std::uint64_t parse_duration(std::string_view text) {
    return parse_quantity(text, duration_units, 1000, "a duration such as 90, 250ms, 5m or 1h");
}

std::uint64_t parse_thousandths(std::string_view text) {
    return parse_quantity(text, {}, 1000, "a number such as 0.5");
}

std::uint64_t parse_count(std::string_view text) {
    const std::uint64_t thousandths = parse_quantity(text, {}, 1000, "a whole number");
    if (thousandths % 1000 != 0) {
        throw InputError("{} is not a whole number", quote(text));
    }
    return thousandths / 1000;
}

std::string format_size(std::uint64_t bytes) {
    return format_quantity(bytes, size_units);
}

std::string format_duration(std::uint64_t milliseconds) {
    return format_quantity(milliseconds, duration_units);
}

std::string format_thousandths(std::uint64_t thousandths) {
    std::string fraction = fmt::format(".{:03}", thousandths % 1000);
    fraction.erase(fraction.find_last_not_of(".0") + 1);
    return std::to_string(thousandths / 1000) + fraction;
}

std::string format_count(std::uint64_t count) {
    return std::to_string(count);
}

} // namespace agtsbx
