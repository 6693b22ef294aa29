// One libFuzzer binary for all targets. AGTSBX_FUZZ_TARGET picks one; without it, their names are printed.
// The target's seeds are written to the folder AGTSBX_FUZZ_SEEDS, if that is set.

#include "base/error.h"
#include "base/escape.h"
#include "fuzz/target.h"

#include <fstream>

namespace agtsbx::fuzz {
namespace {

bool (*chosen_target)(const std::string&) = nullptr;

Targets all_targets() {
    Targets all = value_targets();
    append(all, document_targets());
    append(all, filter_targets());
    append(all, gateway_targets());
    append(all, report_targets());
    append(all, live_targets());
    return all;
}

void sow(const Target& target, const char* folder) {
    const Strings seeds = target.seeds();
    for (std::size_t at = 0; at < seeds.size(); ++at) {
        const std::string& seed = seeds[at];
        expect_of([&] { return target.takes(seed); }, "the seed is taken: " + quote(seed));
        std::ofstream file(fmt::format("{}/seed-{}", folder, at));
        expect(static_cast<bool>(file << seed << std::flush), "the seed is written");
    }
}

void choose_target() {
    const Targets all = all_targets();
    const char* name = std::getenv("AGTSBX_FUZZ_TARGET");
    if (name == nullptr) {
        std::ranges::for_each(all, [](const Target& target) { std::puts(std::string(target.name).c_str()); });
        std::exit(0);
    }
    const auto found = std::ranges::find(all, std::string_view(name), &Target::name);
    expect(found != all.end(), "AGTSBX_FUZZ_TARGET names a target");
    chosen_target = found->takes;
    if (const char* folder = std::getenv("AGTSBX_FUZZ_SEEDS")) {
        sow(*found, folder);
    }
}

} // namespace
} // namespace agtsbx::fuzz

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
    agtsbx::fuzz::choose_target();
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
    try {
        agtsbx::fuzz::chosen_target({bytes, bytes + size});
    } catch (const agtsbx::SystemError& error) {
        agtsbx::fuzz::expect(false, fmt::format("no system call fails ({})", error.what()));
    } catch (const agtsbx::Error&) {
        return 0; // A refusal is a right answer.
    }
    return 0;
}
