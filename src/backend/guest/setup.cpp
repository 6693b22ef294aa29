#include "backend/guest/setup.h"

#include <nlohmann/json.hpp>

template <typename Value>
struct nlohmann::adl_serializer<std::optional<Value>> {
    static void to_json(json& packed, const std::optional<Value>& value) {
        packed = value ? json(*value) : json();
    }

    static void from_json(const json& packed, std::optional<Value>& value) {
        value = packed.is_null() ? std::nullopt : std::optional(packed.get<Value>());
    }
};

namespace agtsbx {

void to_json(nlohmann::json& packed, const Backend& backend) {
    packed = backend.name;
}

void from_json(const nlohmann::json& packed, Backend& backend) {
    backend = parse_backend(packed.get<std::string>());
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Sourced<Limit>, value, origin)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Limits, timeout_ms, memory_bytes, cpu_thousandths, processes, open_files,
                                   file_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Step, program, argv, names)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(User, uid, gid)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Identity, inside)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Places, own, temp, start)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NetworkPlan, mode, loopback)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FilterVariant, debugging, namespaces, connections)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CustomFilter, file, guards, allowlist)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CommandRule, name, arguments, key, origin, hint, kind)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ExecRules, mode, denied, listed_names, listed_files, listed_paths,
                                   list_fixed_by, confined, ring_cure, shims)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Monitoring, execs, network_attempts, privilege_calls, anomalies, patterns,
                                   kill_switches)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LanguageRules, blocked_modules, allowed_modules)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModuleGuard, language, rules)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EnginePlan, image, is_gvisor)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan, backend, engine, steps, is_live, search_path, on_limit, identity,
                                   places, environment, limits, cpus, network, filter, custom_filter,
                                   enters_apparmor, exec, monitoring, module_guard)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GuestSetup, plan, has_terminal, errors_join_output)

// CBOR, because arguments and variables need not be UTF-8.
std::string pack_setup(const GuestSetup& setup) {
    std::string bytes;
    nlohmann::json::to_cbor(setup, bytes);
    return bytes;
}

GuestSetup unpack_setup(std::string_view bytes) {
    return nlohmann::json::from_cbor(bytes).get<GuestSetup>();
}

} // namespace agtsbx
