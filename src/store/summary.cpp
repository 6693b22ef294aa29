#include "store/summary.h"

#include "base/paths.h"
#include "base/units.h"
#include "os/files.h"

#include <cmath>

namespace agtsbx {
namespace {

constexpr int format_version = 1;
constexpr const char* rule = "=================================";

std::string level_word(const Result& result) {
    return result.level ? word_for(*result.level) : "-";
}

std::string file_name(const Result& result, WallTime time) {
    return fmt::format("{}-risk_{}_{}.log", level_word(result), id_in_file_names(result.agent_id),
                       format_utc(time, "%Y%m%d_%H%M%S_", 6));
}

std::string denial_lines(const std::vector<Denial>& denials) {
    std::string text;
    for (const Denial& denial : denials) {
        text += fmt::format("Denied: {} {} (count {}; {}){}{}\n", word_for(denial.kind),
                            escape(denial.subject), denial.count, escape(denial.rule.text()),
                            denial.argv.empty() ? "" : ": ", command_line(denial.argv));
    }
    return text;
}

/// Each line gets a margin, so that the command cannot write one that looks like the summary's own.
std::string output_lines(const char* title, const CapturedOutput& output) {
    std::string text =
        output.bytes.empty() ? "" : fmt::format("{}{}:\n", title, output.truncated ? " (cut)" : "");
    for (std::string_view rest = output.bytes; !rest.empty();) {
        const std::size_t end = std::min(rest.find('\n'), rest.size());
        text += "| " + escape(rest.substr(0, end)) + "\n";
        rest.remove_prefix(std::min(end + 1, rest.size()));
    }
    return text;
}

} // namespace

std::string id_in_file_names(const std::string& agent_id) {
    constexpr std::size_t longest = 64;
    return agent_id.substr(0, longest);
}

SummaryFile::SummaryFile(const std::string& folder, const Result& result) {
    // Another run of the same agent may start in the same microsecond.
    for (WallTime time = result.started_at; !file_; time += std::chrono::microseconds(1)) {
        path_ = join_path(folder, file_name(result, time));
        file_ = Fd(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
        check(file_ || errno == EEXIST ? 0 : -1, "write the summary in {}", folder);
    }
    const std::string header = fmt::format("agtsbx log, format {}\nRun {} started {} UTC\n", format_version,
                                           result.run_id, format_utc(result.started_at, "%Y-%m-%d %H:%M:%S"));
    if (!write_all(file_.get(), header)) {
        const int error = errno;
        unlink(path_.c_str());
        throw SystemError(error, "write the summary in " + folder);
    }
}

void SummaryFile::finish(const Result& result, bool with_output) const {
    std::string text = denial_lines(result.denials);
    for (const Exec& exec : result.execs) {
        text += fmt::format("Started (count {}): {}\n", exec.count, command_line(exec.argv));
    }
    for (const Threat& threat : result.threats) {
        text += fmt::format("Threat: {}: {}\n", threat.pattern, escape(threat.evidence));
    }
    for (const ProtectionGap& gap : result.protection_gaps) {
        text += fmt::format("Unprotected {} (count {}; {}): {}\n",
                            gap.is_restored ? "for a moment" : "until the end", gap.count, escape(gap.rule),
                            escape(gap.path));
    }
    for (const HostTraffic& traffic : result.traffic) {
        text += fmt::format("Contacted: {} port {} (connections {}; bytes sent {}, received {})\n",
                            escape(traffic.host), traffic.port, traffic.connections, traffic.bytes_sent,
                            traffic.bytes_received);
    }
    if (with_output) {
        text += output_lines("Output", result.standard_output) +
                output_lines("Error output", result.standard_error);
    }
    text += join(summary_block(result), "\n") + "\n";
    check(write_all(file_.get(), text) ? 0 : -1, "finish the summary {}", path_);
}

Strings summary_block(const Result& result) {
    const Ending& ending = result.ending;
    const std::uint64_t denials = attempts_in(result.denials);
    // No quota bounds how often a request is refused, so it must not be able to fill the disk.
    const bool has_run = !result.layers.empty() && ending.outcome != Outcome::setup_failed;
    Strings lines = {
        rule,
        "Execution Summary",
        rule,
        "Agent ID: " + result.agent_id,
        "Risk Level: " + level_word(result),
        "Language: " + (result.job.language ? word_for(*result.job.language) : "-"),
        "Code File: " + escape(result.job.code_file.value_or("-")),
        fmt::format("Exit Code: {}", ending.exit_code),
        fmt::format("Duration: {}s", std::lround(result.usage.wall_seconds)),
        "Timestamp: " + format_utc(result.started_at, "%Y-%m-%d %H:%M:%S"),
        "Ring: " + (result.ring ? std::to_string(number_of(*result.ring)) : "-"),
        "Command: " + (result.command.empty() && !result.sandbox.empty()
                           ? "(the live sandbox " + result.sandbox + ")"
                           : command_line(has_run ? result.command : shortened(result.command))),
        "Outcome: " + word_for(ending.outcome) +
            (ending.reason == Reason::none ? "" : " (" + word_for(ending.reason) + ")"),
    };
    if (!ending.message.empty()) {
        lines.push_back("Cause: " + escape(ending.message));
    }
    lines.push_back(fmt::format("Denials: {}", denials));
    lines.push_back(fmt::format("Usage: {:.3f}s wall, {:.3f}s CPU, {:.1f} MiB at the peak",
                                result.usage.wall_seconds, result.usage.cpu_seconds,
                                static_cast<double>(result.usage.peak_memory_bytes) / mib));
    lines.emplace_back(rule);
    return lines;
}

} // namespace agtsbx
