#include "sandbox/init/program_search.h"

#include "base/paths.h"
#include "os/executable.h"

namespace agtsbx {
namespace {

Strings folders_to_search(const Plan& plan, const CommandPlan& command) {
    const std::string given = value_of(command.variables, "PATH");
    Strings folders = !given.empty()           ? split(given, ":")
                      : plan.backend.has_image ? split(value_of(plan.environment, "PATH"), ":")
                                               : plan.search_path;
    std::erase(folders, plan.places.shims());
    return folders;
}

std::optional<std::string> look_up(const std::string& name, const Strings& folders) {
    if (contains(name, '/')) {
        // A path that is there but cannot be run is left for exec to complain about.
        return exists(name) ? std::optional(name) : std::nullopt;
    }
    for (const std::string& folder : folders) {
        if (std::string path = join_path(folder, name); access(path.c_str(), X_OK) == 0 && !is_folder(path)) {
            return path;
        }
    }
    return std::nullopt;
}

std::string real_path_of(const std::string& path, const CommandPlan& command) {
    return resolve(join_path(command.start_folder, path)).path;
}

/// Follows the "#!" lines. Where the command may not start programs freely, "/usr/bin/env" is resolved and
/// not run.
void follow_interpreters(FoundProgram& found, const Plan& plan, const CommandPlan& command,
                         const Strings& folders) {
    std::string path = found.step.program;
    for (int count = 0; count <= most_interpreters; ++count) {
        const bool lists_files = plan.exec.mode != ExecRules::Mode::any;
        if (lists_files) {
            found.files.push_back(real_path_of(path, command));
        }
        found.is_shell = contains(shell_names(), name_of(path));
        const std::string start = peek_file(path, AT_FDCWD, executable_head_bytes).value_or("");
        if (const std::optional<std::string> loader = lists_files ? loader_of(start) : std::nullopt) {
            found.files.push_back(real_path_of(*loader, command));
        }
        const Strings line = interpreter_line(start);
        const bool is_first = path == found.step.program && access(path.c_str(), X_OK) == 0;
        std::optional<Strings> words;
        if (is_first && line.empty() && !start.empty() && !contains(start, '\0')) {
            words = {"/bin/sh"}; // As execvp does.
        } else if (is_first && !line.empty() && lists_files) {
            words = words_after_env(line);
        }
        if (const std::optional<std::string> interpreter =
                words ? look_up(words->front(), folders) : std::nullopt;
            words && interpreter) {
            words->front() = *interpreter;
            words->push_back(path);
            words->insert(words->end(), found.step.argv.begin() + 1, found.step.argv.end());
            found.step = {*interpreter, *words};
            path = *interpreter;
        } else if (!line.empty()) {
            path = line.front();
        } else {
            return;
        }
    }
}

} // namespace

FoundProgram search_program(const Plan& plan, const CommandPlan& command, const Step& step) {
    const Strings folders = folders_to_search(plan, command);
    FoundProgram found{.step = {"", step.argv}};
    Strings& argv = found.step.argv;
    for (const std::string& name : step.names) {
        if (const std::optional<std::string> program = look_up(name, folders)) {
            found.step.program = *program;
            argv.front() = name;
            break;
        }
    }
    const std::string name = name_of(argv.front());
    const std::string real = found.step.program.empty() ? name : real_path_of(found.step.program, command);
    found.denial = judge_command(plan.exec.denied, {name, name_of(real)}, argv);
    const bool is_first = &step == &command.steps.front();
    if (!found.denial && is_first && command.only_names && !contains(*command.only_names, name) &&
        !is_within_any(real, command.only_paths)) {
        found.denial = denial_by_only(name, argv, plan.exec.list_fixed_by);
    }
    if (found.denial) {
        found.obstacle = {Outcome::refused, exit_status::denied, Reason::command_denied, "", {}};
    } else if (found.step.program.empty()) {
        found.obstacle = {Outcome::setup_failed,
                          exit_status::not_found,
                          Reason::not_found,
                          fmt::format("{}: command not found", quote(argv.front())),
                          {}};
    } else {
        follow_interpreters(found, plan, command, folders);
    }
    return found;
}

} // namespace agtsbx
