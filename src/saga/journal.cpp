#include "saga/journal.h"

#include "base/paths.h"
#include "base/units.h"
#include "workspace/layer/disk.h"

#include <sys/file.h>

namespace agtsbx {
namespace {

std::string sagas_in(const std::string& state_folder) {
    return state_folder + "/sagas/v1";
}

std::optional<std::string> optional_text(const Json& value) {
    return value.is_null() ? std::nullopt : std::optional(value.get<std::string>());
}

} // namespace

Journal Journal::create(const std::string& state_folder, const SagaSetting& setting,
                        std::string_view definition) {
    const std::string folder = join_path(sagas_in(state_folder), setting.instance);
    make_folders(folder, 0700);
    save_record(folder + "/definition", {{"text", definition}}, Durability::power_loss);
    create_file(AT_FDCWD, folder + "/journal", "", 0600);
    // Last, so that a saga that is listed is whole.
    save_record(folder + "/setting",
                {{"id", setting.id},
                 {"trace_id", setting.trace_id},
                 {"started", setting.started},
                 {"file", setting.file},
                 {"folder", setting.folder},
                 {"step_ids", setting.step_ids},
                 {"base_url", or_null(setting.base_url)},
                 {"stage", or_null(setting.stage)},
                 {"config_file", or_null(setting.config_file)},
                 {"log_folder", or_null(setting.log_folder)}},
                Durability::power_loss);
    Journal journal(state_folder, setting.instance);
    check(flock(journal.file_.get(), LOCK_EX), "lock {}", folder);
    return journal;
}

Journal::Journal(const std::string& state_folder, const std::string& instance)
    : folder_(join_path(sagas_in(state_folder), instance)),
      file_(check(open((folder_ + "/journal").c_str(), O_RDWR | O_APPEND | O_CLOEXEC),
                  "open the journal of {}", instance)) {
    const Json record = load_record(folder_ + "/setting");
    setting_ = {record.at("id"),
                instance,
                record.at("trace_id"),
                record.at("started"),
                record.at("file"),
                record.at("folder"),
                record.at("step_ids").get<Strings>(),
                optional_text(record.at("base_url")),
                optional_text(record.at("stage")),
                optional_text(record.at("config_file")),
                optional_text(record.at("log_folder"))};
    read();
}

Strings Journal::instances(const std::string& state_folder) {
    return folders_with_record(sagas_in(state_folder), "setting");
}

bool Journal::try_lock() {
    if (flock(file_.get(), LOCK_EX | LOCK_NB) != 0) {
        return false;
    }
    read();
    return true;
}

std::string Journal::definition() const {
    return load_record(folder_ + "/definition").at("text");
}

StepProgress Journal::progress(const std::string& step_id) const {
    const auto found = steps_.find(step_id);
    return found == steps_.end() ? StepProgress() : found->second;
}

/// A last line without its end was never acted on.
void Journal::read() {
    check(lseek(file_.get(), whole_bytes_, SEEK_SET), "read {}/journal", folder_);
    const std::string text = read_up_to(file_.get(), gib);
    for (std::size_t start = 0, end = 0; (end = text.find('\n', start)) != std::string::npos;
         start = end + 1) {
        try {
            take(Json::parse(text.substr(start, end - start)));
        } catch (const std::exception&) {
            throw Error(Reason::state_unavailable,
                        folder_ + "/journal is damaged, and has been left as it is");
        }
        whole_bytes_ += static_cast<off_t>(end + 1 - start);
    }
}

void Journal::take(const Json& entry) {
    const std::string state = entry.at("state");
    if (!entry.contains("step")) {
        state_ = parse_enum<SagaState>(state);
        return;
    }
    StepProgress& progress = steps_[entry.at("step")];
    progress = {parse_enum<StepState>(state), entry.at("attempts"), entry.at("failures"),
                entry.at("handed_over"),      entry.at("message"),  entry.at("run_id")};
    if (progress.state == StepState::committed) {
        commit_order_.push_back(entry.at("step"));
    }
}

void Journal::append(Json entry) {
    entry["time"] = iso_time(timestamp_now());
    const std::string line = to_line(entry);
    const bool is_torn = status_of(file_.get()).st_size != whole_bytes_;
    check((!is_torn || ftruncate(file_.get(), whole_bytes_) == 0) && write_all(file_.get(), line) ? 0 : -1,
          "write {}/journal", folder_);
    whole_bytes_ += static_cast<off_t>(line.size());
    take(entry);
}

void Journal::set(SagaState state) {
    append({{"state", word_for(state)}});
}

void Journal::set(const std::string& step_id, const StepProgress& progress) {
    append({{"step", step_id},
            {"state", word_for(progress.state)},
            {"attempts", progress.attempts},
            {"failures", progress.failures},
            {"handed_over", progress.is_handed_over},
            {"message", progress.message},
            {"run_id", progress.run_id}});
}

void Journal::sync() const {
    check(fdatasync(file_.get()), "write {}/journal", folder_);
}

} // namespace agtsbx
