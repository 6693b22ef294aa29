// What reaches a live sandbox's supervisor from a client or a context, and `cp` from inside.

#include "base/paths.h"
#include "control/sandbox_protocol.h"
#include "fuzz/target.h"
#include "live/context_protocol.h"
#include "live/files/archive.h"
#include "sandbox/protocol/monitor_packets.h"
#include "support/scratch.h"

#include <set>

namespace agtsbx::fuzz {
namespace {

using namespace std::string_literals;

/// Unlike split, it keeps empty parts.
Strings parts_between(std::string_view text, char separator) {
    Strings parts(1);
    for (const char letter : text) {
        if (letter == separator) {
            parts.emplace_back();
        } else {
            parts.back() += letter;
        }
    }
    return parts;
}

/// From "type|name,value,value|name". Most changes to an encoded packet only break its lengths.
Packet packet_spelled(std::string_view text) {
    const Strings fields = parts_between(text, '|');
    Packet packet(fields.front());
    for (std::size_t at = 1; at < fields.size(); ++at) {
        const Strings words = parts_between(fields[at], ',');
        packet.set_list(words.front(), {words.begin() + 1, words.end()});
    }
    return packet;
}

bool takes_control_packet(const std::string& input) {
    const std::optional<Packet> packet = Packet::decode(input);
    if (!packet) {
        return false;
    }
    const std::string bytes = packet->encode();
    expect(bytes.size() == input.size(), "no byte of a packet is passed over");
    expect(Packet::decode(bytes).value_or(Packet()).encode() == bytes, "a packet reads back the same");
    const std::optional<Packet> shorter = Packet::decode(input.substr(0, input.size() - 1));
    expect(!shorter, "a packet without its last byte is refused");
    return true;
}

Strings control_packet_seeds() {
    return {stop_request().encode(), logs_request("dev/1", true, 9).encode(),
            packet_spelled("exec|arguments,ls,,-l|detaches").encode()};
}

struct PlannedSandbox {
    Policy policy;
    Plan plan;
};

PlannedSandbox planned_sandbox() {
    const test::Scratch workspace;
    Host host;
    host.environment = {{"PATH", "/usr/bin:/bin"}};
    host.current_folder = workspace.path();
    host.home = "/nonexistent";
    host.executable = "/usr/bin/true";
    host.caller = {1234, 1234};
    host.most_open_files = 512;
    Request request;
    request.live_name = "dev";
    Policy policy = make_policy(request, find_agent_trust(request, {}));
    Plan plan = make_plan(policy, host, {});
    policy.request.secrets.emplace_back().variable = "TOKEN";
    return {std::move(policy), std::move(plan)};
}

void check_command_plan(const CommandPlan& command, const CommandRequest& request, const Plan& plan) {
    const auto has_nul = [](const std::string& text) { return contains(text, '\0'); };
    expect(!command.steps.empty(), "a command has a step");
    for (const Step& step : command.steps) {
        expect(!step.argv.empty() && !step.names.empty(), "a step names a program");
        expect(std::ranges::none_of(step.argv, has_nul), "the kernel gets all of each argument");
    }
    for (const auto& [name, value] : command.variables) {
        expect(!name.empty() && !contains(name, '=') && !has_nul(name + value), "a variable is well formed");
        expect(name != "TOKEN", "a secret keeps its placeholder");
        expect(name != "PATH" || value.starts_with(plan.places.shims() + ":"),
               "the shims come first on PATH");
    }
    for (const auto& [name, content] : command.files) {
        expect(is_word(name, "_.-") && !name.starts_with('.'), "a job's file stays in its folder");
    }
    expect(command.start_folder.starts_with('/') && !has_nul(command.start_folder), "it starts in a folder");
    const bool is_bounded =
        !request.detaches && !request.is_interactive_shell && request.file_operation.empty();
    expect(!is_bounded || command.timeout_ms.value_or(UINT64_MAX) <= plan.limits.timeout_ms.value.value_or(0),
           "a request only lowers the timeout");
    const std::string sent = run_packet(command).encode();
    expect_of(
        [&] { return run_packet(command_plan_in(Packet::decode(sent).value_or(Packet()))).encode() == sent; },
        "the monitor reads the plan that was made");
}

bool takes_command_request(const std::string& input) {
    static const PlannedSandbox sandbox = planned_sandbox();
    CommandRequest request = command_request_in(packet_spelled(input));
    const Packet sent = exec_request(request);
    expect_of([&] { return exec_request(command_request_in(sent)).encode() == sent.encode(); },
              "a request reads back the same");
    check_command_plan(make_command_plan(sandbox.policy, sandbox.plan, request, 1), request, sandbox.plan);
    return true;
}

Strings command_request_seeds() {
    return {"exec|arguments,ls,-l|workdir,../a|timeout,1.5s|input,text|keeps_input_open",
            "exec|arguments,env|variables,PATH=/a,TOKE=b,C",
            "exec|shell_string,cd /tmp|context,main|wants_json",
            "exec|code,print(1)|code_file,/a.py|context,main",
            "exec|code,1|code_file,-|language,node|arguments,a|detaches|timeout,unlimited",
            "exec|code,package main|code_file,/a.go",
            "exec|is_interactive_shell",
            "exec|file_operation,read,/tmp/a"};
}

/// The first byte is the number of descriptors that come with the packet.
bool takes_command_streams(const std::string& input) {
    if (input.empty()) {
        return false;
    }
    Packet packet = packet_spelled(input.substr(1));
    const int files = static_cast<unsigned char>(input.front()) % 5;
    std::generate_n(std::back_inserter(packet.files), files, open_null_device);
    const StreamSetup streams = take_streams(packet);
    for (std::size_t at = 0; at < streams.ways.size(); ++at) {
        expect((streams.ways.at(at) == StreamWay::pipe) == static_cast<bool>(streams.pipe_ends.at(at)),
               "each pipe has a descriptor, and nothing else has");
    }
    expect(std::ranges::count(streams.ways, StreamWay::pipe) == files, "each descriptor is used");
    expect(contains(streams.ways, StreamWay::terminal) == streams.terminal.has_value(),
           "a terminal is set up if a stream needs it");
    return true;
}

Strings command_stream_seeds() {
    return {"\0exec"s, "\1exec", "\2exec|streams,pipe,direct,pipe",
            "\0exec|streams,terminal,terminal,null|terminal_modes,abc|terminal_size,12345678"s};
}

bool takes_command_order(const std::string& input) {
    using enum Message::Type;
    const Message order = order_in(packet_spelled(input));
    expect(contains(std::array{signal_command, signal_group, terminate, freeze, thaw}, order.type),
           "a client gives only orders for its command");
    expect_of([&] { return order_in(order_packet(order)).type == order.type; },
              "an order is passed on as it is");
    return true;
}

/// Each entry beneath a folder, with what a write to it would change. A link's line starts with "link".
void describe_tree(int folder, const std::string& path, std::set<std::string>& lines) {
    for (const FolderEntry& entry : list_folder(".", folder)) {
        const std::string inner = path + "/" + entry.name;
        const FileStatus status = link_status_of(entry.name, folder).value_or(FileStatus{});
        lines.insert(entry.is_link
                         ? fmt::format("link {} {}", inner, read_link(entry.name, folder).value_or(""))
                         : fmt::format("{:o} {} {}/", status.st_mode,
                                       entry.is_folder ? "" : peek_file(entry.name, folder, 64).value_or(""),
                                       inner));
        if (entry.is_folder && !entry.is_link) {
            describe_tree(open_without_links(entry.name, O_RDONLY | O_DIRECTORY, folder).get(), inner, lines);
        }
    }
}

std::set<std::string> tree_at(const std::string& path) {
    std::set<std::string> lines;
    describe_tree(find_folder(path).get(), "", lines);
    return lines;
}

/// Each line is a packet, or after a "!" bytes as they are. Absolute paths are moved beneath `root`.
std::string archive_spelled(std::string_view text, const std::string& root) {
    std::string archive;
    for (std::string line : parts_between(text, '\n')) {
        if (line.starts_with('!')) {
            std::erase(line, '/');
            archive += line.substr(1);
            continue;
        }
        Packet entry = packet_spelled(line);
        for (const char* field : {"name", "target"}) {
            if (entry.text(field).starts_with('/')) {
                entry.set(field, root + entry.text(field));
            }
        }
        const std::string bytes = entry.encode();
        archive += std::string(payload_of(static_cast<std::uint32_t>(bytes.size()))) + bytes;
    }
    return archive;
}

bool unpacks(std::string_view archive, std::size_t piece, Unpacker&& unpacker) {
    try {
        for (std::size_t at = 0; at < archive.size(); at += piece) {
            unpacker.feed(archive.substr(at, piece));
        }
        expect(is_printable(unpacker.finish().value_or("")), "the note on what was left out is printable");
        return true;
    } catch (const Error& error) { // Also a SystemError: a name may be too long, or taken by a link.
        expect(is_printable(error.what()), "a refusal is printable");
        return false;
    }
}

/// The first byte says whether links are made, whether the top gets a name, and the size of the pieces.
bool takes_archive(const std::string& input) {
    // Even a faulty unpacker stays in the scratch folder, which is deeper than an input can climb.
    constexpr std::ptrdiff_t most_dots = 9;
    static const test::Scratch scratch;
    static const std::string root = parent_of(scratch.write("1/2/3/4/5/outside", "kept"));
    static const std::set<std::string> around = tree_at(scratch.path());
    if (input.empty() || std::ranges::count(input, '.') > most_dots) {
        return false;
    }
    const std::string destination = root + "/in";
    make_folders(destination, 0755);
    check(symlink(root.c_str(), (destination + "/to-folder").c_str()) |
              symlink("../outside", (destination + "/to-file").c_str()) |
              link((root + "/outside").c_str(), (destination + "/same-file").c_str()),
          "plant links");
    const std::set<std::string> planted = tree_at(destination);

    const unsigned choices = static_cast<unsigned char>(input.front());
    const UnpackRules rules{(choices & 1U) != 0,
                            [](const std::string& path) { return path.ends_with("/.git"); }};
    const bool is_whole =
        unpacks(archive_spelled(input.substr(1), root), 1 + choices / 4,
                {find_folder(destination), destination, (choices & 2U) != 0 ? "top" : "", rules});
    for (const std::string& line : tree_at(destination)) {
        expect(rules.makes_links || !line.starts_with("link") || planted.contains(line), "no link is made");
        expect(line.starts_with("link") || !line.ends_with("/.git/"), "nothing forbidden is made");
        expect(line.find("/.agtsbx-copy-") == std::string::npos || input.find("-copy-") != std::string::npos,
               "no half-written file is left");
    }
    expect(remove_tree(AT_FDCWD, destination), "the copy can be removed");
    expect(tree_at(scratch.path()) == around, "nothing is written outside the destination");
    return is_whole;
}

Strings archive_seeds() {
    const std::string file = "\ndata|offset,2|value,text\nclose|value,9\n";
    return {"\2file|executable" + file + "end",
            "\0folder\nfile|name,to-file"s + file + "file|name,same-file" + file +
                "link|name,l|target,/outside\nspecial|name,s\nfolder|name,.git\nfile|name,a" + file +
                "up\nup\nend",
            "\41folder\nlink|name,l|target,..\nfolder|name,d\nfile|name,l" + file + "up\nup\nend\n!",
            "\1folder\nlink|name,to-folder|target,/\nfolder|name,to-folder2\nup\nup\nend"};
}

struct MarkedStream {
    std::string output;
    std::string report;
    bool has_ended = false;
    bool operator==(const MarkedStream&) const = default;
};

MarkedStream marked_stream_in(std::string_view bytes, std::size_t piece) {
    MarkFinder finder("toto");
    std::string output;
    for (std::size_t at = 0; at < bytes.size(); at += piece) {
        output += finder.feed(bytes.substr(at, piece));
    }
    return {output, finder.report(), finder.has_ended()};
}

/// The first byte is the size of the pieces.
bool takes_context_output(const std::string& input) {
    if (input.empty()) {
        return false;
    }
    const std::string bytes = input.substr(1);
    const MarkedStream whole = marked_stream_in(bytes, bytes.size());
    expect(marked_stream_in(bytes, static_cast<unsigned char>(input.front()) + 1) == whole,
           "the output and the mark are the same however they are cut up");
    const std::string mark = "\0toto"s;
    const std::size_t start = bytes.find(mark);
    expect(whole.has_ended == (bytes.find('\n', start) != std::string::npos),
           "only a whole mark ends a command");
    expect(!whole.has_ended || std::string(whole.output).insert(start, mark + whole.report + '\n') == bytes,
           "only the mark is taken out");
    return whole.has_ended;
}

bool takes_context_report(const std::string& input) {
    const ContextReport report = parse_context_report(input);
    expect(report.status >= 0 && report.status <= 255, "a report has an exit status");
    for (const ContextValue& value : report.values) {
        expect(!value.is_picture || is_word(value.content, "+/="), "a picture is in base64");
    }
    return !report.lost_values;
}

} // namespace

Targets live_targets() {
    return {{"control-packet", takes_control_packet, control_packet_seeds},
            {"command-request", takes_command_request, command_request_seeds},
            {"command-streams", takes_command_streams, command_stream_seeds},
            {"command-order", takes_command_order,
             [] {
                 return Strings{"order|kind,signal_group|value,2", "order|kind,thaw"};
             }},
            {"archive", takes_archive, archive_seeds},
            {"context-output", takes_context_output, [] { return Strings{"\2a\0to\0\0toto0 []\nlater\0"s}; }},
            {"context-report", takes_context_report, [] {
                 return Strings{"3", R"(0 [{"text": "42"}, {"png": "iVBO+/=="}])"};
             }}};
}

} // namespace agtsbx::fuzz
