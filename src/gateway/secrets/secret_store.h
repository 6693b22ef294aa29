#pragma once

#include "gateway/secrets/http.h"
#include "os/environment.h"

#include <memory>

namespace agtsbx {

/// Makes another connection to the same server, or throws.
using Dial = std::function<Fd()>;

/// A run's secrets, and what it takes to put them into TLS connections. It is made before the plan, which
/// learns only the placeholders and the certificates to trust.
class SecretStore {
public:
    /// Throws InputError if a variable is not set, or holds what no header can.
    SecretStore(const std::vector<SecretRule>& rules, const Environment& environment);
    SecretStore(const SecretStore&) = delete;
    SecretStore& operator=(const SecretStore&) = delete;
    ~SecretStore();

    /// By variable.
    [[nodiscard]] const Environment& placeholders() const { return placeholders_; }
    /// The authorities that the caller trusts, and the run's own, as PEM.
    [[nodiscard]] std::string certificates_for_sandbox() const;

    [[nodiscard]] bool has_secret_for(const Destination& destination) const;
    /// Verifies the real server, ends the sandbox's TLS, and relays with placeholders swapped. Throws if
    /// either side is not what it should be.
    void relay(Fd sandbox, Fd outside, const Destination& destination, const Dial& dial,
               ConnectionCounter& counter) const;

private:
    struct Keys;

    Environment placeholders_;
    std::unique_ptr<Keys> keys_; ///< Null without secrets, so that other runs do not start OpenSSL.
};

} // namespace agtsbx
