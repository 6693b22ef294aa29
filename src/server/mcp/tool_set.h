#pragma once

#include "base/json.h"
#include "os/poll_set.h"

#include <memory>

namespace agtsbx {

/// A call of a tool, from its request to its result.
class ToolCall {
public:
    virtual ~ToolCall() = default;

    /// Without room, the host is behind with its reading, and the call should not take in a long result.
    virtual void watch(PollSet& round, bool has_room) = 0;
    virtual void cancel() = 0;
    [[nodiscard]] virtual bool is_over() const = 0;
    /// What it is doing, for the person who waits.
    [[nodiscard]] virtual std::string progress() const = 0;
    /// For a call that is over, once.
    [[nodiscard]] virtual Json take_result() = 0;
};

/// The tools of one server. It outlives their calls.
class ToolSet {
public:
    virtual ~ToolSet() = default;

    /// What a model should know of all the tools.
    [[nodiscard]] virtual std::string instructions() const = 0;
    [[nodiscard]] virtual const Json& definitions() const = 0;
    /// For a name among the definitions. Throws Error for a mistake in the arguments.
    [[nodiscard]] virtual std::unique_ptr<ToolCall> call(const std::string& name, const Json& arguments) = 0;
    /// Follows what the calls have in common. In each round it comes before them.
    virtual void watch(PollSet& /*round*/, bool /*has_room*/) {}
};

} // namespace agtsbx
