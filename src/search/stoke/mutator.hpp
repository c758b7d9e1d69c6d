#pragma once

#include <map>
#include <optional>
#include <vector>

#include "search/problem.hpp"

namespace supo::search::stoke {

/// An empty slot is unused.
using Slots = std::vector<std::optional<Line>>;

/// The four moves of the paper. Every choice within a move is uniform.
class Mutator {
 public:
  enum class Move : uint8_t { opcode, operand, swap, instruction };

  struct Edit {
    size_t position = 0;
    std::optional<Line> line;
    std::optional<size_t> partner;  ///< For a swap, which has no line.
  };

  Mutator(const Problem& problem, Random& random);

  Move draw_move();
  /// Empty if the move does not apply, or gives an illegal instruction.
  std::optional<Edit> propose(Move move, const Slots& slots);
  std::optional<Line> random_line();

 private:
  bool fill(x86::Instruction& instruction, unsigned operand);
  uint8_t random_register(x86::RegisterFile file);
  [[nodiscard]] std::optional<Line> finish(const Line& line) const;

  const Problem& problem_;
  Random& random_;
  std::vector<x86::FormId> forms_;
  std::map<uint64_t, std::vector<x86::FormId>> classes_;  ///< By the types of their operands.
  std::vector<int64_t> numbers_;
};

}  // namespace supo::search::stoke
