// Distributions ship no static fmt. Compiling its implementation here, once, lets every other file
// include the light <fmt/core.h>.
#include <fmt/format-inl.h>

// The header declares these as instantiated elsewhere.
template fmt::detail::thousands_sep_result<char> fmt::detail::thousands_sep_impl(fmt::detail::locale_ref);
template char fmt::detail::decimal_point_impl(fmt::detail::locale_ref);
