#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cost/limits.hpp"
#include "driver/subject.hpp"
#include "search/search.hpp"

namespace supo::driver {

struct Inspection {
  struct Line {
    std::optional<uint32_t> offset;  ///< A label has none.
    std::string text;
  };

  binary::Function function;
  std::vector<Line> listing;
  std::optional<contract::Contract> contract;
  std::optional<search::Rated> rated;  ///< If it is modelled.
  std::string bottleneck;              ///< Likewise.
  std::string unsupported;             ///< If it is not, why.
  std::optional<cost::Limits> limits;
};

/// Its cost on the usual testcases. Throws Unsupported.
search::Rated rate(const Body& body, const contract::Contract& contract, const x86::Cpu& cpu);

/// Throws Error.
Inspection inspect(const Target& target, const x86::Cpu& cpu);

struct InstructionSet {
  std::vector<std::string> mnemonics;
  std::vector<std::string> forms;
};

/// What is modelled and the CPU has, in alphabetical order.
InstructionSet instruction_set(const x86::Cpu& cpu);

}  // namespace supo::driver
