#pragma once

#include <span>

namespace agtsbx {

/// The statements that take the database from each version to the next. One that has been released is
/// never changed.
[[nodiscard]] std::span<const char* const> migrations();

} // namespace agtsbx
