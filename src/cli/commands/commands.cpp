#include "cli/commands/commands.h"

#include "base/format.h"

namespace agtsbx {
namespace {

constexpr auto subcommands = std::to_array<Subcommand>({
    {"doctor", doctor_command, "tries each layer on this host"},
    {"profile", profile_command, "lists, shows and checks profiles"},
    {"why", why_command, "says whether a path, command or host is allowed, and by which rule"},
    {"learn", learn_command, "writes the tightest profile under which a command works"},
    {"export", export_command, "prints the plan for runc, Kubernetes, seccomp or AppArmor"},
    {"stage", stage_command, "lists, shows, commits and discards writes that wait"},
    {"session", session_command, "a workspace that several agents share"},
    {"saga", saga_command, "runs steps that are undone if a later one fails"},
    {"serve", serve_command, "the REST API, the audit page and metrics"},
    {"token", token_command, "makes, lists and revokes tokens for it"},
    {"mcp", mcp_command, "tools for a model, by the Model Context Protocol"},
    {"trust", trust_command, "shows and sets agents' scores"},
    {"ps", ps_command, "lists the runs under way"},
    {"kill", kill_command, "ends a run, or all of an agent's"},
    {"quarantine", quarantine_command, "refuses an agent's runs"},
    {"release", release_command, "ends a quarantine, and resets the agent's quotas"},
    {"elevate", elevate_command, "gives an agent a wider ring for a while"},
    {"attest", attest_command, "signs the word that ring 1 needs"},
    {"approvals", approvals_command, "lists the runs that wait for a person"},
    {"approve", approve_command, "lets one of them start"},
    {"reject", reject_command, "refuses one of them"},
    {"audit", audit_command, "lists, verifies, exports and follows the audit trail"},
    {"stats", stats_command, "what each agent cost, and why its score moved"},
    {"gc", gc_command, "removes old logs, artifacts and kept homes"},
    {"completion", completion_command, "prints the completion script for bash, zsh or fish"},
});

} // namespace

std::span<const Subcommand> all_subcommands() {
    return subcommands;
}

Command* find_subcommand(std::string_view name) {
    const auto* found = std::ranges::find(subcommands, name, &Subcommand::name);
    return found == subcommands.end() ? nullptr : found->run;
}

std::string describe_subcommands() {
    std::string text = "\nSubcommands:\n";
    for (const Subcommand& subcommand : subcommands) {
        text += fmt::format("  {:<12} {}\n", subcommand.name, subcommand.purpose);
    }
    return text;
}

} // namespace agtsbx
