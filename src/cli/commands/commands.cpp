#include "cli/commands/commands.h"

#include "base/format.h"

#include <array>

namespace agtsbx {
namespace {

constexpr std::array subcommands = {
    &start_subcommand,      &exec_subcommand,    &shell_subcommand,     &cp_subcommand,
    &logs_subcommand,       &stop_subcommand,    &doctor_subcommand,    &profile_subcommand,
    &why_subcommand,        &learn_subcommand,   &export_subcommand,    &stage_subcommand,
    &session_subcommand,    &saga_subcommand,    &serve_subcommand,     &token_subcommand,
    &mcp_subcommand,        &trust_subcommand,   &ps_subcommand,        &kill_subcommand,
    &quarantine_subcommand, &release_subcommand, &elevate_subcommand,   &attest_subcommand,
    &approvals_subcommand,  &approve_subcommand, &reject_subcommand,    &audit_subcommand,
    &stats_subcommand,      &gc_subcommand,      &completion_subcommand};

} // namespace

std::span<const Subcommand* const> all_subcommands() {
    return subcommands;
}

const Subcommand* find_subcommand(std::string_view name) {
    const auto* found = std::ranges::find(subcommands, name, &Subcommand::name);
    return found != subcommands.end() ? *found : name == run_subcommand.name ? &run_subcommand : nullptr;
}

std::string describe_subcommands() {
    std::string text = "\nSubcommands:\n";
    for (const Subcommand* subcommand : subcommands) {
        text += fmt::format("  {:<12} {}\n", subcommand->name, subcommand->summary);
    }
    return text;
}

} // namespace agtsbx
