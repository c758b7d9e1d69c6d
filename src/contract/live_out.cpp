#include "contract/live_out.hpp"

#include <algorithm>
#include <map>
#include <string>

#include "support/error.hpp"
#include "support/text.hpp"

namespace supo::contract {
namespace {

using FlagNames = std::map<std::string, x86::RegisterSet>;

FlagNames flag_names() {
  FlagNames names{{"flags", x86::RegisterSet::status_flags()}, {"none", {}}};
  for (unsigned index = 0; index < x86::kFlagCount; ++index) {
    const auto flag = static_cast<x86::Flag>(index);
    names.emplace(x86::name(flag), flag);
  }
  return names;
}

std::vector<std::string> known_names() {
  std::vector<std::string> names;
  for (const x86::RegisterFile file : x86::kRegisterFiles) {
    const unsigned widest = x86::register_bits(file);
    const unsigned narrowest = file == x86::RegisterFile::gpr ? 8 : std::min(widest, 128U);
    for (unsigned index = 0; index < x86::register_count(file); ++index) {
      for (unsigned bits = widest; bits >= narrowest; bits /= 2) {
        names.push_back(x86::name(x86::make_register(file, index, bits)));
      }
    }
  }
  for (const auto& [name, flags] : flag_names()) names.push_back(name);
  return names;
}

}  // namespace

LiveOut parse_live_out(std::string_view text) {
  const std::vector<std::string> words = split(lower_case(text), ", \t\r\n{}%");
  if (words.empty()) {
    fail("--live-out is empty; list registers and flags, such as 'eax,zf', or say 'none'");
  }
  const FlagNames flags = flag_names();
  LiveOut live;
  for (const std::string& word : words) {
    if (const auto found = flags.find(word); found != flags.end()) {
      live.flags |= found->second;
    } else if (const std::optional<x86::Register> reg = x86::parse_register(word)) {
      if (std::ranges::count(live.registers, *reg) == 0) live.registers.push_back(*reg);
    } else {
      fail("--live-out: '{}' is not a register or a flag{}", word, suggestion(word, known_names()));
    }
  }
  return live;
}

}  // namespace supo::contract
