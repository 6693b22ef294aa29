#include "store/artifact.h"

#include "base/paths.h"
#include "os/files.h"
#include "store/summary.h"

namespace agtsbx {

Artifact::Artifact(const std::string& log_folder, const Result& result, const std::string& code)
    : code_(code), path_(fmt::format("{}/{}_{}.code", log_folder + artifact_folder,
                                     id_in_file_names(result.agent_id), result.scan.sha256)),
      draft_path_(path_ + "." + result.run_id) {}

Artifact::~Artifact() {
    if (has_draft_) {
        unlink(draft_path_.c_str());
    }
}

const std::string& Artifact::show() {
    if (!is_kept_ && !std::exchange(has_draft_, true)) {
        make_folders(parent_of(path_), 0700);
        create_file(AT_FDCWD, draft_path_, code_, 0400);
    }
    return is_kept_ ? path_ : draft_path_;
}

void Artifact::keep() {
    if (!is_kept_) {
        check(rename(show().c_str(), path_.c_str()), "keep the code in {}", parent_of(path_));
        has_draft_ = false;
        is_kept_ = true;
    }
}

} // namespace agtsbx
