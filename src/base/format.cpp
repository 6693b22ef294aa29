// Distributions ship no static fmt. Compiling its implementation here, once, lets every other file
// include the light <fmt/core.h>. From fmt 11 on that is not enough, and the build makes fmt header-only.
#ifndef FMT_HEADER_ONLY
#define FMT_HEADER_ONLY
#include <fmt/format.h>

namespace agtsbx {

// Taking its address makes the compiler emit the one function that fmt::format comes down to.
[[gnu::used]] std::string (*const keep_vformat)(fmt::string_view, fmt::format_args) = &fmt::vformat;

} // namespace agtsbx
#endif
