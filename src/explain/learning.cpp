#include "explain/learning.h"

#include "base/escape.h"
#include "base/paths.h"
#include "base/random.h"
#include "plan/named_paths.h"
#include "policy/yaml/yaml.h"

namespace agtsbx {
namespace {

const std::map<std::string, std::string>& notes_on_keys() {
    static const std::map<std::string, std::string> notes = {
        {"resources.timeout", "Five times the time and twice the memory that were used, rounded up."},
        {"network.allow", "The hosts that were reached."},
        {"filesystem.read_only", "The folders that were read."},
        {"filesystem.writable_paths", "The folders that were written."},
        {"commands.only", "The programs that ran. No other can."},
        {"commands.only_paths", "Those that are not on PATH; of a folder, any in it."}};
    return notes;
}

constexpr const char* suggestions_heading =
    "Denied, and not allowed here. To allow one, learn again with its option:";

/// Those that a profile cannot hold. No value of a variable is written.
Strings options_still_needed(const Request& request) {
    Strings options;
    for (const NamedPath& path : request.paths) {
        if (!path.destination.empty()) {
            options.push_back(
                command_line({path.writable ? "--rw" : "--ro", path.source + ":" + path.destination}));
        }
    }
    for (const VariableRequest& variable : request.variables) {
        if (variable.value) {
            options.push_back(fmt::format("-e {}=...", variable.name));
        }
    }
    for (const SecretRule& secret : request.secrets) {
        options.push_back(fmt::format("--secret {}@{}", secret.variable, secret.rule.text));
    }
    for (const Port port : request.host_ports) {
        options.push_back(fmt::format("--host-port {}", port));
    }
    for (const Layer layer : request.required_layers) {
        options.push_back("--require " + word_for(layer));
    }
    for (const std::string& device : request.devices) {
        options.push_back(command_line({"--device", device}));
    }
    for (const auto& [name, value] : {std::pair("--workspace", &request.workspace),
                                      {"--workdir", &request.workdir},
                                      {"--out", &request.out_folder},
                                      {"--home", &request.kept_home},
                                      {"--seccomp", &request.seccomp_file},
                                      {"--stage", &request.stage},
                                      {"--session", &request.session},
                                      {"--action", &request.action},
                                      {"--config", &request.config_file}}) {
        if (*value) {
            options.push_back(command_line({name, value->value_or("")}));
        }
    }
    return options;
}

} // namespace

LearnedProfile::LearnedProfile(std::string file, const Host& host)
    : file_(std::move(file)), search_(host.profile_search) {
    if (access(parent_of(file_).c_str(), W_OK | X_OK) != 0) {
        throw InputError("cannot write {}: {}", file_, describe_errno(errno));
    }
    const std::optional<FileStatus> status = link_status_of(file_);
    if (status && !S_ISREG(status->st_mode)) {
        throw InputError("{} is not a regular file", file_);
    }
    if (status && status->st_size > 0) {
        earlier_ = load_profile(file_, search_);
        text_ = read_profile_text(read_named_file(file_, "the profile", largest_yaml_bytes), file_);
        for (const auto& [key, note] : notes_on_keys()) {
            std::erase(text_.comments_above, note);
        }
    }
}

void LearnedProfile::add(const char* section, const char* key, const Strings& items) {
    for (const std::string& item : items) {
        Json& list = text_.keys[section][key];
        list = list.is_string() ? Json::array({list}) : list;
        if (!contains(list, item)) {
            list.push_back(item);
        }
    }
}

Strings LearnedProfile::as_written(const Strings& paths, const PlannedRun& run) const {
    const std::string folder = parent_of(file_);
    const std::string workspace = workspace_folder(run.policy.request, run.host).value_or("");
    Strings written;
    for (const std::string& path : paths) {
        const bool is_beside = !workspace.empty() && is_within(folder, workspace) && is_within(path, folder);
        // In writable_paths, these two are words for the sandbox's own.
        written.push_back(is_beside              ? "." + path.substr(folder.size())
                          : path == "/workspace" ? "/workspace/."
                                                 : path);
    }
    return written;
}

void LearnedProfile::take_base(const Policy& policy) {
    const Request& request = policy.request;
    const Profile& rules = policy.rules();
    const bool is_chosen = request.profile && policy.agent_trust.profile_origin == request.profile->origin;
    const bool is_file = is_chosen && names_profile_file(request.profile->value);
    const std::string base = is_file     ? resolve(rules.files.back()).path
                             : is_chosen ? request.profile->value
                                         : word_for(rules.level);
    const std::string earlier_base = text_.keys.value("extends", "");
    if (!earlier_) {
        text_.keys["extends"] = base;
    } else if (is_built_in_profile(base) && is_built_in_profile(earlier_base)) {
        text_.keys["extends"] = rules.level < earlier_->level || base == "build" ? base : earlier_base;
    } else if (base != earlier_base && base != file_ &&
               (rules.level < earlier_->level || !is_built_in_profile(base))) {
        throw InputError("{} does not extend {}, which this run had; give --profile {} or another file",
                         file_, base, file_);
    }
    const Ring ring = earlier_ ? std::min(earlier_->ring.value, policy.ring()) : policy.ring();
    if (ring != rules.ring.value || text_.keys.contains("ring")) {
        text_.keys["ring"] = std::to_string(number_of(ring));
    }
}

void LearnedProfile::take_limits(const Needs& needs, const Policy& policy) {
    for (const LimitKind& kind : limit_kinds()) {
        const bool is_measured = contains(split("timeout memory max-processes"), kind.option);
        Limit value = (needs.limits.*kind.member).value;
        if (const Limit before = earlier_ && is_files_own(earlier_->limits.*kind.member)
                                     ? (earlier_->limits.*kind.member).value
                                     : value;
            stricter(before, value) == value) {
            value = before;
        }
        if (is_measured || (policy.rules().limits.*kind.member).origin.starts_with("--")) {
            const Strings key = split(split(kind.keys).front(), ".");
            text_.keys[key[0]][key[1]] = format_limit(kind, value);
        }
    }
}

void LearnedProfile::take_network(const Needs& needs, const PlannedRun& run) {
    const NetworkMode before =
        earlier_ && is_files_own(earlier_->network) ? earlier_->network.value : NetworkMode::none;
    Json& network = text_.keys["network"];
    if (before == NetworkMode::host || run.plan.network.mode == NetworkMode::host) {
        network = {{"mode", "host"}};
    } else if (!needs.hosts.empty()) {
        add("network", "allow", needs.hosts);
        text_.keys["network"].erase("mode");
    } else if (before == NetworkMode::none) {
        network["mode"] = "none";
    }
    for (const Port port : run.policy.request.published_ports) {
        add("network", "ports", {std::to_string(port)});
    }
}

void LearnedProfile::take_files(const Needs& needs, const PlannedRun& run) {
    const WorkspaceMode mode =
        std::max(needs.workspace, earlier_ && is_files_own(earlier_->workspace) ? earlier_->workspace.value
                                                                                : WorkspaceMode::none);
    text_.keys["filesystem"]["workspace"] = word_for(mode);
    add("filesystem", "read_only", as_written(needs.read_only, run));
    add("filesystem", "writable_paths", as_written(needs.writable, run));
    // A part of a writable workspace adds nothing, and would stop a run that lacks it.
    if (Json& files = text_.keys["filesystem"];
        mode == WorkspaceMode::read_write && files.value("writable_paths", Json()).is_array()) {
        std::erase_if(files["writable_paths"].get_ref<Json::array_t&>(), [&](const Json& path) {
            return parent_of(normalise(join_path(parent_of(file_), path.get<std::string>()))) ==
                   run.plan.places.workspace;
        });
    }
    add("filesystem", "hide", run.policy.request.hidden_patterns);
}

void LearnedProfile::take_commands(const Needs& needs, const PlannedRun& run) {
    const Request& request = run.policy.request;
    text_.keys["commands"].emplace("only", Json::array());
    add("commands", "only", needs.programs);
    add("commands", "only_paths", as_written(needs.program_paths, run));
    for (const CommandRule& rule : request.allowed_commands) {
        add("commands", "allow", contains(needs.programs, rule.name) ? Strings{text_of(rule)} : Strings());
    }
    for (const CommandRule& rule : request.denied_commands) {
        add("commands", "deny", {text_of(rule)});
    }
    for (const VariableRequest& variable : request.variables) {
        add("environment", "pass", variable.value ? Strings() : Strings{variable.name});
    }
    const Language language = request.job.language.value_or(Language::bash);
    for (const std::string& name :
         language == Language::python || language == Language::node ? request.allowed_modules : Strings()) {
        Json& modules = text_.keys["languages"][word_for(language)]["unblocked_modules"];
        modules = modules.is_string() ? Json::array({modules}) : modules;
        modules.push_back(name);
    }
}

void LearnedProfile::take_remarks(const PlannedRun& run, const Result& result) {
    constexpr std::size_t longest = 160;
    constexpr std::size_t most_suggestions = 30;
    const std::string command = command_line(result.command);
    const int status = result.ending.exit_code;
    add_once(
        text_.comments_above,
        fmt::format("Learned from: {}{}{}", command.substr(0, longest), command.size() > longest ? "..." : "",
                    status == 0 ? "" : fmt::format(" (which failed with {}, and so may need more)", status)));
    if (const Strings options = options_still_needed(run.policy.request); !options.empty()) {
        add_once(text_.comments_above, "No key holds these, so give them again: " + join(options, " "));
    }
    for (const Denial& denial : result.denials) {
        if (text_.comments_below.size() < most_suggestions) {
            add_once(text_.comments_below, suggestions_heading);
            add_once(text_.comments_below,
                     escape(fmt::format("{}    for {}", denial.hint.empty() ? "(no option)" : denial.hint,
                                        what_was_tried(denial))));
        }
    }
}

void LearnedProfile::take(const PlannedRun& run, const Needs& needs, const Result& result) {
    take_base(run.policy);
    take_limits(needs, run.policy);
    take_network(needs, run);
    take_files(needs, run);
    take_commands(needs, run);
    take_remarks(run, result);
}

void LearnedProfile::save() const {
    // The run may have put a link in the folder's place.
    const Fd folder = open_without_links(parent_of(file_), O_PATH | O_DIRECTORY);
    check(folder.get(), "write {}", file_);
    const std::string unfinished = fmt::format(".agtsbx-{}.yaml", random_id());
    const mode_t mode = link_status_of(name_of(file_), folder.get()).value_or(FileStatus{}).st_mode & 0666;
    create_file(folder.get(), unfinished, write_profile_text(text_, notes_on_keys()),
                earlier_ && mode != 0 ? mode : 0666);
    try {
        std::ignore = load_profile(join_path(parent_of(file_), unfinished), search_);
        check(renameat(folder.get(), unfinished.c_str(), folder.get(), name_of(file_).c_str()), "write {}",
              file_);
    } catch (const Error&) {
        unlinkat(folder.get(), unfinished.c_str(), 0);
        throw;
    }
}

} // namespace agtsbx
