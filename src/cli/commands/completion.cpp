#include "base/names.h"
#include "cli/commands/commands.h"
#include "cli/parser/options.h"
#include "cli/parser/suggestions.h"

#include <array>

namespace agtsbx {
namespace {

// Each script asks `agtsbx completion --suggest`. The answer's first line is "nothing", "files", "folders" or
// "command N", and each further line is a word, a tab and its purpose.

constexpr std::string_view bash_completion = R"sh(# Completes agtsbx in bash.
_agtsbx() {
  local line=${COMP_LINE:0:COMP_POINT} typed=() starts=() answer=() at piece
  # Bash also splits at = and :, so the pieces that touch are joined again.
  for ((at = 0; at <= COMP_CWORD; at++)); do
    if [[ $at == 0 || $line == [[:space:]]* ]]; then
      typed+=("")
      starts+=("$at")
    fi
    line=${line#"${line%%[![:space:]]*}"}
    piece=${line:0:${#COMP_WORDS[at]}}
    typed[-1]+=$piece
    line=${line:${#piece}}
  done
  mapfile -t answer < <("${1/#\~\//$HOME/}" completion --suggest -- "${typed[@]:1}" 2>/dev/null)
  COMPREPLY=()
  for piece in "${answer[@]:1}"; do COMPREPLY+=("${piece%%$'\t'*}"); done
  case ${answer[0]:-} in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    command\ *)
      at=${starts[${answer[0]#* }]}
      if declare -F _command_offset >/dev/null; then
        _command_offset "$at"
      else
        compopt -o default -o filenames
        [[ $at != "$COMP_CWORD" ]] || mapfile -t COMPREPLY < <(compgen -c -- "$2")
      fi
      ;;
  esac
}
complete -F _agtsbx agtsbx
)sh";

constexpr std::string_view zsh_completion = R"sh(#compdef agtsbx
_agtsbx() {
  local program=${${(Q)words[1]}/#\~\//$HOME/} result=1
  local -a answer described
  answer=("${(@f)$($program completion --suggest -- "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")
  if [[ $answer[1] == command\ * ]]; then
    shift ${answer[1]#* } words
    (( CURRENT -= ${answer[1]#* } ))
    _normal
    return
  fi
  compset -P 1 '--[^=]#='
  described=(${${${answer[2,-1]//:/\\:}%$'\t'}/$'\t'/:})
  _describe agtsbx described && result=0
  case $answer[1] in
    files) _files && result=0 ;;
    folders) _files -/ && result=0 ;;
  esac
  return result
}
if [[ $funcstack[1] == _agtsbx ]]; then _agtsbx "$@"; else compdef _agtsbx agtsbx; fi
)sh";

constexpr std::string_view fish_completion = R"sh(# Completes agtsbx in fish.
function __agtsbx_complete
    set -l typed (commandline -opc)
    set -l unfinished (commandline -ct)
    set -l program (string replace -r '^~/' "$HOME/" -- $typed[1])
    type -q -- $program; or return
    set -l answer ($program completion --suggest -- $typed[2..] "$unfinished" 2>/dev/null)
    set -l option (string match -r -- '^--[^=]*=' "$unfinished")
    set -l value (string replace -r -- '^--[^=]*=' '' "$unfinished")
    set -l found $answer[2..]
    switch "$answer[1]"
        case files
            # Fish offers files to a command that it does not know.
            set -a found (complete -C "__agtsbx_unknown $value")
        case folders
            set -a found (complete -C "__agtsbx_unknown $value" | string match -r '.*/$')
        case 'command *'
            set -e typed[1..(string split ' ' $answer[1])[2]]
            complete -C (string join ' ' -- (string escape -- $typed) "$unfinished")
            return
    end
    string join \n -- "$option"$found
end
complete -c agtsbx -f -a '(__agtsbx_complete)'
)sh";

std::string answer_for_shell(const Suggestions& next) {
    std::string text;
    switch (next.more) {
    case Suggestions::More::nothing: text = "nothing\n"; break;
    case Suggestions::More::files: text = "files\n"; break;
    case Suggestions::More::folders: text = "folders\n"; break;
    case Suggestions::More::command: text = fmt::format("command {}\n", next.command_start); break;
    }
    for (const Suggestions::Word& word : next.words) {
        text += fmt::format("{}\t{}\n", word.text, word.purpose);
    }
    return text;
}

constexpr std::string_view completion_notes =
    R"(Prints the script that completes agtsbx's command lines in that shell.
)";

struct CompletionCommand : CliCommand {
    bool wants_suggestions = false;

    [[nodiscard]] CommandUsage usage() const override {
        return {.forms = {{{Term::verb("bash zsh fish")}}},
                .notes = completion_notes,
                .starts_beside_title = true};
    }

    std::vector<OptionGroup> options() override {
        return {{"Options",
                 {{"suggest", 0, "", "for those scripts: what can complete the words after --",
                   turn_on(wants_suggestions)},
                  help_option()}}};
    }

    int run(std::string_view name, const Strings& arguments) override {
        const ParsedArguments parsed = parse_arguments(arguments, options(), false);
        if (parsed.complaint) {
            throw Error(*parsed.complaint);
        }
        if (wants_help()) {
            print_help(name);
        } else if (wants_suggestions && parsed.operands.empty()) {
            print(answer_for_shell(suggest(parsed.after_dashes)));
        } else if (!wants_suggestions && parsed.operands.size() == 1 && parsed.after_dashes.empty()) {
            constexpr std::array scripts = {bash_completion, zsh_completion, fish_completion};
            print(scripts.at(parse_choice(parsed.operands.front(), "bash zsh fish")));
        } else {
            throw InputError("usage: agtsbx completion bash|zsh|fish");
        }
        return 0;
    }
};

} // namespace

constexpr Subcommand completion_subcommand = {
    "completion", "prints the completion script for bash, zsh or fish", make_command<CompletionCommand>};

} // namespace agtsbx
