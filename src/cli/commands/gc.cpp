#include "cli/console.h"
#include "govern/records/retention.h"
#include "os/files.h"

namespace agtsbx {
namespace {

constexpr std::string_view gc_notes =
    R"(Removes the logs, artifacts and kept homes that are older than `retention` (30d). It keeps those of a
quarantined agent, and the whole audit chain.
)";

struct GcCommand : ConsoleCommand {
    std::optional<std::string> log_folder;
    bool dry_run = false;

    [[nodiscard]] CommandUsage usage() const override {
        return {.forms = {{{Term::options("[--log-dir DIR] [--dry-run]")}}}, .notes = gc_notes};
    }

    std::vector<Option> own_options() override {
        return {{"log-dir", 0, "DIR", "where the summaries are (also $AGTSBX_LOG_DIR)", set(log_folder),
                 value_is::folder()},
                {"dry-run", 0, "", "only says what it would remove", turn_on(dry_run)}};
    }

    int work(Console& console) override {
        console.expect(console.operands().empty());
        if (log_folder && !is_folder(*log_folder)) {
            throw InputError("--log-dir: there is no folder {}", *log_folder);
        }
        State& state = console.state();
        const Limit retention = state.config().retention_ms;
        const Timestamp cutoff =
            retention ? std::max<Timestamp>(timestamp_now() - static_cast<std::int64_t>(*retention), 0) : 0;
        const Garbage garbage = find_garbage(state, log_folder.value_or(console.host().own.logs), cutoff);
        if (const Strings left = dry_run ? Strings() : remove_garbage(state, garbage, cutoff);
            !left.empty()) {
            throw Error(Reason::host_error,
                        fmt::format("cannot remove {}, and {} more", left.front(), left.size() - 1));
        }
        console.answer({{"dry_run", dry_run},
                        {"before", iso_time(cutoff)},
                        {"logs", garbage.logs},
                        {"artifacts", garbage.artifacts},
                        {"homes", garbage.homes}},
                       fmt::format("{} what is from before {}: logs {}, artifacts {}, kept homes {}.\n",
                                   dry_run ? "Would remove" : "Removed", iso_time(cutoff),
                                   garbage.logs.size(), garbage.artifacts.size(), garbage.homes.size()));
        return 0;
    }
};

} // namespace

constexpr Subcommand gc_subcommand = {"gc", "removes old logs, artifacts and kept homes",
                                      make_command<GcCommand>};

} // namespace agtsbx
