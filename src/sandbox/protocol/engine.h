#pragma once

#include "plan/plan.h"
#include "sandbox/protocol/channel.h"

namespace agtsbx {

/// Another program that makes the sandbox. Init starts it, and stands in for the command inside.
/// Nothing of a container is left once this object is gone.
class Engine {
public:
    Engine() = default;
    Engine(const Engine&) = delete;
    Engine& operator=(const Engine&) = delete;
    virtual ~Engine() = default;

    /// What agtsbx itself builds and holds around the engine.
    [[nodiscard]] virtual const Plan& surroundings() const = 0;
    /// In init, with the command's standard streams as its own. Returns what the command used.
    [[nodiscard]] virtual rusage run(const Channel& channel, int reports) const = 0;
};

} // namespace agtsbx
