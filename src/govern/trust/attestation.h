#pragma once

#include "model/trust.h"

namespace agtsbx {

/// A key holder's word that an agent may have a ring until some time.
struct Attestation {
    std::string agent_id;
    int ring = 1;
    Timestamp expires = 0;
    std::string nonce; ///< Makes it good only once.
};

/// Writes a new Ed25519 key to FILE, and its public half to FILE.pub, both as PEM. Neither may exist.
void make_attestation_key(const std::string& file);

/// One line: "agtsbx-attestation-1 AGENT RING EXPIRES NONCE SIGNATURE". The signature covers all before it.
[[nodiscard]] std::string sign_attestation(const Attestation& attestation, const std::string& key_file);

/// Throws Refusal unless one of the public keys signed it. What it says is not judged here.
[[nodiscard]] Attestation open_attestation(std::string_view text, const Strings& key_files);

} // namespace agtsbx
