#include "workspace/stage/stage.h"

#include "base/paths.h"
#include "control/lock_wait.h"
#include "workspace/layer/disk.h"
#include "workspace/layer/working_copy.h"

namespace agtsbx {

Stage::Stage(const std::string& state_folder, std::string name)
    : state_folder_(state_folder), name_(std::move(name)), folder_(join_path(stages_in(state_folder), name_)),
      lock_path_(stage_lock_path(state_folder, name_)) {}

Strings Stage::names(const std::string& state_folder) {
    return folders_with_record(stages_in(state_folder), "stage");
}

bool Stage::try_lock() {
    lock_ = lock_ ? std::move(lock_) : lock_file(lock_path_, false);
    return static_cast<bool>(lock_);
}

Json Stage::record() const {
    return load_record(folder_ + "/stage");
}

bool Stage::has_unfinished_commit() const {
    return agtsbx::exists(folder_ + "/journal");
}

void Stage::create(const std::string& workspace) {
    throw_away(folder_); // What a crash left of an earlier attempt.
    make_folders(folder_, 0700);
    save_record(folder_ + "/stage",
                {{"workspace", workspace},
                 {"created", timestamp_now()},
                 {"by_copy", !can_overlay(folder_, workspace)}},
                Durability::crash);
}

WorkLayer Stage::layer() const {
    return {folder_, {record().at("workspace").get<std::string>()}};
}

LayerLease Stage::peek(const Request& request, const Host& host) const {
    const Json known = record();
    Staging staging{"the stage " + name_,
                    known.is_null() ? workspace_to_stage(request, host)
                                    : known.at("workspace").get<std::string>(),
                    WorkLayer::files_in(folder_)};
    staging.by_copy = !known.is_null() && known.at("by_copy");
    check_same_workspace(request, host, staging);
    return {staging, folder_};
}

LayerLease Stage::enter(const Request& request, const Host& host) {
    if (!exists()) {
        create(workspace_to_stage(request, host));
    }
    LayerLease lease = peek(request, host);
    lease.lock = std::move(lock_);
    return lease;
}

CommitReport Stage::commit(const Strings& protected_paths) {
    WorkLayer staged = layer();
    staged.protect(protected_paths);
    CommitReport report = commit_layer(staged, folder_, state_folder_);
    if (report.conflicts.empty()) {
        discard();
    }
    return report;
}

std::optional<CommitReport> Stage::recover() {
    std::optional<CommitReport> report = finish_commit(folder_);
    if (report) {
        throw_away(folder_);
    }
    return report;
}

void Stage::discard() {
    throw_away(folder_);
    unlink(lock_path_.c_str());
}

} // namespace agtsbx
