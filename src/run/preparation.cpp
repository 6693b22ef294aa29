#include "run/preparation.h"

#include "base/units.h"
#include "plan/named_paths.h"
#include "sandbox/supervisor/signals.h"

namespace agtsbx {

std::string read_code(const Request& request, const Host& host, const std::optional<Staging>& staging) {
    constexpr std::size_t largest_code = 16 * mib;
    const std::optional<std::string> file = completed(request.job).code_file;
    if (!file) {
        return "";
    }
    if (request.job.code) {
        return *request.job.code;
    }
    if (*file != "-") {
        const std::string path = resolve_named(*file, "--code", PathUse::run, request, host).path;
        const auto content = staging ? staged_content(staging->layers(), staging->workspace, path) : path;
        if (!content || (content != path && read_link(*content))) {
            throw InputError("cannot read --code {}: in {} it is missing, or a link", *file,
                             staging.value_or(Staging()).title);
        }
        return read_named_file(content == path ? *file : *content, "--code", largest_code);
    }
    std::string code = read_up_to(STDIN_FILENO, largest_code + 1);
    if (code.size() > largest_code) {
        throw InputError("--code from standard input is too large: the limit is {} MiB", largest_code / mib);
    }
    return code;
}

CodeScan scan_if_code(const Request& request, const std::string& code, const Config& config) {
    return request.job.code_file ? scan_code(code, config.scan) : CodeScan();
}

AgentTrust agent_trust_on(const Host& host, const Request& request, const std::optional<Agent>& agent,
                          const CodeScan& scan) {
    AgentTrust agent_trust = find_agent_trust(request, host.profile_search, host.config.trust, agent, scan);
    if (!agent_trust.ceilings.empty()) {
        agent_trust.caller = {host.current_folder, host.home, workspace_folder(request, host)};
    }
    return agent_trust;
}

std::pair<Plan, OwnedMounts> plan_with_mounts(const Policy& policy, Host host, const RunInputs& inputs) {
    Plan plan = make_plan(policy, host, inputs);
    if (std::optional<OwnedMounts> mounts = make_owned_mounts(plan)) {
        return {std::move(plan), std::move(*mounts)};
    }
    host.can_idmap = false;
    return {make_plan(policy, host, inputs), OwnedMounts()};
}

Host host_for(const Plan& plan, Host host) {
    host.can_idmap = plan.identity.idmapped || !plan.identity.switched;
    return host;
}

Ending ending_for(const std::exception& failure) {
    if (const auto* cancelled = dynamic_cast<const Cancelled*>(&failure)) {
        return cancelled->ending();
    }
    const auto* error = dynamic_cast<const Error*>(&failure);
    const std::string reason = error != nullptr ? error->reason() : "host_error";
    return {reason == "host_error" ? Outcome::setup_failed : Outcome::refused,
            exit_status::not_run,
            reason,
            failure.what(),
            {}};
}

} // namespace agtsbx
