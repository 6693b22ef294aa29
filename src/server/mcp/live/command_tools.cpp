#include "server/mcp/live/command_tools.h"

#include "base/random.h"
#include "server/mcp/live/command_reply.h"
#include "server/mcp/tool_schema.h"
#include "server/submission.h"

namespace agtsbx {
namespace {

constexpr const char* shell_context = "mcp-bash";
/// The official SDK cancels a call after a minute, which would kill its command.
constexpr double usual_wait_seconds = 50;

Instant end_of_wait(const Json& arguments, double usual_seconds) {
    constexpr int most_seconds = 3600;
    const Json wait = arguments.value("wait", Json());
    if (!wait.is_null() && (!wait.is_number() || wait < 0 || wait > most_seconds)) {
        throw InputError("wait has to be a number of seconds from 0 to {}", most_seconds);
    }
    const std::chrono::duration<double> seconds(wait.is_null() ? usual_seconds : wait.get<double>());
    return Clock::now() + std::chrono::duration_cast<Milliseconds>(seconds);
}

CommandRequest command_from(Json arguments) {
    arguments.erase("wait");
    arguments.erase("background");
    const Submission submission = parse_submission(arguments);
    CommandRequest request;
    request.job = submission.job;
    for (const LimitOverride& timeout : submission.narrowing.limits) {
        request.timeout_ms = timeout.value;
    }
    request.joins_errors = request.wants_json = true;
    return request;
}

void refuse_if_busy(LiveCall& call, const std::optional<std::string>& context) {
    for (const auto& [handle, command] : call.commands().unfinished) {
        if (command.context == context && !command.exchange->call.is_over()) {
            throw Refusal(
                Reason::busy,
                "Nothing was run, because the same shell or interpreter still runs the command with the "
                "handle {}. Wait for that with read_command, or end it with kill_command.",
                handle);
        }
    }
}

/// If the command outlasts the wait, it goes on, and the reply has its handle.
void run_in_foreground(LiveCall& call, const CommandRequest& request, Instant deadline) {
    refuse_if_busy(call, request.context);
    const auto reply = [&call, context = request.context](const LiveCall::Exchange& exchange) {
        if (exchange->call.is_over()) {
            call.finish(take_command_reply(*exchange, command_end_in(exchange->call.answer()), ""));
            return;
        }
        call.commands().add_unfinished(context.value_or(""), exchange);
        call.finish(take_command_reply(*exchange, std::nullopt, exchange->command_id));
    };
    call.send(exec_request(request), {.deadline = deadline, .needs_handle = true}, reply);
}

/// Waits until the command ends or the deadline comes, and replies with the output that is new.
void read_command_output(LiveCall& call, const std::string& handle, Instant deadline) {
    if (const auto found = call.commands().unfinished.find(handle);
        found != call.commands().unfinished.end()) {
        call.wait_for(
            found->second.exchange, {deadline}, [&call, handle](const LiveCall::Exchange& exchange) {
                const bool is_over = exchange->call.is_over();
                if (is_over) {
                    call.commands().unfinished.erase(handle);
                }
                call.finish(take_command_reply(
                    *exchange, is_over ? command_end_in(exchange->call.answer()) : std::nullopt, handle));
            });
        return;
    }
    const auto reply = [&call, handle](const LiveCall::Exchange& exchange) {
        const Packet& done = exchange->call.answer();
        call.commands().offsets[handle] = done.number("offset");
        if (const std::uint64_t skipped = done.number("skipped"); skipped > 0) {
            exchange->notices.push_back(
                fmt::format("{} bytes before this output are no longer kept", skipped));
        }
        call.finish(take_command_reply(*exchange, command_end_in(done), handle));
    };
    const auto request = [&call, handle](bool follows) {
        const auto offset = call.commands().offsets.find(handle);
        return logs_request(handle, follows, offset == call.commands().offsets.end() ? 0 : offset->second);
    };
    call.send(request(true), {deadline}, [&call, reply, request](const LiveCall::Exchange& followed) {
        // Only a request that has been answered tells the offset to go on from.
        followed->call.is_over() ? reply(followed) : call.send(request(false), {}, reply);
    });
}

/// A command in a context would keep the shell busy, so this one gets a copy of the shell's state. That goes
/// through a file, because the shell's output can be mixed with that of programs which it has left running.
void run_in_background(LiveCall& call, CommandRequest request, Instant deadline) {
    refuse_if_busy(call, shell_context);
    const std::string file = "/tmp/.agtsbx-shell-" + random_id();
    CommandRequest save;
    // The file empties itself, since the policy may not allow rm.
    save.job.shell_string = fmt::format(
        R"({{ echo ': >{0}'; shopt -p; export -p; declare -f; printf 'cd %q' "$PWD"; }} >{0})", file);
    save.context = shell_context;
    request.job.shell_string = fmt::format(". {} || exit; {}", file, request.job.shell_string.value_or(""));
    request.detaches = true;
    const auto report_start = [&call, deadline](const LiveCall::Exchange& exchange) {
        const Packet& done = exchange->call.answer();
        if (const std::optional<CommandEnd> refusal = command_end_in(done)) {
            call.finish(take_command_reply(*exchange, refusal, ""));
        } else {
            read_command_output(call, done.text("id"), deadline);
        }
    };
    call.send(exec_request(save), {}, [&call, request, report_start](const LiveCall::Exchange& saved) {
        const std::optional<CommandEnd> end = command_end_in(saved->call.answer());
        if (end && end->ending.exit_code == 0) {
            for (const std::string& notice : saved->notices) { // Such as that the shell is a new one.
                call.add_notice("agtsbx: " + notice);
            }
            call.send(exec_request(request), {}, report_start);
        } else {
            call.finish(take_command_reply(*saved, end, ""));
        }
    });
}

LiveWork prepare_run_command(const Json& arguments) {
    std::ignore = text_at(arguments, "command");
    CommandRequest request = command_from(arguments);
    if (flag_at(arguments, "background").value_or(false)) {
        // A second is enough to tell of a command that fails at once.
        const Instant deadline = end_of_wait(arguments, 1);
        return {shell_context, [=](LiveCall& call) { run_in_background(call, request, deadline); }};
    }
    request.context = shell_context;
    const Instant deadline = end_of_wait(arguments, usual_wait_seconds);
    return {shell_context, [=](LiveCall& call) { run_in_foreground(call, request, deadline); }};
}

LiveWork prepare_run_code(const Json& arguments) {
    CommandRequest request = command_from(arguments);
    if (const auto language = request.job.language;
        language == Language::python || language == Language::node) {
        request.context = "mcp-" + word_for(*language);
    }
    const Instant deadline = end_of_wait(arguments, usual_wait_seconds);
    return {request.context.value_or(""),
            [=](LiveCall& call) { run_in_foreground(call, request, deadline); }};
}

void check_handle(const LiveCall& call, const std::string& handle) {
    if (sandbox_of_command(handle) != call.sandbox().name) {
        throw InputError("{} is not the handle of a command in this sandbox", quote(handle));
    }
}

LiveWork prepare_read_command(const Json& arguments) {
    const std::string handle = text_at(arguments, "handle").value_or("");
    const Instant deadline = end_of_wait(arguments, 0);
    return {"", [=](LiveCall& call) {
                check_handle(call, handle);
                read_command_output(call, handle, deadline);
            }};
}

LiveWork prepare_kill_command(const Json& arguments) {
    const std::string handle = text_at(arguments, "handle").value_or("");
    return {"", [=](LiveCall& call) {
                check_handle(call, handle);
                // Its id now stands for the idle shell or interpreter, which should stay.
                if (const auto found = call.commands().unfinished.find(handle);
                    found != call.commands().unfinished.end() && found->second.exchange->call.is_over()) {
                    call.finish(tool_text("It had ended already. read_command has the rest of its output."));
                    return;
                }
                call.send(kill_request(handle), {}, [&call, handle](const LiveCall::Exchange& exchange) {
                    call.commands().unfinished.erase(handle);
                    std::ignore = exchange->call.answer();
                    call.finish(tool_text("It has ended, and so has all that it started."));
                });
            }};
}

} // namespace

std::vector<LiveTool> live_command_tools() {
    const Json timeout = described("number", "Seconds after which it is killed. It can only be less than the "
                                             "sandbox's own limit.");
    const Json wait =
        described("number", "Seconds to wait for its end (default: 50, or 1 in the background). "
                            "After that it goes on, and you get a handle.");
    const Json handle = described("string", "As run_command or run_code gave it.");
    return {
        {tool_definition(
             "run_command", "Run a command",
             "Runs bash commands in the sandbox. The shell keeps its directory, variables and "
             "functions from one call to the next, and has no standard input.",
             {{"command", described("string", "Such as `make test | tail`.")},
              {"background",
               described("boolean", "For a server or other long work. It runs in a copy of the shell, "
                                    "with no time limit, and you get a handle.")},
              {"wait", wait},
              {"timeout", timeout}},
             {"command"}),
         prepare_run_command},
        {tool_definition(
             "run_code", "Run code",
             "Runs source code in the sandbox. Python and Node keep their variables from one call to "
             "the next, and print the value of a last expression. Matplotlib figures come back as "
             "pictures. The shell's cd and variables do not apply.",
             {{"language", language_argument()},
              {"code", described("string", "In other languages, a whole program.")},
              {"wait", wait},
              {"timeout", timeout}},
             {"language", "code"}),
         prepare_run_code},
        {only_reading(tool_definition(
             "read_command", "Read a command's output",
             "Gives what a running command has printed since it was last read, and its exit status if it has "
             "ended.",
             {{"handle", handle},
              {"wait",
               described("number",
                         "Seconds to wait for its end first (default: 0). Some hosts allow 50 at most.")}},
             {"handle"})),
         prepare_read_command},
        {tool_definition("kill_command", "End a command", "Ends a running command, and all that it started.",
                         {{"handle", handle}}, {"handle"}),
         prepare_kill_command},
    };
}

} // namespace agtsbx
