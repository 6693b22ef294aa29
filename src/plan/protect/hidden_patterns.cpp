#include "plan/protect/hidden_patterns.h"

#include "base/cancellation.h"
#include "base/paths.h"
#include "plan/named_paths.h"
#include "plan/protect/covers.h"
#include "plan/protect/glob.h"

#include <climits>
#include <set>

namespace agtsbx {
namespace {

constexpr std::string_view hide_option = "--hide";

bool shows_part_of(const View& view, const std::string& folder) {
    return view.has_nodes_beneath(folder) || std::ranges::any_of(view.nodes(), [&](const auto& entry) {
               const Node& node = entry.second;
               return node.is_from_host() &&
                      (is_within(folder, node.source) || is_within(node.source, folder));
           });
}

/// Works out which host paths a pattern is about.
class PatternPlaces {
public:
    explicit PatternPlaces(const Draft& draft)
        : draft_(draft), shows_current_folder_(shows_part_of(draft.plan.view, draft.host.current_folder)),
          workspace_(draft.plan.places.workspace) {
        // A run that does without the workspace may still be given a path in it.
        if (workspace_.empty() && draft.request().workspace) {
            workspace_ = workspace_folder(draft.request(), draft.host).value_or("");
            shows_workspace_ = shows_part_of(draft.plan.view, workspace_);
        }
        for (const auto& [place, node] : draft.plan.view.nodes()) {
            if (node.is_from_host() && node.source != place) {
                moved_.emplace(place, node.source);
            }
        }
    }

    /// A relative pattern applies in the workspace. A caller's own also applies where the caller stands.
    [[nodiscard]] Strings absolute_patterns(const std::string& pattern, bool by_option) const {
        const std::string expanded = expand_tilde(pattern, escape_glob(draft_.host.home));
        Strings patterns;
        // A folder of which nothing is shown is not searched, unless the pattern leads out of it.
        const bool leads_out = contains(split(expanded, "/"), "..");
        if (!workspace_.empty() && (shows_workspace_ || leads_out)) {
            patterns.push_back(join_path(escape_glob(workspace_), expanded));
        }
        if (by_option || expanded.starts_with('/') || shows_current_folder_ || leads_out) {
            add_once(patterns, join_path(escape_glob(draft_.host.current_folder), expanded));
        }
        // An absolute one may also be written as the command would see it.
        for (std::string place = expanded; !moved_.empty() && place.size() > 1; place = parent_of(place)) {
            if (const auto moved = moved_.find(place); moved != moved_.end()) {
                add_once(patterns, rebase(expanded, place, escape_glob(moved->second)));
            }
        }
        return patterns;
    }

private:
    const Draft& draft_;
    bool shows_current_folder_;
    bool shows_workspace_ = true;
    std::string workspace_;
    std::map<std::string, std::string> moved_; ///< The source of each mount that is at another path inside.
};

void check_pattern(const Draft& draft, const std::string& text, const std::string& origin) {
    const View& view = draft.plan.view;
    if (text.size() > PATH_MAX) {
        throw InputError("{}: the pattern {} is too long: the limit is {} bytes", origin, quote(text),
                         PATH_MAX);
    }
    if (draft.has_image() && text.starts_with('/') && !view.source_of(text) && view.places_of(text).empty()) {
        throw Refusal(Reason::backend_unsupported,
                      "{} ({}) is not in a folder of the host's, and nothing in an image can be hidden", text,
                      origin);
    }
}

/// Adds each path that the list hides to `origins`, with the origin of its pattern.
void find_hidden(const Draft& draft, const HiddenPatterns& list,
                 std::map<std::string, std::string>& origins) {
    if (list.empty()) {
        return;
    }
    const PatternPlaces places(draft);
    GlobSet globs;
    Strings origin_by_number;
    for (const auto& [text, origin] : list) {
        cancellation_point();
        check_pattern(draft, text, origin);
        const bool spares = text.starts_with('!');
        for (const std::string& pattern :
             places.absolute_patterns(text.substr(spares ? 1 : 0), origin == hide_option)) {
            globs.add(pattern, spares);
            origin_by_number.push_back(origin);
        }
    }
    std::map<std::string, std::size_t> matches = globs.find();
    // A stage may hold matches that the host does not.
    if (const std::optional<Staging>& staging = draft.inputs.staging) {
        for (const std::string& layer : staging->layers()) {
            matches.merge(globs.find(layer, staging->workspace));
        }
    }
    for (const auto& [path, number] : matches) {
        origins.emplace(path, origin_by_number[number]);
    }
}

std::set<std::string> sources_named_by_options(const View& view) {
    std::set<std::string> sources;
    for (const auto& [place, node] : view.nodes()) {
        if (node.essential && node.is_from_host()) {
            sources.insert(node.source);
        }
    }
    return sources;
}

} // namespace

void hide_patterns(Draft& draft) {
    View& view = draft.plan.view;
    std::map<std::string, std::string> origins;
    find_hidden(draft, draft.rules().hidden_patterns, origins);
    for (const HiddenPatterns& list : draft.rules().other_hidden_patterns) {
        find_hidden(draft, list, origins);
    }
    const std::set<std::string> named = sources_named_by_options(view);
    for (const auto& [path, origin] : origins) {
        cancellation_point();
        const std::string source = resolve(path).path;
        // ".env" is also a common name for a virtual environment.
        const bool is_venv = name_of(path) == ".env" && exists(path + "/pyvenv.cfg");
        if (origin != hide_option && (is_venv || named.contains(source))) {
            continue;
        }
        // A link may have been planted, so what it leads to is hidden only if the workspace holds it.
        const std::string link = join_path(resolve(parent_of(path)).path, name_of(path));
        const bool planted = is_within_any(link, draft.untrusted) && !is_within_any(source, draft.untrusted);
        const std::string& target = planted ? link : source;
        hide(draft, target, {origin == hide_option ? "" : "filesystem.hide", origin});
        // One profile may mount a path inside a folder that only its ceiling shows, and hides.
        if (!draft.policy.agent_trust.ceilings.empty()) {
            view.erase_inessential(target, &Node::is_from_host);
        }
    }
}

} // namespace agtsbx
