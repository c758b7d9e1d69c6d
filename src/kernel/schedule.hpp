// How a specification is computed. Every schedule gives the same real numbers.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "tensor/spec.hpp"

namespace supo::kernel {

/// Of one loop nest.
struct NestSchedule {
  std::optional<tensor::Axis> vector_axis;  ///< If it is unset or will not do, one is chosen.
  unsigned vectors = 2;          ///< The register block, along the results' innermost axis
  unsigned rows = 4;             ///< and along another,
  unsigned row_axis = 0;         ///< which is this one of the rest, modulo their number.
  unsigned unroll = 2;           ///< Of the innermost loop of a reduction.
  bool is_interchanged = false;  ///< The loops run in the reverse order.
  bool is_transposed = false;    ///< Its buffer has the axes in the reverse order.

  auto operator<=>(const NestSchedule&) const = default;
};

struct Schedule {
  unsigned vector_bits = 256;
  /// The run-time length is taken in blocks of this size, then in short ones, and then singly.
  int64_t block = 16;
  int64_t short_block = 4;
  /// If set, everything is fused under one loop over this axis, `batch` indices at a time.
  std::optional<tensor::Axis> batch_axis;
  int64_t batch = 1;
  bool is_online = true;      ///< A sum of exp(x - max) shares the pass of its maximum.
  bool reuses_result = true;  ///< A result holds what would be computed again in a later pass.
  std::set<tensor::NodeId> toggled;  ///< Stored where they would be inlined, or the reverse.
  std::map<tensor::NodeId, NestSchedule> nests;  ///< By what each computes.

  auto operator<=>(const Schedule&) const = default;
};

}  // namespace supo::kernel
