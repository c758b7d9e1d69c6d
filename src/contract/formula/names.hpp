// What the words and numbers of a formula stand for. All throw Error.
#pragma once

#include <span>
#include <string_view>

#include "contract/formula/operand.hpp"

namespace supo::contract::formula {

struct Scope {
  std::span<const Parameter> parameters;
  std::string_view signature;  ///< It tells the size of what each pointer points to.
  bool has_registers = false;
};

Operand look_up(const Scope& scope, std::string_view name);
Operand read_literal(std::string_view text);
Operand call(std::string_view function, std::span<const Operand> arguments);

}  // namespace supo::contract::formula
