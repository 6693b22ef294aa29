#include "server/submission.h"

#include "base/paths.h"
#include "policy/options/table.h"
#include "policy/rules/ceiling.h"

namespace agtsbx {
namespace {

/// Only the operator can set these, and a body with several is refused for the first. An option need not be
/// added here: refuse_operators_keys finds it in the table.
constexpr std::string_view operators_keys = "profile trust_score score consensus config workspace workdir "
                                            "cwd out home stage session ro rw volume volumes mounts "
                                            "hide device allow_command allow_commands allow_module only deny "
                                            "allow_net host_port publish secret secrets env backend runtime "
                                            "image seccomp require log_dir result output_file code_file";

std::string limit_keys() {
    Strings keys;
    for (const LimitKind& kind : limit_kinds()) {
        append(keys, request_fields_of(kind));
    }
    return join(keys, " ");
}

/// The options that a request may narrow, in the order in which their mistakes are reported.
std::vector<const OptionRow*> narrowing_rows() {
    std::vector<const OptionRow*> rows;
    for (const OptionRow& row : option_table()) {
        if (!row.field.name.empty()) {
            rows.push_back(&row);
        }
    }
    std::stable_partition(rows.begin(), rows.end(),
                          [](const OptionRow* row) { return row->field.name != "workspace_mode"; });
    return rows;
}

/// The keys that describe a sandbox, whether it is for one run or stays.
std::string sandbox_keys() {
    std::string keys = "action agent_id ";
    for (const OptionRow* row : narrowing_rows()) {
        keys += fmt::format("{} ", row->field.name);
    }
    return keys + "limits " + limit_keys();
}

void refuse_operators_keys(const Json& body, const Strings& known_keys) {
    Strings keys = split(operators_keys);
    for (const OptionRow& row : option_table()) {
        const bool is_limit = std::ranges::count(limit_kinds(), row.name, &LimitKind::option) > 0;
        if (!row.name.empty() && row.field.name.empty() && !is_limit) {
            keys.push_back(join(split(row.name, "-"), "_"));
        }
    }
    for (const std::string& key : keys) {
        if (body.contains(key) && !contains(known_keys, key)) {
            throw BeyondCeiling("{} is refused: only the operator can set that", key);
        }
    }
}

/// Reads a member that may be a number or a string, by the parser that its option has.
template <typename Parse>
auto scalar_at(const Json& object, const std::string& key, Parse parse)
    -> std::optional<decltype(parse(""))> {
    const Json value = object.value(key, Json());
    if (value.is_null()) {
        return std::nullopt;
    }
    return at_place(key, [&] { return parse(value.is_string() ? value.get<std::string>() : value.dump()); });
}

Narrowing narrowing_in(const Json& body) {
    Narrowing narrowing;
    for (const OptionRow* row : narrowing_rows()) {
        const std::string name(row->field.name);
        const std::optional<Strings> texts =
            row->rule && row->rule->type == SimpleRule::Type::list
                ? texts_at(body, name.c_str())
                : scalar_at(body, name, [](const std::string& text) { return Strings{text}; });
        if (texts) {
            at_place(name, [&] { row->take(narrowing, *texts); });
        }
    }
    return narrowing;
}

void read_limits(const Json& object, Narrowing& narrowing) {
    for (const LimitKind& kind : limit_kinds()) {
        for (const std::string& key : request_fields_of(kind)) {
            if (const auto value =
                    scalar_at(object, key, [&](std::string_view text) { return parse_limit(kind, text); })) {
                if (std::ranges::count(narrowing.limits, &kind, &LimitOverride::kind) > 0) {
                    throw InputError("the limit on {} is given twice", kind.title);
                }
                narrowing.limits.push_back({&kind, *value});
            }
        }
    }
}

void check_file_name(const std::string& name) {
    constexpr std::size_t longest = 255;
    if (name.empty() || name.size() > longest || escape(name) != name ||
        normalise("/" + name) != "/" + name) {
        throw InputError("files: {} is not a plain relative path of up to {} bytes", quote(name), longest);
    }
}

std::map<std::string, std::string> files_in(const Json& body) {
    constexpr std::size_t most_files = 200;
    const Json given = body.value("files", Json());
    if (!given.is_null() &&
        (!given.is_object() || given.size() > most_files || !std::ranges::all_of(given, &Json::is_string))) {
        throw InputError("files has to map up to {} relative paths to their text", most_files);
    }
    std::map<std::string, std::string> files;
    for (const auto& file : given.items()) {
        check_file_name(file.key());
        for (std::string folder = parent_of("/" + file.key()); folder != "/"; folder = parent_of(folder)) {
            if (given.contains(folder.substr(1))) {
                throw InputError("files: {} is both a file and a folder", quote(folder.substr(1)));
            }
        }
        files.emplace(file.key(), file.value());
    }
    return files;
}

Job job_in(const Json& body) {
    Job job;
    const bool is_shell_string = body.value("command", Json()).is_string();
    job.shell_string = is_shell_string ? text_at(body, "command") : std::nullopt;
    const std::optional<Strings> command = is_shell_string ? std::nullopt : texts_at(body, "command");
    job.code = text_at(body, "code");
    job.language = scalar_at(body, "language", parse_language);
    if (job.code.has_value() != job.language.has_value() ||
        job.code.has_value() == (is_shell_string || !command.value_or(Strings()).empty())) {
        throw InputError("give either command, or language and code");
    }
    if (command && texts_at(body, "args")) {
        throw InputError("args is for code or a shell string; a list in command has its own");
    }
    job.arguments = command ? *command : texts_at(body, "args").value_or(Strings());
    job.code_file = job.code ? std::optional("-") : std::nullopt;
    constexpr std::size_t longest_argument = 128 * 1024 - 1; // The kernel's own limit.
    Strings words = job.arguments;
    words.push_back(job.shell_string.value_or(""));
    if (std::ranges::any_of(words, [](const std::string& word) {
            return contains(word, '\0') || word.size() > longest_argument;
        })) {
        throw InputError("an argument holds a NUL, or is longer than 128 KiB");
    }
    job.files = files_in(body);
    job.input = text_at(body, "stdin").value_or("");
    return job;
}

void check_keys(const Json& body, const std::string& known_keys) {
    refuse_operators_keys(body, split(known_keys));
    expect_keys(body, known_keys);
}

std::map<std::string, std::string> variables_in(const Json& body) {
    const Json given = body.value("env", Json());
    if (!given.is_null() && (!given.is_object() || !std::ranges::all_of(given, &Json::is_string))) {
        throw InputError("env has to map names to text");
    }
    std::map<std::string, std::string> variables;
    for (const auto& variable : given.items()) {
        variables.emplace(at_place("env", [&] { return parse_variable_name(variable.key(), false); }),
                          variable.value());
    }
    return variables;
}

Submission submission_of(Job job, const Json& body) {
    Submission submission{std::move(job), narrowing_in(body), scalar_at(body, "action", parse_action_id),
                          scalar_at(body, "agent_id", parse_agent_id), flag_at(body, "wait").value_or(true)};
    read_limits(body, submission.narrowing);
    if (const Json limits = body.value("limits", Json()); !limits.is_null()) {
        at_place("limits", [&] {
            expect_keys(limits, limit_keys());
            read_limits(limits, submission.narrowing);
        });
    }
    return submission;
}

} // namespace

Submission parse_submission(const Json& body) {
    check_keys(body, "command language code args stdin files wait " + sandbox_keys());
    return submission_of(job_in(body), body);
}

Submission parse_sandbox_submission(const Json& body) {
    check_keys(body, sandbox_keys());
    return submission_of({}, body);
}

CommandRequest parse_command_submission(const Json& body) {
    expect_keys(body, "command language code args stdin env workdir timeout timeout_seconds context wait "
                      "stream keep_stdin_open");
    CommandRequest request;
    request.job = job_in(body);
    request.variables = variables_in(body);
    request.workdir = text_at(body, "workdir");
    if (const std::optional<std::string> context = text_at(body, "context")) {
        request.context = at_place("context", [&] { return parse_name(*context); });
    }
    Narrowing narrowing;
    read_limits(body, narrowing);
    if (!narrowing.limits.empty()) {
        request.timeout_ms.emplace(narrowing.limits.front().value);
    }
    request.detaches = !flag_at(body, "wait").value_or(true);
    request.streams_output = flag_at(body, "stream").value_or(false);
    request.keeps_input_open = flag_at(body, "keep_stdin_open").value_or(false);
    if (request.detaches && request.streams_output) {
        throw InputError("stream does not go with \"wait\": false; follow the command's logs instead");
    }
    if (request.keeps_input_open && !request.detaches && !request.streams_output) {
        throw InputError(
            "keep_stdin_open needs \"stream\": true or \"wait\": false, which tell the command's id");
    }
    request.captures_output = !request.detaches;
    request.wants_json = true;
    return request;
}

Request request_for(Request ceiling, const Submission& submission) {
    if (ceiling.action && submission.action && ceiling.action != submission.action) {
        throw BeyondCeiling("action {} is refused: the operator has set it to {}", *submission.action,
                            *ceiling.action);
    }
    ceiling.operator_chose_options = true;
    ceiling.operator_chose_action = ceiling.action.has_value();
    ceiling.action = submission.action ? submission.action : ceiling.action;
    ceiling.job = submission.job;
    ceiling.narrowing = submission.narrowing;
    return ceiling;
}

} // namespace agtsbx
