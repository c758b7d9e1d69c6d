#include <fmt/core.h>

#include <algorithm>
#include <iostream>

#include "cli/parse.hpp"
#include "cli/ranks.hpp"
#include "cli/terminal.hpp"
#include "supo/supo.hpp"
#include "support/error.hpp"

namespace supo::cli {
namespace {

bool asks_for_help(std::string_view word) { return word == "--help" || word == "-h"; }

ExitStatus dispatch(const std::vector<std::string>& words) {
  if (words.empty()) fail("no command; try `supo search --target FILE`, or `supo --help`");
  const std::string& first = words.front();
  const std::vector<std::string> rest(words.begin() + 1, words.end());
  if (first == "--version") {
    print(fmt::format("supo {}\n", version()));
  } else if (first == "help" || asks_for_help(first)) {
    print(rest.empty() ? help() : help(find_command(rest.front())));
  } else if (std::ranges::any_of(rest, asks_for_help)) {
    print(help(find_command(first)));
  } else if (const auto launch = driver::cluster::find_launch(); launch && first == "search") {
    return search_as_rank(*launch, rest);
  } else {
    const Command& command = find_command(first);
    return command.perform(parse(command, rest));
  }
  return ExitStatus::success;
}

}  // namespace
}  // namespace supo::cli

int main(int argc, char** argv) {
  using namespace supo::cli;
  try {
    return static_cast<int>(dispatch({argv + 1, argv + argc}));
  } catch (const std::exception& error) {
    std::cerr << "supo: " << printable(error.what()) << '\n';
    return static_cast<int>(ExitStatus::bad_input);
  }
}
