#pragma once

#include <map>
#include <string>

#include "dag/graph.hpp"

namespace supo::decompiler {

/// The macros that lifted code uses, such as MEM32(address), and those by which C code names the
/// registers and exits of a region.
std::string_view prelude();

/// Such as "uint32_t".
std::string type_name(unsigned bits);

/// Writes expressions in C. Each has the unsigned type of its width, and one of a bit is 0 or 1.
class ExpressionWriter {
 public:
  /// From now on, `value` is written as that name.
  void name(dag::Value value, std::string text) { names_[value] = std::move(text); }
  [[nodiscard]] bool is_named(dag::Value value) const { return names_.contains(value); }

  /// For where any integer type will do. Throws Unsupported if C has no such operation.
  [[nodiscard]] std::string operator()(dag::Value value) const;

 private:
  [[nodiscard]] std::string exact(dag::Value value) const;
  [[nodiscard]] std::string operand(dag::Value value) const;
  [[nodiscard]] std::string operation(const dag::Node& node) const;
  [[nodiscard]] std::string float_operation(const dag::Node& node) const;
  [[nodiscard]] std::string shift(const dag::Node& node) const;
  [[nodiscard]] std::string division(const dag::Node& node) const;
  [[nodiscard]] std::string as_signed(dag::Value value) const;
  [[nodiscard]] std::string as_float(dag::Value value) const;

  std::map<dag::Value, std::string> names_;
};

}  // namespace supo::decompiler
