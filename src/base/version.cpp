#include "base/version.h"

namespace agtsbx {

std::string_view version() {
    return AGTSBX_VERSION;
}

} // namespace agtsbx
