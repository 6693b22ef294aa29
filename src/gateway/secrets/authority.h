#pragma once

#include "base/openssl.h"

namespace agtsbx {

/// A certificate authority for one run. Its key never leaves memory, and goes with this object.
class Authority {
public:
    Authority();

    [[nodiscard]] std::string certificate_pem() const;
    /// A TLS server's context with a fresh key and a certificate for the name or address.
    [[nodiscard]] Owned<SSL_CTX> server_context(const std::string& host) const;

private:
    Owned<EVP_PKEY> key_;
    Owned<X509> certificate_;
};

} // namespace agtsbx
