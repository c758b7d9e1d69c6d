// Files to install. They are made from the commands' tables, so that they cannot drift from them.
#pragma once

#include <string>

namespace supo::cli {

std::string manual_page();
std::string bash_completion();
std::string zsh_completion();

}  // namespace supo::cli
