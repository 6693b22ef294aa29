#include "model/code_scan.h"

#include "base/digest.h"

#include <re2/re2.h>

namespace agtsbx {
namespace {

/// Bytes and not characters, so that code in any encoding is read to its end.
RE2::Options byte_options() {
    RE2::Options options(RE2::Latin1);
    options.set_log_errors(false);
    return options;
}

std::vector<std::size_t> matching_lines(std::string_view code, const std::string& pattern) {
    constexpr std::size_t most_lines = 10;
    const RE2 expression("(?m)" + pattern, byte_options());
    std::vector<std::size_t> lines;
    re2::StringPiece match;
    for (std::size_t at = 0;
         at < code.size() && lines.size() < most_lines &&
         expression.Match({code.data(), code.size()}, at, code.size(), RE2::UNANCHORED, &match, 1);) {
        const auto start = static_cast<std::size_t>(match.data() - code.data());
        const auto passed = static_cast<std::size_t>(std::ranges::count(code.substr(at, start - at), '\n'));
        lines.push_back((lines.empty() ? 0 : lines.back()) + passed + 1);
        at = std::min(code.find('\n', start), code.size()) + 1;
    }
    return lines;
}

} // namespace

ScanCategories built_in_scan_categories() {
    return {
        {"network",
         {Score{200},
          {R"(\b(socket|requests|urllib3?|httpx|aiohttp|axios|TcpStream)\b|\bhttp\.client\b|\bfetch\s*\()",
           R"(\b(curl|wget|ncat|netcat)\b|/dev/(tcp|udp)/|["'](node:)?(net|https?|dgram|tls|net/http)["'])"}}},
        {"file_operations",
         {Score{100},
          {R"(\bopen\s*\(|\b(shutil|rmtree|unlink|write_text|write_bytes|std::fs)\b|\brm\s+-)",
           R"(\bos\.(remove|Remove|Open|Create|ReadFile|WriteFile)|["'](node:)?fs(/promises)?["'])"}}},
        {"code_execution",
         {Score{300},
          {R"((^|[^.\w\n])(eval|exec|compile|__import__|Function)\s*\(|\beval\s+["'$])",
           R"(\b(subprocess|child_process|os/exec|process::Command)\b|\bos\.(system|popen|exec|spawn))"}}},
        {"sensitive_data",
         {Score{200},
          {R"((?i)passw(or)?d|secret|api[_-]?key|private[_ -]?key|(access|auth|api)[_-]?token|credential)",
           R"(/etc/shadow|\.ssh/|\.aws/)"}}},
    };
}

void check_scan_pattern(const std::string& pattern) {
    const RE2 expression(pattern, byte_options());
    if (!expression.ok()) {
        throw InputError("{} is not an RE2 pattern: {}", quote(pattern), expression.error());
    }
    if (RE2::PartialMatch("", expression)) {
        throw InputError("{} matches all code, even none", quote(pattern));
    }
}

CodeScan scan_code(std::string_view code, const ScanCategories& categories) {
    CodeScan scan{sha256(code), {}, {}};
    std::string text(code);
    std::erase(text, '\r'); // So that "$" matches where lines end in CRLF.
    for (const auto& [name, category] : categories) {
        const std::size_t found_before = scan.findings.size();
        for (const std::string& pattern : category.patterns) {
            for (const std::size_t line : matching_lines(text, pattern)) {
                scan.findings.push_back({name, line, pattern});
            }
        }
        scan.penalty.thousandths += scan.findings.size() > found_before ? category.penalty.thousandths : 0;
    }
    std::ranges::stable_sort(scan.findings, {}, &ScanFinding::line);
    return scan;
}

} // namespace agtsbx
