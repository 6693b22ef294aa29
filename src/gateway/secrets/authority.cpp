#include "gateway/secrets/authority.h"

#include "model/address.h"

#include <vector>

#include <openssl/pem.h>
#include <openssl/rand.h>

namespace agtsbx {
namespace {

constexpr const char* certifying = "make a certificate for --secret";

using Extensions = std::vector<std::pair<int, std::string>>;

Owned<EVP_PKEY> new_key() {
    return own(EVP_EC_gen("P-256"), certifying);
}

/// With no issuer it signs itself.
Owned<X509> new_certificate(const char* title, EVP_PKEY* key, X509* issuer, EVP_PKEY* issuer_key,
                            const Extensions& extensions) {
    constexpr long day = 24L * 3600;
    Owned<X509> owned = own(X509_new(), certifying);
    X509* certificate = owned.get();
    issuer = issuer != nullptr ? issuer : certificate;
    std::uint64_t serial = 0;
    check_openssl(
        RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) == 1 &&
            ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1U) == 1 &&
            X509_set_version(certificate, X509_VERSION_3) == 1 && X509_set_pubkey(certificate, key) == 1 &&
            X509_gmtime_adj(X509_getm_notBefore(certificate), -day) != nullptr &&
            X509_gmtime_adj(X509_getm_notAfter(certificate), 366 * day) != nullptr &&
            X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                       reinterpret_cast<const unsigned char*>(title), -1, -1, 0) == 1 &&
            X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) == 1,
        certifying);
    X509V3_CTX context{};
    X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
    for (const auto& [kind, value] : extensions) {
        const Owned<X509_EXTENSION> extension =
            own(X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()), certifying);
        check_openssl(X509_add_ext(certificate, extension.get(), -1) == 1, certifying);
    }
    check_openssl(X509_sign(certificate, issuer_key, EVP_sha256()) > 0, certifying);
    return owned;
}

} // namespace

Authority::Authority() {
    // The host's configuration may name modules, which a static binary cannot load.
    check_openssl(OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr) == 1,
                  "start OpenSSL");
    key_ = new_key();
    certificate_ = new_certificate("agtsbx authority for one run", key_.get(), nullptr, key_.get(),
                                   {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                    {NID_key_usage, "critical,keyCertSign"},
                                    {NID_subject_key_identifier, "hash"}});
}

std::string Authority::certificate_pem() const {
    const Owned<BIO> memory = own(BIO_new(BIO_s_mem()), certifying);
    check_openssl(PEM_write_bio_X509(memory.get(), certificate_.get()) == 1, certifying);
    char* text = nullptr;
    const long size = BIO_get_mem_data(memory.get(), &text);
    return {text, static_cast<std::size_t>(size)};
}

Owned<SSL_CTX> Authority::server_context(const std::string& host) const {
    const Owned<EVP_PKEY> key = new_key();
    const Owned<X509> certificate =
        new_certificate("agtsbx gateway", key.get(), certificate_.get(), key_.get(),
                        {{NID_subject_alt_name, (parse_address(host) ? "IP:" : "DNS:") + host},
                         {NID_key_usage, "critical,digitalSignature"},
                         {NID_ext_key_usage, "serverAuth"},
                         {NID_authority_key_identifier, "keyid"}});
    Owned<SSL_CTX> context = own(SSL_CTX_new(TLS_server_method()), certifying);
    check_openssl(SSL_CTX_use_certificate(context.get(), certificate.get()) == 1 &&
                      SSL_CTX_use_PrivateKey(context.get(), key.get()) == 1,
                  certifying);
    return context;
}

} // namespace agtsbx
