#include "govern/trust/elevation.h"
#include "base/random.h"
#include "base/units.h"
#include "cli/console.h"
#include "govern/trust/agents.h"
#include "govern/trust/attestation.h"

namespace agtsbx {
namespace {

int revoke(Console& console, const std::string& id) {
    bool was_elevated = false;
    console.state().change([&] { was_elevated = end_elevation(console.state(), {id}); });
    if (!was_elevated) {
        return console.decline(Reason::not_elevated, id + " is not elevated");
    }
    console.answer({{"ok", true}, {"agent_id", id}}, fmt::format("The elevation of {} has ended.\n", id));
    return 0;
}

constexpr std::string_view elevate_notes =
    R"(Gives an agent a wider ring for a while. A run ends when the elevation that it rests on does.
Exits with 1 if the request is refused.
)";

struct ElevateCommand : ConsoleCommand {
    ElevationRequest request;
    std::optional<int> ring;
    bool revokes = false;

    [[nodiscard]] CommandUsage usage() const override {
        return {.forms = {{{Term::operand("ID"),
                            Term::options("--ring N --reason TEXT [--ttl TIME] [--attestation FILE]")}},
                          {{Term::operand("ID"), Term::options("--revoke")}}},
                .notes = elevate_notes};
    }

    std::vector<Option> own_options() override {
        return {{"ring", 0, "1|2", "the ring; 1 needs an attestation",
                 [&](Text text) { ring = static_cast<int>(parse_choice(text, "0 1 2")); },
                 value_is::one_of("1 2")},
                {"reason", 0, "TEXT", "why, for the record",
                 [&](Text text) { request.reason = parse_remark(text); }},
                {"ttl", 0, "TIME", "for how long (elevation.ttl, 5m)",
                 [&](Text text) { request.duration_ms = parse_period(text); }},
                {"attestation", 0, "FILE", "what `agtsbx attest` printed",
                 [&](Text file) { request.attestation = read_named_file(file, "the file", 64 * kib); },
                 value_is::file()},
                {"revoke", 0, "", "ends the elevation now", turn_on(revokes)}};
    }

    int work(Console& console) override {
        request.agent_id = parse_agent_id(console.operand());
        if (revokes) {
            console.expect(!ring && request.reason.empty() && !request.duration_ms && !request.attestation);
            return revoke(console, request.agent_id);
        }
        console.expect(ring && !request.reason.empty());
        request.ring = ring.value_or(0);
        const std::string until = iso_time(elevate(console.state(), request).until);
        console.answer(
            {{"ok", true}, {"agent_id", request.agent_id}, {"ring", request.ring}, {"until", until}},
            fmt::format("{} has ring {} until {}.\n", request.agent_id, request.ring, until));
        return 0;
    }
};

struct AttestCommand : ConsoleCommand {
    std::optional<std::string> key;
    std::optional<std::string> new_key;
    std::optional<int> ring;
    std::optional<std::int64_t> duration;

    [[nodiscard]] CommandUsage usage() const override {
        return {
            .forms = {{{Term::operand("ID"), Term::options("--key FILE [--ring N] [--ttl TIME]")},
                       "prints an attestation for `agtsbx elevate`"},
                      {{Term::options("--new-key FILE")}, "makes FILE, and FILE.pub for elevation.keys"}}};
    }

    std::vector<Option> own_options() override {
        return {{"key", 0, "FILE", "the private key", set(key), value_is::file()},
                {"ring", 0, "1|2", "the ring (default: 1)",
                 [&](Text text) { ring = static_cast<int>(parse_choice(text, "1 2") + 1); },
                 value_is::one_of("1 2")},
                {"ttl", 0, "TIME", "when it expires, and any elevation with it (elevation.max_ttl, 1h)",
                 [&](Text text) { duration = parse_period(text); }},
                {"new-key", 0, "FILE", "makes an Ed25519 key", set(new_key), value_is::file()}};
    }

    int work(Console& console) override {
        if (new_key) {
            console.expect(console.operands().empty() && !key && !ring && !duration);
            make_attestation_key(*new_key);
            console.answer(
                {{"private_key", *new_key}, {"public_key", *new_key + ".pub"}},
                escape(fmt::format("Add {0}.pub to elevation.keys, and keep {0} where no agent can read it.",
                                   *new_key)) +
                    "\n");
            return 0;
        }
        console.expect(key.has_value());
        const Attestation attestation{
            parse_agent_id(console.operand()), ring.value_or(1),
            timestamp_now() + duration.value_or(console.host().config.elevation.longest_ms), random_id()};
        const std::string line = sign_attestation(attestation, key.value_or(""));
        console.answer({{"attestation", line}, {"expires", iso_time(attestation.expires)}}, line + "\n");
        return 0;
    }
};

} // namespace

constexpr Subcommand elevate_subcommand = {"elevate", "gives an agent a wider ring for a while",
                                           make_command<ElevateCommand>};
constexpr Subcommand attest_subcommand = {"attest", "signs the word that ring 1 needs",
                                          make_command<AttestCommand>};

} // namespace agtsbx
