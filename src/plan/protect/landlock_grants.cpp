// Landlock's rules. Behind namespaces they are a second wall that repeats the mounts, and also bounds
// what an inherited descriptor can be reopened as. Without namespaces they are the only wall.

#include "base/paths.h"
#include "os/kernel.h"
#include "plan/draft.h"

namespace agtsbx {
namespace {

using Kind = Node::Kind;

bool may_execute_freely(const Plan& plan) {
    return plan.exec.mode == ExecRules::Mode::any;
}

void grant_behind_mounts(Plan& plan) {
    plan.grants.push_back({.path = "/", .list = true, .read = true, .execute = may_execute_freely(plan)});
    for (const auto& [path, node] : plan.view.nodes()) {
        if ((node.writable && node.kind != Kind::pinned) || node.kind == Kind::fifo) {
            plan.grants.push_back({.path = path, .read = true, .write = true});
        }
    }
}

/// Whether a node takes away from the mount that it lies on, in a way that must hold.
bool restricts(const Node& node) {
    return node.kind == Kind::hidden || node.kind == Kind::veil ||
           ((node.kind == Kind::pinned || node.kind == Kind::host) && !node.writable && !node.guard_rail);
}

/// Landlock's rights only add up. To leave out one entry of a folder, each of the others is granted.
void grant_around_covers(Plan& plan, PathGrant grant) {
    const View::Nodes& nodes = plan.view.nodes();
    if (const Node* node = plan.view.find(grant.path)) {
        if (node->kind == Kind::hidden || node->kind == Kind::veil) {
            return;
        }
        grant.write = grant.write && !restricts(*node);
    }
    const bool has_cover = std::any_of(nodes.upper_bound(grant.path), nodes.end(), [&](const auto& entry) {
        const bool closed = entry.second.kind == Kind::hidden || entry.second.kind == Kind::veil;
        return is_within(entry.first, grant.path) && (closed || (grant.write && restricts(entry.second)));
    });
    if (!has_cover) {
        plan.grants.push_back(grant);
        return;
    }
    // New processes appear in /proc all the time, and could not be granted one by one.
    plan.grants.push_back({.path = grant.path, .list = true, .read = grant.path == "/proc"});
    if (grant.write) {
        plan.notices.push_back(
            fmt::format("no file can be made or removed directly in {}: it holds a hidden or "
                        "protected path, and Landlock cannot tell them apart",
                        grant.path));
    }
    for (const FolderEntry& entry : list_folder(grant.path)) {
        if (!entry.is_link && grant.path != "/proc") {
            PathGrant inner = grant;
            inner.path = join_path(grant.path, entry.name);
            grant_around_covers(plan, inner);
        }
    }
}

void grant_without_mounts(Plan& plan) {
    const bool execute = may_execute_freely(plan);
    plan.grants.push_back({.path = plan.places.own, .list = true, .read = true, .execute = execute});
    for (const auto& [path, node] : plan.view.nodes()) {
        if (node.is_from_host() || node.kind == Kind::temporary || node.kind == Kind::fifo) {
            const bool write = node.writable || node.kind == Kind::fifo;
            grant_around_covers(plan, {path, true, true, write, execute && node.executable});
        } else if (node.guard_rail) {
            add_once(plan.not_held,
                     "read-only covers inside writable folders, such as .git/hooks and .git/config");
        }
    }
    append(plan.not_held,
           {
               "private processes and names: the command sees which files and processes the host has",
               "changes of mode, times and attributes on any file that the caller owns",
               "changes of priority and limits on the caller's other processes",
           });
    if (plan.landlock_abi < kernel::landlock_abi_scopes) {
        plan.not_held.emplace_back("signals to the caller's other processes, which takes Linux 6.12");
    }
    if (plan.landlock_abi < kernel::landlock_abi_truncate) {
        plan.not_held.emplace_back("truncation of any file that the caller can write, which takes Linux 6.2");
    }
}

} // namespace

void plan_grants(Draft& draft) {
    Plan& plan = draft.plan;
    if (draft.has_namespaces()) {
        grant_behind_mounts(plan);
    } else {
        grant_without_mounts(plan);
    }
    if (may_execute_freely(plan)) {
        return;
    }
    for (const std::string& program : draft.interpreters) {
        // The right to execute a folder would pass to all that is in it.
        if (const auto source = plan.view.content_at(program); source && !is_folder(*source)) {
            plan.grants.push_back({.path = program, .execute = true});
        }
    }
    for (std::string path : plan.exec.listed_paths) {
        // The run may make it or replace it, so within a writable mount the rule is for all of that.
        if (const auto* provider = plan.view.provider_of(path);
            provider != nullptr && provider->second.writable) {
            path = provider->first;
        }
        plan.grants.push_back({.path = path, .execute = true});
    }
    if (!plan.exec.shims.empty()) {
        plan.grants.push_back(
            {.path = plan.exec.shims.begin()->first, .execute = true}); // They are one file.
    }
}

} // namespace agtsbx
