#include "server/http/bounds.h"

#include "base/error.h"

#include <algorithm>
#include <sys/resource.h>

namespace agtsbx {
namespace {

std::size_t open_file_limit() {
    rlimit files{};
    check(getrlimit(RLIMIT_NOFILE, &files), "read the limit on open files");
    return files.rlim_cur;
}

} // namespace

Bound bound_on_connections() {
    const std::size_t in_all = std::min<std::size_t>(open_file_limit() / 2, 2048);
    return {std::min<std::size_t>(in_all / 2, 256), in_all};
}

Bound bound_on_runs() {
    const std::size_t in_all = std::min<std::size_t>(open_file_limit() / 5 * 2, 400);
    return {std::min<std::size_t>(in_all / 2, 100), in_all, 2};
}

} // namespace agtsbx
