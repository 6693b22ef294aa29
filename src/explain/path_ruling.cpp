// What a plan's view makes of reading or writing a path.

#include "base/paths.h"
#include "explain/ruling.h"
#include "plan/named_paths.h"

namespace agtsbx {
namespace {

Ruling ruling_by(const Node& node, bool allowed, const std::string& fact) {
    return {allowed, {node.why.what, fact}, node.why.origin};
}

/// Whether the modes of a file, and of the folders down to it, let the sandbox's host user do that.
bool modes_permit(const Plan& plan, const Node& mount, const std::string& file, int wanted) {
    if (plan.identity.outside.uid != 0 && !plan.identity.switched) {
        return access(file.c_str(), wanted) == 0;
    }
    const User user = mount.as_owner && plan.identity.idmapped
                          ? User{mount.status.st_uid, mount.status.st_gid}
                          : plan.identity.outside;
    for (std::string at = file;; at = parent_of(at), wanted = X_OK) {
        const FileStatus status = status_of(at).value_or(FileStatus{});
        const unsigned bits = status.st_mode >> (status.st_uid == user.uid   ? 6
                                                 : status.st_gid == user.gid ? 3
                                                                             : 0);
        if ((bits & wanted) != static_cast<unsigned>(wanted)) {
            return false;
        }
        if (at == mount.source || !is_within(at, mount.source)) {
            return true;
        }
    }
}

class PathJudge {
public:
    PathJudge(const std::string& written, bool writes, const PlannedRun& run)
        : run_(run), view_(run.plan.view),
          path_(!run.plan.backend.has_namespaces ? resolve(written).path : view_.resolve(written).path),
          writes_(writes) {}

    [[nodiscard]] Ruling rule() const {
        const auto* provider = view_.provider_of(path_);
        if (provider == nullptr) {
            return rule_outside_mounts();
        }
        const Node& node = provider->second;
        switch (node.kind) {
        case Node::Kind::hidden:
        case Node::Kind::veil: return ruling_by(node, false, "it is hidden");
        case Node::Kind::shim:
            return {false,
                    {"commands.deny", node.source, Rule::Kind::denied_command},
                    origin_of_denial(node.source),
                    "a shim stands in its place"};
        case Node::Kind::temporary: return rule_in_private_space(provider->first, node);
        case Node::Kind::file:
            return ruling_by(node, !writes_ && provider->first == path_, "it is a read-only copy");
        case Node::Kind::processes:
            // Apart from the processes, it has what the host's has.
            if ((status_of(path_).value_or(FileStatus{}).st_mode & (writes_ ? S_IWOTH : S_IROTH)) == 0 &&
                !is_within_any(path_, {"/proc/self", "/proc/thread-self"})) {
                return {false, "it does not exist, or is closed to the sandbox's user", "", "", false};
            }
            [[fallthrough]];
        default:
            return node.is_from_host()
                       ? rule_on_host_file(node)
                       : ruling_by(node, !writes_ || view_.is_writable(path_), "it is the sandbox's own");
        }
    }

private:
    /// The file, or for a new one the folder that it would be in.
    [[nodiscard]] bool host_has_it() const {
        return exists(path_) || (writes_ && is_folder(parent_of(path_)));
    }

    [[nodiscard]] std::string origin_of_denial(const std::string& name) const {
        const CommandRule* rule = rule_for_name(run_.plan.exec.denied, name);
        return rule != nullptr ? rule->origin : "";
    }

    [[nodiscard]] Ruling absent() const {
        const Profile& rules = run_.policy.rules();
        const std::optional<std::string> workspace = workspace_folder(run_.policy.request, run_.host);
        Ruling ruling{false, "only the system, the workspace and named paths are in the sandbox", "", "",
                      host_has_it()};
        for (const auto& [blocked, origin] : rules.blocked_paths) {
            if (is_within(path_, blocked)) {
                return {false, {"filesystem.blocked_paths", blocked}, origin, "", ruling.is_policy};
            }
        }
        if (workspace && is_within(path_, *workspace) && rules.workspace.value == WorkspaceMode::none) {
            ruling.rule = {"filesystem.workspace", "none"};
            ruling.origin = rules.workspace.origin;
        } else if (is_within(path_, "/etc") && !rules.full_etc) {
            ruling.rule = {"filesystem.host_etc", "minimal"};
        }
        ruling.remark = ruling.is_policy ? "" : "the host does not have it either";
        return ruling;
    }

    [[nodiscard]] Ruling rule_outside_mounts() const {
        if (run_.plan.backend.has_image) {
            throw InputError("{} is the image's, of which agtsbx knows nothing", path_);
        }
        if (writes_ || !run_.plan.backend.has_namespaces || (path_ != "/" && !view_.has(path_))) {
            return absent();
        }
        return {true, "it is the sandbox's own folder", "", "it holds only what is mounted beneath it"};
    }

    [[nodiscard]] Ruling rule_in_private_space(const std::string& top, const Node& node) const {
        if (!view_.has(path_) && !(writes_ && (parent_of(path_) == top || view_.has(parent_of(path_))))) {
            return absent();
        }
        Ruling ruling = ruling_by(node, true, "it is the run's own");
        ruling.remark = writes_ && node.source != "out" ? "what is written there is thrown away" : "";
        return ruling;
    }

    /// Without mounts, the grants are all that counts.
    [[nodiscard]] bool is_granted(const std::string& path) const {
        return run_.plan.backend.has_namespaces ||
               std::ranges::any_of(run_.plan.grants, [&](const PathGrant& grant) {
                   return is_within(path, grant.path) && (writes_           ? grant.write
                                                          : is_folder(path) ? grant.list
                                                                            : grant.read);
               });
    }

    [[nodiscard]] Ruling rule_on_host_file(const Node& mount) const {
        const bool is_there = view_.has(path_);
        const std::string target = is_there || !writes_ ? path_ : parent_of(path_);
        if (!view_.has(target)) {
            return {false, is_there || !writes_ ? "it does not exist" : "its folder does not exist", "",
                    "the policy is not in the way", false};
        }
        if (writes_ && !view_.is_writable(path_) && (run_.plan.backend.has_namespaces || !mount.writable)) {
            std::string at = path_;
            while (view_.find(at) == nullptr) {
                at = parent_of(at);
            }
            return ruling_by(*view_.find(at), false, "it is read-only");
        }
        const std::string source = view_.source_of(path_).value_or("");
        for (const GuardedPath& guarded : writes_ ? run_.plan.guarded_paths : std::vector<GuardedPath>()) {
            if (is_within(source, guarded.path)) {
                return {false, {"", guarded.rule}, "", "the write succeeds, and is undone after the run"};
            }
        }
        if (!is_granted(target)) {
            return {false, "Landlock grants no new file beside a hidden or protected one"};
        }
        const std::string content = view_.content_at(target).value_or(source);
        const int wanted = (writes_ ? W_OK : R_OK) | (writes_ && is_folder(content) ? X_OK : 0);
        if (!modes_permit(run_.plan, mount, content, wanted)) {
            return {false, "its mode does not let the sandbox's host user in", "", "",
                    access(content.c_str(), wanted) == 0};
        }
        Ruling ruling = ruling_by(mount, true, mount.writable ? "it is writable" : "it is readable");
        ruling.remark = !writes_                            ? ""
                        : mount.kind == Node::Kind::scratch ? "what is written there is thrown away"
                        : mount.kind == Node::Kind::staged  ? "the write waits for a commit"
                                                            : "";
        return ruling;
    }

    const PlannedRun& run_;
    const View& view_;
    std::string path_;
    bool writes_;
};

} // namespace

Ruling rule_on_path(const std::string& path, bool writes, const PlannedRun& run) {
    return PathJudge(path, writes, run).rule();
}

} // namespace agtsbx
