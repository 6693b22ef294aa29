#include "os/process_title.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>

namespace agtsbx {
namespace {

/// The memory that the kernel shows as the command line: the arguments, one after another.
std::span<char>& argument_area() {
    static std::span<char> area;
    return area;
}

/// glibc calls it before main, and with main's arguments.
[[gnu::constructor]] void find_argument_area(int count, char** arguments) {
    if (count > 0) {
        char* last = arguments[count - 1];
        argument_area() = {arguments[0], last + std::strlen(last) + 1};
    }
}

} // namespace

void erase_own_arguments() {
    constexpr std::string_view title = "agtsbx";
    const std::span<char> area = argument_area();
    std::ranges::fill(area, '\0');
    if (area.size() > title.size() + 1) {
        title.copy(area.data(), title.size());
        // Unless the area ends in a null, the kernel shows only its first string. That hides its length too.
        area.back() = ' ';
    }
}

} // namespace agtsbx
