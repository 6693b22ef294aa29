#include "workspace/layer_lease.h"

#include "base/paths.h"
#include "plan/named_paths.h"

namespace agtsbx {

std::string workspace_to_stage(const Request& request, const Host& host) {
    const std::optional<std::string> folder = workspace_folder(request, host);
    if (!folder || *folder == "/") {
        throw InputError("{} is too broad to be a workspace; go to the project's folder",
                         folder.value_or(host.current_folder));
    }
    if (!is_folder(*folder)) {
        throw InputError("--workspace: {} is not a folder", *folder);
    }
    return request.workspace
               ? resolve_named(*request.workspace, "--workspace", PathUse::read, request, host).path
               : *folder;
}

void check_same_workspace(const Request& request, const Host& host, const Staging& staging) {
    if (request.workspace ? workspace_folder(request, host) != staging.workspace
                          : !is_within(host.current_folder, staging.workspace)) {
        throw Refusal(Reason::other_workspace,
                      "{} belongs to the workspace {}; run it there, or choose another name", staging.title,
                      staging.workspace);
    }
}

} // namespace agtsbx
