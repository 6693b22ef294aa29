#include "server/http/bounds.h"

#include "base/error.h"

#include <algorithm>
#include <sys/resource.h>

namespace agtsbx {

std::size_t open_file_limit() {
    rlimit files{};
    check(getrlimit(RLIMIT_NOFILE, &files), "read the limit on open files");
    return files.rlim_cur;
}

Bound bound_on_connections(std::size_t open_files) {
    const std::size_t in_all = std::min<std::size_t>(open_files / 2, 2048);
    return {std::min<std::size_t>(in_all / 2, 256), in_all};
}

Bound bound_on_runs(std::size_t open_files) {
    const std::size_t in_all = std::min<std::size_t>(open_files / 5 * 2, 400);
    return {std::min<std::size_t>(in_all / 2, 100), in_all, 2};
}

} // namespace agtsbx
