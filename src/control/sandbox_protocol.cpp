#include "control/sandbox_protocol.h"
#include "os/environment.h"

#include <array>

namespace agtsbx {
namespace {

using Flag = std::pair<std::string_view, bool CommandRequest::*>;

constexpr auto command_flags = std::to_array<Flag>({
    {"is_interactive_shell", &CommandRequest::is_interactive_shell},
    {"detaches", &CommandRequest::detaches},
    {"keeps_input_open", &CommandRequest::keeps_input_open},
    {"streams_output", &CommandRequest::streams_output},
    {"captures_output", &CommandRequest::captures_output},
    {"joins_errors", &CommandRequest::joins_errors},
    {"wants_json", &CommandRequest::wants_json},
    {"wants_summary", &CommandRequest::wants_summary},
    {"is_quiet", &CommandRequest::is_quiet},
    {"fails_on_denial", &CommandRequest::fails_on_denial},
});

Packet request_about(std::string_view type, const std::string& command_id) {
    Packet packet(type);
    packet.set("id", command_id);
    return packet;
}

/// The kernel would cut such a text short, and what ran would not be what was checked.
void refuse_nul_in(const Packet& packet) {
    for (const std::string& field :
         split("arguments shell_string code_file file_operation variables workdir")) {
        if (std::ranges::any_of(packet.list(field),
                                [](const std::string& text) { return contains(text, '\0'); })) {
            throw InputError("an argument, a path or a variable holds a NUL");
        }
    }
}

} // namespace

Packet exec_request(const CommandRequest& request) {
    Packet packet("exec");
    const Job& job = request.job;
    packet.set_list("arguments", job.arguments);
    packet.set_optional("shell_string", job.shell_string);
    packet.set_optional("code_file", job.code_file);
    packet.set_optional("code", job.code);
    if (job.language) {
        packet.set("language", word_for(*job.language));
    }
    packet.set("input", job.input);
    packet.set_list("file_operation", request.file_operation);
    packet.set_list("variables", assignments_in(request.variables));
    packet.set_optional("workdir", request.workdir);
    packet.set_optional("context", request.context);
    if (request.timeout_ms) {
        packet.set("timeout", format_limit(limit_kinds().front(), *request.timeout_ms));
    }
    for (const auto& [name, member] : command_flags) {
        packet.set_flag(name, request.*member);
    }
    return packet;
}

CommandRequest command_request_in(const Packet& packet) {
    refuse_nul_in(packet);
    CommandRequest request;
    Job& job = request.job;
    job.arguments = packet.list("arguments");
    job.shell_string = packet.optional_text("shell_string");
    job.code_file = packet.optional_text("code_file");
    job.code = packet.optional_text("code");
    if (job.code.has_value() != job.code_file.has_value()) {
        throw InputError("code and the name of its file go together");
    }
    if (packet.has("language")) {
        job.language = parse_language(packet.text("language"));
    }
    job.input = packet.text("input");
    request.file_operation = packet.list("file_operation");
    for (const std::string& assignment : packet.list("variables")) {
        const std::size_t equals = std::min(assignment.find('='), assignment.size());
        request.variables[parse_variable_name(assignment.substr(0, equals), false)] =
            assignment.substr(std::min(equals + 1, assignment.size()));
    }
    request.workdir = packet.optional_text("workdir");
    if (packet.has("context")) {
        request.context = at_place("context", [&] { return parse_name(packet.text("context")); });
    }
    if (packet.has("timeout")) {
        request.timeout_ms = parse_limit(limit_kinds().front(), packet.text("timeout"));
    }
    for (const auto& [name, member] : command_flags) {
        request.*member = packet.has(name);
    }
    return request;
}

Packet input_request(const std::string& command_id, std::string bytes, bool closes) {
    Packet packet = request_about("input", command_id);
    packet.set("bytes", std::move(bytes));
    packet.set_flag("closes", closes);
    return packet;
}

Packet kill_request(const std::string& command_id) {
    return request_about("kill", command_id);
}

Packet logs_request(const std::string& command_id, bool follows, std::uint64_t offset) {
    Packet packet = request_about("logs", command_id);
    packet.set_flag("follows", follows);
    packet.set_number("offset", offset);
    return packet;
}

Packet list_request() {
    return Packet("list");
}

Packet stop_request() {
    return Packet("stop");
}

Packet done_with(const CommandEnd& end) {
    Packet packet("done");
    packet.set("outcome", word_for(end.ending.outcome));
    packet.set_number("exit_code", end.ending.exit_code);
    packet.set("reason", word_for(end.ending.reason));
    packet.set("message", end.ending.message);
    packet.set_number("signal", end.ending.signal.value_or(0));
    packet.set("json", end.json);
    packet.set("summary", end.summary);
    return packet;
}

std::optional<CommandEnd> command_end_in(const Packet& done) {
    if (!done.has("outcome")) {
        return std::nullopt;
    }
    const auto signal = static_cast<int>(done.number("signal"));
    return CommandEnd{{parse_enum<Outcome>(done.text("outcome")), static_cast<int>(done.number("exit_code")),
                       parse_reason(done.text("reason")), done.text("message"),
                       signal == 0 ? std::nullopt : std::optional(signal)},
                      done.text("json"),
                      done.text("summary")};
}

Packet error_packet(const std::exception& failure) {
    const auto* error = dynamic_cast<const Error*>(&failure);
    Packet packet("error");
    packet.set("reason", word_for(error != nullptr ? error->reason() : Reason::host_error));
    packet.set("message", failure.what());
    return packet;
}

std::string command_id_of(const std::string& sandbox, std::uint64_t number) {
    return fmt::format("{}/{}", sandbox, number);
}

std::optional<std::string> sandbox_of_command(std::string_view id) {
    const std::size_t slash = id.find('/');
    return slash != std::string_view::npos && to_unsigned(id.substr(slash + 1))
               ? std::optional(std::string(id.substr(0, slash)))
               : std::nullopt;
}

} // namespace agtsbx
