#pragma once

#include "base/text.h"

namespace agtsbx {

/// Rows in aligned columns, beneath their titles; or the one line `if_empty`. All text is escaped.
[[nodiscard]] std::string table_of(const Strings& titles, const std::vector<Strings>& rows,
                                   std::string_view if_empty);

} // namespace agtsbx
