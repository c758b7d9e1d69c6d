#include "kernel/wrapper.hpp"

#include <algorithm>

#include "binary/assembler.hpp"
#include "binary/file.hpp"
#include "support/error.hpp"
#include "x86/calls.hpp"
#include "x86/decode.hpp"

namespace supo::kernel {
namespace {

using tensor::Parameter;
using tensor::Scope;

std::string register_of(const Parameter& parameter, unsigned bits = 64) {
  return name(x86::gpr(parameter.number, bits));
}

/// It changes only rax, r10 and the flags. rax is the length.
std::string guard_text(const tensor::Spec& spec) {
  std::string text;
  std::vector<Parameter> arrays;
  for (const Parameter& parameter : parameters_of(spec)) {
    if (parameter.place == Parameter::Place::stack)
      fail<Unsupported>("it has arguments on the stack");
    if (parameter.kind == Parameter::Kind::array) arrays.push_back(parameter);
    if (parameter.kind != Parameter::Kind::length) continue;
    text += fmt::format("mov {}, {}\nlea r10, [rax - 1]\ncmp r10, {}\njae target\n",
                        name(x86::gpr(x86::rax, spec.length_bits())),
                        register_of(parameter, spec.length_bits()), 1 << spec.log_of_longest());
  }
  const auto compare_end = [&](const Parameter& first, const Parameter& second) {
    const tensor::Array& array = spec.inputs[first.index];
    return fmt::format("lea r10, [{} + {} * {}]\ncmp r10, {}\n", register_of(first),
                       array.has_length() ? "rax" : std::to_string(array.inner()),
                       size_of(array.type), register_of(second));
  };
  for (size_t i = 0; i < arrays.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      if (spec.result_over(arrays[i].index) || spec.result_over(arrays[j].index))
        text += compare_end(arrays[i], arrays[j]) + "jbe 1f\n" + compare_end(arrays[j], arrays[i]) +
                "ja target\n1:\n";
    }
  }
  return text + "jmp kernel\n";
}

/// The frame has the kernel's arguments on the stack, and then a copy of each of the caller's.
std::string loop_text(const tensor::Spec& spec) {
  const std::vector<Parameter> outer = parameters_of(spec, Scope::whole);
  const std::vector<Parameter> inner = parameters_of(spec);
  const int64_t frame = wrapper_stack_bytes(spec) - 8;
  const auto copy_of = [&](const Parameter& parameter) {
    const auto found = std::ranges::find_if(outer, [&](const Parameter& it) {
      return it.kind == parameter.kind && it.index == parameter.index;
    });
    return fmt::format("qword ptr [rsp + {}]", 8 * (std::ssize(inner) + (found - outer.begin())));
  };
  const auto place_of = [](const Parameter& parameter, int64_t first_slot) {
    if (parameter.place == Parameter::Place::general) return register_of(parameter);
    if (parameter.place == Parameter::Place::vector) return fmt::format("xmm{}", parameter.number);
    return fmt::format("qword ptr [rsp + {}]", first_slot + int64_t{8} * parameter.number);
  };
  const auto move = [](const Parameter& parameter, const std::string& to, const std::string& from) {
    if (parameter.place == Parameter::Place::stack)
      return fmt::format("mov rax, {}\nmov {}, rax\n", from, to);
    return fmt::format("{} {}, {}\n", parameter.place == Parameter::Place::vector ? "movsd" : "mov",
                       to, from);
  };
  std::string text = fmt::format("sub rsp, {}\n", frame);
  for (const Parameter& it : outer) text += move(it, copy_of(it), place_of(it, frame + 8));
  text += fmt::format("1: sub {}, 1\njb 2f\n", copy_of({Parameter::Kind::rows}));
  for (const Parameter& it : inner) text += move(it, place_of(it, 0), copy_of(it));
  text += "call kernel\n";
  for (const Parameter& it : inner) {
    if (it.kind > Parameter::Kind::array) continue;
    const tensor::Array& array =
        it.kind == Parameter::Kind::result ? spec.results[it.index].array : spec.inputs[it.index];
    if (!array.is_per_row) continue;
    text += fmt::format("mov rax, {}\n", array.elements(1) * size_of(array.type));
    if (array.has_length())
      text += fmt::format("imul rax, {}\n", copy_of({Parameter::Kind::length}));
    text += fmt::format("add {}, rax\n", copy_of(it));
  }
  return text + fmt::format("jmp 1b\n2: add rsp, {}\nret\n", frame);
}

x86::Program program_of(const std::string& text) {
  const binary::File file = binary::File::from_bytes(
      "the wrapper",
      binary::assemble(".intel_syntax noprefix\n.type f, @function\nf:\n" + text + ".size f, .-f\n",
                       "the wrapper"));
  return x86::decode_with_calls(file.code(file.find("f")));
}

/// Appends the part, and makes each transfer to `name` go there. A call becomes a jump, with rsp
/// moved as the call and the return would move it.
void link(x86::Program& whole, std::string_view name, const x86::MachineCode& code) {
  static const x86::Instruction kJump = x86::decode({.bytes = {0xeb, 0xfe}}).code.front();
  const auto jump_to = [](size_t index) {
    x86::Instruction jump = kJump;
    jump.immediate = static_cast<int64_t>(index);
    return jump;
  };
  const x86::Program part = x86::decode_with_calls(code);
  std::vector<x86::Instruction>& all = whole.code;
  const auto goes_there = [&](const x86::Instruction& it) {
    return x86::transfers_to_symbol(it) && whole.symbols[it.address.symbol].name == name;
  };
  if (std::ranges::none_of(all, goes_there)) return;
  std::optional<size_t> continuation;
  for (size_t i = 0; i < all.size(); ++i) {
    if (!goes_there(all[i])) continue;
    if (all[i].form().flow == x86::Flow::call) continuation = i + 1;
    if (continuation) all[i] = kJump;
    all[i].address = {};
    all[i].immediate = std::ssize(all);
  }
  if (continuation) all.push_back(x86::call_stand_in());
  const size_t first = all.size();
  for (x86::Instruction instruction : part.code) {
    if (instruction.jumps_within()) instruction.immediate += static_cast<int64_t>(first);
    if (instruction.address.symbol != x86::kNoSymbol)
      instruction.address.symbol += whole.symbols.size();
    const bool returns = continuation && instruction.form().flow == x86::Flow::ret;
    all.push_back(returns ? jump_to(first + part.code.size()) : instruction);
  }
  if (continuation) all.insert(all.end(), {x86::return_stand_in(), jump_to(*continuation)});
  whole.symbols.insert(whole.symbols.end(), part.symbols.begin(), part.symbols.end());
  whole.has_endbr |= part.has_endbr;
}

}  // namespace

int64_t wrapper_stack_bytes(const tensor::Spec& spec) {
  return spec.rows ? 16 * (std::ssize(parameters_of(spec)) + 1) : 0;
}

x86::Program wrap(const tensor::Spec& spec, const x86::MachineCode& kernel,
                  const std::optional<x86::MachineCode>& target) {
  if (!spec.rows && !target) return x86::decode_with_calls(kernel);
  x86::Program whole = program_of(target ? guard_text(spec) : loop_text(spec));
  link(whole, "kernel", kernel);
  if (target) link(whole, "target", *target);
  whole.offsets.clear();
  return whole;
}

}  // namespace supo::kernel
