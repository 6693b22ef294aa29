// What is taken away again: hidden and blocked paths, and agtsbx's own files.

#include "plan/protect/covers.h"

#include "base/paths.h"
#include "plan/named_paths.h"
#include "plan/protect/hidden_patterns.h"

namespace agtsbx {
namespace {

using Kind = Node::Kind;

void hide_place(View& view, const std::string& place, bool is_folder, const Cause& why) {
    // A path that an option names stays reachable beneath the hidden folder.
    view.put(place, {.kind = Kind::hidden}); // One that names this very path does not.
    view.erase_inessential(place);
    const Kind kind = view.has_nodes_beneath(place) ? Kind::veil : Kind::hidden;
    view.cover(place, {.kind = kind, .why = why, .is_folder = is_folder});
}

/// Puts back, beneath a blocked folder, what the command needs in order to start.
void restore_needed(Draft& draft, const View& before, const std::string& folder) {
    Strings needed = draft.needed;
    append(needed, split("/etc/ld.so.cache /usr/lib /usr/lib64"));
    for (const std::string& path : needed) {
        const std::optional<std::string> source = before.source_of(path);
        const Node* planned = before.find(path);
        if (!is_within(path, folder) || (!source && planned == nullptr)) {
            continue;
        }
        const Cause why = "the command needs it to start";
        const std::optional<std::string> target = source ? read_link(*source) : std::nullopt;
        std::optional<Node> node = planned != nullptr ? *planned
                                   : target           ? link_node(*target, why)
                                                      : host_node(*source, why);
        if (node) {
            node->essential = true;
            draft.plan.view.put(path, *node);
        }
    }
}

/// Programs find their libraries through /proc/self/exe, so a blocked /proc keeps that much.
void keep_own_path(Draft& draft) {
    const std::vector<Step>& steps = draft.plan.steps;
    if (steps.size() > 1 || draft.plan.is_live) {
        draft.plan.view.put("/proc",
                            {.kind = Kind::processes,
                             .source = "subset",
                             .why = draft.plan.is_live ? "commands need it to start" : "compilers need it"});
    } else if (!steps.empty()) {
        draft.plan.view.put("/proc/self/exe", link_node(draft.plan.view.resolve(steps.front().program).path,
                                                        "the command needs it to start"));
    }
}

void block(Draft& draft, const std::string& path, const std::string& origin) {
    View& view = draft.plan.view;
    const View before = view;
    const std::string place = view.resolve(path).path;
    if (draft.plan.backend.is_engine &&
        (is_within(place, "/proc") || place == "/dev" || (draft.has_image() && !view.has(place)))) {
        draft.plan.not_held.push_back(fmt::format("the block on {} ({}): it is the engine's", place, origin));
        return;
    }
    const auto* provider = view.provider_of(parent_of(place));
    const bool in_proc = provider != nullptr && provider->second.kind == Kind::processes;

    view.erase_inessential(place);
    restore_needed(draft, before, place);
    const std::optional<std::string> source = view.source_of(place);
    if (place == "/proc" && draft.has_namespaces()) {
        keep_own_path(draft);
    } else if (view.find(place) == nullptr && (in_proc || (source && exists(*source)))) {
        hide_place(view, place, is_folder(source.value_or(place)), {"filesystem.blocked_paths", origin});
    }
}

void hide_own_folder(Draft& draft, const std::string& path) {
    const std::string folder = resolve(path).path;
    const bool is_state = contains(draft.host.own.states, path);
    for (const auto& [place, node] : draft.plan.view.nodes()) {
        const bool is_log = node.source.ends_with(".log") && parent_of(node.source) == folder;
        if (node.is_from_host() && !node.kept &&
            (node.source == folder || is_log || (is_state && is_within(node.source, folder)))) {
            throw Refusal(Reason::unsafe_path,
                          "{}: {} holds agtsbx's {}, which no sandbox may read; keep those in a "
                          "folder of their own",
                          node.why.text(), node.source, is_state ? "records" : "logs");
        }
    }
    protect(draft, path, "agtsbx's own records", false);
    hide(draft, folder, "agtsbx's own records");
}

void protect_own_files(Draft& draft) {
    for (const std::string& folder : draft.host.own.settings) {
        protect(draft, folder, "agtsbx's own settings", false);
    }
    for (const std::string& file : draft.host.own.files) {
        protect(draft, file, "agtsbx's configuration", false);
    }
    for (const std::string& file : draft.rules().files) {
        if (file.starts_with('/')) {
            protect(draft, file, "this run's profile", false);
        }
    }
    for (const std::string& file : draft.request().protected_files) {
        protect(draft, file, "a later run obeys it", false);
    }
    protect(draft, draft.host.executable, "agtsbx itself", false);
    for (const std::string& file : draft.inputs.output_files) {
        protect(draft, file, "agtsbx writes it", true);
    }
    for (const std::string& folder : draft.host.own.unreadable) {
        hide_own_folder(draft, folder);
    }
}

} // namespace

bool can_change(const View& view, const std::string& source) {
    return std::ranges::any_of(view.places_of(source), [&](const std::string& place) {
        return view.provider_of(place)->second.keeps_writes() && view.is_writable(place);
    });
}

void protect(Draft& draft, const std::string& path, const Cause& why, bool guard_rail) {
    View& view = draft.plan.view;
    const Resolution resolution = resolve(path);
    if (path.empty()) {
        return;
    }
    // Replacing a link on the way would do as well as writing the file.
    Strings sources = {resolution.path};
    std::ranges::transform(resolution.links, std::back_inserter(sources), &Link::path);
    append(draft.plan.protected_paths, sources);
    // An earlier run may have closed a folder on the way, and this one could open it up again.
    if (const auto closed =
            can_change(view, resolution.path) ? closed_folder_above(resolution.path) : std::nullopt) {
        hide(draft, *closed, why);
    }
    for (const std::string& source : sources) {
        const auto status = can_change(view, source) ? link_status_of(source) : std::nullopt;
        if (!status) {
            continue;
        }
        for (const std::string& place : view.places_of(source)) {
            const Node* there = view.find(place);
            if (there == nullptr || there->kind == Kind::pinned) {
                view.cover(place, {.kind = Kind::pinned,
                                   .why = why,
                                   .is_folder = S_ISDIR(status->st_mode),
                                   .guard_rail = guard_rail});
            } else if (!guard_rail) { // A caller may lift a guard rail, by naming its path with --rw.
                Node read_only = *there;
                read_only.writable = false;
                view.put(place, read_only);
            }
        }
    }
}

void hide(Draft& draft, const std::string& source, const Cause& why) {
    View& view = draft.plan.view;
    for (const std::string& place : view.places_of(source)) {
        if (const std::optional<FileStatus> status = link_status_of(view.content_at(place).value_or(""))) {
            hide_place(view, place, S_ISDIR(status->st_mode), why);
        }
    }
}

void plan_covers(Draft& draft) {
    for (const auto& [path, origin] : draft.rules().blocked_paths) {
        block(draft, path, origin);
    }
    hide_patterns(draft);
    for (const auto& [path, why] :
         draft.inputs.staging ? draft.inputs.staging->hidden_paths : std::vector<Sourced<std::string>>()) {
        hide(draft, path, {why, ""});
    }
    protect_own_files(draft);
}

} // namespace agtsbx
