#include "plan/command_plan.h"

#include "base/embedded.h"
#include "base/paths.h"
#include "payload/file_helper.h"
#include "plan/exec/languages.h"

namespace agtsbx {
namespace {

void check_combination(const CommandRequest& request) {
    const Job& job = request.job;
    const bool has_job = !job.arguments.empty() || job.shell_string || job.code_file;
    const int kinds =
        (has_job ? 1 : 0) + (request.is_interactive_shell ? 1 : 0) + (request.file_operation.empty() ? 0 : 1);
    if (kinds > 1 || (request.detaches && !has_job)) {
        throw InputError("a request is for a command, a shell or a file, and only a command can be detached");
    }
    if (!request.context) {
        return;
    }
    if (!job.shell_string && !job.code_file) {
        throw InputError("--context keeps a shell or an interpreter, so it needs -c or --code");
    }
    if (request.detaches) {
        throw InputError("--detach does not go with --context, which runs one command at a time");
    }
    if (!job.arguments.empty() || !job.input.empty() || request.keeps_input_open) {
        throw InputError("a command in a context has no arguments and no standard input");
    }
    if (contains(job.code.value_or(""), '\0')) {
        throw InputError("the code holds a NUL byte; if it was saved as UTF-16, save it as UTF-8");
    }
}

/// A run spares the shell that its caller asks for. Here the shells were covered before that was known.
void refuse_covered_shell(const CommandRequest& request, const Profile& profile) {
    const auto rule = std::ranges::find(profile.denied_commands, "execution.shell_access", &CommandRule::key);
    if (rule != profile.denied_commands.end() &&
        (request.is_interactive_shell || asks_for_shell(request.job))) {
        throw Refusal(
            Reason::profile_forbids,
            "a shell is refused: {} is false ({}), and in a live sandbox that holds for every command",
            rule->key, rule->origin);
    }
}

Limit timeout_for(const CommandRequest& request, const Sourced<Limit>& most) {
    if (request.detaches || request.is_interactive_shell || !request.file_operation.empty()) {
        return request.timeout_ms.value_or(Limit());
    }
    const Limit wanted = request.timeout_ms.value_or(most.value);
    if (stricter(wanted, most.value) != wanted) {
        const LimitKind& kind = limit_kinds().front();
        throw Refusal(
            Reason::beyond_ceiling,
            "a timeout of {} is refused: this sandbox allows {} ({}); detach the command, or start a "
            "sandbox with a longer --timeout",
            format_limit(kind, wanted), format_limit(kind, most.value), most.origin);
    }
    return wanted;
}

Environment variables_for(const CommandRequest& request, const Policy& policy, const Plan& plan) {
    Environment variables = request.variables;
    for (const SecretRule& secret : policy.request.secrets) {
        if (variables.contains(secret.variable)) {
            throw InputError("--env {} is refused: it is a secret of this sandbox, and keeps its placeholder",
                             secret.variable);
        }
    }
    if (const auto path = variables.find("PATH"); path != variables.end()) {
        path->second = plan.places.shims() + ":" + path->second;
    }
    return variables;
}

/// Returns the guard's path, or nothing if no module is blocked.
std::optional<std::string> add_guard_files(CommandPlan& command, Language language,
                                           const LanguageRules& rules) {
    if (!rules.blocks_modules()) {
        return std::nullopt;
    }
    const std::string name = guard_name_for(language);
    command.files[name] = embedded_file(name);
    command.files["modules"] = module_rules_text(rules);
    command.module_guard = {language, rules};
    return join_path(command.job_folder, name);
}

Step step_of(Strings names, Strings argv) {
    return {names.front(), std::move(argv), std::move(names)};
}

void plan_context(CommandPlan& command, const Job& job, const Profile& profile) {
    const Language language = job.language.value_or(Language::bash);
    const LanguageRules rules = job.language ? rules_for(language, profile) : LanguageRules();
    if (is_compiled(language) || (language == Language::bash && rules.restricted)) {
        throw InputError("--context keeps bash, Python or Node, and not {}{}",
                         rules.restricted ? "a restricted " : "", word_for(language));
    }
    const std::string driver = language == Language::python ? "context.py"
                               : language == Language::node ? "context.cjs"
                                                            : "context.bash";
    command.files[driver] = embedded_file(driver);
    std::ignore = add_guard_files(command, language, rules); // The driver loads it.
    Strings argv = interpreter_arguments(language, rules);
    command.command = job.shell_string ? Strings{"bash", "-c", *job.shell_string}
                                       : Strings{argv.front(), job.code_file.value_or("-")};
    argv.push_back(join_path(command.job_folder, driver));
    command.steps = {step_of(programs_for(language), argv)};
    command.is_context = true;
}

void plan_code(CommandPlan& command, const Job& job, Language language, const Profile& profile) {
    const std::string file = job.code_file.value_or("-");
    command.code_name = source_name_for(language);
    command.files[command.code_name] = job.code.value_or("");
    command.code_original = file == "-" || (language == Language::go && !file.ends_with(".go")) ? "" : file;
    const std::string code = join_path(command.job_folder, command.code_name);
    const LanguageRules rules = rules_for(language, profile);
    Strings argv = interpreter_arguments(language, rules);
    command.command = {argv.front(), file};
    append(command.command, job.arguments);
    if (is_compiled(language)) {
        const std::string built = "/tmp/.agtsbx-program-" + name_of(command.job_folder);
        command.steps.push_back(step_of(programs_for(language), compiler_arguments(language, code, built)));
        argv = {built};
    } else {
        if (const std::optional<std::string> guard = add_guard_files(command, language, rules)) {
            append(argv, guard_arguments(language, *guard));
        }
        argv.push_back(code);
    }
    append(argv, job.arguments);
    command.steps.push_back(
        step_of(is_compiled(language) ? Strings{argv.front()} : programs_for(language), argv));
}

void plan_program(CommandPlan& command, const CommandRequest& request, const std::string& sandbox) {
    const Job& job = request.job;
    if (request.is_interactive_shell) {
        // Start-up files set PS1, so bash sets it again before each prompt.
        const std::string prompt = "(agtsbx " + sandbox + ") ";
        command.variables.emplace("PS1", prompt + "$ ");
        command.variables.emplace("PROMPT_COMMAND", "PS1='" + prompt + R"(\w \$ ')");
        command.command = {"bash"};
    } else if (job.shell_string) {
        command.command = {"bash", "-c", *job.shell_string};
    }
    const Strings names = command.command.empty() ? Strings{job.arguments.front()} : Strings{"bash", "sh"};
    append(command.command, job.arguments);
    command.steps = {step_of(names, command.command)};
}

} // namespace

CommandPlan make_command_plan(const Policy& policy, const Plan& plan, CommandRequest& request,
                              std::uint64_t number) {
    check_combination(request);
    const bool is_file_operation = !request.file_operation.empty();
    if (!is_file_operation && !request.is_interactive_shell) {
        request.job = completed(std::move(request.job));
    }
    check_command(policy, request);
    refuse_covered_shell(request, policy.rules());
    const Job& job = request.job;
    const Profile& profile = policy.rules();
    CommandPlan command;
    command.variables = variables_for(request, policy, plan);
    command.start_folder = normalise(join_path(plan.places.start, request.workdir.value_or(".")));
    command.timeout_ms = timeout_for(request, plan.limits.timeout_ms);
    command.job_folder = fmt::format("{}/{}", plan.places.jobs(), number);
    if (is_file_operation) {
        command.command = request.file_operation;
        Strings argv = {"agtsbx", std::string(file_helper_argument)};
        append(argv, request.file_operation);
        command.steps = {step_of({plan.places.guest()}, argv)};
        return command;
    }
    // As in a run, a shell or an interpreter that the job implies need not be listed, unless the operator's
    // list is fixed.
    if ((!job.shell_string && !job.code_file && !request.is_interactive_shell) ||
        !profile.only_fixed_by.empty()) {
        command.only_names = profile.only_commands;
        command.only_paths = profile.only_paths;
    }
    if (request.context) {
        plan_context(command, job, profile);
    } else if (job.language) {
        plan_code(command, job, *job.language, profile);
    } else {
        plan_program(command, request, policy.request.live_name.value_or(""));
    }
    return command;
}

} // namespace agtsbx
