#pragma once

#include "sandbox/protocol/engine.h"

#include <memory>

namespace agtsbx {

[[nodiscard]] std::unique_ptr<Engine> make_oci_engine(const Plan& plan, const std::string& run_id);
[[nodiscard]] std::unique_ptr<Engine> make_docker_engine(const Plan& plan, const std::string& run_id);

/// Null for a back end that is agtsbx's own. The plan has to outlive it.
[[nodiscard]] inline std::unique_ptr<Engine> make_engine(const Plan& plan, const std::string& run_id) {
    if (!plan.backend.is_engine) {
        return nullptr;
    }
    return plan.backend.has_image ? make_docker_engine(plan, run_id) : make_oci_engine(plan, run_id);
}

} // namespace agtsbx
