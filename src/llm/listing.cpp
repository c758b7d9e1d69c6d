#include "llm/listing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "cfg/graph.hpp"
#include "search/line.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"
#include "x86/print.hpp"

namespace supo::llm {
namespace {

using Lines = std::vector<std::string>;

bool is_constant(const x86::Symbol& symbol) { return symbol.kind == x86::Symbol::Kind::constant; }

/// A constant is named after its bytes, so that it has one name in every listing.
x86::Program with_shown_names(x86::Program program) {
  for (x86::Symbol& symbol : program.symbols) {
    if (!is_constant(symbol)) continue;
    symbol.name = fmt::format("data_{:04x}", hash_bytes(symbol.bytes) & 0xffff);
  }
  return program;
}

std::string show_constant(const x86::Symbol& constant) {
  constexpr size_t kMaxShown = 256;
  const size_t size = constant.bytes.size();
  const size_t step = size % 4 == 0 ? 4 : 1;
  Lines values;
  for (size_t i = 0; i < std::min(size, kMaxShown); i += step) {
    uint32_t value = 0;
    std::memcpy(&value, &constant.bytes[i], step);
    values.push_back(fmt::format("{:#x}", value));
  }
  if (size > kMaxShown) {
    return fmt::format("# {} is predefined: {} bytes that begin {}", constant.name, size,
                       join(values, ", "));
  }
  return fmt::format(".balign {}\n{}: {} {}", std::min(constant.alignment, 64U), constant.name,
                     step == 4 ? ".long" : ".byte", join(values, ", "));
}

}  // namespace

std::vector<x86::Symbol> shown_symbols(const x86::Program& program) {
  return with_shown_names(program).symbols;
}

std::string show_program(const x86::Program& program, size_t characters) {
  const x86::Program named = with_shown_names(program);
  Lines lines = x86::listing(named);
  std::set<std::string> shown;
  for (const x86::Instruction& instruction : named.code) {
    if (instruction.address.symbol == x86::kNoSymbol) continue;
    const x86::Symbol& symbol = named.symbols[instruction.address.symbol];
    if (is_constant(symbol) && shown.insert(symbol.name).second)
      lines.push_back(show_constant(symbol));
  }
  return fmt::format("```asm\n{}\n```", abridge(join(lines, "\n"), characters));
}

std::string show_cost(const search::Candidate& code, const search::Options& options) {
  const std::string size = count_of(code.cost.instructions, "instruction");
  if (options.objective == cost::Objective::size)
    return fmt::format("{}, {} bytes", size, code.cost.bytes);
  if (const auto& timing = code.cost.timing) {
    return fmt::format("{}, measured at {:.2f} ns, {:.2f} times as fast as the original", size,
                       timing->rewrite_nanoseconds, timing->speedup);
  }
  return fmt::format("{}, about {:.1f} cycles", size, code.cost.cycles.of(options.objective));
}

std::string show_bottleneck(const search::Candidate& code, const search::Options& options) {
  constexpr size_t kLongest = 400;
  if (options.objective == cost::Objective::size) return "";
  // What counts in code with a loop is one round of the longest innermost one.
  const cfg::Graph graph = cfg::graph_of(code.program.code);
  x86::Program hottest = code.program;
  unsigned most = 0;
  for (const cfg::Loop& loop : graph.loops()) {
    x86::Program round{.symbols = code.program.symbols};
    unsigned work = 0;
    for (const cfg::Node node : graph.nodes_of(loop)) {
      const x86::Instruction& instruction = code.program.code[node];
      if (instruction.form().flow == x86::Flow::next) round.code.push_back(instruction);
      work += std::max(instruction.form().vector_bits(), 32U) << 4 * loop.depth;
    }
    round.code.push_back(search::make_return());
    if (std::exchange(most, std::max(most, work)) < work) hottest = std::move(round);
  }
  return (most > 0 ? "In one round of its main loop: " : "") +
         abridge(cost::Model::of(options.cpu).bottleneck(hottest), kLongest) + "\n";
}

std::string abridge(std::string_view text, size_t characters) {
  constexpr std::string_view kGap = "\n...\n";
  if (text.size() <= characters) return std::string(text);
  const size_t room = characters - std::min(characters, kGap.size());
  std::string_view head = text.substr(0, room * 2 / 3);
  std::string_view tail = text.substr(text.size() - room / 3);
  head = head.substr(0, head.rfind('\n'));
  tail.remove_prefix(tail.find('\n') + 1);
  // Neither may hold part of a UTF-8 character.
  const auto is_wide = [](char c) { return (c & 0x80) != 0; };
  while (!head.empty() && is_wide(head.back())) head.remove_suffix(1);
  while (!tail.empty() && is_wide(tail.front())) tail.remove_prefix(1);
  return fmt::format("{}{}{}", head, kGap.substr(0, characters), tail);
}

}  // namespace supo::llm
