#include "base/paths.h"
#include "cli/commands/commands.h"
#include "cli/parser/subcommand.h"
#include "cli/views/profile_views.h"
#include "os/files.h"
#include "plan/host.h"
#include "report/page.h"

namespace agtsbx {
namespace {

/// One broken file does not keep the others from being listed.
void list_profiles(const ProfileSearch& search, bool json) {
    Json profiles = Json::array();
    Page page;
    for (const std::string& name : profile_names(search)) {
        try {
            const Profile profile = load_profile(name, search);
            const std::string source =
                profile.files.back().starts_with('/') ? profile.files.back() : "built in";
            profiles.push_back({{"name", name},
                                {"risk_level", word_for(profile.level)},
                                {"source", source},
                                {"description", profile.description}});
            page.line(fmt::format("{:<10} {:<7} {} ({})", name, word_for(profile.level), profile.description,
                                  source));
        } catch (const Error& error) {
            profiles.push_back({{"name", name}, {"error", error.what()}});
            page.line(fmt::format("{:<10} {:<7} {}", name, "broken", error.what()));
        }
    }
    print(json ? to_line(profiles) : page.text());
}

struct ProfileCommand : SimpleCommand {
    [[nodiscard]] CommandUsage usage() const override {
        return {.forms = {{{Term::verb("list")}, "the profiles that can be named"},
                          {{Term::verb("show"), Term::operand("NAME|FILE", value_is::profile())},
                           "a profile merged with all that it extends"},
                          {{Term::verb("check"), Term::operand("NAME|FILE", value_is::profile())},
                           "whether it is valid, and which of its keys have no effect"}},
                .purpose_gap = 3};
    }

    int act(const SubcommandArguments& arguments) override {
        const auto& [name, operands, json] = arguments;
        const std::string action = operands.empty() ? "" : operands.front();
        const ProfileSearch search = inspect_host().profile_search;
        if (action == "list" && operands.size() == 1) {
            list_profiles(search, json);
        } else if ((action == "show" || action == "check") && operands.size() == 2) {
            // Looking at a file harms nothing, so here any file can be named without a slash.
            const bool is_file = !contains(profile_names(search), operands[1]) && exists(operands[1]);
            const Profile profile =
                load_profile(is_file ? join_path(search.current_folder, operands[1]) : operands[1], search);
            print(json               ? to_line(profile_json(profile))
                  : action == "show" ? profile_page(profile)
                                     : check_page(profile));
        } else {
            throw InputError("usage: agtsbx profile list | show NAME|FILE | check NAME|FILE");
        }
        return 0;
    }
};

} // namespace

constexpr Subcommand profile_subcommand = {"profile", "lists, shows and checks profiles",
                                           make_command<ProfileCommand>};

} // namespace agtsbx
