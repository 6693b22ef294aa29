#include "saga/api_call.h"

#include "base/units.h"
#include "os/program.h"

namespace agtsbx {

std::string parse_base_url(const std::string& text) {
    const std::size_t host = text.starts_with("http://") ? 7 : text.starts_with("https://") ? 8 : text.size();
    if (host >= text.size() || text[host] == '/' || !is_word(text, "-._~%:/[]")) {
        throw InputError("{} is not a URL such as https://ops.example.org/v1, without a password or a query",
                         quote(text));
    }
    return text.substr(0, text.find_last_not_of('/') + 1);
}

HostTask host_task_for(const ApiCall& call) {
    return [call](const std::function<void(PollSet&)>& watch) -> Ending {
        const Fd body = memory_file(call.body);
        const Fd answer = memory_file();
        const Fd errors = memory_file();
        // It has a time limit of its own too, in case agtsbx is killed.
        const std::string seconds =
            format_thousandths(static_cast<std::uint64_t>(call.timeout.count()) + 1000);
        HostProgram curl({"curl", "--disable", "--silent", "--show-error", "--globoff", "--max-time", seconds,
                          "--output", "/dev/null", "--write-out", "%{http_code}", "--header",
                          "Content-Type: application/json", "--header",
                          "Idempotency-Key: " + call.idempotency_key, "--data-binary", "@-", "--url",
                          call.url},
                         {body.get(), answer.get(), errors.get(),
                          "ALL_PROXY all_proxy HTTPS_PROXY https_proxy http_proxy NO_PROXY no_proxy "
                          "SSL_CERT_FILE SSL_CERT_DIR "
                          "CURL_CA_BUNDLE"});
        const std::optional<int> status = curl.wait(Clock::now() + call.timeout, watch);
        if (!status) {
            return {
                Outcome::timeout,
                exit_status::timed_out,
                Reason::wall_time,
                fmt::format("POST {} timed out after {}", call.url, format_duration(call.timeout.count())),
                {}};
        }
        const std::string code = content_of(answer, kib);
        if (*status == 0 && code.starts_with('2')) {
            return {Outcome::exited, 0, Reason::none, "", {}};
        }
        const std::string complaint = content_of(errors, kib);
        return {Outcome::exited,
                1,
                Reason::none,
                fmt::format("POST {} failed: {}", call.url,
                            *status == 0 ? "status " + code : std::string(trim(complaint))),
                {}};
    };
}

} // namespace agtsbx
