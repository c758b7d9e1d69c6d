// How near a kernel comes to what one core can do.
#pragma once

#include <optional>

#include "tensor/spec.hpp"

namespace supo::kernel {

struct Roofline {
  double operations = 0;       ///< Of the specification, with one for an exponential.
  double bytes = 0;            ///< Of its arrays.
  double peak_operations = 0;  ///< In a second, by fused multiply-adds alone.
  double peak_bytes = 0;       ///< In a second, by loads alone, over as many bytes.

  [[nodiscard]] bool is_bound_by_memory() const {
    return bytes / peak_bytes > operations / peak_operations;
  }
  [[nodiscard]] double least_seconds() const {
    return std::max(bytes / peak_bytes, operations / peak_operations);
  }
};

/// On this processor, with vectors of this width.
std::optional<Roofline> measure_roofline(const tensor::Spec& spec, int64_t length, int64_t rows,
                                         unsigned vector_bits);

inline constexpr std::string_view kPlotMark = "<!-- Written by supo. -->";
/// In SVG, with a point for each name and its seconds.
std::string plot(const Roofline& roofline,
                 const std::vector<std::pair<std::string, double>>& times);

}  // namespace supo::kernel
