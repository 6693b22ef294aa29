#pragma once

#include "base/error.h"

#include <memory>

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

namespace agtsbx {

struct OpenSslFree {
    void operator()(BIO* object) const { BIO_free(object); }
    void operator()(EVP_PKEY* object) const { EVP_PKEY_free(object); }
    void operator()(SSL* object) const { SSL_free(object); }
    void operator()(SSL_CTX* object) const { SSL_CTX_free(object); }
    void operator()(X509* object) const { X509_free(object); }
    void operator()(X509_EXTENSION* object) const { X509_EXTENSION_free(object); }
};

template <typename Object>
using Owned = std::unique_ptr<Object, OpenSslFree>;

/// Throws, with OpenSSL's reason, unless a call succeeded.
inline void check_openssl(bool succeeded, std::string_view attempt) {
    if (!succeeded) {
        const char* reason = ERR_reason_error_string(ERR_peek_last_error());
        throw Error(Reason::host_error, fmt::format("cannot {}: {}", attempt,
                                                    reason != nullptr ? reason : "the connection ended"));
    }
}

template <typename Object>
[[nodiscard]] Owned<Object> own(Object* object, std::string_view attempt) {
    check_openssl(object != nullptr, attempt);
    return Owned<Object>(object);
}

} // namespace agtsbx
