#include "sandbox/protocol/guest_reports.h"

#include "base/json.h"

#include <csignal>
#include <sys/socket.h>

namespace agtsbx {
namespace {

int number_up_to(int most, const Json& field) {
    if (!field.is_number_unsigned() || field.get<std::uint64_t>() > static_cast<std::uint64_t>(most)) {
        throw InputError("a number is out of range");
    }
    return field.get<int>();
}

std::optional<Ending> take_report(const Json& fields, Recorder& recorder) {
    const auto text = [&](std::size_t at) { return fields.at(at).get<std::string>(); };
    if (text(0) == "ending") {
        const int status = number_up_to(UINT8_MAX, fields.at(2));
        return Ending{parse_enum<Outcome>(text(1)), status, parse_reason(text(3)), text(4),
                      status == exit_status::killed ? std::optional(SIGKILL) : std::nullopt};
    }
    if (text(0) == "exec") {
        recorder.record_exec(fields.at(1).get<Strings>());
    } else {
        const auto rule_kind =
            static_cast<Rule::Kind>(number_up_to(static_cast<int>(Rule::Kind::needs_approval), fields.at(6)));
        const auto sign =
            static_cast<Sign>(number_up_to(static_cast<int>(Sign::privilege_call), fields.at(8)));
        recorder.record({parse_enum<DenialKind>(text(1)),
                         text(2),
                         fields.at(3).get<Strings>(),
                         {text(4), text(5), rule_kind},
                         text(7),
                         1,
                         sign});
    }
    return std::nullopt;
}

} // namespace

std::string report_of(const Denial& denial) {
    constexpr std::size_t longest_text = 1024;
    return to_line({"denial", word_for(denial.kind), denial.subject.substr(0, longest_text),
                    shortened(denial.argv), denial.rule.source.substr(0, longest_text),
                    denial.rule.subject.substr(0, longest_text), denial.rule.kind,
                    denial.hint.substr(0, longest_text), denial.sign});
}

std::string report_of_exec(Strings argv) {
    return to_line(Json::array({"exec", shortened(std::move(argv))}));
}

std::string report_of(const Ending& ending) {
    return to_line(
        {"ending", word_for(ending.outcome), ending.exit_code, word_for(ending.reason), ending.message});
}

std::optional<Ending> take_guest_report(std::string_view report, Recorder& recorder) {
    const Ending garbled{Outcome::killed, exit_status::killed, Reason::init_lost,
                         "killed: the sandbox's guest sent nonsense", SIGKILL};
    try {
        return take_report(parse_json(report), recorder);
    } catch (const InputError&) {
        return garbled;
    } catch (const Json::exception&) {
        return garbled;
    }
}

std::optional<Ending> take_guest_reports(int socket, Recorder& recorder) {
    // More than the socket holds, yet a flood cannot hold up the supervisor.
    constexpr int most_at_once = 1024;
    std::string buffer(longest_report, 0);
    std::optional<Ending> ending;
    ssize_t size = 0;
    for (int count = 0;
         count < most_at_once && (size = recv(socket, buffer.data(), buffer.size(), MSG_DONTWAIT)) > 0;
         ++count) {
        std::optional<Ending> reported =
            take_guest_report({buffer.data(), static_cast<std::size_t>(size)}, recorder);
        if (reported && reported->reason == Reason::init_lost) {
            return reported;
        }
        ending = ending ? ending : reported;
    }
    return ending;
}

} // namespace agtsbx
