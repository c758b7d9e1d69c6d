#include "cli/command.hpp"

#include "cli/layout.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace supo::cli {

std::vector<Option> Command::options() const {
  std::vector<Option> all;
  for (const OptionGroup& group : groups) {
    all.insert(all.end(), group.options.begin(), group.options.end());
  }
  return all;
}

std::span<const Command> all_commands() {
  static const std::vector<Command> commands{search_command(), verify_command(), replace_command(),
                                             check_command(),  scan_command(),   show_command(),
                                             run_command(),    isa_command(),    report_command()};
  return commands;
}

const Command& find_command(std::string_view name) {
  std::vector<std::string> names;
  for (const Command& command : all_commands()) {
    if (command.name == name) return command;
    names.emplace_back(command.name);
  }
  std::string hint = suggestion(name, names);
  if (hint.empty())
    hint = suggestion(name, std::vector<std::string>{"--help", "help", "--version"});
  fail("unknown command '{}'{}", name,
       hint.empty() ? "; begin with one of " + join(names, ", ") : hint);
}

std::string help() {
  std::string text =
      "supo finds faster x86-64 code for a function, and proves it equivalent.\n\n"
      "usage: supo COMMAND [OPTION]...\n\nCommands:\n";
  for (const Command& command : all_commands()) {
    text += fmt::format("  {:9}{}\n", command.name, command.summary);
  }
  return text +
         "\nExample:\n  gcc -O2 -g -c func.c && supo search --target func.o\n\n"
         "`supo COMMAND --help` lists a command's options, and `supo --version` gives the "
         "version.\n";
}

std::string help(const Command& command) {
  constexpr size_t kHelpColumn = 28;
  std::string text =
      fmt::format("{}.\n\nusage: supo {} {}\n", command.summary, command.name, command.usage);
  for (const OptionGroup& group : command.groups) {
    text += fmt::format("\n{}:\n", group.title);
    for (const Option& option : group.options) {
      text +=
          hanging(fmt::format("  --{} {}", option.name, option.value), kHelpColumn, option.help);
    }
  }
  return text + fmt::format("\nExample:\n  supo {} {}\n", command.name, command.example);
}

}  // namespace supo::cli
