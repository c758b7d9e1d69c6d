#include "decompiler/interface.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "dag/liveness.hpp"
#include "decompiler/decompile.hpp"
#include "decompiler/expressions.hpp"
#include "semantics/effects.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace supo::decompiler {
namespace {

using x86::RegisterFile;
using x86::RegisterSet;

std::string_view float_type(unsigned bits) { return bits == 32 ? "float" : "double"; }

const contract::Parameter* parameter_in(const contract::Contract& contract, x86::Register reg) {
  const auto found = std::ranges::find_if(contract.parameters, [&](const auto& it) {
    return it.reg && RegisterSet(*it.reg).overlaps(reg);
  });
  return found == contract.parameters.end() ? nullptr : &*found;
}

}  // namespace

bool has_plain_prototype(const region::Region& region) {
  const contract::Contract& contract = region.contract;
  const auto is_scalar = [](x86::Register reg) { return reg.bits <= 64; };
  return region.is_whole() && !contract.signature.empty() && contract.outputs.size() <= 1 &&
         std::ranges::all_of(contract.outputs, is_scalar) &&
         std::ranges::all_of(contract.parameters,
                             [&](const auto& it) { return it.reg && is_scalar(*it.reg); });
}

Interface::Interface(const region::Region& region)
    : region_(region), is_plain_(has_plain_prototype(region)) {
  for (const x86::Instruction& instruction : region.body.program.code) {
    written_ |= semantics::effects(instruction).writes;
    widest_ = std::max(widest_, instruction.form().vector_bits());
    const std::string_view name = x86::name(instruction.mnemonic());
    if (name.ends_with("sd") && !name.ends_with("2sd") && name.find('p') > 1) granule_ = 64;
  }
  written_ = written_.widened() - x86::gpr(x86::rsp);
}

RegisterSet Interface::results() const {
  const RegisterSet outputs = dag::outputs_of(region_.contract);
  return is_plain_ ? outputs : outputs & written_;
}

RegisterSet Interface::passed(const x86::Instruction& exit) const {
  if (exit.form().flow == x86::Flow::ret) return results();
  if (exit.form().flow == x86::Flow::trap) return {};
  const contract::Exit* const declared =
      region_.contract.exit_to(region_.body.program.symbols[exit.address.symbol].name);
  if (declared == nullptr) fail<Unsupported>("it calls another function");
  return declared->live & written_;
}

unsigned Interface::vector_bits(unsigned index, RegisterSet live) const {
  return (live - x86::vector(index, 128)).overlaps(x86::vector(index)) ? widest_ : 128;
}

std::string Interface::vector_type(unsigned bits) const {
  return fmt::format("VECTOR({}, {})", type_name(granule_), bits / 8);
}

std::string Interface::name_of(dag::Value variable) {
  const dag::Input input = dag::Input::of(variable).value_or(dag::Input());
  if (input.kind == dag::Input::Kind::flag)
    return std::string(name(static_cast<x86::Flag>(input.index)));
  if (input.file != RegisterFile::vector) return name(x86::whole_register(input.file, input.index));
  return fmt::format("xmm{}_{}", input.index, input.low / variable->bits);
}

std::vector<std::pair<dag::Value, dag::Value>> Interface::values_in(
    RegisterSet live, const dag::Registers& entry, const dag::Registers& now) const {
  std::vector<std::pair<dag::Value, dag::Value>> values;
  for (const RegisterFile file : x86::kRegisterFiles) {
    for_each_bit(live.indices(file), [&](unsigned index) {
      const x86::Register reg = x86::whole_register(file, index);
      const bool is_vector = file == RegisterFile::vector;
      const unsigned step = is_vector ? granule_ : 64;
      for (unsigned low = 0; low < (is_vector ? vector_bits(index, live) : 64); low += step)
        values.emplace_back(entry.read(reg, low, step), now.read(reg, low, step));
    });
  }
  for_each_bit(live.flags(), [&](unsigned index) {
    const auto flag = static_cast<x86::Flag>(index);
    values.emplace_back(entry.flag(flag), now.flag(flag));
  });
  return values;
}

std::string Interface::prototype() const {
  if (!is_plain_) return fmt::format("void {}(void)", kLiftedFunction);
  std::vector<std::string> parameters;
  for (const contract::Parameter& parameter : region_.contract.parameters) {
    const x86::Register reg = parameter.reg.value_or(x86::Register());
    parameters.push_back(reg.file == RegisterFile::gpr
                             ? "uint64_t " + name(x86::gpr(reg.index))
                             : fmt::format("{} xmm{}", float_type(reg.bits), reg.index));
  }
  std::string result = "void";
  for (const x86::Register output : region_.contract.outputs)
    result = output.file == RegisterFile::gpr ? type_name(output.bits) : float_type(output.bits);
  return fmt::format("{} {}({})", result, kLiftedFunction,
                     parameters.empty() ? "void" : join(parameters, ", "));
}

/// Empty for an argument, which is its own variable.
std::string Interface::initial_value(dag::Value variable, RegisterSet inputs) const {
  const dag::Input input = dag::Input::of(variable).value_or(dag::Input());
  const x86::Register reg = x86::whole_register(input.file, input.index);
  const bool is_flag = input.kind == dag::Input::Kind::flag;
  if (const contract::Parameter* const parameter = parameter_in(region_.contract, reg);
      is_plain_ && parameter != nullptr && !is_flag) {
    const unsigned bits = parameter->reg.value_or(reg).bits;
    if (input.file == RegisterFile::gpr) return "";
    return input.low < bits ? fmt::format("BITS{}(xmm{}) >> {}", bits, reg.index, input.low) : "0";
  }
  if (is_plain_ ||
      !inputs.overlaps(is_flag ? RegisterSet(static_cast<x86::Flag>(input.index)) : reg))
    return "0";
  if (is_flag || input.file == RegisterFile::mask)
    fail<Unsupported>("it starts with a flag or a mask");
  if (input.file == RegisterFile::gpr) return fmt::format("INPUT({})", name(reg));
  return input.low < vector_bits(reg.index, inputs)
             ? fmt::format("xmm{}[{}]", reg.index, input.low / granule_)
             : "0";
}

std::string Interface::opening(const Variables& variables, RegisterSet inputs) const {
  std::string text = prototype() + " {\n";
  for_each_bit(is_plain_ ? 0 : inputs.indices(RegisterFile::vector), [&](unsigned index) {
    const auto is_lane = [&](dag::Value it) {
      return name_of(it).starts_with(fmt::format("xmm{}_", index));
    };
    if (std::ranges::none_of(variables, is_lane)) return;
    text += fmt::format("  {0} xmm{1} = INPUT_VECTOR(xmm{1}, {0});\n",
                        vector_type(vector_bits(index, inputs)), index);
  });
  for (const dag::Value variable : variables) {
    const std::string value = initial_value(variable, inputs);
    if (value.empty()) continue;
    text += fmt::format("  {} {} = {};\n", type_name(variable->bits), name_of(variable), value);
  }
  return text;
}

std::string Interface::leave(const x86::Instruction& exit, dag::Graph& graph,
                             Variables& variables) const {
  if (exit.form().flow == x86::Flow::trap) return "__builtin_trap();";
  const dag::Registers entry(graph, granule_);
  const RegisterSet live = passed(exit);
  if (live.flags() != 0 || live.indices(RegisterFile::mask) != 0)
    fail<Unsupported>("it passes on a flag or a mask");
  ExpressionWriter writer;
  for (const auto& [variable, value] : values_in(live, entry, entry)) {
    variables.insert(variable);
    writer.name(variable, name_of(variable));
  }
  if (is_plain_) {
    if (region_.contract.outputs.empty()) return "return;";
    const x86::Register output = region_.contract.outputs[0];
    const std::string value = writer(entry.read(output));
    return output.file == RegisterFile::gpr ? fmt::format("return {};", value)
                                            : fmt::format("return F{}({});", output.bits, value);
  }
  std::string text;
  for_each_bit(live.indices(RegisterFile::gpr), [&](unsigned index) {
    text += fmt::format("OUTPUT({0}, {0}); ", name(x86::gpr(index)));
  });
  for_each_bit(live.indices(RegisterFile::vector), [&](unsigned index) {
    std::vector<std::string> lanes;
    for (unsigned lane = 0; lane < vector_bits(index, live) / granule_; ++lane)
      lanes.push_back(fmt::format("xmm{}_{}", index, lane));
    text += fmt::format("OUTPUT_VECTOR(xmm{}, ({}){{{}}}); ", index,
                        vector_type(vector_bits(index, live)), join(lanes, ", "));
  });
  if (exit.form().flow == x86::Flow::ret) return fmt::format("{{ {}return; }}", text);
  const std::string& symbol = region_.body.program.symbols[exit.address.symbol].name;
  return fmt::format("{{ {}EXIT({}); }}", text, symbol.substr(std::string_view("exit").size()));
}

}  // namespace supo::decompiler
