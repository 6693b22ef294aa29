#include "cli/console.h"

#include "base/units.h"
#include "govern/records/notify.h"
#include "model/result.h"

namespace agtsbx {

Console::Console(SubcommandArguments arguments, CommandUsage usage)
    : arguments_(std::move(arguments)), usage_(std::move(usage)), host_(inspect_host()) {}

State& Console::state() {
    return state_ ? *state_ : state_.emplace(host_, trace_id_from(host_.environment));
}

void Console::expect(bool arguments_are_right) const {
    if (!arguments_are_right) {
        throw InputError("usage: {}", join(synopses(arguments_.name, usage_), " | "));
    }
}

const std::string& Console::verb() const {
    expect(
        std::ranges::any_of(usage_.forms, [&](const UsageForm& form) { return form.accepts(operands()); }));
    return operands().at(0);
}

const std::string& Console::operand() const {
    expect(operands().size() == 1);
    return operands().front();
}

void Console::answer(const Json& json, std::string_view text) const {
    print(wants_json() ? to_line(json) : text);
}

int Console::decline(Reason reason, const std::string& message) const {
    Log().error(message);
    answer(failure_json(reason, message), "");
    return exit_status::negative_answer;
}

void Console::send_alerts() {
    const Strings alerts = state_ ? state_->take_alerts() : Strings();
    state_.reset();
    agtsbx::send_alerts(alerts, host_.config.alerts, Log());
}

std::vector<OptionGroup> ConsoleCommand::options() {
    std::vector<Option> own = own_options();
    own.push_back({"config", 0, "FILE", "the configuration (also $AGTSBX_CONFIG)", set(config_file_),
                   value_is::file()});
    return with_common_options(std::move(own));
}

int ConsoleCommand::act(const SubcommandArguments& arguments) {
    Console console(arguments, usage());
    try {
        load_config(console.host(), config_file_);
    } catch (const InputError& error) {
        if (urgency() == Urgency::ordinary) {
            throw;
        }
        Log().warning(fmt::format("going on with the default configuration: {}", error.what()));
    }
    try {
        const int status = work(console);
        console.send_alerts();
        return status;
    } catch (const Refusal& refusal) {
        return console.decline(refusal.reason(), refusal.what());
    }
}

std::optional<std::string> complete_run_id(const std::string& prefix, const Strings& ids) {
    constexpr std::size_t shortest = 6;
    Strings matches;
    std::ranges::copy_if(ids, std::back_inserter(matches), [&](const std::string& id) {
        return prefix.size() >= shortest && id.starts_with(prefix);
    });
    if (matches.size() > 1) {
        throw InputError("{} is the start of several runs' ids: {}", quote(prefix), join(matches, ", "));
    }
    return matches.empty() ? std::nullopt : std::optional(matches.front());
}

int list_each(const Strings& names, const std::function<void(const std::string&)>& take) {
    int status = 0;
    for (const std::string& name : names) {
        try {
            take(name);
        } catch (const std::exception& error) {
            Log().error(error.what());
            status = exit_status::not_run;
        }
    }
    return status;
}

bool is_named_by(const ListedRun& run, const Strings& operands) {
    return operands.empty() || run.subject.agent_id == operands.front() ||
           complete_run_id(operands.front(), {run.subject.run_id});
}

std::int64_t parse_period(std::string_view text) {
    const std::uint64_t period = parse_duration(text);
    if (period == 0 || period > 36500 * day_ms) {
        throw InputError("{} is out of range: give 1ms to 36500d", quote(text));
    }
    return static_cast<std::int64_t>(period);
}

} // namespace agtsbx
