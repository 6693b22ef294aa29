#include "base/random.h"
#include "cli/views/saga_views.h"
#include "plan/named_paths.h"
#include "policy/yaml/yaml.h"
#include "saga/api_call.h"
#include "saga/saga_runner.h"

#include <thread>

namespace agtsbx {
namespace {

/// By an instance, or the latest with an id.
std::optional<Journal> find_journal(Console& console, const std::string& id) {
    const std::string folder = state_folder(console.host());
    std::optional<Journal> latest;
    for (const std::string& instance : Journal::instances(folder)) {
        if (instance == id || instance.substr(0, instance.rfind('@')) == id) {
            if (Journal journal(folder, instance);
                !latest || journal.setting().started > latest->setting().started) {
                latest = std::move(journal);
            }
        }
    }
    return latest;
}

Journal journal_named(Console& console, const std::string& id) {
    std::optional<Journal> journal = find_journal(console, id);
    if (!journal) {
        throw InputError("no saga has the id {}; `agtsbx saga list` has those that do", quote(id));
    }
    return std::move(*journal);
}

void record(Console& console, const char* type, const Journal& journal) {
    const SagaSetting& setting = journal.setting();
    const Subject subject{"", "", setting.trace_id};
    State& state = console.state();
    state.change([&] {
        state.record(
            type, subject,
            {{"saga", setting.instance}, {"state", word_for(journal.state())}, {"file", setting.file}});
        Strings stuck = journal.commit_order();
        std::erase_if(stuck, [&](const std::string& id) {
            return journal.progress(id).state != StepState::compensation_failed;
        });
        if (journal.state() == SagaState::escalated && std::string_view(type) == "saga_ended") {
            const std::string message = fmt::format("the saga {} needs a person: it could not undo {}",
                                                    setting.instance, join(shortened(stuck), ", "));
            state.alert("saga_escalated", subject, message);
            Log().error(message);
        }
    });
    console.send_alerts(); // That also closes the database, which no step's process may inherit.
}

int conduct(Console& console, const Saga& saga, Journal& journal, const char* first_event) {
    record(console, first_event, journal);
    const Instant start = Clock::now();
    const bool is_watched = isatty(STDERR_FILENO) != 0;
    SagaContext context{
        saga, journal, console.wants_json(), [&](const SagaStep& step, const StepProgress& progress) {
            if (is_watched) {
                Log().warning(fmt::format("[{}/{}] {:.1f}s {} {}{}", journal.commit_order().size(),
                                          saga.steps.size(), seconds_since(start), step.id,
                                          word_for(progress.state),
                                          progress.message.empty() ? "" : ": " + progress.message));
            }
        }};
    const std::optional<int> signal = run_saga_to_end(context);
    record(console, signal ? "saga_interrupted" : "saga_ended", journal);
    show_saga(console, journal, false);
    if (signal) {
        Log().error("interrupted; go on with `agtsbx saga resume " + journal.setting().instance + "`");
        return exit_status::first_signal + *signal;
    }
    return journal.state() == SagaState::completed ? 0 : exit_status::negative_answer;
}

int start_saga(Console& console, SagaSetting setting, bool only_check) {
    const Host& host = console.host();
    setting.file = resolve_named(console.operands()[1], "the saga", PathUse::read, {}, host).path;
    const std::string text = read_named_file(console.operands()[1], "the saga", largest_yaml_bytes);
    const Saga saga = parse_saga(text, setting.file, host.profile_search);
    if (only_check) {
        return check_saga(console, saga);
    }
    if (saga.uses_api() != setting.base_url.has_value()) {
        throw saga.uses_api()
            ? InputError("the saga has execute_api or undo_api, which need --base-url URL")
            : InputError("--base-url is for execute_api and undo_api, and the saga has neither");
    }
    if (const std::optional<Journal> earlier = find_journal(console, saga.id);
        earlier && !is_over(earlier->state())) {
        Log().warning(fmt::format("{} has not ended; this is a new run, from the first step",
                                  earlier->setting().instance));
    }
    std::ranges::for_each(steps_above_their_ring(console, saga),
                          [](const std::string& remark) { Log().warning(remark); });
    setting.id = saga.id;
    setting.instance = saga.id + "@" + random_id().substr(0, 12);
    setting.trace_id = trace_id_from(host.environment);
    setting.started = timestamp_now();
    setting.folder = host.current_folder;
    setting.config_file = host.config.file.empty() ? std::nullopt : std::optional(host.config.file);
    std::ranges::transform(saga.steps, std::back_inserter(setting.step_ids), &SagaStep::id);
    Journal journal = Journal::create(console.state().folder(), setting, text);
    return conduct(console, saga, journal, "saga_started");
}

int resume_saga(Console& console) {
    Journal journal = journal_named(console, console.operands()[1]);
    // A killed saga's steps take a moment to die.
    for (const Instant deadline = Clock::now() + std::chrono::seconds(2); !journal.try_lock();) {
        if (Clock::now() > deadline) {
            return console.decline(Reason::still_running,
                                   fmt::format("the saga {} is still running", journal.setting().instance));
        }
        std::this_thread::sleep_for(Milliseconds(10));
    }
    if (journal.state() == SagaState::completed || journal.state() == SagaState::failed) {
        show_saga(console, journal, false);
        return journal.state() == SagaState::completed ? 0 : exit_status::negative_answer;
    }
    // Else every step would fail, and the saga be undone, for a cause that can be mended.
    check(chdir(journal.setting().folder.c_str()), "enter {}, where the saga runs", journal.setting().folder);
    load_config(console.host(), journal.setting().config_file);
    return conduct(console,
                   parse_saga(journal.definition(), journal.setting().file, console.host().profile_search),
                   journal, "saga_resumed");
}

constexpr std::string_view saga_notes =
    R"(ID is a saga's id, which means its latest run, or an instance. Exits with 1 unless the saga completes.
)";

struct SagaCommand : ConsoleCommand {
    SagaSetting setting;

    [[nodiscard]] CommandUsage usage() const override {
        return {.forms = {{{Term::verb("check"), Term::operand("FILE", value_is::file())},
                           "whether it is valid, and the order of its steps"},
                          {{Term::verb("run"), Term::operand("FILE", value_is::file()),
                            Term::options("[--base-url URL] [--stage NAME] [--log-dir DIR]")}},
                          {{Term::verb("resume"), Term::operand("ID")},
                           "goes on after a crash, or tries the failed undos again"},
                          {{Term::verb("show"), Term::operand("ID")}},
                          {{Term::verb("list")}}},
                .notes = saga_notes,
                .purpose_gap = 6};
    }

    std::vector<Option> own_options() override {
        return {{"base-url", 0, "URL", "where execute_api and undo_api are POSTed",
                 [&](Text text) { setting.base_url = parse_base_url(text); }},
                {"stage", 0, "NAME", "the steps' writes wait in this stage",
                 [&](Text text) { setting.stage = parse_name(text); }},
                {"log-dir", 0, "DIR", "where the steps' summaries go", set(setting.log_folder),
                 value_is::folder()}};
    }

    int work(Console& console) override {
        const Strings& operands = console.operands();
        const std::string& action = console.verb();
        console.expect(action == "run" || !(setting.base_url || setting.stage || setting.log_folder));
        if (action == "resume" && has_config_option()) {
            throw InputError(
                "saga resume takes no --config: a saga keeps the configuration that it started with");
        }
        if (action == "show") {
            Journal journal = journal_named(console, operands[1]);
            const bool is_active = !journal.try_lock();
            show_saga(console, journal, is_active);
            return 0;
        }
        return action == "list"     ? list_sagas(console)
               : action == "resume" ? resume_saga(console)
                                    : start_saga(console, setting, action == "check");
    }
};

} // namespace

constexpr Subcommand saga_subcommand = {"saga", "runs steps that are undone if a later one fails",
                                        make_command<SagaCommand>};

} // namespace agtsbx
