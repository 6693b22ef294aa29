#pragma once

#include "model/network.h"
#include "os/fd.h"

namespace agtsbx {

struct ListenAddress {
    std::string host = "127.0.0.1";
    Port port = 8000; ///< 0 for any that is free.
    std::optional<std::string> socket_path;
};

struct Listener {
    Fd socket;
    std::string url;
    bool is_local = true;
};

/// A socket file that a dead server left is replaced.
[[nodiscard]] Listener listen_at(const ListenAddress& address);

} // namespace agtsbx
