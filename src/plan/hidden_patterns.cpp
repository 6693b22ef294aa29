#include "plan/hidden_patterns.h"

#include "base/paths.h"
#include "plan/covers.h"
#include "plan/glob.h"

namespace agtsbx {
namespace {

bool is_named_by_option(const View& view, const std::string& source) {
    return std::ranges::any_of(view.nodes(), [&](const auto& entry) {
        return entry.second.essential && entry.second.is_from_host() && entry.second.source == source;
    });
}

/// A relative pattern applies in the workspace. A caller's own also applies where the caller stands.
Strings absolute_patterns(const Draft& draft, const std::string& pattern, bool by_option) {
    Strings folders;
    if (!draft.plan.places.workspace.empty()) {
        folders.push_back(draft.plan.places.workspace);
    }
    const std::string& here = draft.host.current_folder;
    const View& view = draft.plan.view;
    const std::string expanded = expand_tilde(pattern, escape_glob(draft.host.home));
    if (by_option || expanded.starts_with('/') || !view.places_of(here).empty() ||
        view.has_nodes_beneath(here)) {
        add_once(folders, here);
    }
    Strings patterns;
    for (const std::string& folder : folders) {
        add_once(patterns, join_path(escape_glob(folder), expanded));
    }
    // An absolute one may also be written as the command would see it.
    for (const auto& [place, node] : view.nodes()) {
        if (node.is_from_host() && node.source != place && is_within(expanded, place)) {
            add_once(patterns, rebase(expanded, place, escape_glob(node.source)));
        }
    }
    return patterns;
}

/// A stage may hold matches that the host does not.
Strings matches_in_view(const Draft& draft, const std::string& pattern) {
    Strings matches = expand_glob(pattern);
    const std::optional<Staging>& staging = draft.inputs.staging;
    if (staging && is_within(pattern, escape_glob(staging->workspace))) {
        for (const std::string& layer : staging->layers()) {
            for (const std::string& path :
                 expand_glob(rebase(pattern, escape_glob(staging->workspace), escape_glob(layer)))) {
                matches.push_back(rebase(path, layer, staging->workspace));
            }
        }
    }
    return matches;
}

} // namespace

void hide_patterns(Draft& draft) {
    std::map<std::string, std::string> origins;
    for (const auto& [text, origin] : draft.rules().hidden_patterns) {
        const bool spares = text.starts_with('!');
        if (draft.has_image() && text.starts_with('/') && !draft.plan.view.source_of(text) &&
            draft.plan.view.places_of(text).empty()) {
            throw Refusal("backend_unsupported",
                          "{} ({}) is not in a folder of the host's, and nothing in an image can be hidden",
                          text, origin);
        }
        for (const std::string& pattern :
             absolute_patterns(draft, text.substr(spares ? 1 : 0), origin == "--hide")) {
            if (spares) {
                std::erase_if(origins, [&](const auto& entry) { return matches_glob(pattern, entry.first); });
                continue;
            }
            for (const std::string& path : matches_in_view(draft, pattern)) {
                origins[path] = origin;
            }
        }
    }
    for (const auto& [path, origin] : origins) {
        const std::string source = resolve(path).path;
        // ".env" is also a common name for a virtual environment.
        const bool is_venv = name_of(path) == ".env" && exists(path + "/pyvenv.cfg");
        if (origin == "--hide" || !(is_venv || is_named_by_option(draft.plan.view, source))) {
            // A link may have been planted, so what it leads to is hidden only if the workspace holds it.
            const std::string link = join_path(resolve(parent_of(path)).path, name_of(path));
            const bool planted =
                is_within_any(link, draft.untrusted) && !is_within_any(source, draft.untrusted);
            hide(draft, planted ? link : source,
                 origin == "--hide" ? origin : "filesystem.hide (" + origin + ")");
        }
    }
}

} // namespace agtsbx
