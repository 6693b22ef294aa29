#include "server/mcp/tools.h"

#include "base/escape.h"
#include "base/names.h"
#include "model/denial.h"
#include "model/profile.h"
#include "policy/options/table.h"
#include "server/api/openapi.h"
#include "store/result_json.h"

namespace agtsbx {
namespace {

Json described(const char* type, std::string_view description) {
    return {{"type", type}, {"description", description}};
}

/// Puts what each "$ref" points to in its place, because a tool's schema has to stand alone.
Json without_references(Json schema, const Json& document) {
    if (schema.contains("$ref")) {
        return without_references(document.at(Json::json_pointer(schema.value("$ref", "").substr(1))),
                                  document);
    }
    if (schema.is_structured()) {
        for (Json& part : schema) {
            part = without_references(std::move(part), document);
        }
    }
    return schema;
}

Json result_schema() {
    Json fields;
    for (const ResultField& field : result_fields()) {
        fields[field.name] = without_references(Json::parse(field.schema), openapi_document());
    }
    return {{"type", "object"},
            {"properties", fields},
            {"required", Strings{"stdout", "stderr", "exit_code", "outcome", "denials"}}};
}

/// The arguments that every tool takes.
Json common_arguments() {
    Json arguments = {
        {"stdin", described("string", "Its standard input. Without this there is none.")},
        {"files",
         described("object",
                   "Read-only files, as relative path to text. The run then starts in their folder.")}};
    arguments["files"]["additionalProperties"] = {{"type", "string"}};
    for (const LimitKind& kind : limit_kinds()) {
        if (!kind.tool_help.empty()) {
            arguments[request_fields_of(kind).at(0)] = described("number", kind.tool_help);
        }
    }
    for (const OptionRow& row : option_table()) {
        if (!row.field.tool_help.empty()) {
            Json& schema = arguments[std::string(row.field.name)] = field_schema(row);
            schema["description"] = row.field.tool_help;
        }
    }
    arguments["action"] =
        described("string", "What the run is for, such as file.read, if the operator asks for that.");
    return arguments;
}

Json tool(const char* name, const std::string& purpose, Json properties, const Strings& required) {
    properties.update(common_arguments());
    return {{"name", name},
            {"description", purpose + " Each call gets a fresh sandbox, and /tmp does not last. A policy "
                                      "decides on files, programs and network; "
                                      "the answer lists whatever it denied."},
            {"inputSchema",
             {{"type", "object"},
              {"properties", properties},
              {"required", required},
              {"additionalProperties", false}}},
            {"outputSchema", result_schema()}};
}

/// A model's context is small, and both ends of an output tell most.
std::string abridged(const std::string& output, bool was_cut) {
    constexpr std::size_t each_end = 16'000;
    const std::string ending = was_cut ? "\n[The output was cut after 1 MiB.]" : "";
    if (output.size() <= 2 * each_end) {
        return output + ending;
    }
    return fmt::format("{}\n[{} bytes are left out.]\n{}{}", output.substr(0, each_end),
                       output.size() - 2 * each_end, output.substr(output.size() - each_end), ending);
}

std::string advice_on(const Json& denial) {
    const Denial tried{parse_enum<DenialKind>(denial.value("kind", "")),
                       denial["subject"],
                       denial["argv"],
                       {"", denial["rule"].get<std::string>()},
                       "",
                       1,
                       Sign::none,
                       denial["access"] == "read"};
    const std::map<DenialKind, const char*> other_ways = {
        {DenialKind::command, "Do without that program"},
        {DenialKind::subprocess,
         "This sandbox starts no further programs, so use run_code, and do the work in the language itself"},
        {DenialKind::syscall, "Use a way that needs no such call"},
        {DenialKind::module, "Do without that module"},
        {DenialKind::path, "Use the workspace or /tmp"},
        {DenialKind::network, "Work with what is here"}};
    return escape(fmt::format("The sandbox's policy denied {} ({}). A retry will be denied too. {}{}.",
                              what_was_tried(tried), tried.rule.text(), other_ways.at(tried.kind),
                              denial["hint"].is_null() ? ""
                                                       : ", or ask the user to allow it with " +
                                                             denial["hint"].get<std::string>()));
}

Json text_content(const std::string& text) {
    return Json::array({{{"type", "text"}, {"text", text}}});
}

} // namespace

Json mcp_tools() {
    Json language = described("string", "The code's language.");
    language["enum"] = split(enum_words<Language>);
    return Json::array({
        tool("run_command", "Runs shell commands in a sandbox.",
             {{"command", described("string", "For bash, such as `make test | tail`.")}}, {"command"}),
        tool("run_code", "Runs a program's source in a sandbox. Print what you want to see.",
             {{"language", language}, {"code", described("string", "The whole program.")}},
             {"language", "code"}),
    });
}

std::optional<Json> submission_for_tool(const std::string& name, const Json& arguments) {
    if (name != "run_command" && name != "run_code") {
        return std::nullopt;
    }
    const Json common = common_arguments();
    std::string keys;
    for (const auto& argument : common.items()) {
        keys += argument.key() + " ";
    }
    expect_keys(arguments, keys + (name == "run_code" ? "language code" : "command"));
    if (!text_at(arguments, name == "run_code" ? "code" : "command")) {
        throw InputError("{} is missing", name == "run_code" ? "code" : "command");
    }
    return arguments;
}

Json tool_result(const Json& result) {
    Strings parts;
    if (const std::string output = result["stdout"]; !output.empty()) {
        parts.push_back(abridged(output, result["stdout_truncated"]));
    }
    if (const std::string errors = result["stderr"]; !errors.empty()) {
        parts.push_back("Standard error:\n" + abridged(errors, result["stderr_truncated"]));
    }
    constexpr std::size_t most_denials = 10;
    for (std::size_t at = 0; at < std::min(result["denials"].size(), most_denials); ++at) {
        parts.push_back(advice_on(result["denials"][at]));
    }
    if (result["message"].is_string() && result["reason"] != word_for(Reason::command_denied)) {
        parts.push_back(fmt::format("The sandbox says: {}. Only the user can change its options.",
                                    result.value("message", "")));
    }
    if (result["exit_code"] != 0 || parts.empty()) {
        parts.push_back(fmt::format("Exit status: {}", result["exit_code"].dump()));
    }
    return {{"content", text_content(join(parts, "\n"))},
            {"structuredContent", result},
            {"isError", result["exit_code"] != 0}};
}

Json tool_error(const std::string& message) {
    return {{"content", text_content(message)}, {"isError", true}};
}

} // namespace agtsbx
