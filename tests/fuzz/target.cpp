#include "fuzz/target.h"

#include "base/error.h"

#include <clocale>
#include <cwchar>
#include <cwctype>

namespace agtsbx::fuzz {

void expect(bool holds, std::string_view property) {
    if (!holds) {
        std::fputs(fmt::format("This does not hold: {}\n", property).c_str(), stderr);
        std::abort();
    }
}

void expect_of(const std::function<bool()>& holds, std::string_view property) {
    try {
        expect(holds(), property);
    } catch (const Error& error) {
        expect(false, fmt::format("{} ({})", property, error.what()));
    }
}

// The C library decodes, so that escape() is not checked against itself.
bool is_printable(std::string_view text) {
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    expect(utf8 != nullptr, "the locale C.UTF-8 is installed");
    const locale_t usual = uselocale(utf8);
    std::mbstate_t state{};
    for (wchar_t letter = 0; !text.empty();) {
        const std::size_t length = std::mbrtowc(&letter, text.data(), text.size(), &state);
        if (length > text.size() || std::iswcntrl(letter) != 0) {
            break;
        }
        text.remove_prefix(length);
    }
    uselocale(usual);
    return text.empty();
}

} // namespace agtsbx::fuzz
