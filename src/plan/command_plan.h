#pragma once

#include "model/command_request.h"
#include "plan/plan.h"

namespace agtsbx {

/// One command of a live sandbox. The sandbox's files change while it lives, so each step's program is looked
/// for inside, by its `names`.
struct CommandPlan {
    Strings command; ///< As the caller would write it.
    std::vector<Step> steps;
    Environment variables; ///< On top of the sandbox's.
    std::string start_folder;
    Limit timeout_ms;

    /// Set if the first program has to be one of these, or lie in `only_paths`.
    std::optional<Strings> only_names;
    Strings only_paths;

    std::string job_folder;                   ///< It is removed once the command's processes are gone.
    std::map<std::string, std::string> files; ///< For that folder, by name.
    /// The code runs as `code_original` if the sandbox has the same bytes there, so that it finds its
    /// neighbours.
    std::string code_name;
    std::string code_original;
    std::optional<ModuleGuard> module_guard;

    /// The program is a context's interpreter. It gets standard input under another number, as its last
    /// argument.
    bool is_context = false;
};

/// Throws InputError or Refusal. For a request with a context, it is the plan of that context's interpreter.
[[nodiscard]] CommandPlan make_command_plan(const Policy& policy, const Plan& plan, CommandRequest& request,
                                            std::uint64_t number);

} // namespace agtsbx
