#pragma once

#include "base/text.h"

#include <map>

namespace agtsbx {

/// Absolute patterns, merged into a tree of their parts so that one walk of the file system serves all.
/// "*" also matches a leading dot, and "**" stands for any number of folders. Patterns are numbered from 0
/// in the order in which they are added, and of several that match a path, the last one counts.
class GlobSet {
public:
    /// With `excludes`, the pattern takes back what earlier ones matched.
    void add(const std::string& pattern, bool excludes = false);

    /// The host paths that match, each with its pattern's number. Only folders that a pattern can match in
    /// are read, and "**" follows no link. A folder that cannot be searched counts as a match: its owner
    /// could open it up later. What links make reachable in several ways may be given by only one.
    ///
    /// The walk covers `root`, whose content is matched and named as if it were at `place`.
    [[nodiscard]] std::map<std::string, std::size_t> find(const std::string& root = "/",
                                                          const std::string& place = "/") const;

private:
    friend bool matches_glob(const std::string& pattern, const std::string& path);

    /// Where the matching of a path stands after some of its names. Patterns that start alike share states.
    struct State {
        std::map<std::string, std::size_t> next;       ///< By the next part as it was written, but for "**".
        std::multimap<std::string, std::size_t> names; ///< Those without a wildcard, by the name they mean.
        std::vector<std::pair<std::string, std::size_t>> wildcards;
        std::optional<std::size_t> any_depth;    ///< The state that a "**" here leads to.
        bool repeats = false;                    ///< It is the state of a "**".
        std::optional<std::size_t> last_ending;  ///< The last pattern that ends here.
        std::optional<std::size_t> last_passing; ///< The last pattern that ends here or further on.
    };
    /// Sorted positions in `states_`.
    using States = std::vector<std::size_t>;
    class Walk;

    static constexpr std::size_t including_start = 0;
    static constexpr std::size_t excluding_start = 1;

    [[nodiscard]] std::size_t state_after(std::size_t from, const std::string& part);
    /// Adds the states that a "**" leads to without any name, and sorts.
    [[nodiscard]] States closure(States states) const;
    [[nodiscard]] States step(const States& states, const std::string& name, bool is_folder) const;
    /// Goes by the path's text alone.
    [[nodiscard]] States states_at(std::size_t start, const std::string& path) const;
    [[nodiscard]] std::optional<std::size_t> last_of(const States& states,
                                                     std::optional<std::size_t> State::*number) const;

    std::vector<State> states_ = std::vector<State>(2);
    std::size_t count_ = 0;
};

/// Whether an absolute path matches a pattern, going by its text alone.
[[nodiscard]] bool matches_glob(const std::string& pattern, const std::string& path);

/// A path as a pattern that matches only itself.
[[nodiscard]] std::string escape_glob(std::string_view path);

} // namespace agtsbx
