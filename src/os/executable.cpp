#include "os/executable.h"

#include "base/paths.h"

#include <cstring>
#include <elf.h>

namespace agtsbx {
namespace {

template <typename Header>
Header header_at(const std::string& start, std::uint64_t offset) {
    Header header{};
    if (offset <= start.size() && sizeof header <= start.size() - offset) {
        std::memcpy(&header, start.data() + offset, sizeof header);
    }
    return header;
}

} // namespace

Strings interpreter_line(const std::string& start) {
    return start.starts_with("#!") ? split(start.substr(2, start.find('\n') - 2)) : Strings();
}

std::optional<std::string> loader_of(const std::string& start) {
    const auto file = header_at<Elf64_Ehdr>(start, 0);
    for (std::size_t index = 0; start.starts_with(ELFMAG) && index < file.e_phnum; ++index) {
        const auto segment = header_at<Elf64_Phdr>(start, file.e_phoff + index * sizeof(Elf64_Phdr));
        if (segment.p_type == PT_INTERP && segment.p_offset < start.size()) {
            return start.substr(segment.p_offset, start.find('\0', segment.p_offset) - segment.p_offset);
        }
    }
    return std::nullopt;
}

std::optional<Strings> words_after_env(Strings words) {
    if (name_of(words.front()) != "env") {
        return std::nullopt;
    }
    words.erase(words.begin(), words.begin() + (words.size() > 1 && words[1] == "-S" ? 2 : 1));
    const bool plain = !words.empty() && !words.front().starts_with('-') && !contains(words.front(), '=');
    return plain ? std::optional(words) : std::nullopt;
}

} // namespace agtsbx
