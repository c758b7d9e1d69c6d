#pragma once

#include <optional>
#include <string>
#include <vector>

#include "x86/program.hpp"

namespace supo::search {

/// Straight-line code on any number of values, each in a general register of its own.
class VirtualCode {
 public:
  using Value = size_t;

  /// One instruction, such as "add %0d, %1d". `%0` is the result, and `%1` and `%2` the sources;
  /// the letter b, w, d or q gives the size.
  struct Step {
    std::string text;
    std::vector<Value> sources;
    std::optional<Value> start;  ///< What the result's register must hold beforehand.
  };

  /// What the register holds at entry.
  static Value input(uint8_t reg) { return reg; }
  Value add(Step step);
  void output(uint8_t reg, Value value) { outputs_.emplace_back(reg, value); }
  [[nodiscard]] size_t size() const { return steps_.size(); }

  /// Gives the values registers among `usable`, and spills to the red zone. No flag is changed by
  /// that. Throws Unsupported if there is no room.
  [[nodiscard]] x86::Program finish(uint32_t usable) const;

 private:
  class Allocator;

  /// Values are numbered: the general registers at entry, then the steps.
  static constexpr Value kFirstStep = 16;

  std::vector<Step> steps_;
  std::vector<std::pair<uint8_t, Value>> outputs_;
};

}  // namespace supo::search
