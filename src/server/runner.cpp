#include "server/runner.h"

#include "base/units.h"
#include "control/control_messages.h"
#include "model/denial.h"
#include "os/program.h"
#include "run/live_start.h"
#include "server/http/bounds.h"
#include "server/live/sandbox_json.h"
#include "server/submission.h"
#include "store/result_json.h"

#include <csignal>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>

namespace agtsbx {
namespace {

pid_t spawn_self(Strings arguments, int input, int output) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    // In a session of its own, Ctrl-C reaches only the server, which then drains.
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
    pid_t pid = 0;
    const int error =
        posix_spawn(&pid, "/proc/self/exe", &actions, &attributes, pointers_to(arguments).data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) {
        throw SystemError(error, "start a run");
    }
    return pid;
}

/// The command cannot write to it, even by opening it anew.
void take_as_input(const std::string& text) {
    const Fd file = memory_file(text);
    check(fcntl(file.get(), F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL),
          "seal the input");
    check(dup2(file.get(), STDIN_FILENO), "set up the input");
}

Json outline_of(const Result& result) {
    constexpr std::ptrdiff_t most_items = 10;
    Json outline = result_object(result);
    for (Json& field : outline) {
        if (field.is_array() && std::ssize(field) > most_items) {
            field.erase(field.begin() + most_items, field.end());
        }
    }
    const auto is_cut = [](const auto& output) { return output.truncated || !output.bytes.empty(); };
    outline.update({{"command", shortened(result.command)},
                    {"stdout", ""},
                    {"stdout_truncated", is_cut(result.standard_output)},
                    {"stderr", ""},
                    {"stderr_truncated", is_cut(result.standard_error)}});
    return outline;
}

int start_served_sandbox(const Request& request, const Reporting& reporting, const Log& log,
                         const std::optional<Error>& complaint) {
    const LiveStart start = start_live_sandbox(request, reporting, log, {.is_served = true}, complaint);
    const std::string line =
        to_line(start.sandbox ? sandbox_json(*start.sandbox) : Json::parse(start.result_json));
    return write_all(STDOUT_FILENO, line + line) ? 0 : exit_status::not_run;
}

} // namespace

Runner::Runner(const ServerSetup& setup, const RunnerRequest& request)
    : setup_(setup), run_id_(request.run_id), agent_id_(request.agent_id) {
    Strings arguments = {"agtsbx", std::string(runner_argument)};
    append(arguments, setup.arguments);
    const Fd input = memory_file(Json::array({request.run_id, or_null(request.agent_id), request.body,
                                              request.trace_parent, getpid(), request.sandbox_name})
                                     .dump(-1, ' ', false, Json::error_handler_t::replace));
    auto [answers, output] = make_pipe();
    answers_ = std::move(answers);
    pid_ = spawn_self(arguments, input.get(), output.get());
}

Runner::~Runner() {
    if (pid_ > 0) {
        kill(pid_, SIGKILL);
        waitpid(pid_, nullptr, 0);
    }
}

void Runner::watch(PollSet& round) {
    round.on_ready(long_result_ == LongResult::waiting ? -1 : answers_.get(), POLLIN,
                   [this] { read_answers(); });
    round.at(next_cancellation_, [this] { send_cancellation(); });
}

void Runner::cancel() {
    if (!std::exchange(is_cancelled_, true)) {
        next_cancellation_ = Clock::now();
    }
}

/// A run that is only just starting has no control FIFO yet, so this is repeated until it has.
void Runner::send_cancellation() {
    const std::vector<LiveRun> runs = LiveRun::find(setup_.state_folder, {run_id_});
    for (const LiveRun& run : runs) {
        run.send({Reason::cancelled, Milliseconds(0)});
    }
    const bool has_ended = is_over() || received_.starts_with('{');
    next_cancellation_ = runs.empty() && !has_ended ? Clock::now() + Milliseconds(50) : Instant::max();
}

/// Each line is a state, but for the last two, which are the outline and the whole result.
void Runner::read_answers() {
    std::array<char, 64 * kib> buffer;
    const ssize_t count = read(answers_.get(), buffer.data(), buffer.size());
    received_.append(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    while (!received_.starts_with('{') && contains(received_, '\n')) {
        state_ = received_.substr(0, received_.find('\n'));
        received_.erase(0, state_.size() + 1);
    }
    if (long_result_ == LongResult::none && received_.size() > small_message_bytes) {
        long_result_ = LongResult::waiting;
    }
    if (count == 0) {
        answers_.reset();
        waitpid(std::exchange(pid_, 0), nullptr, 0);
    }
}

RunnerAnswer Runner::take_answer() {
    const std::size_t outline_end = received_.find('\n');
    Json outline = Json::parse(std::string_view(received_).substr(0, outline_end), nullptr, false);
    if (outline.is_object() && received_.ends_with("}\n") && outline_end + 1 < received_.size()) {
        received_.erase(0, outline_end + 1);
        return {std::move(outline), std::move(received_)};
    }
    Result lost;
    lost.run_id = run_id_;
    lost.agent_id = agent_id_.value_or(lost.agent_id);
    lost.ending = {Outcome::setup_failed,
                   exit_status::not_run,
                   Reason::host_error,
                   "the run's supervisor was ended",
                   {}};
    return {outline_of(lost), result_json(lost, true)};
}

int act_as_runner(Request ceiling, Reporting reporting, const Log& log) {
    check(prctl(PR_SET_PDEATHSIG, SIGKILL), "tie the run to its server");
    const Json request = Json::parse(read_up_to(STDIN_FILENO, gib));
    if (request.at(4) != getppid()) {
        throw Error(Reason::host_error, "the server has gone");
    }
    if (const std::string trace_parent = request.at(3); !trace_parent.empty()) {
        setenv("TRACEPARENT", trace_parent.c_str(), 1);
    }
    ceiling.agent_id = request.at(1).is_null() ? ceiling.agent_id : request.at(1).get<std::string>();
    reporting.run_id = request.at(0);
    reporting.capture_output = true;
    reporting.on_state = [](const std::string& state) {
        std::ignore = write_all(STDOUT_FILENO, state + "\n");
    };

    const std::string sandbox_name = request.at(5);
    const Submission submission =
        sandbox_name.empty() ? parse_submission(request.at(2)) : parse_sandbox_submission(request.at(2));
    take_as_input(submission.job.input);
    std::optional<Error> request_error;
    try {
        ceiling = request_for(ceiling, submission);
    } catch (const Refusal& refusal) {
        request_error = refusal;
    }
    if (!sandbox_name.empty()) {
        ceiling.live_name = sandbox_name;
        reporting.capture_output = false;
        return start_served_sandbox(ceiling, reporting, log, request_error);
    }
    const Result result = run_request(ceiling, reporting, log, request_error);
    return write_all(STDOUT_FILENO, to_line(outline_of(result))) &&
                   write_all(STDOUT_FILENO, result_json(result, true))
               ? 0
               : exit_status::not_run;
}

} // namespace agtsbx
