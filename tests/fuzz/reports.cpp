// What reaches the supervisor from the shim, a module guard, the gateway and an engine's guest.

#include "backend/guest/link.h"
#include "fuzz/target.h"
#include "gateway/reporter.h"
#include "os/log.h"
#include "payload/shim/protocol.h"
#include "sandbox/notify/handler.h"
#include "sandbox/protocol/guest_reports.h"
#include "sandbox/protocol/module_reports.h"

#include <sys/mman.h>
#include <sys/syscall.h>

namespace agtsbx::fuzz {
namespace {

using namespace std::string_literals;

class CheckingRecorder final : public Recorder {
public:
    void record(const Denial& denial) override {
        expect(is_printable(describe(denial)), "a denial is printable");
        expect(denial.sign >= Sign::none && denial.sign <= Sign::privilege_call, "a denial has a known sign");
        tally.add(denial);
        denials.push_back(denial);
    }
    std::string record_for_shim(const Denial& denial, std::optional<FileId> /*its_stream*/) override {
        record(denial);
        return Log::line(describe(denial));
    }
    void record_exec(Strings /*argv*/) override { ++execs; }

    DenialTally tally;
    std::vector<Denial> denials;
    int execs = 0;
};

/// The end to read from of a pipe that holds the bytes.
Fd pipe_with(std::string_view bytes) {
    auto [reading, writing] = make_pipe();
    expect(write_all(writing.get(), bytes), "a pipe takes the input");
    return std::move(reading);
}

/// Puts the bytes at the end of readable memory, so that a string without an end runs into a fault.
const char* before_a_fault(const std::string& bytes) {
    constexpr std::size_t room = 64U << 10U;
    static char* const end = [] {
        void* start = mmap(nullptr, 2 * room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        check(start == MAP_FAILED ? -1 : mprotect(start, room, PROT_READ | PROT_WRITE), "map memory");
        return static_cast<char*>(start) + room;
    }();
    const std::size_t size = std::min(bytes.size(), room);
    bytes.copy(end - size, size);
    return end - size;
}

/// The path and then each argument, with a NUL after each. This process stands in for the shim's.
bool takes_shim_report(const std::string& input) {
    static const Plan plan = [] {
        Plan denying;
        denying.exec.denied = {parse_command_rule("curl", "commands.deny", "")};
        return denying;
    }();
    const char* memory = before_a_fault(input);
    std::vector<const char*> argv;
    for (std::size_t at = 1; at < input.size(); ++at) {
        if (input[at - 1] == '\0') {
            argv.push_back(memory + at);
        }
    }
    argv.push_back(nullptr);
    std::string reply(2 * shim_reply_size, '\0');
    const auto address = [](const void* pointer) { return reinterpret_cast<std::uint64_t>(pointer); };
    const seccomp_data call{SYS_execveat,
                            0,
                            0,
                            {static_cast<std::uint64_t>(shim_report_marker), address(memory),
                             address(argv.data()), address(reply.data())}};
    CheckingRecorder recorder;
    const long length = SeccompNotifyHandler(plan, plan.exec, recorder)
                            .decide({0, static_cast<std::uint32_t>(getpid()), 0, call})
                            .value_or(-1);

    expect(recorder.denials.size() == 1, "each report is one denial");
    expect(length > 0 && length <= shim_reply_size &&
               reply.find_last_not_of('\0') + 1 == static_cast<std::size_t>(length),
           "the reply fits the shim's buffer");
    reply.resize(length);
    expect(reply.ends_with('\n') && is_printable(reply.substr(0, length - 1)),
           "the reply is one printable line");
    return recorder.denials.front().subject == "curl";
}

Strings shim_seeds() {
    std::string long_name;
    while (long_name.size() < 2 * shim_reply_size) {
        long_name += "caf\xc3\xa9";
    }
    return {"/usr/bin/curl\0curl\0-o\0it's\n\0"s, "curl\0"s + long_name + '\0'};
}

bool takes_module_reports(const std::string& input) {
    const ModuleGuard guard{Language::python, {{true, ""}, {"os"}, Strings{"json"}}};
    CheckingRecorder recorder;
    read_module_reports(pipe_with(input).get(), guard, recorder);
    for (const Denial& denial : recorder.denials) {
        expect(denial.subject != "json", "an allowed module is not recorded");
        expect(is_word(denial.subject, "_.-/@"), "the hint is safe to paste into a shell");
    }
    std::uint64_t counted = 0;
    for (const Denial& entry : recorder.tally.entries()) {
        counted += entry.count;
    }
    expect(counted == recorder.denials.size(), "the counts add up to the attempts");
    return counted > 0;
}

bool takes_gateway_report(const std::string& input) {
    const auto report = value_in<GatewayReport>(input);
    for (const GatewayReport::Text& field :
         {report.subject, report.rule_source, report.rule_subject, report.hint}) {
        const std::string text = GatewayReport::read(field);
        expect(text.size() <= field.size() && !contains(text, '\0'), "a text stays within its field");
    }
    expect(input.starts_with(GatewayReport::read(GatewayReport::text_from(input))),
           "a text is only ever cut");
    CheckingRecorder().record(
        {DenialKind::network,
         GatewayReport::read(report.subject),
         {},
         {GatewayReport::read(report.rule_source), GatewayReport::read(report.rule_subject)},
         GatewayReport::read(report.hint)});
    return true;
}

Strings gateway_report_seeds() {
    return {
        std::string(payload_of(GatewayReport{GatewayReport::Type::denial, GatewayReport::text_from("a.test"),
                                             GatewayReport::text_from(std::string(400, 'r'))}))};
}

bool is_understood(const std::string& report, CheckingRecorder& recorder) {
    const auto [near, far] = message_socket_pair();
    expect(write_all(far.get(), report), "a socket takes the report");
    const std::optional<Ending> ending = take_guest_reports(near.get(), recorder);
    expect(!ending || (ending->exit_code >= 0 && ending->exit_code <= 255), "an ending has an exit status");
    return !ending || ending->reason != Reason::init_lost;
}

bool takes_guest_report(const std::string& input) {
    CheckingRecorder honest;
    const Denial denial{DenialKind::command, input, split(input), {input, input}, input};
    expect(is_understood(report_of(denial), honest) && is_understood(report_of_exec(denial.argv), honest) &&
               honest.denials.size() == 1 && honest.execs == 1,
           "whatever a command is called, the guest can report it");
    CheckingRecorder recorder;
    return is_understood(input, recorder);
}

Strings guest_report_seeds() {
    return {report_of(Denial{DenialKind::syscall, "mount", {"a"}, "rule", "hint", 1, Sign::privilege_call}),
            report_of_exec({"ls", "-l"}),
            report_of(Ending{Outcome::killed, 137, Reason::process_limit, "killed", {}})};
}

/// All that a link hands on and writes to standard output when the bytes arrive in pieces of that size.
std::string heard_through_link(const std::string& bytes, std::size_t piece) {
    constexpr std::size_t longest_frame = 256;
    auto [incoming, from_guest] = make_pipe();
    auto [to_guest, outgoing] = make_pipe();
    auto [output, sink] = make_pipe();
    std::string heard;
    {
        GuestLink link(std::move(incoming), std::move(outgoing), longest_frame,
                       [&](GuestLink::Kind kind, std::string_view payload, std::uint32_t stream) {
                           expect(kind < GuestLink::Kind::data && payload.size() <= longest_frame,
                                  "only a frame of the user's, within the bound, is handed on");
                           heard += fmt::format("{} {} {} {}", static_cast<int>(kind), stream, payload.size(),
                                                payload);
                       });
        link.carry_to(STDOUT_FILENO, std::move(sink));
        for (std::size_t at = 0; at < bytes.size(); at += piece) {
            expect(write_all(from_guest.get(), bytes.substr(at, piece)), "a pipe takes the input");
            PollSet round;
            link.watch(round);
            round.wait();
        }
    }
    return heard + read_up_to(output.get(), bytes.size());
}

/// The first byte is the size of the pieces.
bool takes_guest_frames(const std::string& input) {
    if (input.empty()) {
        return false;
    }
    const std::string bytes = input.substr(1);
    const std::string whole = heard_through_link(bytes, bytes.size());
    expect_of(
        [&] { return heard_through_link(bytes, static_cast<unsigned char>(input.front()) + 1) == whole; },
        "frames mean the same however they are cut up");
    return !whole.empty();
}

Strings guest_frame_seeds() {
    using enum GuestLink::Kind;
    auto [written, outgoing] = make_pipe();
    {
        GuestLink guest({}, std::move(outgoing), 0, {});
        guest.send(report, "[]");
        guest.send(packet, "a command's", 7);
        guest.send(data, "output", STDOUT_FILENO);
        guest.send(taken, payload_of(std::size_t{9}));
        guest.send(not_wanted, "");
        guest.send(data_ends, "", STDOUT_FILENO);
    }
    return {"\4" + read_up_to(written.get(), 4096)};
}

} // namespace

Targets report_targets() {
    return {{"shim-report", takes_shim_report, shim_seeds},
            {"module-reports", takes_module_reports, [] { return Strings{"os\njson\n@a/b\nos\n"}; }},
            {"gateway-report", takes_gateway_report, gateway_report_seeds},
            {"guest-report", takes_guest_report, guest_report_seeds},
            {"guest-frames", takes_guest_frames, guest_frame_seeds}};
}

} // namespace agtsbx::fuzz
