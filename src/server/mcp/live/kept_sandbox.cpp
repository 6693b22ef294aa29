#include "server/mcp/live/kept_sandbox.h"

#include "run/live_start.h"
#include "server/runner.h"
#include "server/server_log.h"

namespace agtsbx {

void KeptCommands::add_unfinished(const std::string& context,
                                  const std::shared_ptr<SandboxExchange>& exchange) {
    constexpr std::size_t most_unread = 100;
    if (unfinished.size() >= most_unread) {
        std::erase_if(unfinished, [](const auto& entry) { return entry.second.exchange->call.is_over(); });
    }
    unfinished[exchange->command_id] = {context, exchange};
}

KeptSandbox::~KeptSandbox() {
    if (!options_) {
        return;
    }
    try {
        if (const std::optional<SandboxRecord> sandbox = find()) {
            SandboxCall(state_folder_, *sandbox, stop_request())
                .wait({}, Clock::now() + time_to_obey_cancellation);
        }
    } catch (const std::exception& failure) {
        // It stops anyway when this process has ended.
        log_unless_stuck(options_->log, LogLevel::info, failure.what());
    }
}

std::optional<SandboxRecord> KeptSandbox::find() {
    if (name_.empty() || (start_ && !start_->is_over())) {
        return std::nullopt;
    }
    std::optional<SandboxRecord> sandbox =
        options_ ? find_sandbox(state_folder_, name_) : require_sandbox(state_folder_, name_);
    if (!sandbox || (options_ && !sandbox->is_ready)) {
        return std::nullopt;
    }
    if (sandbox->is_ready && sandbox->run_id != run_id_) {
        was_replaced_ = !run_id_.empty();
        run_id_ = sandbox->run_id;
        commands_ = {};
    }
    return sandbox;
}

std::shared_ptr<const SandboxStart> KeptSandbox::start() {
    if (!start_ || start_->is_over()) {
        name_ = new_sandbox_name(); // So that no old handle can name a new command.
        start_ = std::make_shared<SandboxStart>(options_.value(), name_);
    }
    return start_;
}

void KeptSandbox::give_up_on(const SandboxRecord& sandbox) {
    if (options_ && sandbox.name == name_) {
        name_.clear();
    }
}

void KeptSandbox::watch(PollSet& round) {
    if (start_) {
        start_->watch(round);
    }
    for (const auto& [handle, command] : commands_.unfinished) {
        command.exchange->watch(round);
    }
}

} // namespace agtsbx
