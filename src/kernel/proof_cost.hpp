#pragma once

#include <algorithm>

#include "tensor/spec.hpp"

namespace supo::kernel {

/// What a proof is expected to cost, which grows with the square of the block.
class ProofCost {
 public:
  ProofCost(const tensor::Spec& spec, unsigned threads)
      : fixed_(spec.operations(0)),
        per_index_(spec.operations(1) - fixed_),
        threads_(std::min(threads, 4U)) {
    for (const tensor::Node& node : spec.nodes) {
      if (node.op < tensor::Op::exp || node.op > tensor::Op::tanh) continue;
      ++functions_;
      per_index_ += kOperationsOfFunction *
                    static_cast<double>(spec.points(node.free, 1) - spec.points(node.free, 0));
    }
  }

  [[nodiscard]] double seconds(int64_t block) const {
    const auto size = static_cast<double>(block);
    return 1 + (kSecondsPerFunction * std::min(functions_, 3.0) +
                kSecondsPerOperation * size * (per_index_ * size + fixed_)) /
                   threads_;
  }

  [[nodiscard]] int64_t longest_block(double allowed) const {
    int64_t block = 4;
    for (const int64_t next : {8, 16, 32, 48, 64, 128, 256}) {
      if (seconds(next) <= allowed &&
          per_index_ * static_cast<double>(next) <= kMostOperationsPerBlock)
        block = next;
    }
    return block;
  }

 private:
  static constexpr double kSecondsPerOperation = 1.1e-6;
  static constexpr double kSecondsPerFunction = 8;
  static constexpr double kOperationsOfFunction = 8;
  static constexpr double kMostOperationsPerBlock = 2.5e6;

  double fixed_;
  double per_index_;
  double functions_ = 0;
  double threads_;
};

}  // namespace supo::kernel
