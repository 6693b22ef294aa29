#include "backend/export/exports.h"

#include "backend/oci/config.h"
#include "base/escape.h"
#include "base/paths.h"
#include "base/random.h"
#include "seccomp/docker_export.h"

namespace agtsbx {
namespace {

std::string as_document(const Json& value) {
    return value.dump(2, ' ', true) + "\n";
}

/// Whole or not at all, since another export may be making the same.
std::string keep_files_of(const Layout& layout, const std::string& state_folder) {
    constexpr std::size_t digits = 32;
    std::string folder = join_path(state_folder + exported_roots, layout.digest().substr(0, digits));
    if (!exists(folder)) {
        const std::string unfinished = fmt::format("{}.{}", folder, random_id());
        make_folders(unfinished, 0700);
        layout.write_files(unfinished);
        if (rename(unfinished.c_str(), folder.c_str()) != 0) {
            remove_tree(AT_FDCWD, unfinished);
            check(access(folder.c_str(), X_OK), "make {}", folder);
        }
    }
    return folder;
}

} // namespace

Strings needs_a_supervisor(const Plan& plan) {
    Strings lacks = {"records, quotas, monitors and kill switches"};
    if (plan.exec.mode != ExecRules::Mode::any) {
        lacks.emplace_back(plan.exec.confined ? "ring 3's ban on starting other programs"
                                              : "--only (commands.only)");
    }
    for (const CommandRule& rule : plan.exec.denied) {
        if (!rule.arguments.empty()) {
            add_once(lacks, fmt::format("denials that depend on arguments ({})", rule.key));
        }
    }
    if (!plan.guarded_paths.empty()) {
        lacks.emplace_back("the check on files that git would obey and that do not exist yet");
    }
    if (!plan.network.loopback && plan.network.mode == NetworkMode::none) {
        lacks.emplace_back("a loopback that is down");
    }
    return lacks;
}

void expect_one_plain_step(const Plan& plan) {
    if (plan.steps.size() != 1) {
        throw Refusal(Reason::backend_unsupported,
                      "an export starts one program, and this code has to be compiled first");
    }
    Strings texts = assignments_in(plan.environment);
    append(texts, plan.steps.front().argv);
    for (const auto& [path, node] : plan.view.nodes()) {
        texts.push_back(node.is_from_host() ? path + node.source : path);
    }
    if (!std::ranges::all_of(texts, is_utf8)) {
        throw InputError("an argument, a variable or a path is not UTF-8, so it cannot be exported");
    }
}

Export export_oci(const Plan& plan, const std::string& state_folder) {
    expect_one_plain_step(plan);
    const Layout layout(plan);
    Strings not_held = plan.not_held;
    append(not_held, layout.not_held());
    append(not_held, needs_a_supervisor(plan));
    not_held.emplace_back("the timeout, and the count of processes (tasks are bounded)");
    if (!host_has_io_weights()) {
        not_held.emplace_back("the I/O weight, which this host's cgroups lack");
    }
    for (const auto& [path, node] : plan.view.nodes()) {
        if (node.as_owner && !node.is_open_to_all() && node.status.st_uid != plan.identity.inside.uid) {
            not_held.push_back(
                fmt::format("the use of {} as its owner: user {} has only the rights of others", node.source,
                            plan.identity.inside.uid));
        }
    }
    Json config = exported_oci_config(plan, layout, keep_files_of(layout, state_folder));
    config["annotations"] = {{"agtsbx.not-held", escape(join(not_held, "; "))}};
    return {as_document(config), not_held};
}

Export export_seccomp(const Plan& plan) {
    return {as_document(docker_profile(plan.filter))};
}

} // namespace agtsbx
