#include "server/mcp/tool_schema.h"

#include "base/names.h"
#include "model/profile.h"

namespace agtsbx {

Json described(const char* type, std::string_view description) {
    return {{"type", type}, {"description", description}};
}

Json language_argument() {
    Json language = described("string", "The code's language.");
    language["enum"] = split(enum_words<Language>);
    return language;
}

Json tool_definition(std::string_view name, std::string_view title, std::string_view description,
                     const Json& arguments, const Strings& required) {
    return {{"name", name},
            {"title", title},
            {"description", description},
            {"inputSchema",
             {{"type", "object"},
              {"properties", arguments},
              {"required", required},
              {"additionalProperties", false}}}};
}

Json only_reading(Json definition) {
    definition["annotations"]["readOnlyHint"] = true;
    return definition;
}

void check_argument_names(const Json& definition, const Json& arguments) {
    const Json& schema = definition["inputSchema"];
    std::string names;
    for (const auto& argument : schema["properties"].items()) {
        names += argument.key() + " ";
    }
    expect_keys(arguments, names);
    for (const std::string& name : schema["required"].get<Strings>()) {
        if (!arguments.contains(name) || arguments[name].is_null()) {
            throw InputError("{} is missing", name);
        }
    }
}

} // namespace agtsbx
