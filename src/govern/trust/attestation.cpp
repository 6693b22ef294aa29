#include "govern/trust/attestation.h"

#include "base/digest.h"
#include "base/openssl.h"
#include "base/units.h"
#include "os/files.h"

#include <openssl/pem.h>

namespace agtsbx {
namespace {

constexpr std::string_view format_name = "agtsbx-attestation-1";
constexpr std::size_t signature_size = 64;

using Signer = std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)>;

const unsigned char* bytes_of(const std::string& text) {
    return reinterpret_cast<const unsigned char*>(text.data());
}

/// The host's configuration could name modules, which a static binary cannot load.
void start_openssl() {
    OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
}

Owned<EVP_PKEY> read_key(const std::string& file, bool is_private) {
    start_openssl();
    const std::string text = read_named_file(file, "the key", 64 * kib);
    const Owned<BIO> source = own(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), "read a key");
    pem_password_cb* no_password = [](char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) {
        return -1;
    };
    Owned<EVP_PKEY> key(is_private ? PEM_read_bio_PrivateKey(source.get(), nullptr, no_password, nullptr)
                                   : PEM_read_bio_PUBKEY(source.get(), nullptr, no_password, nullptr));
    if (!key || EVP_PKEY_get_base_id(key.get()) != EVP_PKEY_ED25519) {
        throw InputError("{} is not {} Ed25519 key in PEM form; `agtsbx attest --new-key FILE` makes a pair",
                         file, is_private ? "an unencrypted private" : "a public");
    }
    return key;
}

void write_key(const std::string& file, mode_t mode, const std::function<int(BIO*)>& encode) {
    const Owned<BIO> sink = own(BIO_new(BIO_s_mem()), "write a key");
    check_openssl(encode(sink.get()) == 1, "write a key");
    char* text = nullptr;
    const long size = BIO_get_mem_data(sink.get(), &text);
    create_file(AT_FDCWD, file, {text, static_cast<std::size_t>(size)}, mode);
}

bool is_signed_by(EVP_PKEY* key, const std::string& message, const std::string& signature_hex) {
    std::array<unsigned char, signature_size> signature{};
    std::size_t size = 0;
    const Signer checker(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    return OPENSSL_hexstr2buf_ex(signature.data(), signature.size(), &size, signature_hex.c_str(), '\0') ==
               1 &&
           checker && EVP_DigestVerifyInit(checker.get(), nullptr, nullptr, nullptr, key) == 1 &&
           EVP_DigestVerify(checker.get(), signature.data(), size, bytes_of(message), message.size()) == 1;
}

} // namespace

void make_attestation_key(const std::string& file) {
    for (const std::string& path : {file, file + ".pub"}) {
        if (link_status_of(path)) {
            throw InputError("{} exists already, and no key is ever overwritten", path);
        }
    }
    start_openssl();
    const Owned<EVP_PKEY> key = own(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), "make a key");
    write_key(file, 0600, [&](BIO* sink) {
        return PEM_write_bio_PrivateKey(sink, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
    });
    write_key(file + ".pub", 0644, [&](BIO* sink) { return PEM_write_bio_PUBKEY(sink, key.get()); });
}

std::string sign_attestation(const Attestation& attestation, const std::string& key_file) {
    const Owned<EVP_PKEY> key = read_key(key_file, true);
    const std::string message = fmt::format("{} {} {} {} {}", format_name, attestation.agent_id,
                                            attestation.ring, attestation.expires, attestation.nonce);
    std::string signature(signature_size, '\0');
    std::size_t size = signature.size();
    const Signer signer(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    check_openssl(signer && EVP_DigestSignInit(signer.get(), nullptr, nullptr, nullptr, key.get()) == 1 &&
                      EVP_DigestSign(signer.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                                     bytes_of(message), message.size()) == 1,
                  "sign");
    return message + " " + to_hex(signature);
}

Attestation open_attestation(std::string_view text, const Strings& key_files) {
    if (key_files.empty()) {
        throw Refusal(Reason::bad_attestation,
                      "no attestation counts, because elevation.keys names no public key");
    }
    Strings words = split(without_byte_order_mark(text), " \t\r\n");
    if (words.size() != 6 || words.front() != format_name) {
        throw Refusal(Reason::bad_attestation,
                      "the file is not an attestation, as `agtsbx attest` prints one");
    }
    const std::string signature = words.back();
    words.pop_back();
    if (std::ranges::none_of(key_files, [&](const std::string& file) {
            return is_signed_by(read_key(file, false).get(), join(words, " "), signature);
        })) {
        throw Refusal(Reason::bad_attestation,
                      "the attestation was altered, or signed by no key in elevation.keys");
    }
    return {words[1], static_cast<int>(std::min<std::uint64_t>(to_unsigned(words[2]).value_or(0), 3)),
            static_cast<Timestamp>(to_unsigned(words[3]).value_or(0)), words[4]};
}

} // namespace agtsbx
