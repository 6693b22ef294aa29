#pragma once

// What the subcommands for stages and sessions share.

#include "cli/console.h"
#include "workspace/commit/commit.h"

namespace agtsbx {

/// What a commit of the layer would do. The caller is told of what it would leave out.
[[nodiscard]] Changes changes_to_show(WorkLayer layer, const Host& host);

/// Prints a patch, or with --json the list of changes. `scratch` is a path that it may use meanwhile.
void print_changes(const Console& console, const Changes& changes, const std::string& scratch);

[[nodiscard]] std::string change_lines(const std::vector<ChangedPath>& changes);

/// Says what a commit to the workspace did, with `more` added to the JSON. Returns the exit status.
[[nodiscard]] int report_commit(const Console& console, const CommitReport& report,
                                const Json& more = Json::object());

/// Records a discard and then makes it. On a full state disk the discard comes first, to make room.
void discard_and_record(Console& console, const std::function<void()>& discard,
                        const std::function<void()>& record);

/// Repeats `attempt` until it succeeds, having said once what it is waiting for.
void wait_for(const std::string& what, const std::function<bool()>& attempt);

} // namespace agtsbx
