#include "live/live_command.h"

#include "base/random.h"
#include "govern/trust/trust_outcome.h"
#include "sandbox/limits/watchdog.h"
#include "sandbox/protocol/endings.h"
#include "sandbox/protocol/guest_reports.h"
#include "store/result_json.h"
#include "store/summary.h"

#include <csignal>
#include <sys/wait.h>

namespace agtsbx {
namespace {

Ending killed_for(Reason reason, const std::string& cause) {
    return {Outcome::killed, exit_status::killed, reason, "killed: " + cause, SIGKILL};
}

Packet interrupt_packet(int for_interpreter, int for_others) {
    Packet packet = packet_with(to_monitor::interrupt, for_others);
    packet.set_number("interpreter", for_interpreter);
    return packet;
}

} // namespace

LiveCommand::LiveCommand(const CommandServices& services, std::uint64_t number, CommandRequest request,
                         PacketSocket client)
    : services_(services), number_(number), request_(std::move(request)), client_(std::move(client)),
      result_(services.records.first_result(request_, number)),
      log_(request_.is_quiet ? LogLevel::error : LogLevel::warning),
      denials_(*this, log_, [](const Denial& /*denial*/) {}) {}

void LiveCommand::start(Packet& request, LiveCommand* previous) {
    try {
        launch(request, previous);
    } catch (const std::exception& failure) {
        if (const auto* throttled = dynamic_cast<const Throttled*>(&failure)) {
            result_.retry_after_ms = throttled->retry_after_ms();
        }
        if (const auto* breach = dynamic_cast<const RingBreach*>(&failure)) {
            services_.run.governor.count_violation({"ring_breach", breach->what()});
        }
        link_.reset();
        finish(ending_for(failure));
    }
    std::ignore = std::exchange(request_.job, {}); // The code may be large, and the command may last.
}

void LiveCommand::launch(Packet& request, LiveCommand* previous) {
    CommandPlan plan = make_command_plan(services_.run.policy, services_.run.plan, request_,
                                         services_.monitors.next_number());
    StreamSetup streams = take_streams(request);
    result_.command = plan.command;
    timeout_ms_ = plan.timeout_ms;
    const bool has_interpreter = previous != nullptr && previous->link_ && !previous->link_->has_exited();
    if (has_interpreter && previous->result_.job.language.value_or(Language::bash) !=
                               request_.job.language.value_or(Language::bash)) {
        throw InputError("the context {} keeps {}; give this code a context of its own",
                         request_.context.value_or(""),
                         word_for(previous->result_.job.language.value_or(Language::bash)));
    }
    // Init forks meanwhile. Nothing runs before `run`.
    link_ = has_interpreter ? nullptr : services_.monitors.take(*this);
    const std::optional<std::string> warning =
        services_.records.admit(request_, result_, services_.cpu_seconds());
    has_started_ = true;

    if (request_.context) {
        const std::string token = random_id();
        context_input_ = context_input(token, request_, plan.variables, plan.start_folder);
        marks_ = {MarkFinder(token), MarkFinder(token)};
        streams = {};
    }
    const bool has_input = request_.context || request_.keeps_input_open || !request_.job.input.empty();
    if (has_interpreter) {
        previous->link_->drain(); // What is there now is not this command's.
        link_ = std::move(previous->link_);
        link_->hand_to(*this);
    } else {
        link_->on_missing_program(services_.on_missing_program);
        link_->run(plan, std::move(streams), has_input, request_.joins_errors && !request_.context);
    }
    if (request_.context) {
        link_->send(Packet(to_monitor::mark));
    } else if (has_input) {
        link_->add_input(request_.job.input, !request_.keeps_input_open);
    }

    Packet started(request_.detaches ? "done" : reply::started);
    started.set("id", result_.command_id);
    if (const Limit most = services_.run.plan.limits.file_bytes.value) {
        started.set_number("most_file_bytes", *most);
    }
    started.set_flag("records_output", services_.run.plan.record_output);
    client_.send(std::move(started));
    has_client_ = !request_.detaches;
    if (previous != nullptr && !has_interpreter) {
        say(fmt::format(
            "the interpreter of the context {} had ended, so this is a new one without its variables",
            request_.context.value_or("")));
    }
    if (warning) {
        announce(*warning);
    }
}

void LiveCommand::watch(PollSet& round) {
    client_.watch(round, [this](Packet& packet) {
        try {
            hear_client(packet);
        } catch (const InputError&) {
            client_.close();
        }
    });
    if (!link_) {
        return;
    }
    link_->watch(round, !has_reader() || !client_.has_unsent(), services_.after_exec);
    round.at(next_force_, [this] { escalate(static_cast<Force>(static_cast<int>(force_) + 1)); });
    if (timeout_ms_ && !is_finished_ && force_ == Force::none) {
        round.at(started_ + Milliseconds(*timeout_ms_), [this] {
            Limits limits = services_.run.plan.limits;
            limits.timeout_ms =
                request_.timeout_ms ? Sourced<Limit>{timeout_ms_, "--timeout"} : limits.timeout_ms;
            if (!ending_so_far()) { // It may have ended in this very round.
                end(timeout_ending(limits), true);
            }
        });
    }
}

void LiveCommand::end(const Ending& ending, bool grace) {
    impose(ending);
    escalate(grace || (request_.context && !is_finished_) ? Force::ask : Force::kill);
}

void LiveCommand::escalate(Force force) {
    force = force == Force::kill_in_context && !request_.context ? Force::kill : force;
    if (!link_ || force <= force_) {
        return;
    }
    // A process that waits for a slow disk takes a while to die.
    constexpr Milliseconds time_to_die(30'000);
    force_ = force;
    next_force_ = force == Force::end_sandbox
                      ? Instant::max()
                      : Clock::now() + (force == Force::kill ? time_to_die : grace_period);
    if (force == Force::ask) {
        link_->send(request_.context ? interrupt_packet(SIGINT, SIGTERM)
                                     : order_packet({Message::Type::terminate}));
    } else if (force == Force::kill_in_context) {
        link_->send(interrupt_packet(SIGKILL, SIGKILL));
    } else if (force == Force::kill) {
        link_->kill();
    } else {
        services_.end_sandbox(
            killed_for(Reason::init_lost, "the processes of " + result_.command_id + " could not be ended"));
    }
}

void LiveCommand::hear_client(Packet& packet) {
    if (!link_ || is_finished_) {
        return;
    }
    if (packet.is(to_monitor::order)) {
        const Message order = order_in(packet);
        const bool is_signal =
            order.type == Message::Type::signal_command || order.type == Message::Type::signal_group;
        last_signal_ = is_signal ? order.value : last_signal_;
        if (request_.context && is_signal &&
            contains(std::array{SIGINT, SIGTERM, SIGHUP, SIGQUIT}, order.value)) {
            end(ending_for_status(order.value, true), true); // The signal itself would end the interpreter.
        } else if (!request_.context || !is_signal) {
            link_->send(order_packet(order));
        }
    } else if (packet.is(to_monitor::begin) || packet.is(to_monitor::resize)) {
        link_->send(packet_with(packet.type(), packet.text("value")));
    } else if (packet.is("close_output") && request_.context) {
        end(ending_for_status(SIGPIPE, true), true);
    } else if (packet.is("close_output")) {
        link_->close_output(packet.number("value") == STDERR_FILENO ? STDERR_FILENO : STDOUT_FILENO);
    } else if (packet.is("terminal_output") && services_.run.plan.record_output) {
        services_.run.result.standard_output.add(packet.text("value"));
    }
}

void LiveCommand::lose_client() {
    if (link_) {
        link_->read_terminal();
    }
    if (is_finished_) {
        return;
    }
    const Ending ending = killed_for(Reason::cancelled, "its client has gone");
    if (!is_file_operation() || !link_) {
        end(ending, false);
        return;
    }
    // The helper notices by itself, and removes a file that is half written.
    impose(ending);
    link_->close_output(STDOUT_FILENO);
    force_ = Force::ask;
    next_force_ = Clock::now() + grace_period;
}

void LiveCommand::hear(Packet& packet) {
    if (packet.is(from_monitor::exited)) {
        const auto status = static_cast<int>(packet.number("value"));
        reported_ = ending_for_status(status, WIFSIGNALED(status) && WTERMSIG(status) == last_signal_);
        result_.usage = usage_in(value_in<rusage>(packet.text("usage")));
        if (reported_->exit_code == exit_status::killed && !request_.context) {
            services_.check_memory();
            if (breach_) {
                end(*breach_, false); // Its children go too, also those that were being forked just then.
            }
        }
    } else if (packet.is(from_monitor::failed)) {
        reported_ = take_guest_report(packet.text("value"), *this);
    } else if (packet.is(from_monitor::breach)) {
        note_breach(take_guest_report(packet.text("value"), *this).value_or(Ending()));
    } else if (packet.is(from_monitor::flushed)) {
        is_flushed_ = has_asked_for_flush_;
    } else if (packet.is(from_monitor::marked) && !context_input_.empty()) {
        // The interpreter may have ended meanwhile, which is then the command's ending.
        if (!link_->has_exited() && link_->takes_input()) {
            link_->add_input(std::exchange(context_input_, {}), false);
        }
    } else if (has_reader() && (packet.is(from_monitor::terminal) ||
                                (packet.is(from_monitor::stopped) && !client_.has_unsent()))) {
        client_.send(std::move(packet));
    }
}

void LiveCommand::take_output(int stream, std::string_view bytes) {
    std::string piece = marks_.empty() ? std::string(bytes) : marks_.at(stream - 1).feed(bytes);
    const auto kept_in = [stream](Result& result) -> CapturedOutput& {
        return stream == STDERR_FILENO ? result.standard_error : result.standard_output;
    };
    if (services_.run.plan.record_output && !is_file_operation()) {
        kept_in(services_.run.result).add(piece);
    }
    if (!has_reader()) {
        add_to_log(stream, piece);
        return;
    }
    if (request_.captures_output) {
        kept_in(result_).add(piece);
    }
    if (request_.streams_output && !piece.empty()) {
        client_.send(output_packet(stream, std::move(piece)));
    }
}

void LiveCommand::say(std::string_view text) {
    if (link_ && !client_.has_unsent()) {
        link_->drain();
    }
    if (has_reader()) {
        client_.send(packet_with(reply::notice, std::string(text)));
    } else {
        add_to_log(STDERR_FILENO, Log::line(text));
    }
}

void LiveCommand::add_to_log(int stream, std::string_view bytes) {
    services_.logs.add(number_, stream, bytes, logged_bytes_);
    logged_bytes_ += bytes.size();
}

void LiveCommand::pass_up(const Denial& denial) {
    if (std::optional<Violation> violation = has_violation_ ? std::nullopt : violation_by(denial)) {
        has_violation_ = true;
        services_.run.governor.count_violation(std::move(*violation));
    }
    services_.sandbox_recorder.record(denial);
}

void LiveCommand::record(const Denial& denial) {
    denials_.record(denial);
    pass_up(denial);
}

std::string LiveCommand::record_for_shim(const Denial& denial, std::optional<FileId> its_stream) {
    pass_up(denial);
    return denials_.record_for_shim(denial, its_stream);
}

void LiveCommand::record_exec(Strings argv) {
    if (!is_file_operation()) {
        services_.sandbox_recorder.record_exec(argv);
        denials_.record_exec(std::move(argv));
    }
}

void LiveCommand::note_breach(const Ending& breach) {
    breach_ = breach;
    if (!has_reader() && link_) {
        denials_.announce("a process of this sandbox was " + breach.message);
    }
}

void LiveCommand::note_denial(const Denial& denial) {
    if (!is_finished_ && !is_file_operation()) {
        denials_.record(denial);
    }
}

void LiveCommand::announce(const std::string& text) {
    if (!is_finished_) {
        denials_.announce(text);
    }
}

void LiveCommand::add_input(std::string_view bytes, bool closes) {
    if (!link_ || !request_.keeps_input_open) {
        throw Refusal(Reason::not_running, "the standard input of {} is closed", result_.command_id);
    }
    link_->add_input(bytes, closes);
}

std::optional<Ending> LiveCommand::ending_so_far() {
    if (is_flushed_) {
        ContextReport report = parse_context_report(marks_.front().report());
        result_.values = std::move(report.values);
        if (report.lost_values) {
            announce("the code's values and figures are left out, because they take more than 16 MiB");
        }
        return Ending{Outcome::exited, report.status, Reason::none, "", {}};
    }
    // An ending that was imposed holds for all the command's processes, so it waits for them.
    if (reported_ && (force_ == Force::none || request_.context)) {
        return reported_;
    }
    if (link_ && !link_->is_gone()) {
        return std::nullopt;
    }
    if (timeout_ms_ && Clock::now() > started_ + Milliseconds(*timeout_ms_)) {
        return timeout_ending(
            services_.run.plan.limits); // The monitor kept the time while the supervisor was stopped.
    }
    return reported_.value_or(
        killed_for(Reason::init_lost, "another process in the sandbox ended the command's monitor"));
}

void LiveCommand::advance() {
    if (has_client_ && !client_.is_open()) {
        has_client_ = false;
        lose_client();
    }
    if (link_ && !marks_.empty() && std::ranges::all_of(marks_, &MarkFinder::has_ended) &&
        !std::exchange(has_asked_for_flush_, true)) {
        link_->send(Packet(to_monitor::flush));
    }
    if (const std::optional<Ending> ending = is_finished_ ? std::nullopt : ending_so_far()) {
        finish(*ending);
    }
    if (link_ && link_->is_gone()) {
        link_->drain();
        link_.reset();
    }
    // A client with a terminal reads that to its end, and then leaves by itself.
    if ((is_finished_ || request_.detaches) && !client_.has_unsent() && !(link_ && link_->has_terminal())) {
        client_.close();
    }
}

void LiveCommand::abandon() {
    if (link_) {
        link_->hear_monitor();
        link_->drain();
        link_.reset();
    }
    advance();
}

void LiveCommand::finish(Ending ending) {
    if (link_ && request_.context && force_ != Force::none) {
        link_->send(interrupt_packet(0, SIGKILL)); // What has ignored the TERM.
    }
    if (link_) {
        link_->drain();
    }
    int stream = STDIN_FILENO;
    for (MarkFinder& finder : std::exchange(marks_, {})) {
        take_output(++stream, finder.take_held());
    }
    next_force_ = force_ < Force::kill ? Instant::max() : next_force_;
    force_ = force_ < Force::kill ? Force::none : force_;
    if (has_started_ && ending.exit_code != 0) {
        services_.check_memory();
    }
    if (breach_ && !imposed_ && ending.exit_code == exit_status::killed) {
        ending = *breach_;
    } else if (breach_ && !imposed_) {
        announce("a process of this sandbox was " + breach_->message);
    }
    for (const Denial& undone :
         has_started_ ? services_.records.undo_guarded_writes() : std::vector<Denial>()) {
        record(undone);
    }
    result_.ending = imposed_.value_or(ending);
    result_.usage.wall_seconds = seconds_since(started_);
    result_.denials = denials_.denials();
    result_.execs = denials_.execs();
    // A kill switch can make a violation of a timeout.
    if (result_.ending.outcome == Outcome::timeout && !has_violation_) {
        if (auto violation =
                trust_outcome_of(result_, services_.run.policy.rules(), std::nullopt).violation) {
            services_.run.governor.count_violation(std::move(*violation));
        }
    }
    const bool was_announced = result_.ending.reason == Reason::command_denied && !result_.denials.empty();
    if (was_announced) {
        result_.ending.message = describe(result_.denials.front());
    }
    if (const std::optional<std::string> complaint =
            services_.records.finish(request_, has_started_, result_)) {
        announce(*complaint);
    }
    CommandEnd end{result_.ending,
                   request_.wants_json || request_.detaches
                       ? result_json(result_, request_.captures_output && !request_.detaches)
                       : "",
                   request_.wants_summary ? join(summary_block(result_), "\n") + "\n" : ""};
    if (request_.detaches && has_started_) {
        if (!was_announced && !end.ending.message.empty()) {
            say(end.ending.message);
        }
        services_.logs.set_ending(number_, std::move(end));
    } else {
        Packet done = done_with(end);
        done.set_flag("was_announced", was_announced && !request_.is_quiet);
        client_.send(std::move(done));
    }
    is_finished_ = true;
    if (has_started_ && !request_.context) {
        services_.monitors.make_spare();
    }
    result_.standard_output = result_.standard_error = {};
    result_.values = {};
}

Json LiveCommand::description() const {
    const bool is_context = request_.context && link_ && !link_->has_exited();
    return {{"id", result_.command_id},
            {"command", shortened(result_.command)},
            {"state", !is_finished_ ? (request_.detaches ? "detached" : "running")
                      : is_context  ? "idle"
                                    : "background"},
            {"context", or_null(request_.context)},
            {"since", iso_time(timestamp_of(result_.started_at))}};
}

} // namespace agtsbx
