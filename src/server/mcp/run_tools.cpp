#include "server/mcp/run_tools.h"

#include "base/random.h"
#include "policy/options/table.h"
#include "server/api/openapi.h"
#include "server/mcp/tool_result.h"
#include "server/mcp/tool_schema.h"
#include "server/submission.h"
#include "store/result_json.h"

namespace agtsbx {
namespace {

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
    fields["advice"] = described("array", "What was denied or went wrong, and what to do about it.");
    fields["advice"]["items"] = {{"type", "string"}};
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

Json run_tool(const char* name, const char* title, const std::string& purpose, Json arguments,
              const Strings& required) {
    arguments.update(common_arguments());
    Json tool = tool_definition(name, title,
                                purpose + " Each call gets a fresh sandbox, and /tmp does not last. A policy "
                                          "decides on files, programs and network; "
                                          "the answer lists whatever it denied.",
                                arguments, required);
    tool["outputSchema"] = result_schema();
    return tool;
}

std::string abridged_stream(const Json& result, const std::string& name) {
    AbridgedText output;
    output.add(result[name].get_ref<const std::string&>());
    return output.text() + (result[name + "_truncated"] == true ? "\n[The output was cut after 1 MiB.]" : "");
}

/// Halves the longest stream or list until the result fits. Returns the names of those that lost their end.
Strings cut_to_fit(Json& result, std::size_t room) {
    std::map<std::string, std::size_t> sizes;
    std::size_t total = 0;
    for (const auto& field : result.items()) {
        total += sizes[field.key()] = to_line(field.value()).size();
    }
    Strings cut;
    while (total > room) {
        auto& [name, size] =
            *std::ranges::max_element(sizes, {}, [](const auto& field) { return field.second; });
        Json& value = result[name];
        total -= std::exchange(size, 0);
        if (value.is_string()) {
            auto& text = value.get_ref<std::string&>();
            text.resize(first_bytes(text, text.size() / 2).size());
        } else if (value.is_array()) {
            value.erase(value.begin() + std::ssize(value) / 2, value.end());
        } else {
            continue; // The objects of a result are small.
        }
        total += size = to_line(value).size();
        add_once(cut, name);
        if (result.contains(name + "_truncated")) {
            result[name + "_truncated"] = true;
        }
    }
    return cut;
}

/// Some hosts show the model only the text and others only `structuredContent`, so both have the advice.
Json run_tool_result(Json result) {
    Strings advice = advice_in(result);
    Strings parts;
    if (const std::string output = abridged_stream(result, "stdout"); !output.empty()) {
        parts.push_back(output);
    }
    if (const std::string errors = abridged_stream(result, "stderr"); !errors.empty()) {
        parts.push_back("Standard error:\n" + errors);
    }
    append(parts, advice);
    if (result["exit_code"] != 0 || parts.empty()) {
        parts.push_back(fmt::format("Exit status: {}", result["exit_code"].dump()));
    }
    Json reply = tool_text(join(parts, "\n"));
    reply["isError"] = result["exit_code"] != 0;

    constexpr std::size_t for_the_envelope = 64 * kib;
    const std::size_t taken = to_line(reply).size() + to_line(advice).size() + for_the_envelope;
    if (const Strings cut = cut_to_fit(result, largest_mcp_reply - std::min(taken, largest_mcp_reply));
        !cut.empty()) {
        advice.push_back(
            fmt::format("The reply would have been larger than {} MiB, so the end of {} is left out.",
                        largest_mcp_reply / mib, join(cut, " and of ")));
    }
    // In front, where it stays if a host cuts the object short.
    reply["structuredContent"] = {{"advice", advice}};
    reply["structuredContent"].update(result);
    return reply;
}

class RunCall : public ToolCall {
public:
    RunCall(const ServerSetup& setup, const Json& body, const RunCall*& long_reader)
        : runner_(setup, RunnerRequest{random_id(), std::nullopt, body}), long_reader_(long_reader) {}
    RunCall(const RunCall&) = delete;
    RunCall& operator=(const RunCall&) = delete;
    ~RunCall() override { long_reader_ = long_reader_ == this ? nullptr : long_reader_; }

    void watch(PollSet& round, bool has_room) override {
        if (has_room && long_reader_ == nullptr && runner_.long_result() == Runner::LongResult::waiting) {
            long_reader_ = this;
            runner_.read_long_result();
        }
        runner_.watch(round);
    }

    void cancel() override { runner_.cancel(); }
    [[nodiscard]] bool is_over() const override { return runner_.is_over(); }
    [[nodiscard]] std::string progress() const override { return runner_.state(); }
    [[nodiscard]] Json take_result() override {
        return run_tool_result(Json::parse(runner_.take_answer().whole));
    }

private:
    Runner runner_;
    const RunCall*& long_reader_;
};

class RunTools : public ToolSet {
public:
    explicit RunTools(const ServerSetup& setup) : setup_(setup) {}

    [[nodiscard]] std::string instructions() const override {
        return "Each call runs in a new sandbox, so only what it writes to a writable workspace lasts. What "
               "the "
               "sandbox's policy denies stays denied until the user changes its options.";
    }

    [[nodiscard]] const Json& definitions() const override {
        static const Json tools = Json::array({
            run_tool("run_command", "Run a command", "Runs shell commands in a sandbox.",
                     {{"command", described("string", "For bash, such as `make test | tail`.")}},
                     {"command"}),
            run_tool("run_code", "Run code",
                     "Runs a program's source in a sandbox. Print what you want to see.",
                     {{"language", language_argument()}, {"code", described("string", "The whole program.")}},
                     {"language", "code"}),
        });
        return tools;
    }

    [[nodiscard]] std::unique_ptr<ToolCall> call(const std::string& name, const Json& arguments) override {
        // A submission could also have a list as its command.
        std::ignore = text_at(arguments, name == "run_code" ? "code" : "command");
        std::ignore = parse_submission(arguments);
        return std::make_unique<RunCall>(setup_, arguments, long_reader_);
    }

private:
    const ServerSetup& setup_;
    /// One long result is read at a time. The others stay in their runs' processes, which bounds the memory.
    const RunCall* long_reader_ = nullptr;
};

} // namespace

std::unique_ptr<ToolSet> make_run_tools(const ServerSetup& setup) {
    return std::make_unique<RunTools>(setup);
}

} // namespace agtsbx
