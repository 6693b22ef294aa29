#pragma once

#include "base/clock.h"
#include "base/text.h"
#include "os/packet_socket.h"

namespace agtsbx {

// A live sandbox has a record and a socket in the state folder. The record is locked for as long as the
// supervisor lives, so the name of a killed one is free at once.

/// What a client can know of a live sandbox without asking it.
struct SandboxRecord {
    std::string name;
    std::string run_id = {};
    std::string agent_id = {};
    bool is_served = false; ///< It was made through the REST API, which offers no others.
    bool is_ready = false;  ///< Else it still waits for an approval or a slot, and the rest is empty.
    Timestamp started = 0;
    std::string start_folder = {}; ///< Inside.
    std::string stage = {};
    Strings writable_paths = {};  ///< On the host. A command may have planted links there.
    Strings protected_paths = {}; ///< On the host. No copy may write them.
};

/// Nothing if no supervisor has that name. Throws Refusal if one of another version has.
[[nodiscard]] std::optional<SandboxRecord> find_sandbox(const std::string& state_folder,
                                                        const std::string& name);
/// The same, but a missing one is a Refusal with Reason::no_sandbox.
[[nodiscard]] SandboxRecord require_sandbox(const std::string& state_folder, const std::string& name);
/// In the order of their names.
[[nodiscard]] std::vector<SandboxRecord> list_sandboxes(const std::string& state_folder);

/// Empty if the sandbox does not listen.
[[nodiscard]] Fd connect_to_sandbox(const std::string& state_folder, const std::string& name);

/// A supervisor's hold on its name.
class SandboxRegistration {
public:
    /// Throws Refusal with Reason::name_in_use.
    SandboxRegistration(const std::string& state_folder, SandboxRecord record);
    SandboxRegistration(const SandboxRegistration&) = delete;
    SandboxRegistration& operator=(const SandboxRegistration&) = delete;
    ~SandboxRegistration();

    [[nodiscard]] const SandboxRecord& record() const { return record_; }
    /// Saves the complete record, and returns the socket that clients connect to.
    [[nodiscard]] Fd listen(SandboxRecord record);

private:
    void save() const;

    SandboxRecord record_;
    Fd folder_;
    Fd file_;
    Fd first_file_; ///< It stays locked once it is replaced, for a client that has just opened it.
};

} // namespace agtsbx
