// A scheduled specification, as loop nests that read and write arrays and buffers on the stack.
// Nothing as long as the run-time length is buffered, but only one block of it. Attention becomes
//
//   once        top = -inf; total = 0; mixed = 0
//   each block  scores = q . k; old = top; top = max(top, scores); shrink = exp(old - top)
//               weights = exp(scores - top)
//               total = total * shrink + sum(weights); mixed = mixed * shrink + weights . v
//   once        share = 1 / total; out = mixed * share
#pragma once

#include "kernel/graph.hpp"
#include "kernel/schedule.hpp"

namespace supo::kernel {

/// So many elements, and so many more for each index of the run-time length.
struct Stride {
  int64_t fixed = 0;
  int64_t per_length = 0;

  auto operator<=>(const Stride&) const = default;
};

struct Access {
  /// In a buffer, the length and the batch axis count from the current block and batch.
  enum class Memory : uint8_t { input, result, buffer, length };

  Memory memory = Memory::buffer;
  size_t index = 0;
  tensor::Type type = tensor::Type::f32;
  Stride start;
  std::map<tensor::Axis, Stride> strides;

  [[nodiscard]] Stride stride(tensor::Axis axis) const {
    const auto found = strides.find(axis);
    return found == strides.end() ? Stride() : found->second;
  }
};

inline constexpr unsigned kLargestRegisterBlock = 32;

struct Nest {
  // The register block, where the axes are long enough.
  [[nodiscard]] unsigned vectors() const {
    return axes.empty() ? 1 : std::min(schedule.vectors, kLargestRegisterBlock);
  }
  [[nodiscard]] unsigned rows() const {
    return axes.size() < 2 || reduced.empty()
               ? 1
               : std::min(schedule.rows, kLargestRegisterBlock / vectors());
  }

  tensor::NodeId key = 0;  ///< Of its schedule.
  NestSchedule schedule;
  tensor::NodeId value = 0;
  std::vector<tensor::Axis> axes;  ///< The target's, with its innermost last.
  std::vector<tensor::Axis> reduced;
  tensor::Op reduction = tensor::Op::sum;
  std::optional<tensor::Axis> vector_axis;

  Access target;
  bool accumulates = false;                   ///< Into what the target holds,
  std::optional<Access> scale;                ///< times this.
  std::map<tensor::NodeId, Access> operands;  ///< All other nodes are computed in registers.
};

struct Phase {
  bool is_per_block = false;
  std::vector<Nest> nests;
};

struct Plan {
  Graph graph;
  Schedule schedule;
  unsigned lane_bits = 32;
  std::vector<int64_t> buffers;  ///< Their elements.
  std::vector<Nest> before_batches;
  std::vector<Phase> phases;
};

/// The axes that every result has and that nothing reduces.
std::vector<tensor::Axis> batch_axes(const Graph& graph);

/// Throws Unsupported if the buffers would be too large.
Plan make_plan(const Graph& graph, const Schedule& schedule);

/// One line for each loop nest.
std::vector<std::string> describe(const Plan& plan);

}  // namespace supo::kernel
