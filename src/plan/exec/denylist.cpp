// Which programs the command may start, and where the shim stands in for the others.

#include "base/paths.h"
#include "plan/exec/programs.h"

#include <tuple>

namespace agtsbx {
namespace {

constexpr std::string_view standard_folders = "/usr/local/bin /usr/local/sbin /usr/bin /usr/sbin /bin /sbin";

Node shim_node(const std::string& name) {
    return {.kind = Node::Kind::shim, .source = name, .why = {"denied: " + name, ""}, .is_folder = false};
}

/// The folders inside where a program might be looked for, each with its host folder.
std::map<std::string, std::string> program_folders(const Draft& draft) {
    Strings entries = draft.path;
    append(entries, split(standard_folders));
    std::map<std::string, std::string> folders;
    for (const std::string& entry : entries) {
        const std::string folder = draft.plan.view.resolve(join_path(draft.plan.places.start, entry)).path;
        if (const std::optional<std::string> source = draft.plan.view.source_of(folder)) {
            folders[folder] = *source;
        }
    }
    return folders;
}

class ShimPlacer {
public:
    explicit ShimPlacer(Draft& draft)
        : draft_(draft), view_(draft.plan.view), folders_(program_folders(draft)) {}

    void cover_installed() {
        // All targets are found before any is covered, since a cover ends the way to a target.
        std::map<std::string, std::string> covers;
        for (const auto& [folder, source] : folders_) {
            for (const std::string& name : denied_names_in(source)) {
                covers.emplace(place_to_cover(join_path(folder, name)), name);
            }
        }
        for (const auto& [place, name] : covers) {
            view_.cover(place, shim_node(name));
            draft_.plan.exec.shims[place] = name;
        }
    }

private:
    [[nodiscard]] const CommandRules& rules() const { return draft_.plan.exec.denied; }
    [[nodiscard]] bool is_denied(const std::string& name) const {
        return rule_for_name(rules(), name) != nullptr;
    }

    /// A small folder is quicker to read, and a large one to ask for each name.
    [[nodiscard]] Strings denied_names_in(const std::string& source) const {
        constexpr off_t small_folder_bytes = 4096;
        const Fd folder = find_folder(source);
        Strings names;
        if (folder && status_of(folder.get()).st_size <= small_folder_bytes && may_access(source, R_OK)) {
            for (const FolderEntry& entry : list_folder(".", folder.get())) {
                if (!entry.is_folder && is_denied(entry.name)) {
                    names.push_back(entry.name);
                }
            }
            return names;
        }
        for (const CommandRule& rule : rules()) {
            const auto status =
                rule.arguments.empty() ? link_status_of(rule.name, folder.get()) : std::nullopt;
            if (status && !S_ISDIR(status->st_mode)) {
                names.push_back(rule.name);
            }
        }
        return names;
    }

    /// The program itself, unless other commands need it; then only the link to it.
    [[nodiscard]] std::string place_to_cover(const std::string& path) const {
        const std::string target = view_.resolve(path).path;
        const std::optional<std::string> source = view_.source_of(target);
        const std::optional<FileStatus> status = source ? status_of(*source) : std::nullopt;
        const bool is_program = status && S_ISREG(status->st_mode);
        return target == path || (is_program && !is_shared(target, id_of(*status))) ? target : path;
    }

    [[nodiscard]] bool is_shared(const std::string& target, FileId id) const {
        const auto leads_there = [&](const std::string& source, const std::string& name) {
            const std::optional<FileStatus> status = status_of(join_path(source, name));
            return status && id_of(*status) == id;
        };
        // Reading whole folders is slow, so a target named like nc.openbsd or x86_64-linux-gnu-gcc-12
        // is taken to be the denied program under its long name, unless a name for it was allowed.
        Strings parts = split(name_of(target), ".-");
        parts.push_back(name_of(target));
        const bool is_long_name =
            std::ranges::any_of(parts, [&](const std::string& part) { return is_denied(part); });
        for (const auto& [folder, source] : folders_) {
            const Strings others = is_long_name ? draft_.rules().allowed_commands : link_names(source);
            if (std::ranges::any_of(others, [&, &from = source](const std::string& name) {
                    return !is_denied(name) && leads_there(from, name);
                })) {
                return true;
            }
        }
        return false;
    }

    static Strings link_names(const std::string& folder) {
        Strings names;
        for (const FolderEntry& entry : list_folder(folder)) {
            if (entry.is_link) {
                names.push_back(entry.name);
            }
        }
        return names;
    }

    Draft& draft_;
    View& view_;
    std::map<std::string, std::string> folders_;
};

/// The names that may be started besides the command, or nothing if any may.
std::optional<Strings> startable_names(const Draft& draft) {
    const std::optional<Strings>& only = draft.rules().only_commands;
    if (draft.policy.ring() != Ring::confined) {
        return only;
    }
    const std::vector<Step>& steps = draft.plan.steps;
    // A live sandbox has the tools ready, and only a command that is a shell gets them.
    if (!draft.plan.is_live &&
        (steps.empty() ||
         !contains(shell_names(), name_of(final_interpreter(draft, steps.front().program))))) {
        return Strings();
    }
    Strings tools = draft.rules().shell_tools;
    std::erase_if(tools, [&](const std::string& name) { return only && !contains(*only, name); });
    return tools;
}

void list_programs(Draft& draft, const Strings& names) {
    ExecRules& exec = draft.plan.exec;
    exec.mode = names.empty() && exec.confined ? ExecRules::Mode::none : ExecRules::Mode::listed;
    // A blocked folder keeps what the command needs, and not what it may go on to start.
    const Strings needed = draft.needed;
    Strings folders;
    for (const std::string& path : exec.confined ? Strings() : draft.rules().only_paths) {
        if (!draft.has_image() && !is_within_any(path, draft.untrusted) && !is_folder(path) &&
            find_program(draft, path)) {
            std::ignore = prepare_step(draft, path, {path});
            exec.listed_paths.push_back(draft.plan.view.resolve(path).path);
        }
        // Not resolved: an earlier run could have made a link of it, to programs that are not listed.
        exec.listed_paths.push_back(normalise(path));
    }
    if (draft.has_image()) {
        std::ranges::copy_if(names, std::back_inserter(exec.listed_names), [&](const std::string& name) {
            return rule_for_name(exec.denied, name) == nullptr;
        });
        return;
    }
    for (const std::string& name : names) {
        const std::optional<std::string> program = find_program(draft, name);
        if (program && rule_for_name(exec.denied, name) == nullptr) {
            std::ignore = prepare_step(draft, *program, {name});
            exec.listed_names.push_back(name);
            add_once(exec.listed_files, draft.plan.view.resolve(*program).path);
            add_once(folders, parent_of(*program));
        }
    }
    draft.needed = needed;
    if (draft.rules().only_commands) {
        std::erase_if(draft.path, [&](const std::string& entry) {
            return !contains(folders, entry) && !is_within_any(entry, exec.listed_paths);
        });
    }
}

} // namespace

void plan_denylist(Draft& draft) {
    Plan& plan = draft.plan;
    plan.exec.denied = draft.rules().denied_commands;
    plan.exec.confined = draft.policy.ring() == Ring::confined;
    plan.exec.list_fixed_by = draft.rules().only_fixed_by;
    const std::string& way_up = draft.policy.agent_trust.way_up;
    plan.exec.ring_cure = way_up.empty() ? "--ring 2" : "--ring 2, or " + way_up;
    const Strings full_path = draft.path;
    if (const std::optional<Strings> names = startable_names(draft)) {
        list_programs(draft, *names);
    }

    // This folder leads PATH, so that an attempt is seen even if the program is not installed.
    const std::string shim_folder = plan.places.shims();
    Strings path = {shim_folder};
    append(path, std::exchange(draft.path, full_path));
    plan.environment["PATH"] = join(path, ":");
    for (const CommandRule& rule : plan.exec.denied) {
        if (rule.arguments.empty()) {
            plan.view.put(join_path(shim_folder, rule.name), shim_node(rule.name));
            plan.exec.shims[join_path(shim_folder, rule.name)] = rule.name;
        }
    }
    if (plan.backend.builds_root) {
        ShimPlacer(draft).cover_installed();
    } else {
        plan.not_held.emplace_back(
            "covers over denied programs: one is refused by its name, but can be copied");
    }
}

} // namespace agtsbx
