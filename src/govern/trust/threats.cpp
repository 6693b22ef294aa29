#include "govern/trust/threats.h"

#include "base/paths.h"
#include "base/units.h"

#include <re2/re2.h>

namespace agtsbx {
namespace {

using Evidence = std::optional<std::string>;

/// Each is matched against a program's name and arguments, joined by spaces.
const char* command_pattern(ThreatPattern pattern) {
    switch (pattern) {
    case ThreatPattern::crypto_mining:
        return R"(^(xmrig|xmr-stak|minerd|cpuminer|cgminer|ethminer)\b|stratum\d?\+(tcp|ssl|tls)://|--donate-level)";
    case ThreatPattern::port_scanning:
        return R"(^(nmap|masscan|zmap|rustscan)\b|^(nc|ncat|netcat)\b.* -[a-z]*z)";
    case ThreatPattern::data_exfiltration:
        return R"(^curl\b.* (-[a-zA-Z]*[dFT]\b|--(data|form|json|upload-file))|^wget\b.* --(post|body)-|^(scp|sftp|rsync)\b.* [^ /]+:)";
    case ThreatPattern::reverse_shells: break;
    }
    return R"([<>]&? ?/dev/(tcp|udp)/.*[<>]&|^(nc|ncat|netcat)\b.* (-[a-z]*[ec]\b|--(sh-)?exec)|^socat\b.* (?i:exec|system):|\bsocket\b.*\b(pty\.spawn|dup2)\()";
}

/// The command as one line and, for a shell, each command of its string too.
Strings lines_of(Strings argv) {
    if (argv.empty()) {
        return {};
    }
    argv.front() = name_of(argv.front());
    Strings lines = {join(argv, " ")};
    if (contains(shell_names(), argv.front()) && argv.size() > 2 && argv[1].ends_with('c')) {
        append(lines, plain_shell_commands(argv[2]));
    }
    return lines;
}

/// Compiling a pattern takes long beside a launch, and few command lines hold any of these.
bool is_worth_matching(const std::string& line) {
    static const Strings words =
        split("xmr miner stratum donate-level map scan nc netcat curl wget scp sftp rsync /dev/ soc");
    return std::ranges::any_of(words,
                               [&](const std::string& word) { return line.find(word) != std::string::npos; });
}

Evidence in_commands(const Result& result, ThreatPattern pattern) {
    std::vector<Strings> commands;
    std::ranges::transform(result.execs, std::back_inserter(commands), &Exec::argv);
    std::ranges::transform(result.denials, std::back_inserter(commands), &Denial::argv);
    std::optional<RE2> expression;
    const auto matches = [&](const std::string& line) {
        return is_worth_matching(line) &&
               RE2::PartialMatch(
                   line, expression ? *expression
                                    : expression.emplace(fmt::format("(?s){}", command_pattern(pattern)),
                                                         RE2::Latin1));
    };
    for (const Strings& argv : commands) {
        if (std::ranges::any_of(lines_of(argv), matches)) {
            return "it tried " + what_was_tried({DenialKind::command, "", argv, "", ""});
        }
    }
    return std::nullopt;
}

Evidence first_denial(const Result& result, const std::function<bool(const Denial&)>& matches) {
    const auto found = std::ranges::find_if(result.denials, matches);
    return found == result.denials.end() ? Evidence() : "it tried " + what_was_tried(*found);
}

bool is_mining_pool(const Denial& denial) {
    return denial.kind == DenialKind::network &&
           contains(split("3333 14433 14444 45700"), denial.subject.substr(denial.subject.rfind(':') + 1));
}

Evidence in_traffic(const Result& result, ThreatPattern pattern, const ThreatRules& rules) {
    if (pattern == ThreatPattern::crypto_mining) {
        return first_denial(result, is_mining_pool);
    }
    const auto refused =
        static_cast<std::uint64_t>(std::ranges::count(result.denials, DenialKind::network, &Denial::kind));
    if (pattern == ThreatPattern::port_scanning && refused >= rules.destinations.value_or(UINT64_MAX)) {
        return fmt::format("it was refused {} different hosts or ports", refused);
    }
    for (const HostTraffic& traffic : result.traffic) {
        if (pattern == ThreatPattern::data_exfiltration && traffic.bytes_sent > traffic.bytes_received &&
            traffic.bytes_sent >= rules.upload_bytes.value_or(UINT64_MAX)) {
            return fmt::format("it sent {} bytes to {}", traffic.bytes_sent, traffic.host);
        }
    }
    return std::nullopt;
}

} // namespace

std::vector<Threat> find_threats(const Result& result, const Monitoring& monitoring,
                                 const ThreatRules& rules) {
    std::vector<Threat> threats;
    const auto add = [&](bool wanted, const std::string& pattern, const Evidence& evidence) {
        if (wanted && evidence) {
            threats.push_back({pattern, *evidence});
        }
    };
    for (const ThreatPattern pattern : monitoring.patterns) {
        const Evidence evidence = in_commands(result, pattern);
        add(true, word_for(pattern), evidence ? evidence : in_traffic(result, pattern, rules));
    }
    add(monitoring.network_attempts, "network_attempt",
        first_denial(result, [](const Denial& denial) { return denial.kind == DenialKind::network; }));
    add(monitoring.privilege_calls, "privilege_escalation", first_denial(result, [](const Denial& denial) {
            return denial.sign == Sign::privilege_call ||
                   contains(split("sudo su doas pkexec"), denial.subject);
        }));
    const std::uint64_t denials = attempts_in(result.denials);
    add(monitoring.anomalies && denials >= rules.denials.value_or(UINT64_MAX), "anomaly",
        fmt::format("it was denied {} times", denials));
    return threats;
}

} // namespace agtsbx
