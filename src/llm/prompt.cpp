#include "llm/prompt.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "llm/listing.hpp"

namespace supo::llm {
namespace {

using search::Candidate;

/// How many per cent of the instructions would have to change, if order and operands did not count.
unsigned difference(const x86::Program& a, const x86::Program& b) {
  std::map<x86::Mnemonic, int> surplus;
  for (const x86::Instruction& instruction : a.code) ++surplus[instruction.mnemonic()];
  for (const x86::Instruction& instruction : b.code) --surplus[instruction.mnemonic()];
  unsigned total = 0;
  for (const auto& [mnemonic, count] : surplus) total += std::abs(count);
  return static_cast<unsigned>(100 * total / (a.code.size() + b.code.size()));
}

std::string show_parent(const Candidate& parent, std::span<const Authored> authored,
                        Language language, const search::Options& options, size_t characters) {
  const auto own = std::ranges::find_if(authored, [&](const Authored& it) {
    return search::is_same_code(it.program, parent.program);
  });
  const std::string code = own != authored.end() && language == Language::c
                               ? fmt::format("```c\n{}\n```", abridge(own->source, characters))
                               : show_program(parent.program, characters);
  const std::string origin = !parent.provenance.is_model() ? describe(parent.provenance)
                             : own != authored.end()
                                 ? "an earlier answer"
                                 : "an earlier answer, or what the search has made of one";
  return fmt::format("({}; from {}):\n{}\n", show_cost(parent, options), origin, code);
}

std::string show_request(const PromptKind& kind, size_t parents, const search::Verifier& verifier) {
  constexpr std::array kGoals{"is faster", "has a lower latency", "has a higher throughput",
                              "takes fewer instructions"};
  const std::string_view how = parents > 1 ? "Combine the best ideas of these."
                               : kind.parents > 0
                                   ? "Find what limits it, and remove that."
                                   : "Work out what it computes, and use the algorithm and the "
                                     "instructions best suited to that.";
  return fmt::format("Write a version of {} that {}. {} {}", verifier.region().function.name,
                     kGoals.at(static_cast<size_t>(verifier.options().objective)), how,
                     kind.language == Language::c
                         ? "Write it in C, with intrinsics where they help, in a ```c block."
                         : "Write it in Intel syntax, in an ```asm block.");
}

}  // namespace

std::vector<Candidate> choose_parents(std::vector<Candidate> finalists, unsigned count) {
  constexpr unsigned kLeastDifference = 15;  // Per cent.
  std::vector<Candidate> parents;
  const auto novelty = [&](const Candidate& it) {
    unsigned least = 100;
    for (const Candidate& parent : parents)
      least = std::min(least, difference(it.program, parent.program));
    return least;
  };
  for (Candidate& finalist : finalists) {
    if (parents.size() < count && novelty(finalist) >= kLeastDifference)
      parents.push_back(std::move(finalist));
  }
  return parents;
}

std::string first_message(const PromptKind& kind, std::span<const Candidate> parents,
                          std::span<const Authored> authored, search::Verifier& verifier,
                          size_t characters) {
  const search::Options& options = verifier.options();
  const Candidate& best = parents.empty() ? verifier.target() : parents[0];
  const size_t shown = std::min<size_t>(kind.parents, parents.size());
  std::string text;
  if (shown == 0 && !parents.empty())
    text = fmt::format("The best so far: {}.\n", show_cost(best, options));
  for (size_t i = 0; i < shown; ++i) {
    text += i == 0 ? "Best so far " : "Another proved version ";
    text += show_parent(parents[i], authored, kind.language, options, characters * 2 / 3 / shown);
  }
  if (kind.parents == 1) text += show_bottleneck(best, options);
  const std::string request = show_request(kind, shown, verifier);
  return abridge(text, characters - std::min(characters, request.size())) + request;
}

}  // namespace supo::llm
