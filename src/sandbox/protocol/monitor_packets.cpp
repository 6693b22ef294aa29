#include "sandbox/protocol/monitor_packets.h"

namespace agtsbx {
namespace {

// In the order of their enumerations.
constexpr std::string_view stream_way_words = "direct null terminal pipe";
constexpr std::string_view order_words = "signal signal_group terminate freeze thaw";

Strings pairs_of(const std::map<std::string, std::string>& map) {
    Strings flat;
    for (const auto& [name, value] : map) {
        append(flat, {name, value});
    }
    return flat;
}

std::map<std::string, std::string> map_of(Strings flat) {
    std::map<std::string, std::string> map;
    for (std::size_t at = 0; at + 1 < flat.size(); at += 2) {
        map[flat[at]] = std::move(flat[at + 1]);
    }
    return map;
}

std::optional<Strings> optional_list(const Packet& packet, std::string_view name) {
    return packet.has(name) ? std::optional(packet.list(name)) : std::nullopt;
}

} // namespace

Packet run_packet(const CommandPlan& command) {
    Packet packet(to_monitor::run);
    for (std::size_t at = 0; at < command.steps.size(); ++at) {
        packet.set_list(fmt::format("argv{}", at), command.steps[at].argv);
        packet.set_list(fmt::format("names{}", at), command.steps[at].names);
    }
    packet.set_list("variables", pairs_of(command.variables));
    packet.set("start_folder", command.start_folder);
    packet.set_number("timeout_ms", command.timeout_ms.value_or(0));
    if (command.only_names) {
        packet.set_list("only_names", *command.only_names);
    }
    packet.set_list("only_paths", command.only_paths);
    packet.set("job_folder", command.job_folder);
    packet.set_list("files", pairs_of(command.files));
    packet.set("code_name", command.code_name);
    packet.set("code_original", command.code_original);
    if (const std::optional<ModuleGuard>& guard = command.module_guard) {
        packet.set("guarded_language", word_for(guard->language));
        packet.set_list("blocked_modules", guard->rules.blocked_modules);
        if (guard->rules.allowed_modules) {
            packet.set_list("allowed_modules", *guard->rules.allowed_modules);
        }
    }
    packet.set_flag("is_context", command.is_context);
    return packet;
}

CommandPlan command_plan_in(const Packet& packet) {
    CommandPlan command;
    for (std::size_t at = 0; packet.has(fmt::format("argv{}", at)); ++at) {
        command.steps.push_back(
            {"", packet.list(fmt::format("argv{}", at)), packet.list(fmt::format("names{}", at))});
    }
    command.variables = map_of(packet.list("variables"));
    command.start_folder = packet.text("start_folder");
    command.timeout_ms = packet.number("timeout_ms") > 0 ? Limit(packet.number("timeout_ms")) : Limit();
    command.only_names = optional_list(packet, "only_names");
    command.only_paths = packet.list("only_paths");
    command.job_folder = packet.text("job_folder");
    command.files = map_of(packet.list("files"));
    command.code_name = packet.text("code_name");
    command.code_original = packet.text("code_original");
    if (packet.has("guarded_language")) {
        command.module_guard = {parse_language(packet.text("guarded_language")),
                                {.blocked_modules = packet.list("blocked_modules"),
                                 .allowed_modules = optional_list(packet, "allowed_modules")}};
    }
    command.is_context = packet.has("is_context");
    return command;
}

void put_streams(Packet& packet, StreamSetup& streams) {
    Strings ways;
    for (std::size_t stream = 0; stream < streams.ways.size(); ++stream) {
        ways.push_back(split(stream_way_words).at(static_cast<std::size_t>(streams.ways.at(stream))));
        if (streams.ways.at(stream) == StreamWay::pipe) {
            packet.files.push_back(std::move(streams.pipe_ends.at(stream)));
        }
    }
    packet.set_list("streams", ways);
    if (streams.terminal && streams.terminal->modes) {
        packet.set("terminal_modes", std::string(payload_of(*streams.terminal->modes)));
    }
    if (streams.terminal && streams.terminal->size) {
        packet.set("terminal_size", std::string(payload_of(*streams.terminal->size)));
    }
}

StreamSetup take_streams(Packet& packet) {
    const Strings ways = optional_list(packet, "streams")
                             .value_or(Strings{packet.files.empty() ? "null" : "pipe", "direct", "direct"});
    StreamSetup streams;
    if (ways.size() != streams.ways.size() || std::ranges::count(ways, "pipe") != std::ssize(packet.files)) {
        throw InputError("the request does not hold the streams that it names");
    }
    auto file = packet.files.begin();
    for (std::size_t stream = 0; stream < ways.size(); ++stream) {
        streams.ways.at(stream) = static_cast<StreamWay>(parse_choice(ways[stream], stream_way_words));
        if (ways[stream] == "pipe") {
            streams.pipe_ends.at(stream) = std::move(*file++);
        }
    }
    packet.files.clear();
    if (contains(streams.ways, StreamWay::terminal)) {
        streams.terminal = {
            packet.has("terminal_modes") ? std::optional(value_in<termios>(packet.text("terminal_modes")))
                                         : std::nullopt,
            packet.has("terminal_size") ? std::optional(value_in<winsize>(packet.text("terminal_size")))
                                        : std::nullopt};
    }
    return streams;
}

Packet order_packet(const Message& message) {
    Packet packet = packet_with(to_monitor::order, message.value);
    packet.set("kind",
               split(order_words)
                   .at(static_cast<int>(message.type) - static_cast<int>(Message::Type::signal_command)));
    return packet;
}

Message order_in(const Packet& packet) {
    const auto kind = static_cast<int>(parse_choice(packet.text("kind"), order_words));
    return {static_cast<Message::Type>(static_cast<int>(Message::Type::signal_command) + kind),
            static_cast<int>(packet.number("value"))};
}

ExecRules exec_rules_for(const Plan& plan, bool is_shell) {
    ExecRules rules = plan.exec;
    rules.mode = rules.confined && !is_shell ? ExecRules::Mode::none : rules.mode;
    return rules;
}

} // namespace agtsbx
