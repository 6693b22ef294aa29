#include "model/backend.h"

#include "base/names.h"

namespace agtsbx {

Strings backend_names() {
    Strings names;
    for (const Backend& backend : backends::all) {
        names.emplace_back(backend.name);
    }
    return names;
}

Backend parse_backend(std::string_view text) {
    return backends::all.at(parse_choice(text, join(backend_names(), " ")));
}

} // namespace agtsbx
