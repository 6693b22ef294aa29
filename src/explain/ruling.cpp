#include "explain/ruling.h"

#include "base/paths.h"
#include "gateway/relay/dialer.h"

namespace agtsbx {
namespace {

Ruling ruling_for_denied(const Denial& denial, const Profile& rules) {
    for (const CommandRule& rule : rules.denied_commands) {
        if (denial_by(rule, {}).rule == denial.rule) {
            return {false, denial.rule, rule.origin};
        }
    }
    return {false, denial.rule, rules.only_fixed_by.empty() ? rules.only_origin : ""};
}

std::optional<Ruling> objection_to_interpreter(const std::string& program, const PlannedRun& run) {
    constexpr std::size_t longest_line = 256;
    const View& view = run.plan.view;
    const std::string start =
        peek_file(view.content_at(program).value_or(""), AT_FDCWD, longest_line).value_or("");
    Strings words = start.starts_with("#!") ? split(start.substr(2, start.find('\n') - 2)) : Strings();
    if (words.empty() || run.plan.backend.has_image) {
        return std::nullopt;
    }
    if (!view.has(view.resolve(join_path(run.plan.places.start, words.front())).path)) {
        return Ruling{false,
                      {"", fmt::format("its interpreter {} is not in the sandbox", words.front())},
                      "",
                      "",
                      false};
    }
    words.erase(words.begin(), words.begin() + (name_of(words.front()) == "env" && words.size() > 1 ? 1 : 0));
    const std::optional<Denial> denial = judge_command(run.plan.exec.denied, {name_of(words.front())}, words);
    return denial ? std::optional(ruling_for_denied(*denial, run.policy.rules())) : std::nullopt;
}

Ruling rule_on_command(const PlannedRun& run) {
    const Plan& plan = run.plan;
    const Profile& rules = run.policy.rules();
    if (plan.obstacle_denial) {
        return ruling_for_denied(*plan.obstacle_denial, rules);
    }
    if (plan.obstacle) {
        const std::string path = join_path(plan.places.start, plan.command.front());
        const Ruling file =
            contains(plan.command.front(), '/') ? rule_on_path(path, false, run) : Ruling{true, ""};
        return file.allowed ? Ruling{false, "the sandbox has no such program", "", "", false} : file;
    }
    const std::string program =
        plan.view.resolve(join_path(plan.places.start, plan.steps.back().program)).path;
    const std::optional<FileStatus> status = status_of(plan.view.content_at(program).value_or(""));
    if (status && (!S_ISREG(status->st_mode) || (status->st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) == 0)) {
        return {false, "it is not executable", "", "", false};
    }
    if (Ruling file = plan.backend.has_image ? Ruling{true, ""} : rule_on_path(program, false, run);
        !file.allowed) {
        return file;
    }
    if (std::optional<Ruling> objection = objection_to_interpreter(program, run)) {
        return *objection;
    }
    const std::string remark =
        !run.policy.approval_rule.empty() ? "once a person has approved it: " + run.policy.approval_rule
        : plan.exec.confined
            ? "only as the command itself: ring 3 starts no other program, but for a shell's tools"
            : "";
    return rules.only_commands ? Ruling{true, "commands.only", rules.only_origin, remark}
                               : Ruling{true, "no rule denies it", "", remark};
}

Ruling rule_on_connection(const Destination& to, const PlannedRun& run) {
    const NetworkPlan& network = run.plan.network;
    const std::string& origin = run.policy.rules().network.origin;
    if (network.mode == NetworkMode::host) {
        return {true, {"network.mode", "host"}, origin};
    }
    if (to.name.empty() ? is_loopback(to.address) : to.name == "localhost") {
        const bool is_offered = std::ranges::any_of(network.host_services, [&](const Destination& service) {
            return service.port == to.port && (!to.name.empty() || service.address == to.address);
        });
        return is_offered
                   ? Ruling{true, "it leads to the host's", "--host-port"}
                   : Ruling{false, "the sandbox has a loopback of its own", "",
                            network.loopback ? "a server inside the sandbox can be reached there" : ""};
    }
    if (network.mode == NetworkMode::none) {
        return {false, {"network.mode", "none"}, origin};
    }
    if (const std::optional<Denial> denial =
            to.name.empty() ? std::nullopt : judge_name(network.rules, to.name)) {
        return {false, denial->rule, origin};
    }
    Resolver resolver;
    const bool is_unknown = !to.name.empty() && resolver.look_up(to.name).addresses.empty();
    const GatewayReporter unused(-1);
    std::vector<Address> vetted;
    if (const std::optional<Denial> denial = Dialer(network, resolver, unused).judge(to, vetted)) {
        return {false, denial->rule, origin};
    }
    const auto rule = std::ranges::find_if(network.rules, [&](const NetworkRule& each) {
        return contains(each.ports, to.port) &&
               (covers(each, to.name, to.address) || (!vetted.empty() && covers(each, "", vetted.front())));
    });
    const NetworkRule& deciding = rule == network.rules.end() ? network.rules.front() : *rule;
    return {true,
            {"network.allow", deciding.text},
            deciding.origin,
            is_unknown ? "the name has no address now" : ""};
}

} // namespace

Ruling rule_on(const Act& act, const PlannedRun& run) {
    if (act.kind == Act::Kind::exec) {
        return rule_on_command(run);
    }
    return act.kind == Act::Kind::connect ? rule_on_connection(act.destination, run)
                                          : rule_on_path(act.path, act.kind == Act::Kind::write, run);
}

} // namespace agtsbx
