#include "base/paths.h"
#include "cli/commands/commands.h"
#include "cli/live_sandbox.h"
#include "live/client/copy.h"
#include "live/files/archive.h"
#include "plan/named_paths.h"

namespace agtsbx {
namespace {

/// The sandbox's name and the path, if the text is NAME:PATH. A host path with a colon can start with "./".
std::optional<std::pair<std::string, std::string>> path_in_sandbox(const std::string& text) {
    const std::size_t colon = text.find(':');
    if (colon == std::string::npos || colon == 0 || contains(text.substr(0, colon), '/')) {
        return std::nullopt;
    }
    return std::pair(text.substr(0, colon), colon + 1 == text.size() ? "." : text.substr(colon + 1));
}

/// Empty for "folder/.", which stands for what is in the folder.
std::string name_of_source(const std::string& path) {
    const Strings parts = split(path, "/");
    return parts.empty() || parts.back() == "." || parts.back() == ".." ? "" : parts.back();
}

int copy_to_host(NamedSandbox& sandbox, const CopyTarget& inside, const std::string& destination) {
    const std::string link_free =
        resolve_named(destination, "cp to", PathUse::write, sandbox.writable_places(), sandbox.host).path;
    const auto [folder, name] = place_for_copy(destination, link_free, name_of_source(inside.path));
    Strings protected_paths = sandbox.record.protected_paths;
    const OwnFolders& own = sandbox.host.own;
    for (const Strings& paths : {own.unreadable, own.settings, own.files}) {
        for (const std::string& path : paths) {
            const Resolution resolution = resolve(path);
            protected_paths.push_back(resolution.path);
            std::ranges::transform(resolution.links, std::back_inserter(protected_paths), &Link::path);
        }
    }
    return copy_tree_out(inside, folder, name, protected_paths);
}

constexpr std::string_view cp_notes =
    R"(Copies a file or a folder into or out of a live sandbox. It can read and write only what a command inside could.
If DEST is a folder, the copy is made in it. "FOLDER/." stands for what is in a folder, and "-" for standard input or output.
Copying out leaves out links, special files, .git and protected paths. Exits with 1 if the copy fails.
)";

struct CpCommand : CliCommand {
    bool lists = false;
    bool removes = false;
    [[nodiscard]] CommandUsage usage() const override {
        return {
            .forms = {{{Term::operand("SOURCE", value_is::file()), Term::operand("DEST", value_is::file())},
                       "one of the two is NAME:PATH"},
                      {{Term::options("--list"), Term::operand("NAME:PATH")}, "lists a folder inside"},
                      {{Term::options("--remove"), Term::operand("NAME:PATH")},
                       "removes a file or a folder inside"}},
            .notes = cp_notes};
    }

    std::vector<OptionGroup> options() override {
        return {
            {"Options",
             {{"list", 0, "", "prints a line of JSON for each entry of the folder", turn_on(lists)},
              {"remove", 0, "", "removes the file, or the folder with all that is in it", turn_on(removes)},
              help_option()}}};
    }

    int run(std::string_view name, const Strings& arguments) override {
        ParsedArguments parsed = parse_arguments(arguments, options(), false);
        if (parsed.complaint) {
            throw Error(*parsed.complaint);
        }
        if (wants_help()) {
            print_help(name);
            return 0;
        }
        Strings& operands = parsed.operands;
        append(operands, parsed.after_dashes);
        if (lists && removes) {
            throw InputError("--list does not go with --remove");
        }
        const bool copies = !lists && !removes;
        const bool is_counted_right = operands.size() == (copies ? 2 : 1) && !contains(operands, "");
        const auto from = is_counted_right ? path_in_sandbox(operands.front()) : std::nullopt;
        const auto to = is_counted_right && copies ? path_in_sandbox(operands.back()) : std::nullopt;
        if (from.has_value() == to.has_value()) {
            throw InputError(
                "cp takes SOURCE and DEST, and exactly one of them is NAME:PATH; see agtsbx cp --help");
        }
        const auto [sandbox_name, path] = from.value_or(to.value_or(std::pair("", "")));
        if (removes &&
            operands.front() == sandbox_name + ":") { // As a script's empty variable would leave it.
            throw InputError("--remove needs a path after the colon");
        }
        NamedSandbox sandbox(sandbox_name);
        const CopyTarget inside{sandbox.state_folder, sandbox.record, path};
        if (removes) {
            return print_file_operation("remove", inside);
        }
        if (from) {
            return lists || operands.back() == "-" ? print_file_operation(lists ? "list" : "read", inside)
                                                   : copy_to_host(sandbox, inside, operands.back());
        }
        const std::string& source = operands.front();
        if (source == "-") {
            return copy_input_in(inside);
        }
        return copy_tree_in(
            resolve_named(source, "cp from", PathUse::read, sandbox.writable_places(), sandbox.host).path,
            name_of_source(source), inside);
    }
};

} // namespace

constexpr Subcommand cp_subcommand = {"cp", "copies files into or out of a live sandbox",
                                      make_command<CpCommand>};

} // namespace agtsbx
