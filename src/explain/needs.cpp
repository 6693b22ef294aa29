#include "explain/needs.h"

#include "base/escape.h"
#include "base/paths.h"
#include "base/units.h"
#include "plan/named_paths.h"

#include <bit>

namespace agtsbx {
namespace {

using Folders = std::set<std::string>;

Folders outermost(const Folders& folders) {
    Folders outer;
    for (const std::string& folder : folders) {
        std::string above = folder;
        while (above != "/" && !folders.contains(above = parent_of(above))) {
        }
        if (above == folder || !folders.contains(above)) {
            outer.insert(folder);
        }
    }
    return outer;
}

/// Takes the deepest to their parents until only `few` are left, and each can be written in a profile.
Folders folded(Folders folders, std::size_t few) {
    const auto depth_of = [](const std::string& path) {
        return escape(path) == path ? std::ranges::count(path, '/') : PTRDIFF_MAX;
    };
    for (folders = outermost(folders); !folders.empty();) {
        const std::ptrdiff_t deepest = depth_of(std::ranges::max(folders, {}, depth_of));
        if (folders.size() <= few && deepest != PTRDIFF_MAX) {
            break;
        }
        Folders fewer;
        for (const std::string& folder : folders) {
            fewer.insert(depth_of(folder) == deepest ? parent_of(folder) : folder);
        }
        folders = outermost(fewer);
    }
    return folders;
}

/// The folders that were used in one of the host's mounts.
struct MountUse {
    Folders read;
    Folders written;
};

class NeedsFinder {
public:
    explicit NeedsFinder(const PlannedRun& run) : run_(run), view_(run.plan.view) {
        for (const std::vector<NamedPath>* paths : {&run.policy.request.paths, &run.policy.rules().paths}) {
            for (const NamedPath& path : *paths) {
                if (path.destination.empty()) {
                    named_.push_back(
                        resolve_named(path.source, path.origin, PathUse::read, run.policy.request, run.host)
                            .path);
                }
            }
        }
    }

    void take_paths(const Footprint& footprint) {
        Folders passed_through;
        for (const auto& [path, kind] : footprint.paths) {
            for (std::string at = parent_of(normalise(path)); passed_through.insert(at).second;
                 at = parent_of(at)) {
            }
        }
        for (const auto& [path, kind] : footprint.paths) {
            const Resolution resolution = view_.resolve(path);
            for (const Link& link : resolution.links) {
                take_use(link.path, false, false);
            }
            // Runtimes look at each folder on the way to a file, and at the one that they start in.
            const bool is_on_the_way =
                passed_through.contains(resolution.path) || resolution.path == run_.plan.places.start;
            if (kind != TracedAccess::Kind::look || !is_on_the_way) {
                // Python does without its cache, and it would make each source folder writable.
                take_use(resolution.path,
                         kind == TracedAccess::Kind::write && !contains(split(path, "/"), "__pycache__"),
                         is_folder(view_.content_at(resolution.path).value_or("")));
            }
        }
        // Connecting to one is not traced.
        for (const std::string& path : named_) {
            if (const Node* node = view_.find(path); node != nullptr && S_ISSOCK(node->status.st_mode)) {
                take_use(path, node->writable, false);
            }
        }
    }

    void take_program(const std::string& path) {
        const std::string file = view_.resolve(path).path;
        const auto* provider = view_.provider_of(file);
        if (provider == nullptr || provider->second.kind == Node::Kind::shim || is_within(file, "/proc")) {
            return;
        }
        const Node& mount = provider->second;
        const std::string& workspace = run_.plan.places.workspace;
        if (const std::optional<std::string> name = name_on_path(path, file)) {
            add_once(needs_.programs, *name);
            named_files_.insert(file);
        } else if (mount.kind == Node::Kind::temporary || mount.kept) {
            unnamed_.insert(provider->first);
        } else if (!workspace.empty() && is_within(file, workspace)) {
            // What a build makes there is not the same each time.
            unnamed_.insert(view_.has(top_entry_for(file)) ? top_entry_for(file) : workspace);
        } else {
            unnamed_.insert(file);
        }
    }

    [[nodiscard]] bool has_name_for(const std::string& file) const { return named_files_.contains(file); }

    Needs finish() {
        std::ranges::sort(needs_.programs);
        std::erase_if(unnamed_, [&](const std::string& path) { return named_files_.contains(path); });
        for (const std::string& path : unnamed_) {
            add_once(needs_.program_paths, *folded({path}, 1).begin());
        }
        for (const auto& [top, use] : uses_) {
            // One folder, since a file cannot be renamed from one mount to another.
            const Folders written = folded(use.written, 1);
            if (top == run_.plan.places.workspace) {
                take_workspace(top, written);
                continue;
            }
            // A repository's hooks are guarded only where all of it is named.
            std::ranges::copy(!written.empty() && link_status_of(top + "/.git") ? Folders{top} : written,
                              std::back_inserter(needs_.writable));
            constexpr std::size_t few = 4;
            std::ranges::copy_if(
                folded(use.read, few), std::back_inserter(needs_.read_only),
                [&](const std::string& path) { return !is_within_any(path, needs_.writable); });
        }
        // These were named to take something away.
        for (const std::string& path : named_) {
            if (!view_.is_writable(path) && view_.source_of(parent_of(path)) &&
                view_.is_writable(parent_of(path))) {
                add_once(needs_.read_only, path);
            }
        }
        return needs_;
    }

private:
    /// The name by which PATH leads to the file, if it does.
    [[nodiscard]] std::optional<std::string> name_on_path(const std::string& path,
                                                          const std::string& file) const {
        std::string name = name_of(path);
        for (const std::string& folder : split(value_of(run_.plan.environment, "PATH"), ":")) {
            if (const std::string found =
                    view_.resolve(join_path(join_path(run_.plan.places.start, folder), name)).path;
                view_.has(found)) {
                return found == file && is_word(name, "._+-[") && !name.starts_with('-') ? std::optional(name)
                                                                                         : std::nullopt;
            }
        }
        return std::nullopt;
    }

    void take_use(const std::string& path, bool writes, bool is_a_folder) {
        const auto* provider = view_.provider_of(path);
        if (provider == nullptr ||
            (provider->first != run_.plan.places.workspace && !contains(named_, provider->first))) {
            return;
        }
        // Making or removing a folder is a write to the one above it.
        const std::string folder =
            path == provider->first || (is_a_folder && !writes) ? path : parent_of(path);
        MountUse& use = uses_[provider->first];
        (writes ? use.written : use.read).insert(folder);
    }

    void take_workspace(const std::string& top, const Folders& written) {
        const WorkspaceMode given = run_.policy.rules().workspace.value;
        const bool takes_a_part =
            !written.empty() && !written.contains(top) && given == WorkspaceMode::read_write;
        needs_.workspace = written.empty() || takes_a_part ? WorkspaceMode::read_only : given;
        if (takes_a_part) {
            needs_.writable.push_back(top_entry_for(*written.begin()));
        }
    }

    /// The entry of the workspace that the path is in.
    [[nodiscard]] std::string top_entry_for(const std::string& path) const {
        const std::string& top = run_.plan.places.workspace;
        return join_path(top, split(path.substr(top.size()), "/").front());
    }

    const PlannedRun& run_;
    const View& view_;
    Strings named_;
    std::map<std::string, MountUse> uses_;
    Folders named_files_;
    Folders unnamed_;
    Needs needs_;
};

Limits limits_with_headroom(Limits limits, const Footprint& footprint, const Result& result) {
    // A run that a limit has ended shows nothing of what it needs.
    if (result.ending.outcome == Outcome::exited) {
        constexpr std::uint64_t half_minute = 30'000;
        const auto wall_ms = static_cast<std::uint64_t>(result.usage.wall_seconds * 1000);
        limits.timeout_ms.value =
            stricter(limits.timeout_ms.value, (5 * wall_ms / half_minute + 1) * half_minute);
        limits.memory_bytes.value = stricter(
            limits.memory_bytes.value, std::bit_ceil(std::max(2 * result.usage.peak_memory_bytes, 64 * mib)));
        limits.processes.value = stricter(limits.processes.value, 2 * footprint.most_processes + 4);
    }
    return limits;
}

} // namespace

Needs needs_of(const PlannedRun& run, const Footprint& footprint, const Result& result) {
    NeedsFinder finder(run);
    finder.take_paths(footprint);
    for (const std::string& program : footprint.programs) {
        finder.take_program(program);
    }
    for (const std::string& interpreter : footprint.interpreters) {
        if (!finder.has_name_for(interpreter)) {
            finder.take_program(interpreter);
        }
    }
    Needs needs = finder.finish();
    needs.limits = limits_with_headroom(run.policy.rules().limits, footprint, result);
    for (const HostTraffic& traffic : result.traffic) {
        const std::optional<Address> address = parse_address(traffic.host);
        const bool is_by_option = traffic.host == "localhost" || traffic.host == "(published)";
        if (!is_by_option) {
            needs.hosts.push_back(
                Destination{address ? "" : traffic.host, address.value_or(Address()), traffic.port}.text());
        }
    }
    return needs;
}

} // namespace agtsbx
