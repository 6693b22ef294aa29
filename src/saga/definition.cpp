#include "saga/definition.h"

#include "base/units.h"
#include "model/actions.h"
#include "policy/yaml/setting.h"
#include "saga/ordering.h"

#include <set>

namespace agtsbx {
namespace {

constexpr std::size_t most_steps = 10'000;
constexpr std::size_t widest_group = 100;
constexpr std::string_view saga_keys = "id name description substitute session_id metadata steps fan_outs";
constexpr std::string_view step_keys =
    "id description run undo check execute_api undo_api checkpoint_goal agent substitute action_id "
    "risk_level profile timeout retries depends_on";
constexpr std::string_view group_keys = "id policy branch_step_ids steps quorum";

std::string parse_id(std::string_view text) {
    constexpr std::size_t longest = 128;
    if (!is_word(text, "._:-") || !is_word(text.substr(0, 1), "") || text.size() > longest) {
        throw InputError("{} is not an id: use up to {} letters, digits and . _ : -", quote(text), longest);
    }
    return std::string(text);
}

std::string id_from_name(std::string name) {
    std::ranges::replace_if(
        name,
        [](char letter) {
            return !is_word({&letter, 1}, "._:-");
        },
        ' ');
    return join(split(name), "-");
}

/// A list is a program and its arguments. Text goes to the shell.
Job parse_job(const Setting& setting) {
    Job job;
    if (setting.is_list()) {
        job.arguments = setting.texts();
    } else {
        job.shell_string = setting.text();
    }
    if (job.arguments.empty() && trim(job.shell_string.value_or("")).empty()) {
        throw InputError("the command is empty");
    }
    return job;
}

/// It is put behind --base-url, and must not lead anywhere else.
std::string parse_api_path(const std::string& text) {
    const std::string lower = lowercase(text);
    if (!text.starts_with('/') || !is_word(text, "-._~%!$&'()*+,;=:@/?") ||
        contains(split(lower, "/?"), "..") || lower.find("%2e") != std::string::npos) {
        throw InputError("{} is not a path for --base-url: start it with a slash, and use no spaces or '..'",
                         quote(text));
    }
    return text;
}

int parse_retries(const std::string& text) {
    const std::optional<std::uint64_t> count = to_unsigned(trim(text));
    if (!count || *count > 10) {
        throw InputError("{} is not a whole number from 0 to 10", quote(text));
    }
    return static_cast<int>(*count);
}

GroupPolicy parse_policy(std::string text) {
    constexpr std::string_view spellings = "fail-fast best-effort quorum all any majority all_must_succeed "
                                           "any_must_succeed majority_must_succeed";
    text = text == "fail_fast" ? "fail-fast" : text == "best_effort" ? "best-effort" : text;
    return static_cast<GroupPolicy>(parse_choice(text, spellings) % 3);
}

class Reader {
public:
    Reader(const std::string& file, const ProfileSearch& search) : file_(file), search_(search) {}

    Saga read(const YamlPointer& root) {
        const bool is_nested = std::ranges::count(root->fields, "saga", &YamlField::key) > 0;
        Strings keys = split(saga_keys);
        for (std::string& key : keys) {
            key.insert(0, is_nested ? "saga." : "");
        }
        for (const Setting& setting : read_settings(root, file_, keys)) {
            take(setting.key().substr(setting.key().find('.') + 1), setting);
        }
        if (saga_.id.empty() || saga_.steps.empty()) {
            throw InputError("{}:{}: the saga has no {}", file_, root->line,
                             saga_.id.empty() ? "id" : "steps");
        }
        order_groups(saga_);
        return std::move(saga_);
    }

private:
    void take(const std::string& key, const Setting& setting) {
        const std::string place = setting.origin() + ": " + key;
        if (key == "id" || (key == "name" && saga_.id.empty())) {
            saga_.id = at_place(
                place, [&] { return parse_id(key == "id" ? setting.text() : id_from_name(setting.text())); });
        } else if (key == "substitute") {
            substitute_ = at_place(place, [&] { return parse_agent_id(setting.text()); });
        } else if (key == "session_id" || key == "metadata") {
            saga_.remarks.push_back(place + " is only a label");
        } else if (key == "steps" || key == "fan_outs") {
            for (const auto& [origin, settings] :
                 setting.records(split(key == "steps" ? step_keys : group_keys))) {
                key == "steps" ? add_step(origin, settings) : add_group(origin, settings);
            }
        }
    }

    void claim_id(const std::string& id, const std::string& origin) {
        if (const auto [first, is_new] = id_origins_.try_emplace(id, origin); !is_new) {
            throw InputError("{}: the id {} is repeated; it is first used at {}", origin, id, first->second);
        }
    }

    void add_step(const std::string& origin, const std::vector<Setting>& settings) {
        SagaStep step{"", origin};
        for (const Setting& setting : settings) {
            // A template's key that was left blank says nothing, unless it is one that confines the step.
            if (!setting.is_empty() ||
                !contains(split("undo undo_api checkpoint_goal substitute"), setting.key())) {
                at_place(setting.origin() + ": " + setting.key(), [&] { set(step, setting); });
            }
        }
        if (step.id.empty() || !step.run.exists()) {
            throw InputError("{}: the step has no {}", origin, step.id.empty() ? "id" : "run or execute_api");
        }
        if ((step.run.job && !step.run.api_path.empty()) || (step.undo.job && !step.undo.api_path.empty()) ||
            (step.level && step.profile)) {
            throw InputError("{}: give only one of {}", origin,
                             step.level && step.profile ? "risk_level and profile"
                                                        : "a command and an API path for the same purpose");
        }
        if (saga_.steps.size() == most_steps) {
            throw InputError("{}: too many steps: the limit is {}", origin, most_steps);
        }
        if (!step.goal.empty() && !step.check.exists()) {
            saga_.remarks.push_back(fmt::format(
                "{}: nothing proves the checkpoint_goal of {}, which has no check", origin, step.id));
        }
        step.substitute = step.substitute ? step.substitute : substitute_;
        claim_id(step.id, origin);
        index_of_[step.id] = saga_.steps.size();
        saga_.steps.push_back(std::move(step));
    }

    void set(SagaStep& step, const Setting& setting) {
        const std::string& key = setting.key();
        if (key == "id") {
            step.id = parse_id(setting.text());
        } else if (key == "run" || key == "undo" || key == "check") {
            (key == "run" ? step.run : key == "undo" ? step.undo : step.check).job = parse_job(setting);
        } else if (key == "execute_api" || key == "undo_api") {
            (key == "undo_api" ? step.undo : step.run).api_path = parse_api_path(setting.text());
        } else if (key == "checkpoint_goal") {
            step.goal = setting.text();
        } else if (key == "agent" || key == "substitute") {
            (key == "agent" ? step.agent : step.substitute) = parse_agent_id(setting.text());
        } else if (key == "action_id") {
            step.action = parse_action_id(setting.text());
        } else if (key == "risk_level") {
            step.level = parse_enum<RiskLevel>(setting.text());
        } else if (key == "profile") {
            step.profile = checked_profile(setting);
        } else if (key == "timeout") {
            step.timeout_ms =
                parse_limit(limit_kinds().front(), setting.text()).value_or(limit_kinds().front().most);
        } else if (key == "retries") {
            step.retries = parse_retries(setting.text());
        } else if (key == "depends_on") {
            step.depends_on = setting.sourced(setting.texts());
        }
    }

    std::string checked_profile(const Setting& setting) {
        const std::string text = setting.text();
        std::string reference = names_profile_file(text) ? setting.host_path(text, search_.home) : text;
        if (checked_profiles_.insert(reference).second) {
            for (const std::string& file : load_profile(reference, search_).files) {
                add_once(saga_.profile_files, file);
            }
            std::erase_if(saga_.profile_files,
                          [](const std::string& file) { return !file.starts_with('/'); });
        }
        return reference;
    }

    void add_group(const std::string& origin, const std::vector<Setting>& settings) {
        StepGroup group{"", origin};
        std::optional<std::uint64_t> quorum;
        for (const Setting& setting : settings) {
            at_place(setting.origin() + ": " + setting.key(), [&] {
                if (setting.key() == "id") {
                    group.id = parse_id(setting.text());
                } else if (setting.key() == "policy") {
                    group.policy = parse_policy(setting.text());
                } else if (setting.key() == "quorum") {
                    quorum = parse_count(setting.text());
                } else {
                    add_branches(group, setting.texts());
                }
            });
        }
        const std::size_t size = group.steps.size();
        if (size == 0 || size > widest_group) {
            throw InputError("{}: a fan-out needs 1 to {} steps in branch_step_ids", origin, widest_group);
        }
        if (quorum && (group.policy != GroupPolicy::quorum || *quorum == 0 || *quorum > size)) {
            throw InputError("{}: quorum goes with 'policy: quorum', and is from 1 to {} here", origin, size);
        }
        group.needed = group.policy == GroupPolicy::fail_fast     ? size
                       : group.policy == GroupPolicy::best_effort ? 1
                                                                  : quorum.value_or(size / 2 + 1);
        if (!group.id.empty()) {
            claim_id(group.id, origin);
        }
        saga_.groups.push_back(std::move(group));
    }

    void add_branches(StepGroup& group, const Strings& ids) {
        for (const std::string& id : ids) {
            if (!index_of_.contains(id) || !grouped_.insert(id).second) {
                throw InputError("the step {} is {}", quote(id),
                                 index_of_.contains(id) ? "in a fan-out already" : "unknown");
            }
            group.steps.push_back(index_of_.at(id));
        }
    }

    const std::string& file_;
    const ProfileSearch& search_;
    Saga saga_;
    std::optional<std::string> substitute_;
    std::map<std::string, std::string> id_origins_;
    std::map<std::string, std::size_t> index_of_;
    std::set<std::string> grouped_;
    std::set<std::string> checked_profiles_;
};

} // namespace

bool Saga::uses_api() const {
    return std::ranges::any_of(steps, [](const SagaStep& step) {
        return !step.run.api_path.empty() || !step.undo.api_path.empty();
    });
}

Saga parse_saga(std::string_view text, const std::string& file, const ProfileSearch& search) {
    return Reader(file, search).read(parse_yaml(text, file));
}

} // namespace agtsbx
