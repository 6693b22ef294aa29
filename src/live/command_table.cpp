#include "live/command_table.h"

namespace agtsbx {

bool CommandTable::try_start(Packet& request, PacketSocket& client) {
    const auto context = request.has("context") ? contexts_.find(request.text("context")) : contexts_.end();
    LiveCommand* previous = context == contexts_.end() ? nullptr : commands_.at(context->second).get();
    if (previous != nullptr && previous->is_running()) {
        return false;
    }
    CommandRequest wanted = command_request_in(request);
    check_room_for_input(wanted.job.input.size());
    const std::optional<std::string> name = wanted.context;
    const std::uint64_t number = ++last_number_;
    LiveCommand& command = *(commands_[number] = std::make_unique<LiveCommand>(
                                 services_, number, std::move(wanted), std::move(client)));
    command.start(request, previous);
    command.advance();
    if (name && command.has_started()) {
        contexts_[*name] = number;
    }
    last_use_ = Clock::now();
    return true;
}

void CommandTable::watch(PollSet& round) {
    for_each([&](LiveCommand& command) { command.watch(round); });
}

void CommandTable::advance() {
    if (any_is_running()) {
        last_use_ = Clock::now();
    }
    for_each(&LiveCommand::advance);
    // A context that has ended is remembered only so that its next command can say so.
    constexpr std::size_t most_remembered = 256;
    if (contexts_.size() > most_remembered) {
        std::erase_if(contexts_, [&](const auto& entry) { return commands_.at(entry.second)->is_over(); });
    }
    std::erase_if(commands_, [&](const auto& entry) {
        return entry.second->is_over() && std::ranges::none_of(contexts_, [&](const auto& context) {
                   return context.second == entry.first;
               });
    });
}

std::uint64_t CommandTable::number_of_id(const std::string& id) const {
    const std::string& name = services_.run.result.sandbox;
    const std::uint64_t number =
        sandbox_of_command(id) == name ? to_unsigned(id.substr(name.size() + 1)).value_or(0) : 0;
    if (number == 0 || number > last_number_) {
        throw Refusal(Reason::not_running, "the sandbox {} has no command {}", name, quote(id));
    }
    return number;
}

void CommandTable::check_room_for_input(std::size_t bytes) const {
    constexpr std::size_t most_waiting = 32 * mib;
    std::size_t waiting = bytes;
    for_each([&](const LiveCommand& command) { waiting += command.waiting_input(); });
    if (bytes > 0 && waiting > most_waiting) {
        throw Refusal(Reason::busy,
                      "the sandbox's commands have not read their input, and no more than {} can wait",
                      format_size(most_waiting));
    }
}

LiveCommand* CommandTable::find(std::uint64_t number) const {
    const auto found = commands_.find(number);
    return found != commands_.end() && found->second->has_processes() ? found->second.get() : nullptr;
}

void CommandTable::for_each(const std::function<void(LiveCommand&)>& visit) const {
    for (const auto& [number, command] : commands_) {
        visit(*command);
    }
}

bool CommandTable::any_is_running() const {
    return std::ranges::any_of(commands_, [](const auto& entry) { return entry.second->is_running(); });
}

bool CommandTable::any_has_processes() const {
    return std::ranges::any_of(commands_, [](const auto& entry) { return entry.second->has_processes(); });
}

bool CommandTable::any_has_unsent() const {
    return std::ranges::any_of(commands_, [](const auto& entry) { return entry.second->has_unsent(); });
}

} // namespace agtsbx
