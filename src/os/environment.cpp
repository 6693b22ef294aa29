#include "os/environment.h"

#include <string_view>
#include <unistd.h>

namespace agtsbx {

Environment current_environment() {
    Environment environment;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        if (const std::size_t equals = text.find('='); equals != std::string_view::npos) {
            environment.emplace(text.substr(0, equals), text.substr(equals + 1));
        }
    }
    return environment;
}

Strings assignments_in(const Environment& environment) {
    Strings assignments;
    for (const auto& [name, value] : environment) {
        assignments.emplace_back(name).append("=").append(value);
    }
    return assignments;
}

std::string value_of(const Environment& environment, const std::string& name) {
    const auto found = environment.find(name);
    return found == environment.end() ? std::string() : found->second;
}

} // namespace agtsbx
