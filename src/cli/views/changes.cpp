#include "cli/views/changes.h"

#include "base/units.h"
#include "run/dry_run.h"
#include "workspace/layer/disk.h"
#include "workspace/layer/patch.h"

#include <thread>

namespace agtsbx {
namespace {

/// A run wrote the patch's text, and could otherwise hide a part of it from whoever reads it.
std::string safe_for_terminal(std::string_view text) {
    std::string safe;
    for (std::size_t end = 0; !text.empty(); text.remove_prefix(std::min(end + 1, text.size()))) {
        end = std::min(text.find_first_of("\t\n"), text.size());
        safe += escape(text.substr(0, end));
        safe += text.substr(end, 1);
    }
    return safe;
}

std::string some_of(const Strings& paths) {
    constexpr std::size_t most = 10;
    const Strings first(paths.begin(),
                        paths.begin() + static_cast<std::ptrdiff_t>(std::min(paths.size(), most)));
    return join(first, ", ") + (paths.size() > most ? fmt::format(" and {} more", paths.size() - most) : "");
}

} // namespace

Changes changes_to_show(WorkLayer layer, const Host& host) {
    layer.protect(protected_paths_in(layer.workspace(), host));
    Changes changes = without_redundant(layer.changes());
    if (const Strings left_out = take_out_protected(changes, layer); !left_out.empty()) {
        Log().warning("not shown, because a commit leaves them out: " + join(shortened(left_out), ", "));
    }
    return changes;
}

void print_changes(const Console& console, const Changes& changes, const std::string& scratch) {
    if (console.wants_json()) {
        print(to_line(changes_json(changed_paths(changes))));
        return;
    }
    const Fd patch = make_patch(changes, scratch);
    const bool is_terminal = isatty(STDOUT_FILENO) != 0;
    for (std::string piece; !(piece = read_up_to(patch.get(), mib)).empty();) {
        print(is_terminal ? safe_for_terminal(piece) : piece);
    }
    const auto in_git = std::ranges::count_if(changes, is_within_git);
    if (in_git > 0) {
        Log().warning(
            fmt::format("a patch cannot hold the changes within .git ({}); --json lists them", in_git));
    }
    if (const Strings conflicts = changed_outside(changes); !conflicts.empty()) {
        Log().warning("also changed outside, which the patch would undo: " + some_of(conflicts));
    }
}

std::string change_lines(const std::vector<ChangedPath>& changes) {
    std::string text;
    for (const auto& [path, kind] : changes) {
        text += fmt::format("{:<9} {}\n", word_for(kind), escape(path));
    }
    return text.empty() ? "There was nothing to commit.\n" : text;
}

int report_commit(const Console& console, const CommitReport& report, const Json& more) {
    const bool is_made = report.conflicts.empty();
    const auto say = [](const Strings& paths, const std::string& what) {
        if (!paths.empty()) {
            Log().error(fmt::format("{}: {}", what, some_of(paths)));
        }
    };
    say(report.conflicts, report.interrupted.empty()
                              ? "nothing was committed, because these have also changed outside"
                              : fmt::format("nothing was committed, because an interrupted commit of {} has "
                                            "yet to write these",
                                            report.interrupted));
    say(report.left_out, "left out, because no run may write them");
    say(report.set_aside, "changed outside during the commit, and kept as");
    Json object = {{"ok", is_made},
                   {"changes", changes_json(report.applied)},
                   {"conflicts", report.conflicts},
                   {"left_out", report.left_out},
                   {"set_aside", report.set_aside}};
    object.update(more);
    console.answer(object, is_made ? change_lines(report.applied) : "");
    return is_made ? 0 : exit_status::negative_answer;
}

void discard_and_record(Console& console, const std::function<void()>& discard,
                        const std::function<void()>& record) {
    if (!is_disk_full(state_folder(console.host()))) {
        record();
        discard();
        return;
    }
    discard();
    try {
        record();
    } catch (const Error& error) {
        Log().warning(fmt::format("the discard is missing from the audit trail: {}", error.what()));
    }
}

void wait_for(const std::string& what, const std::function<bool()>& attempt) {
    for (int tries = 1; !attempt(); ++tries) {
        if (tries == 10) {
            Log().warning("waiting for " + what);
        }
        std::this_thread::sleep_for(Milliseconds(50));
    }
}

} // namespace agtsbx
