#include "server/mcp/live/live_tools.h"

#include "server/mcp/live/command_tools.h"
#include "server/mcp/live/file_tools.h"

namespace agtsbx {
namespace {

class LiveTools : public ToolSet {
public:
    explicit LiveTools(KeptSandbox& sandbox) : sandbox_(sandbox), tools_(live_command_tools()) {
        append(tools_, live_file_tools());
        for (const LiveTool& tool : tools_) {
            definitions_.push_back(tool.definition);
        }
    }

    [[nodiscard]] std::string instructions() const override {
        return "All tools work in one sandbox, which keeps its files, processes and localhost from one call "
               "to the "
               "next. What its policy denies stays denied until the user changes its options.";
    }

    [[nodiscard]] const Json& definitions() const override { return definitions_; }

    [[nodiscard]] std::unique_ptr<ToolCall> call(const std::string& name, const Json& arguments) override {
        const auto tool =
            std::ranges::find_if(tools_, [&](const LiveTool& one) { return one.definition["name"] == name; });
        return std::make_unique<LiveCall>(sandbox_, calls_, tool->prepare(arguments));
    }

    void watch(PollSet& round, bool has_room) override {
        for (LiveCall* call : calls_) {
            call->advance(has_room);
        }
        sandbox_.watch(round);
    }

private:
    KeptSandbox& sandbox_;
    std::vector<LiveTool> tools_;
    Json definitions_;
    std::list<LiveCall*> calls_; ///< In the order in which they came.
};

} // namespace

std::unique_ptr<ToolSet> make_live_tools(KeptSandbox& sandbox) {
    return std::make_unique<LiveTools>(sandbox);
}

} // namespace agtsbx
