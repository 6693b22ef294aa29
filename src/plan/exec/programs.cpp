#include "plan/exec/programs.h"

#include "base/paths.h"
#include "os/executable.h"
#include "plan/named_paths.h"
#include "plan/root/toolchains.h"

namespace agtsbx {
namespace {

const Node* generated_file(const View& view, const std::string& path) {
    const Node* node = view.find(view.resolve(path).path);
    return node != nullptr && node->kind == Node::Kind::file ? node : nullptr;
}

std::string first_page(const View& view, const std::string& program) {
    if (const Node* generated = generated_file(view, program)) {
        return generated->source.substr(0, executable_head_bytes);
    }
    const std::optional<std::string> source = view.content_at(view.resolve(program).path);
    return source ? peek_file(*source, AT_FDCWD, executable_head_bytes).value_or("") : "";
}

void note_needed(Draft& draft, const std::string& path) {
    const Resolution resolution = draft.plan.view.resolve(path);
    std::ranges::transform(resolution.links, std::back_inserter(draft.needed), &Link::path);
    draft.needed.push_back(resolution.path);
    add_once(draft.interpreters, resolution.path);
}

bool is_file_inside(const View& view, const std::string& path, mode_t wanted_bits) {
    if (const Node* generated = generated_file(view, path)) {
        return wanted_bits == 0 || (generated->status.st_mode & wanted_bits) != 0;
    }
    const std::optional<std::string> source = view.content_at(view.resolve(path).path);
    const std::optional<FileStatus> status = source ? status_of(*source) : std::nullopt;
    return status && (wanted_bits == 0 || (S_ISREG(status->st_mode) && (status->st_mode & wanted_bits) != 0));
}

std::optional<std::string> locate(Draft& draft, const std::string& name, bool trusted) {
    constexpr mode_t executable = S_IXUSR | S_IXGRP | S_IXOTH;
    const bool is_path = contains(name, '/');
    for (const std::string& folder : is_path ? Strings{""} : draft.path) {
        const std::string candidate = join_path(join_path(draft.plan.places.start, folder), name);
        // A request to a server names no host path, not even as its command.
        if (!(is_path && draft.request().narrowing) && may_access(candidate, X_OK)) {
            expose_program(draft, candidate, trusted);
        }
        // A path that is there but cannot be run is left for exec to complain about.
        if (is_file_inside(draft.plan.view, candidate, is_path ? 0 : executable)) {
            return candidate;
        }
    }
    return std::nullopt;
}

bool could_have_been_written(const Draft& draft, const std::string& program) {
    const Resolution resolution = resolve(program);
    return is_within_any(resolution.path, draft.untrusted) ||
           first_link_within(resolution, draft.untrusted) != nullptr;
}

Step prepare(Draft& draft, Step step, bool trusted, int interpreters_left) {
    note_needed(draft, step.program);
    trusted = trusted && !could_have_been_written(draft, step.program);
    const std::string start = first_page(draft.plan.view, step.program);
    if (const std::optional<std::string> loader = loader_of(start); loader && loader->starts_with('/')) {
        note_needed(draft, *loader);
    }
    const Strings line = interpreter_line(start);
    // As execvp does, give a text file with no "#!" line to the shell.
    const bool is_bare_script = line.empty() && !start.empty() && !contains(start, '\0') &&
                                is_file_inside(draft.plan.view, step.program, S_IXUSR);
    if ((line.empty() && !is_bare_script) || interpreters_left == 0) {
        return step;
    }

    const std::optional<Strings> after_env = line.empty() ? std::nullopt : words_after_env(line);
    Strings argv = after_env.value_or(is_bare_script ? Strings{"/bin/sh"} : line);
    // A bare name is looked up in the caller's own PATH, so it picks nothing new.
    const std::optional<std::string> interpreter =
        locate(draft, argv.front(), trusted || !contains(argv.front(), '/'));
    if (!interpreter) {
        return step;
    }
    argv.front() = *interpreter;
    argv.push_back(step.program);
    argv.insert(argv.end(), step.argv.begin() + 1, step.argv.end());
    Step through_interpreter = prepare(draft, {*interpreter, argv}, trusted, interpreters_left - 1);
    const bool restricted = draft.policy.ring() == Ring::confined || draft.rules().only_commands;
    if (is_bare_script ||
        (after_env && restricted && is_file_inside(draft.plan.view, step.program, S_IXUSR))) {
        return through_interpreter;
    }
    note_needed(draft, line.empty() ? step.program : line.front());
    return step;
}

} // namespace

std::optional<std::string> find_program(Draft& draft, const std::string& name) {
    return name.empty() ? std::nullopt : locate(draft, name, true);
}

Step prepare_step(Draft& draft, const std::string& program, Strings argv) {
    // A script is told the path that it was started by, so a relative one stays relative.
    const bool relative = contains(argv.front(), '/') && !argv.front().starts_with('/');
    const std::string as_written = argv.front();
    Step step = prepare(draft, {program, std::move(argv)}, true, most_interpreters);
    if (relative && step.program == program) {
        step.program = as_written;
    }
    return step;
}

std::string final_interpreter(const Draft& draft, const std::string& program) {
    std::string path = join_path(draft.plan.places.start, program);
    for (int count = 0; count < most_interpreters; ++count) {
        const Strings line = interpreter_line(first_page(draft.plan.view, path));
        if (line.empty()) {
            break;
        }
        path = join_path(draft.plan.places.start, line.front());
    }
    return path;
}

} // namespace agtsbx
