// The writable places that belong to the run alone.

#include "base/paths.h"
#include "plan/draft.h"

namespace agtsbx {
namespace {

void add_temporary(Draft& draft, const std::string& path, const std::string& name, const Cause& why) {
    // Where only listed programs may run, none may be written and then run either.
    const bool executable = !draft.rules().noexec_temp &&
                            (!draft.rules().only_commands || is_within_any(path, draft.rules().only_paths));
    draft.plan.view.put(path, {.kind = Node::Kind::temporary,
                               .source = name,
                               .why = why,
                               .writable = true,
                               .executable = executable,
                               .essential = name == "out"});
}

void add_kept_home(Draft& draft) {
    const std::string folder = resolve(kept_home_folder(draft.policy, draft.host)).path;
    // A preview makes nothing, so the folder may not be there.
    Node home = host_node(folder, "").value_or(Node{.kind = Node::Kind::host, .source = folder});
    home.why = Cause::asked_by("--home");
    home.writable = home.as_owner = home.essential = home.kept = true;
    home.executable = !draft.rules().noexec_temp;
    if (!draft.has_namespaces()) {
        draft.plan.places.home = folder;
    }
    draft.plan.view.put(draft.plan.places.home, home);
}

} // namespace

std::string folder_name_for(const std::string& run_id) {
    return "agtsbx-run-" + run_id;
}

std::string run_folder_for(const Host& host, const std::string& run_id) {
    const std::string chosen = value_of(host.environment, "TMPDIR");
    return join_path(resolve(chosen.starts_with('/') ? chosen : "/tmp").path, folder_name_for(run_id));
}

std::string kept_home_folder(const Policy& policy, const Host& host) {
    if (host.own.state.empty()) {
        throw InputError("--home needs a state folder; set HOME or AGTSBX_STATE_DIR");
    }
    // The longest agent id is longer than a file's name may be. No id holds a "+".
    constexpr std::size_t longest_part = 200;
    std::string agent = policy.agent_trust.agent_id;
    if (agent.size() > longest_part) {
        agent.insert(longest_part, "+/+");
    }
    return fmt::format("{}/{}/{}/{}", host.own.state + kept_homes, word_for(policy.rules().level), agent,
                       policy.request.kept_home.value_or(""));
}

/// Not where the caller's own files are there: a write beside them should fail, and not vanish.
void plan_var_tmp(Draft& draft) {
    const std::string path = "/var/tmp";
    const View& view = draft.plan.view;
    if (draft.has_namespaces() && draft.rules().full_etc && !view.has(path) && !view.source_of(path) &&
        !is_within(draft.plan.places.start, path)) {
        add_temporary(draft, path, "var-tmp", "temporary files");
    }
}

void plan_jobs_folder(Draft& draft) {
    if (draft.plan.is_live) {
        add_temporary(draft, draft.plan.places.jobs(), "jobs", "the code of commands");
    }
}

void plan_job_files(Draft& draft) {
    Places& places = draft.plan.places;
    if (draft.request().job.files.empty()) {
        return;
    }
    places.job = draft.has_namespaces() ? places.job : places.run_folder + places.job;
    if (draft.plan.view.has(places.job)) {
        throw Refusal(Reason::backend_unsupported, "files would go to {}, which the operator has taken",
                      places.job);
    }
    add_temporary(draft, places.job, "job", "the request's files");
    for (const auto& [name, content] : draft.request().job.files) {
        Node file = file_node(content, "the request's files");
        file.status.st_mode = content.starts_with("#!") && !draft.rules().only_commands ? S_IXUSR : 0;
        draft.plan.view.put(join_path(places.job, name), file);
    }
    draft.plan.environment["PWD"] = places.start = places.job;
}

void plan_places(Draft& draft) {
    Places& places = draft.plan.places;
    std::string out = places.own + "/out";
    if (!draft.has_namespaces()) {
        places.run_folder = run_folder_for(draft.host, draft.inputs.run_id);
        places.own = places.run_folder + "/own";
        places.temp = places.run_folder + "/tmp";
        places.home = places.run_folder + "/home";
        out = places.run_folder + "/out";
        draft.plan.environment["TMPDIR"] = places.temp;
        draft.plan.not_held.emplace_back(
            "the limit on temporary space, which is a folder on the host's disk");
    } else {
        add_temporary(draft, "/dev/shm", "shm", "shared memory");
    }
    add_temporary(draft, places.temp, "tmp", "temporary files");
    if (draft.request().kept_home) {
        add_kept_home(draft);
    } else {
        add_temporary(draft, places.home, "home", "HOME");
    }
    if (draft.request().out_folder) {
        places.out = out;
        add_temporary(draft, out, "out", Cause::asked_by("--out"));
        draft.plan.environment["AGTSBX_OUT"] = out;
    }
}

} // namespace agtsbx
