#pragma once

#include "server/mcp/live/exchange.h"
#include "server/mcp/live/sandbox_start.h"

#include <memory>

namespace agtsbx {

/// What the tools remember of the commands in one sandbox. Each is found by its id, which is its handle.
struct KeptCommands {
    /// A command in the foreground that has outlasted its call. It lives for as long as its connection.
    struct Unfinished {
        std::string context;
        std::shared_ptr<SandboxExchange> exchange;
    };

    /// Each holds a descriptor, so if many have ended and were never read, those are forgotten.
    void add_unfinished(const std::string& context, const std::shared_ptr<SandboxExchange>& exchange);

    std::map<std::string, Unfinished> unfinished;
    /// How much of a background command's output the model has had.
    std::map<std::string, std::uint64_t> offsets;
};

/// The live sandbox that a server's tools use: one that it starts, again if need be, or somebody else's.
class KeptSandbox {
public:
    KeptSandbox(std::string state_folder, KeptSandboxOptions options)
        : state_folder_(std::move(state_folder)), options_(std::move(options)) {}
    KeptSandbox(std::string state_folder, std::string name)
        : state_folder_(std::move(state_folder)), name_(std::move(name)) {}
    KeptSandbox(const KeptSandbox&) = delete;
    KeptSandbox& operator=(const KeptSandbox&) = delete;
    /// Stops a sandbox of its own, and waits a few seconds at most for its records.
    ~KeptSandbox();

    /// Nothing if it has to be started first. Throws Refusal if it is somebody else's, and has gone.
    [[nodiscard]] std::optional<SandboxRecord> find();
    /// Begins a start, or joins the one that is under way.
    [[nodiscard]] std::shared_ptr<const SandboxStart> start();
    /// For a sandbox that is still listed, but takes no more requests.
    void give_up_on(const SandboxRecord& sandbox);
    /// Whether the sandbox is another than the model last heard from. It is true once for each change.
    [[nodiscard]] bool take_replacement() { return std::exchange(was_replaced_, false); }
    void watch(PollSet& round);

    [[nodiscard]] const std::string& state_folder() const { return state_folder_; }
    [[nodiscard]] KeptCommands& commands() { return commands_; }

private:
    std::string state_folder_;
    std::optional<KeptSandboxOptions> options_;
    std::string name_;
    std::string run_id_; ///< Of the sandbox that was last found.
    bool was_replaced_ = false;
    std::shared_ptr<SandboxStart> start_;
    KeptCommands commands_;
};

} // namespace agtsbx
