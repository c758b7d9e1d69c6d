#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "cli/generate.hpp"
#include "support/text.hpp"

namespace supo::cli {
namespace {

/// The words in a list such as "exact (default), reassociate or ulp:N"; none if it is prose.
std::vector<std::string> listed_words(std::string_view clause) {
  std::vector<std::string> words;
  bool is_separated = true;
  for (const std::string& word : split(clause, " ")) {
    if (!word.starts_with("(default)") && word != "or") {
      if (!is_separated) return {};
      words.push_back(word.substr(0, word.find_first_of(",N")));
    }
    is_separated = word == "or" || word.ends_with(',');
  }
  return words;
}

/// The values that the option's help lists, before or after a colon.
std::vector<std::string> choices_of(const Option& option) {
  const std::string_view help = option.help;
  const size_t colon = help.find(": ");
  std::vector<std::string> words = listed_words(help.substr(0, colon));
  if (words.size() < 2 && colon != std::string_view::npos) {
    words = listed_words(help.substr(colon + 1));
  }
  return words.size() < 2 ? std::vector<std::string>{} : words;
}

/// How each shell completes an option's value.
struct Completer {
  std::string bash;  ///< Arguments for compgen.
  std::string zsh;   ///< An action for _arguments.
};

Completer completer_of(const Option& option) {
  const std::string_view value = option.value;
  if (value.starts_with("FILE") || value.starts_with("RECORD") || value == "BINARY") {
    return {"-f", "_files"};
  }
  if (value == "DIR") return {"-d", "_files -/"};
  if (value == "PROGRAM" || value == "COMMAND") return {"-c", "_command_names -e"};
  const std::string words = join(choices_of(option), " ");
  return {fmt::format("-W '{}'", words), words.empty() ? " " : "(" + words + ")"};
}

/// For use inside single quotes, with a backslash before each of `special`.
std::string zsh_escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char letter : text) {
    if (special.find(letter) != std::string_view::npos) result += '\\';
    result += letter == '\'' ? "'\\''" : std::string(1, letter);
  }
  return result;
}

std::string zsh_specification(const Option& option) {
  const bool has_value = !option.value.empty();
  return fmt::format(
      "'{}--{}{}[{}]{}'", option.repeats ? "*" : "", option.name, has_value ? "=" : "",
      zsh_escaped(option.help, "[]\\"),
      has_value ? fmt::format(":{}:{}", option.value, zsh_escaped(completer_of(option).zsh, ":"))
                : "");
}

/// Whether a word that follows no option can be a file.
bool takes_more_files(const Command& command) {
  return command.takes_operands || std::ranges::any_of(command.options(), [](const Option& option) {
           return option.value.ends_with("...");
         });
}

std::string bash_cases(const Command& command) {
  std::string text;
  std::vector<std::string> names;
  for (const Option& option : command.options()) {
    names.push_back(fmt::format("--{}", option.name));
    if (option.value.empty()) continue;
    text += fmt::format("    '{} --{} '*) how=({}) ;;\n", command.name, option.name,
                        completer_of(option).bash);
  }
  const std::string options = fmt::format("-W '{}'", join(names, " "));
  if (!takes_more_files(command)) {
    return text + fmt::format("    '{} '*) how=({}) ;;\n", command.name, options);
  }
  return text + fmt::format("    '{0} '*' -'*) how=({1}) ;;\n    '{0} '*) how=(-f) ;;\n",
                            command.name, options);
}

}  // namespace

std::string bash_completion() {
  std::string names;
  std::string cases;
  for (const Command& command : all_commands()) {
    names += fmt::format("{} ", command.name);
    cases += bash_cases(command);
  }
  return fmt::format(R"(# shellcheck shell=bash
_supo() {{
  local word=$2 before=$3 how=(-W '')
  # bash breaks --name=value into three words.
  [[ $before == = ]] && before=${{COMP_WORDS[COMP_CWORD - 2]}}
  case "${{COMP_WORDS[1]}} $before $word" in
{0}    'help help '*) how=(-W '{1}') ;;
  esac
  ((COMP_CWORD == 1)) && how=(-W '{1}help --help --version')
  [[ ${{how[0]}} == -[fd] ]] && compopt -o filenames 2>/dev/null
  mapfile -t COMPREPLY < <(compgen "${{how[@]}}" -- "$word")
}}
complete -F _supo supo
)",
                     cases, names);
}

std::string zsh_completion() {
  std::string summaries;
  std::string cases;
  for (const Command& command : all_commands()) {
    summaries += fmt::format("  '{}:{}'\n", command.name, zsh_escaped(command.summary, ""));
    cases += fmt::format("  {}) _arguments", command.name);
    for (const Option& option : command.options()) cases += " \\\n    " + zsh_specification(option);
    cases += takes_more_files(command) ? " \\\n    '*:file:_files' ;;\n" : " ;;\n";
  }
  return fmt::format(R"(#compdef supo
local -a subcommands=(
{})
if ((CURRENT == 2)); then
  subcommands+=('help:Describe a command' '--help:List the commands' '--version:Show the versions')
  _describe command subcommands
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}  help) _describe command subcommands ;;
esac
)",
                     summaries, cases);
}

}  // namespace supo::cli
