// What options and keys hold: quantities, rules and free text.

#include "base/units.h"
#include "fuzz/target.h"
#include "model/commands.h"
#include "model/network.h"

namespace agtsbx::fuzz {
namespace {

/// The first line, and the rest.
std::pair<std::string, std::string> cut_at_newline(const std::string& input) {
    const std::size_t end = input.find('\n');
    return {input.substr(0, end), end == std::string::npos ? "" : input.substr(end + 1)};
}

bool takes_quantity(const std::string& input) {
    bool is_taken = false;
    for (const auto& kind : {std::pair{&parse_size, &format_size},
                             {parse_duration, format_duration},
                             {parse_thousandths, format_thousandths},
                             {parse_count, format_count}}) {
        try {
            const std::uint64_t value = kind.first(input);
            expect_of([&] { return kind.first(kind.second(value)) == value; },
                      "what is printed is read back");
            is_taken = true;
        } catch (const InputError&) {
            continue; // It may be a quantity of another kind.
        }
    }
    return is_taken;
}

bool takes_text(const std::string& input) {
    const std::string safe = escape(input);
    expect(is_printable(safe) && is_utf8(safe), "escaped text is printable");
    expect(escape(safe) == safe, "escaping twice changes nothing");
    expect(is_printable(quote(input)), "a quotation is printable");
    expect(is_printable(command_line(split(input))), "a command line is printable");
    return true;
}

/// A rule, and on the next line a command to judge by it.
bool takes_command_rule(const std::string& input) {
    const auto [text, line] = cut_at_newline(input);
    const CommandRule rule = parse_command_rule(text, "commands.deny", "");
    CommandRules rules = {rule};
    const Strings own_words = split(text_of(rule));
    expect(judge_command(rules, {rule.name}, own_words).has_value(), "a rule denies what it spells");

    const Strings argv = split(line);
    if (const auto denial = judge_command(rules, {argv.empty() ? "" : argv.front()}, argv)) {
        expect(is_printable(describe(*denial)), "a denial is printable");
    }
    expect_of(
        [&] {
            lift_rule(rules, parse_command_rule(text_of(rule), "", ""));
            return rules.empty();
        },
        "a rule's own text lifts it");
    return true;
}

void check_network_hint(NetworkRules rules, const Destination& destination) {
    // One hint may be needed for the name, and another for the address behind it.
    for (int hints = 0; const auto denial = judge_connection(rules, destination, false); ++hints) {
        if (denial->hint.empty()) {
            expect(reach_of(destination.address) == Reach::nowhere, "a host that exists has a hint");
            return;
        }
        expect(hints < 2, "following the hints allows the connection");
        expect_of(
            [&] {
                rules.push_back(parse_network_rule(split(denial->hint, " '").back(), ""));
                return true;
            },
            "a hint is a rule");
    }
}

/// A rule, and on the next line a port, an address and perhaps a name to judge by it. Nothing is dialled.
bool takes_network_rule(const std::string& input) {
    const auto [text, line] = cut_at_newline(input);
    const NetworkRule rule =
        text.find('@') == std::string::npos ? parse_network_rule(text, "") : parse_secret(text).rule;
    expect_of(
        [&] {
            const NetworkRule again = parse_network_rule(rule.text, "");
            return again.kind == rule.kind && again.name == rule.name && again.ports == rule.ports &&
                   again.range.first == rule.range.first && again.range.prefix_bits == rule.range.prefix_bits;
        },
        "a rule's text is read back as the same rule");
    const std::string below = rule.kind == NetworkRule::Kind::subdomains ? "a." : "";
    expect(covers(rule, below + rule.name, rule.range.first), "a rule covers what it spells");

    const Strings words = split(line);
    const std::optional<Address> address = words.size() > 1 ? parse_address(words[1]) : std::nullopt;
    if (address) {
        expect(parse_address(text_of(*address)) == address, "an address is read back");
        const std::string name = normalise_host_name(words.back()).value_or("");
        expect(name.empty() || normalise_host_name(name) == name, "a normal name stays as it is");
        // No rule may name localhost, and the sandbox answers for it without the gateway.
        check_network_hint({rule}, {name == "localhost" ? "" : name, *address, parse_port(words[0])});
    }
    return true;
}

Strings quantity_seeds() {
    return {"512m", "1.5 GiB", "250ms", "30 days", ".25", "1048576t", "4096"};
}

Strings text_seeds() {
    return {"it's a\tline\n", "caf\xc3\xa9 \xe2\x80\xa8 \xf0\x9f\x98\x80 \x1b[2J \xff"};
}

Strings command_rule_seeds() {
    return {"git push\ngit -C dir push --force", "rm -rf\nbusybox rm -f -r x", "/usr/bin/curl\nld.so -a curl",
            "npm install --global\nnpm-install --global=yes"};
}

Strings network_rule_seeds() {
    return {"*.example.org:8443\n443 192.0.2.1 A.example.org.", "10.0.0.0/8\n80 10.1.2.3",
            "[2001:db8::/32]:22\n22 64:ff9b::7f00:1 a.test", "KEY@a.test\n443 ::1 a.test", "*\n22 fc00::1"};
}

} // namespace

Targets value_targets() {
    return {{"quantity", takes_quantity, quantity_seeds},
            {"text", takes_text, text_seeds},
            {"command-rule", takes_command_rule, command_rule_seeds},
            {"network-rule", takes_network_rule, network_rule_seeds}};
}

} // namespace agtsbx::fuzz
