#include "server/api/openapi.h"

#include "base/embedded.h"
#include "policy/options/table.h"
#include "store/result_json.h"

namespace agtsbx {
namespace {

void add_limit_fields(Json& properties, const LimitKind& kind) {
    const Strings names = request_fields_of(kind);
    for (const std::string& name : names) {
        properties[name] = {{"type", Strings{"number", "string"}},
                            {"description", name == names.front() ? std::string(kind.request_help)
                                                                  : "The same as " + names.front() + "."}};
    }
}

Json completed_document() {
    Json document = Json::parse(embedded_file("openapi.json"));
    Json& schemas = document.at("components").at("schemas");
    for (const LimitKind& kind : limit_kinds()) {
        add_limit_fields(schemas.at("Limits").at("properties"), kind);
    }
    for (const OptionRow& row : option_table()) {
        if (!row.field.name.empty()) {
            for (const char* request : {"Submission", "SandboxRequest"}) {
                schemas.at(request).at("properties")[std::string(row.field.name)] = field_schema(row);
            }
        }
    }
    for (const ResultField& field : result_fields()) {
        for (const char* answer : {"Run", "Result"}) {
            schemas.at(answer).at("properties")[field.name] = Json::parse(field.schema);
        }
    }
    return document;
}

} // namespace

const Json& openapi_document() {
    static const Json document = completed_document();
    return document;
}

Json field_schema(const OptionRow& row) {
    if (!row.field.schema.empty()) {
        return Json::parse(row.field.schema);
    }
    Json schema = {{"type", "string"}};
    if (const Strings choices = row.all_hints().choices; !choices.empty()) {
        schema["enum"] = choices;
    }
    if (row.rule && row.rule->type == SimpleRule::Type::flag) {
        schema = {{"type", "boolean"}};
    } else if (row.rule && row.rule->type == SimpleRule::Type::list) {
        schema = {{"type", "array"}, {"items", schema}};
    }
    if (row.rule) {
        schema["description"] =
            fmt::format("As {} in a profile. It cannot allow more than the ceiling.", row.rule->key);
    }
    return schema;
}

} // namespace agtsbx
