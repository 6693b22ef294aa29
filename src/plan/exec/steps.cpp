// What init starts: the caller's command, a shell for -c, or a language's compiler and interpreter.

#include "base/embedded.h"
#include "base/paths.h"
#include "plan/exec/languages.h"
#include "plan/exec/programs.h"
#include "plan/named_paths.h"

#include <array>

namespace agtsbx {
namespace {

void stop_at_denial(Plan& plan, const Denial& denial) {
    plan.obstacle = {Outcome::refused, exit_status::denied, Reason::command_denied, describe(denial), {}};
    plan.obstacle_denial = denial;
}

/// Adds the step for the first of the names that is installed. `own_choice` is true for a program that
/// the caller named, as against a shell or an interpreter that the caller's job implies.
void add_step(Draft& draft, const Strings& names, Strings argv, bool own_choice) {
    Plan& plan = draft.plan;
    std::optional<std::string> program;
    for (const std::string& name : draft.has_image() ? Strings() : names) {
        program = find_program(draft, name);
        if (program) {
            argv.front() = name;
            break;
        }
    }
    const std::string name = name_of(argv.front());
    const std::string real_name = program ? name_of(plan.view.resolve(*program).path) : name;
    const std::optional<Strings>& only = draft.rules().only_commands;
    const std::string& fixed_by = draft.rules().only_fixed_by;
    const bool is_listed_by_path =
        program && is_within_any(plan.view.resolve(*program).path, draft.rules().only_paths);
    if (const std::optional<Denial> denial =
            judge_command(draft.rules().denied_commands, {name, real_name}, argv)) {
        stop_at_denial(plan, *denial);
    } else if ((own_choice || !fixed_by.empty()) && only && !contains(*only, name) && !is_listed_by_path) {
        stop_at_denial(plan, denial_by_only(name, argv, fixed_by));
    } else if (draft.has_image()) {
        plan.steps.push_back({names.front(), std::move(argv), names});
    } else if (!program) {
        const std::string path = join_path(plan.places.start, argv.front());
        const bool out_of_sight = contains(argv.front(), '/') && !draft.request().narrowing && exists(path);
        const std::string cause =
            out_of_sight ? "it is not in the sandbox; add --ro " + resolve(path).path : "command not found";
        plan.obstacle = {Outcome::setup_failed,
                         exit_status::not_found,
                         Reason::not_found,
                         fmt::format("{}: {}", quote(argv.front()), cause),
                         {}};
    } else {
        plan.steps.push_back(prepare_step(draft, *program, std::move(argv)));
    }
}

/// Code that a server's client sent lies in no folder of the host, so its imports also look in this one.
std::optional<std::string> workspace_to_import_from(const Draft& draft, Language language) {
    const Places& places = draft.plan.places;
    if (!draft.request().job.code || places.workspace.empty() ||
        (language != Language::python && language != Language::node)) {
        return std::nullopt;
    }
    return is_within(places.start, places.workspace) ? places.start : places.workspace;
}

/// The code is shown at its own path, but from the bytes that were read, so it cannot change.
std::string place_code(Draft& draft, const std::string& file, Language language) {
    Plan& plan = draft.plan;
    const std::map<std::string, std::string>& files = draft.request().job.files;
    // Under its usual name, `import main` would find the code itself, and not the workspace's file.
    const bool needs_other_name = files.empty() && workspace_to_import_from(draft, language);
    const std::string name = (needs_other_name ? "sent_" : "") + source_name_for(language);
    // Beside a request's files, so that it can import them.
    std::string path = join_path(files.empty() ? plan.places.own + "/code" : plan.places.job, name);
    if (plan.view.has(path)) {
        throw InputError("files: {} is the name that the code gets", name);
    }
    Node node = file_node(draft.inputs.code, Cause::asked_by("--code"));
    node.essential = true;
    if (file != "-") {
        const Resolution source = resolve_named(file, "--code", PathUse::run, draft.request(), draft.host);
        const std::optional<Node> original =
            host_node(plan.view.content_at(source.path).value_or(source.path), Cause::asked_by("--code"));
        const bool misnamed = language == Language::go && !source.path.ends_with(".go");
        const bool by_descriptor = first_link_within(source, {"/proc"}) != nullptr;
        if (original && S_ISREG(original->status.st_mode) && !misnamed && !by_descriptor) {
            path = source.path;
            node.status = original->status;
            if (!draft.has_namespaces()) {
                plan.view.show(path, Cause::asked_by("--code"));
                return path;
            }
            plan.view.mirror(source.links, Cause::asked_by("--code"));
        }
    }
    plan.view.put(path, node);
    return path;
}

/// Returns the guard's path, or nothing if it has neither a module to block nor a workspace to search.
std::optional<std::string> add_module_guard(Draft& draft, Language language, const LanguageRules& rules) {
    const std::optional<std::string> workspace = workspace_to_import_from(draft, language);
    if (!rules.blocks_modules() && !workspace) {
        return std::nullopt;
    }
    Plan& plan = draft.plan;
    const std::string folder = plan.places.own + "/guard/";
    const std::string name = guard_name_for(language);
    plan.view.put(folder + name, file_node(std::string(embedded_file(name)), "blocked modules"));
    plan.view.put(folder + "modules", file_node(module_rules_text(rules), "blocked modules"));
    if (workspace) {
        plan.view.put(folder + "workspace", file_node(*workspace, "imports from the workspace"));
    }
    if (!rules.blocks_modules()) {
        return folder + name;
    }
    if (draft.has_guest()) {
        // Another kernel may not share the host's pipes, so the guest makes this one.
        const std::string pipe = plan.places.guard_pipe();
        plan.view.put(parent_of(pipe), {.kind = Node::Kind::temporary,
                                        .source = "guard",
                                        .why = "blocked modules",
                                        .writable = true,
                                        .executable = false});
        plan.view.put(folder + "report", link_node(pipe, "blocked modules"));
    } else if (!draft.request().export_format) {
        plan.view.put(folder + "report",
                      {.kind = Node::Kind::fifo, .why = "blocked modules", .is_folder = false});
    }
    plan.module_guard = {language, rules};
    return folder + name;
}

void add_compiled_steps(Draft& draft, Language language, const std::string& code) {
    Plan& plan = draft.plan;
    const std::string built = plan.places.temp + "/.agtsbx-program";
    add_step(draft, programs_for(language), compiler_arguments(language, code, built), false);
    plan.command = {built};
    append(plan.command, draft.request().job.arguments);
    plan.steps.push_back({built, plan.command});
}

void add_interpreted_step(Draft& draft, Language language, const std::string& code) {
    const LanguageRules rules = rules_for(language, draft.rules());
    Strings argv = interpreter_arguments(language, rules);
    Strings tail = {code};
    append(tail, draft.request().job.arguments);
    draft.plan.command = argv;
    append(draft.plan.command, tail);

    if (const std::optional<std::string> guard = add_module_guard(draft, language, rules)) {
        append(argv, guard_arguments(language, *guard));
    }
    append(argv, tail);
    add_step(draft, programs_for(language), argv, false);
}

/// A live sandbox cannot be given a program later, so the shells and the interpreters are shown now.
void show_interpreters(Draft& draft) {
    const Strings executable = draft.interpreters;
    for (const std::string& name : draft.has_image() ? Strings() : split("bash sh python3 node")) {
        if (const std::optional<std::string> program = find_program(draft, name)) {
            std::ignore = prepare_step(draft, *program, {name});
        }
    }
    draft.interpreters = executable; // Only a command that asks for one may execute it.
    draft.plan.search_path = draft.path;
}

} // namespace

void plan_steps(Draft& draft) {
    const Job& job = draft.request().job;
    if (draft.plan.is_live) {
        show_interpreters(draft);
    } else if (job.code_file && job.language) {
        const std::string code = place_code(draft, *job.code_file, *job.language);
        if (is_compiled(*job.language)) {
            add_compiled_steps(draft, *job.language, code);
        } else {
            add_interpreted_step(draft, *job.language, code);
        }
    } else if (job.shell_string) {
        draft.plan.command = {"bash", "-c", *job.shell_string};
        append(draft.plan.command, job.arguments);
        add_step(draft, {"bash", "sh"}, draft.plan.command, false);
        if (!draft.plan.steps.empty()) {
            draft.plan.command = draft.plan.steps.front().argv;
        }
    } else {
        draft.plan.command = job.arguments;
        add_step(draft, {job.arguments.front()}, job.arguments, true);
    }
}

} // namespace agtsbx
