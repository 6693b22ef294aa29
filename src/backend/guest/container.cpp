#include "backend/guest/container.h"

#include "base/escape.h"
#include "base/paths.h"
#include "base/units.h"
#include "os/resolve.h"

namespace agtsbx {
namespace {

std::optional<std::string> find_in_image(const Plan& plan, const std::string& name) {
    if (contains(name, '/')) {
        return exists(name) ? std::optional(name) : std::nullopt;
    }
    for (const std::string& folder : split(value_of(plan.environment, "PATH"), ":")) {
        if (std::string path = join_path(folder, name); access(path.c_str(), X_OK) == 0 && !is_folder(path)) {
            return path;
        }
    }
    return std::nullopt;
}

void add_variables_of_image(Plan& plan) {
    const Environment own = current_environment();
    for (const auto& [name, value] : own) {
        // Engines add the host's proxies unasked, passwords and all.
        if (!lowercase(name).ends_with("_proxy")) {
            plan.environment.emplace(name, value);
        }
    }
    if (std::string& path = plan.environment["PATH"]; path == plan.places.shims()) {
        path = join({path, value_of(own, "PATH")}, ":");
    }
}

/// The first number in whichever of the two files there is: of version 2, or of version 1.
std::optional<std::uint64_t> cgroup_figure(const char* file, const char* older_file,
                                           std::string_view label = "") {
    std::optional<std::string> text = peek_file(join_path("/sys/fs/cgroup", file));
    text = text ? text : peek_file(join_path("/sys/fs/cgroup", older_file));
    const Strings words = split(text.value_or(""), " \n");
    if (words.empty()) {
        return std::nullopt;
    }
    return label.empty() ? to_unsigned(words.front()) : labelled_number(text.value_or(""), label);
}

bool holds(Limit wanted, std::optional<std::uint64_t> figure) {
    return !wanted || (figure && *figure <= *wanted);
}

class ContainerCgroup : public Cgroup {
public:
    using Cgroup::Cgroup;

    [[nodiscard]] std::uint64_t memory_kills() const override {
        return abilities().memory
                   ? cgroup_figure("memory.events", "memory/memory.oom_control", "oom_kill ").value_or(0)
                   : 0;
    }

    [[nodiscard]] std::optional<std::uint64_t> peak_memory() const override {
        return abilities().all() ? cgroup_figure("memory.peak", "memory/memory.max_usage_in_bytes")
                                 : std::nullopt;
    }
};

} // namespace

std::optional<Ending> complete_from_image(Plan& plan) {
    add_variables_of_image(plan);
    for (const std::string& name : plan.exec.listed_names) {
        if (const std::optional<std::string> program = find_in_image(plan, name)) {
            plan.exec.listed_files.push_back(resolve(join_path(plan.places.start, *program)).path);
        }
    }
    for (Step& step : plan.steps) {
        const auto name = std::ranges::find_if(
            step.names, [&](const std::string& each) { return find_in_image(plan, each).has_value(); });
        if (name != step.names.end()) {
            step.program = find_in_image(plan, *name).value_or(*name);
            step.argv.front() = *name;
        } else if (!step.names.empty()) {
            return Ending{
                Outcome::setup_failed,
                exit_status::not_found,
                Reason::not_found,
                fmt::format("{}: command not found in the image {}", quote(step.program), plan.engine.image),
                {}};
        }
    }
    return std::nullopt;
}

std::unique_ptr<Cgroup> container_cgroup(const Limits& limits) {
    constexpr std::uint64_t microseconds_per_thousandth =
        100; // Of the usual period, which the engine is given.
    const Limit share = limits.cpu_thousandths.value;
    return std::make_unique<ContainerCgroup>(CgroupAbilities{
        holds(limits.memory_bytes.value, cgroup_figure("memory.max", "memory/memory.limit_in_bytes")),
        holds(share ? Limit(*share * microseconds_per_thousandth) : share,
              cgroup_figure("cpu.max", "cpu/cpu.cfs_quota_us")),
        holds(task_bound(limits), cgroup_figure("pids.max", "pids/pids.max")), ""});
}

rusage rusage_of(const Usage& usage) {
    rusage converted{};
    const auto microseconds = static_cast<long>(usage.cpu_seconds * 1e6);
    converted.ru_utime = {microseconds / 1'000'000, microseconds % 1'000'000};
    converted.ru_maxrss = static_cast<long>(usage.peak_memory_bytes / kib);
    return converted;
}

} // namespace agtsbx
