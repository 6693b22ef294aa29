#include "plan/protect/glob.h"

#include "base/cancellation.h"
#include "base/paths.h"
#include "os/resolve.h"

#include <climits>
#include <fnmatch.h>
#include <set>
#include <tuple>

namespace agtsbx {
namespace {

/// The name that a part stands for, if it has no wildcard.
std::optional<std::string> literal_name(const std::string& part) {
    std::string name;
    for (std::size_t at = 0; at < part.size(); ++at) {
        if (part[at] == '*' || part[at] == '?' || part[at] == '[') {
            return std::nullopt;
        }
        at += part[at] == '\\' && at + 1 < part.size() ? 1 : 0;
        name += part[at];
    }
    return name;
}

bool is_closed_folder(const std::string& path) {
    return !may_access(path, R_OK | X_OK) && errno == EACCES &&
           (is_folder(path) || closed_folder_above(path));
}

} // namespace

class GlobSet::Walk {
public:
    Walk(const GlobSet& globs, std::string root, std::string place)
        : globs_(globs), root_(std::move(root)), place_(std::move(place)) {}

    std::map<std::string, std::size_t> matches() && {
        visit(root_, globs_.states_at(including_start, place_));
        return std::move(found_);
    }

private:
    void visit(const std::string& path, const States& states) {
        if (states.empty() || path.size() >= PATH_MAX) {
            return;
        }
        take_if_matched(path, states);
        bool needs_listing = false;
        std::size_t names = 0;
        for (const std::size_t at : states) {
            const State& state = globs_.states_[at];
            needs_listing = needs_listing || state.repeats || !state.wildcards.empty();
            names += state.names.size();
        }
        constexpr std::size_t most_names_to_ask_for = 64;
        if (!needs_listing && names <= most_names_to_ask_for) {
            visit_named(path, states);
        } else if (!is_closed_folder(path)) {
            visit_entries(path, states);
        } else {
            take(closed_folder_above(path).value_or(path),
                 needs_listing ? globs_.last_of(states, &State::last_passing) : std::nullopt);
            visit_named(path, states);
        }
    }

    void visit_entries(const std::string& folder, const States& states) {
        std::set<std::string> matched;
        for (const FolderEntry& entry : list_folder(folder)) {
            cancellation_point();
            const States next = globs_.step(states, entry.name, entry.is_folder);
            if (next.empty()) {
                continue;
            }
            matched.insert(entry.name);
            const std::string path = join_path(folder, entry.name);
            if (entry.is_folder || (entry.is_link && is_first_way(path, next))) {
                visit(path, next);
            } else {
                take_if_matched(path, next);
            }
        }
        // A listing may spell a name in another case, as on WSL's /mnt/c, or leave it out, as with .zfs.
        States direct = states;
        std::erase_if(direct, [&](std::size_t at) { return globs_.states_[at].repeats; });
        visit_named(folder, direct, matched);
    }

    /// Names without a wildcard need no listing, which may be slow or forbidden.
    void visit_named(const std::string& folder, const States& states,
                     const std::set<std::string>& done = {}) {
        std::map<std::string, States> named;
        for (const std::size_t at : states) {
            for (const auto& [name, next] : globs_.states_[at].names) {
                named[name].push_back(next);
            }
        }
        for (auto& [name, next] : named) {
            if (!done.contains(name)) {
                visit(join_path(folder, name), globs_.closure(std::move(next)));
            }
        }
    }

    /// Links can lead to one folder in exponentially many ways. Only those that match differently count.
    bool is_first_way(const std::string& link, const States& states) {
        return followed_
            .emplace(resolve(link).path, states,
                     globs_.states_at(excluding_start, rebase(link, root_, place_)))
            .second;
    }

    void take_if_matched(const std::string& path, const States& states) {
        if (const std::optional<std::size_t> number = globs_.last_of(states, &State::last_ending)) {
            if (link_status_of(path)) {
                take(path, number);
            } else if (const std::optional<std::string> closed = closed_folder_above(path)) {
                take(*closed, number);
            }
        }
    }

    void take(const std::string& path, std::optional<std::size_t> number) {
        const std::string named = is_within(path, root_) ? rebase(path, root_, place_) : place_;
        if (number &&
            number > globs_.last_of(globs_.states_at(excluding_start, named), &State::last_ending)) {
            found_[named] = std::max(found_[named], *number);
        }
    }

    const GlobSet& globs_;
    std::string root_;
    std::string place_;
    std::set<std::tuple<std::string, States, States>> followed_;
    std::map<std::string, std::size_t> found_;
};

void GlobSet::add(const std::string& pattern, bool excludes) {
    std::size_t at = excludes ? excluding_start : including_start;
    states_[at].last_passing = count_;
    Strings parts = split(normalise(pattern), "/");
    // A folder that matches stands for all that is in it.
    while (!excludes && !parts.empty() && parts.back() == "**") {
        parts.pop_back();
    }
    for (const std::string& part : parts) {
        at = state_after(at, part);
        states_[at].last_passing = count_;
    }
    states_[at].last_ending = count_++;
}

std::size_t GlobSet::state_after(std::size_t from, const std::string& part) {
    State& state = states_[from];
    const std::size_t fresh = states_.size();
    if (part == "**") {
        if (state.repeats || state.any_depth) {
            return state.any_depth.value_or(from);
        }
        state.any_depth = fresh;
    } else if (const auto [known, is_new] = state.next.emplace(part, fresh); !is_new) {
        return known->second;
    } else if (const std::optional<std::string> name = literal_name(part)) {
        state.names.emplace(*name, fresh);
    } else {
        state.wildcards.emplace_back(part, fresh);
    }
    states_.emplace_back().repeats = part == "**";
    return fresh;
}

GlobSet::States GlobSet::closure(States states) const {
    for (std::size_t at = 0; at < states.size(); ++at) {
        if (const std::optional<std::size_t> further = states_[states[at]].any_depth) {
            states.push_back(*further);
        }
    }
    std::ranges::sort(states);
    states.erase(std::unique(states.begin(), states.end()), states.end());
    return states;
}

GlobSet::States GlobSet::step(const States& states, const std::string& name, bool is_folder) const {
    States reached;
    for (const std::size_t at : states) {
        const State& state = states_[at];
        if (state.repeats && is_folder) {
            reached.push_back(at);
        }
        // A file's name may hold brackets that were never meant as a pattern.
        if (const auto same = state.next.find(name); same != state.next.end()) {
            reached.push_back(same->second);
        }
        for (auto [named, end] = state.names.equal_range(name); named != end; ++named) {
            reached.push_back(named->second);
        }
        for (const auto& [part, next] : state.wildcards) {
            if (fnmatch(part.c_str(), name.c_str(), 0) == 0) {
                reached.push_back(next);
            }
        }
    }
    return closure(std::move(reached));
}

GlobSet::States GlobSet::states_at(std::size_t start, const std::string& path) const {
    States states = closure({start});
    for (const std::string& name : split(path, "/")) {
        states = step(states, name, true);
    }
    return states;
}

std::optional<std::size_t> GlobSet::last_of(const States& states,
                                            std::optional<std::size_t> State::*number) const {
    std::optional<std::size_t> last;
    for (const std::size_t at : states) {
        last = std::max(last, states_[at].*number);
    }
    return last;
}

std::map<std::string, std::size_t> GlobSet::find(const std::string& root, const std::string& place) const {
    return Walk(*this, root, place).matches();
}

bool matches_glob(const std::string& pattern, const std::string& path) {
    GlobSet globs;
    globs.add(pattern, true); // That kind is matched by text, so a final "**" covers what is in the folder.
    return globs.last_of(globs.states_at(GlobSet::excluding_start, path), &GlobSet::State::last_ending)
        .has_value();
}

std::string escape_glob(std::string_view path) {
    std::string pattern;
    for (const char letter : path) {
        pattern += contains(std::string_view("*?[\\"), letter) ? "\\" : "";
        pattern += letter;
    }
    return pattern;
}

} // namespace agtsbx
