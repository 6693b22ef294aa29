#include "base/escape.h"
#include "base/json.h"
#include "base/paths.h"
#include "cli/commands/commands.h"
#include "cli/parser/run_options.h"
#include "run/dry_run.h"

namespace agtsbx {
namespace {

Destination parse_destination(const std::string& text) {
    const NetworkRule rule = parse_network_rule(text, "");
    if (rule.kind != NetworkRule::Kind::name &&
        (rule.kind != NetworkRule::Kind::range || rule.range.prefix_bits != 128)) {
        throw InputError("{} is not one host", quote(text));
    }
    return {rule.name, rule.range.first, rule.ports.back()};
}

Act parse_act(Strings words) {
    Act act{at_place("why", [&] { return parse_enum<Act::Kind>(words.empty() ? "" : words.front()); })};
    words.erase(words.begin(), words.begin() + (words.size() > 1 && words[1] == "--" ? 2 : 1));
    if (words.empty() || words.front().empty() || (act.kind != Act::Kind::exec && words.size() > 1)) {
        throw InputError("why {} takes {}; see agtsbx why --help", word_for(act.kind),
                         act.kind == Act::Kind::exec      ? "a command"
                         : act.kind == Act::Kind::connect ? "one HOST:PORT"
                                                          : "one path");
    }
    act.command = words;
    if (act.kind == Act::Kind::connect) {
        act.destination = at_place("why connect", [&] { return parse_destination(words.front()); });
    }
    return act;
}

std::string why_page(const Act& act, const std::string& subject, const Ruling& ruling,
                     const std::string& hint) {
    Strings lines = {
        fmt::format("{}: {} {}", ruling.allowed ? "allowed" : "denied", word_for(act.kind), subject),
        "  rule: " + ruling.rule.text()};
    const auto add = [&](const char* label, const std::string& text) {
        if (!text.empty()) {
            lines.push_back(fmt::format("  {} {}", label, text));
        }
    };
    add("from:", ruling.origin);
    add("note:", ruling.remark);
    add(ruling.allowed ? "deny it with:" : "allow it with:", hint);
    add("note:", hint.empty() && !ruling.allowed && ruling.is_policy ? "no further option allows it" : "");
    std::ranges::transform(lines, lines.begin(), escape);
    return join(lines, "\n") + "\n";
}

constexpr std::string_view why_notes =
    R"(Says whether a run with those options could do that, by which rule, and which option changes it.
Exits with 0 if it is allowed, and 1 if not. Nothing is run.
)";

struct WhyCommand : CliCommand {
    Request request;
    bool json = false;

    [[nodiscard]] CommandUsage usage() const override {
        return {
            .forms = {{{Term::options("[OPTIONS]"), Term::verb("read write"),
                        Term::operand("PATH", value_is::file())}},
                      {{Term::options("[OPTIONS]"), Term::verb("exec"), Term::command("COMMAND [ARG...]")}},
                      {{Term::options("[OPTIONS]"), Term::verb("connect"), Term::operand("HOST:PORT")}}},
            .notes = why_notes,
            .starts_beside_title = true};
    }

    std::vector<OptionGroup> options() override {
        std::vector<OptionGroup> groups = sandbox_options(request);
        groups.push_back({"Reporting", {{"json", 0, "", "prints JSON", turn_on(json)}, help_option()}});
        return groups;
    }

    int run(std::string_view name, const Strings& arguments) override {
        ParsedArguments parsed = parse_arguments(arguments, options(), true);
        // What follows a command is its own, but options may follow a path or a host.
        if (!parsed.complaint && !parsed.operands.empty() && parsed.operands.front() != "exec") {
            parsed = parse_arguments(Strings(parsed.operands), options(), false);
        }
        if (parsed.complaint) {
            throw Error(*parsed.complaint);
        }
        if (wants_help()) {
            print_help(name);
            return 0;
        }
        append(parsed.operands, parsed.after_dashes);
        Act act = parse_act(parsed.operands);
        parsed = {{}, act.kind == Act::Kind::exec ? act.command : Strings{"true"}, {}};
        complete_request(request, parsed);

        PlanSources sources;
        const Preview preview = preview_request(request, {}, &sources);
        act.path = join_path(request.workdir ? preview.plan.places.start : sources.host.current_folder,
                             act.command.front());
        const PlannedRun planned{preview.policy, preview.plan, sources.host};
        const std::optional<Ending>& obstacle = preview.plan.obstacle;
        const bool is_barred = obstacle && obstacle->exit_code == exit_status::not_run;
        const Ruling ruling =
            is_barred ? Ruling{false, {"", obstacle->message}, "", "", false} : rule_on(act, planned);
        const std::string hint = option_that_changes(act, ruling, planned, sources);
        const std::string subject = act.kind == Act::Kind::exec      ? command_line(act.command)
                                    : act.kind == Act::Kind::connect ? act.destination.text()
                                                                     : normalise(act.path);
        print(json ? to_line({{"allowed", ruling.allowed},
                              {"act", word_for(act.kind)},
                              {"subject", subject},
                              {"rule", ruling.rule.text()},
                              {"origin", text_or_null(ruling.origin)},
                              {"note", text_or_null(ruling.remark)},
                              {"hint", text_or_null(hint)}})
                   : why_page(act, subject, ruling, hint));
        return ruling.allowed ? 0 : exit_status::negative_answer;
    }
};

} // namespace

constexpr Subcommand why_subcommand = {
    "why", "says whether a path, command or host is allowed, and by which rule", make_command<WhyCommand>};

} // namespace agtsbx
