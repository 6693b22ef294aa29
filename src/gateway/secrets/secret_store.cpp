#include "gateway/secrets/secret_store.h"

#include "base/paths.h"
#include "base/random.h"
#include "base/units.h"
#include "gateway/secrets/authority.h"
#include "gateway/secrets/exchanges.h"
#include "gateway/sockets.h"
#include "os/files.h"

#include <poll.h>

#include <openssl/pem.h>

namespace agtsbx {
namespace {

constexpr std::size_t largest_bundle = 16 * mib;

class TlsEndpoint : public Endpoint {
public:
    TlsEndpoint(Fd socket, SSL_CTX* context) : Endpoint(std::move(socket)), context_(context) {
        start_session();
    }

    void accept() { shake_hands(SSL_accept, "speak TLS with the command"); }

    void connect_and_verify(const Destination& destination) {
        const std::string host = destination.host();
        SSL* session = session_.get();
        SSL_set_verify(session, SSL_VERIFY_PEER, nullptr);
        check_openssl(destination.name.empty()
                          ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host.c_str()) == 1
                          : SSL_set1_host(session, host.c_str()) == 1 &&
                                SSL_set_tlsext_host_name(session, host.c_str()) == 1,
                      "start TLS");
        try {
            shake_hands(SSL_connect, "speak TLS with the server");
        } catch (const Error&) {
            if (const long verdict = SSL_get_verify_result(session); verdict != X509_V_OK) {
                throw InputError("the server's certificate is not trusted: {}",
                                 X509_verify_cert_error_string(verdict));
            }
            throw;
        }
    }

    Transfer read(std::span<char> buffer) override {
        ERR_clear_error();
        return outcome(SSL_read(session_.get(), buffer.data(), static_cast<int>(buffer.size())));
    }

    Transfer write(std::string_view bytes) override {
        ERR_clear_error();
        return outcome(SSL_write(session_.get(), bytes.data(), static_cast<int>(bytes.size())));
    }

    void finish_writing(bool orderly) override {
        constexpr Milliseconds patience(60'000);
        while (orderly && outcome(std::min(SSL_shutdown(session_.get()), 0)).wait_for == POLLOUT) {
            await_socket(descriptor(), POLLOUT, Clock::now() + patience, "end a TLS stream");
        }
        Endpoint::finish_writing(orderly);
    }

protected:
    /// Ends this session, and makes one on another socket.
    void start_over(Fd socket) {
        SSL_shutdown(session_.get());
        replace_socket(std::move(socket));
        start_session();
    }

private:
    void start_session() {
        session_ = own(SSL_new(context_), "start TLS");
        check_openssl(SSL_set_fd(session_.get(), descriptor()) == 1 &&
                          SSL_set_min_proto_version(session_.get(), TLS1_2_VERSION) == 1,
                      "start TLS");
    }

    void shake_hands(int (*step)(SSL*), std::string_view attempt) {
        const Instant deadline = Clock::now() + Milliseconds(30'000);
        ERR_clear_error();
        for (int result = 0; (result = step(session_.get())) != 1;) {
            const Transfer transfer = outcome(result);
            check_openssl(transfer.state == Transfer::State::blocked, attempt);
            await_socket(descriptor(), transfer.wait_for, deadline, attempt);
        }
    }

    [[nodiscard]] Transfer outcome(int result) const {
        switch (SSL_get_error(session_.get(), result)) {
        case SSL_ERROR_NONE: return {Transfer::State::moved, static_cast<std::size_t>(result)};
        case SSL_ERROR_WANT_READ: return {Transfer::State::blocked, 0, POLLIN};
        case SSL_ERROR_WANT_WRITE: return {Transfer::State::blocked, 0, POLLOUT};
        case SSL_ERROR_ZERO_RETURN: return {Transfer::State::ended};
        default:
            return {ERR_GET_REASON(ERR_peek_error()) == SSL_R_UNEXPECTED_EOF_WHILE_READING
                        ? Transfer::State::cut
                        : Transfer::State::failed};
        }
    }

    SSL_CTX* context_;
    Owned<SSL> session_;
};

/// The server's side of a secret's connection. It moves a request to a new connection where the request
/// needs one, and the command sees nothing of that.
class ServerEndpoint : public TlsEndpoint {
public:
    ServerEndpoint(Fd socket, SSL_CTX* context, const Destination& destination, const Dial& dial)
        : TlsEndpoint(std::move(socket), context), destination_(destination), dial_(dial) {
        connect_and_verify(destination_);
    }

    void expect(const RequestStart& request) { exchanges_.note_request(request); }

    Transfer read(std::span<char> buffer) override {
        const Transfer transfer = TlsEndpoint::read(buffer);
        exchanges_.note_received({buffer.data(), transfer.bytes});
        has_ended_ = transfer.state != Transfer::State::moved && transfer.state != Transfer::State::blocked;
        return transfer;
    }

    Transfer write(std::string_view bytes) override {
        if (exchanges_.room() == 0) {
            if (has_ended_ || exchanges_.is_closing()) {
                return {Transfer::State::failed};
            }
            if (!exchanges_.is_answered()) {
                return {Transfer::State::blocked};
            }
            start_over(dial_());
            connect_and_verify(destination_);
            exchanges_.note_new_connection();
        }
        const Transfer transfer = TlsEndpoint::write(bytes.substr(0, exchanges_.room()));
        exchanges_.note_sent(transfer.bytes);
        return transfer;
    }

private:
    const Destination& destination_;
    const Dial& dial_;
    Exchanges exchanges_;
    bool has_ended_ = false;
};

/// A file of certificates may hold a private key too, and this text goes into the sandbox.
std::string certificates_in(std::string_view text) {
    constexpr std::string_view begin = "-----BEGIN CERTIFICATE-----";
    constexpr std::string_view end = "-----END CERTIFICATE-----";
    std::string certificates;
    for (std::size_t at = text.find(begin); at != std::string_view::npos; at = text.find(begin, at + 1)) {
        if (const std::size_t stop = text.find("-----", at + begin.size());
            stop != std::string_view::npos && text.substr(stop).starts_with(end)) {
            certificates.append(text.substr(at, stop + end.size() - at)) += '\n';
        }
    }
    return certificates;
}

/// What OpenSSL would trust for the caller.
std::string trusted_certificates(const Environment& environment) {
    std::string text;
    if (const std::string file = value_of(environment, "SSL_CERT_FILE"); !file.empty()) {
        text = read_named_file(file, "SSL_CERT_FILE", largest_bundle);
    }
    for (const char* file :
         {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"}) {
        if (const std::optional<std::string> bundle = peek_file(file, AT_FDCWD, largest_bundle)) {
            text += *bundle;
            break;
        }
    }
    for (const std::string& folder : split(value_of(environment, "SSL_CERT_DIR"), ":")) {
        for (const FolderEntry& entry : list_folder(folder)) {
            text += entry.name.ends_with(".0") ? peek_file(join_path(folder, entry.name)).value_or("") : "";
        }
    }
    return certificates_in(text);
}

Owned<SSL_CTX> client_context(const std::string& trusted) {
    Owned<SSL_CTX> context = own(SSL_CTX_new(TLS_client_method()), "start TLS");
    const Owned<BIO> text =
        own(BIO_new_mem_buf(trusted.data(), static_cast<int>(trusted.size())), "start TLS");
    while (const Owned<X509> certificate{PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr)}) {
        X509_STORE_add_cert(SSL_CTX_get_cert_store(context.get()), certificate.get());
    }
    return context;
}

std::string secret_in(const Environment& environment, const std::string& variable) {
    // A token that was read from a file often ends in a newline.
    std::string value(trim(value_of(environment, variable)));
    if (value.empty()) {
        throw InputError("--secret: the variable {} is not set", variable);
    }
    if (value.find_first_of("\r\n") != std::string::npos) {
        throw InputError("--secret: {} has several lines, which no request header can hold", variable);
    }
    return value;
}

} // namespace

struct SecretStore::Keys {
    struct Site {
        Owned<SSL_CTX> context;
        std::vector<SecretValue> secrets;
    };

    std::map<std::pair<std::string, Port>, Site> sites;
    std::string trusted;
    std::string authority;
    std::once_flag client_made; ///< Reading a bundle takes longer than a launch, so it waits until needed.
    Owned<SSL_CTX> client;
};

SecretStore::SecretStore(const std::vector<SecretRule>& rules, const Environment& environment) {
    if (rules.empty()) {
        return;
    }
    const Authority authority;
    keys_ = std::make_unique<Keys>();
    keys_->trusted = trusted_certificates(environment);
    keys_->authority = authority.certificate_pem();
    for (const SecretRule& rule : rules) {
        const std::string& placeholder =
            placeholders_.try_emplace(rule.variable, "agtsbx_placeholder_" + random_id()).first->second;
        Keys::Site& site = keys_->sites[{rule.host, rule.tls_port}];
        site.secrets.push_back({placeholder, secret_in(environment, rule.variable)});
        site.context = authority.server_context(rule.host);
    }
}

SecretStore::~SecretStore() = default;

std::string SecretStore::certificates_for_sandbox() const {
    return keys_ ? keys_->authority + keys_->trusted : "";
}

bool SecretStore::has_secret_for(const Destination& destination) const {
    return keys_ && keys_->sites.contains({destination.host(), destination.port});
}

void SecretStore::relay(Fd sandbox, Fd outside, const Destination& destination, const Dial& dial,
                        ConnectionCounter& counter) const {
    const Keys::Site& site = keys_->sites.at({destination.host(), destination.port});
    std::call_once(keys_->client_made, [this] { keys_->client = client_context(keys_->trusted); });
    // Neither side is offered a protocol, so both speak HTTP/1.1.
    TlsEndpoint command(std::move(sandbox), site.context.get());
    ServerEndpoint server(std::move(outside), keys_->client.get(), destination, dial);
    command.accept();
    pump(command, server, counter,
         make_secret_swapper(destination.host(), site.secrets,
                             [&](const RequestStart& request) { server.expect(request); }));
}

} // namespace agtsbx
