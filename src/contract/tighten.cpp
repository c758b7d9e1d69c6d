#include "contract/tighten.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "contract/expression.hpp"

namespace supo::contract {
namespace {

using Weaknesses = std::vector<std::string>;

bool keeps(const Contract& contract, x86::Register reg) {
  return !contract.clobbers.overlaps(reg) ||
         std::ranges::any_of(contract.outputs, [&](x86::Register output) {
           return reg.bits <= output.bits && x86::RegisterSet(output).contains(reg);
         });
}

const Parameter* in_same_place(const Parameter& parameter, const std::vector<Parameter>& others) {
  const auto found = std::ranges::find_if(others, [&](const Parameter& other) {
    if (parameter.reg && other.reg) return x86::RegisterSet(*parameter.reg).overlaps(*other.reg);
    return !parameter.reg && !other.reg && parameter.stack_offset == other.stack_offset;
  });
  return found == others.end() ? nullptr : &*found;
}

bool is_boolean(const Parameter& parameter) {
  return !parameter.is_pointer && parameter.element.kind == Element::Kind::boolean;
}

/// What a proof may take from `claimed` that `known` does not promise.
std::optional<std::string> unfounded(const Parameter& claimed, const Parameter& known) {
  if (claimed.is_restrict && !known.is_restrict) return "restrict";
  if (claimed.declared_bytes > known.declared_bytes) {
    return fmt::format("an array of {} bytes", claimed.declared_bytes);
  }
  if (const Formula& size = claimed.declared_size;
      size && !(known.declared_size && *size.tree == *known.declared_size.tree)) {
    return fmt::format("an array of {} bytes", size.text);
  }
  const bool is_array = claimed.declared_bytes != 0 || claimed.declared_size;
  if (is_array && known.points_to_const && !claimed.points_to_const) {
    return "writable";
  }
  if (claimed.is_pointer && !known.is_pointer) return "a pointer";
  if (is_boolean(claimed) && !is_boolean(known)) return "0 or 1";
  if (!claimed.reg && claimed.bytes > known.bytes) {
    return fmt::format("{} bytes on the stack", claimed.bytes);
  }
  return std::nullopt;
}

std::vector<Parameter> founded(const std::vector<Parameter>& claimed,
                               const std::vector<Parameter>& known, Weaknesses& weaknesses) {
  std::vector<Parameter> result;
  for (const Parameter& parameter : claimed) {
    const Parameter* const counterpart = in_same_place(parameter, known);
    const auto excess = unfounded(parameter, counterpart != nullptr ? *counterpart : Parameter{});
    if (excess) weaknesses.push_back(fmt::format("takes {} to be {}", parameter.name, *excess));
    if (!excess || counterpart != nullptr) result.push_back(excess ? *counterpart : parameter);
  }
  return result;
}

}  // namespace

Weaknesses tighten(Contract& contract, const Contract& demanded) {
  Weaknesses weaknesses;
  if (const x86::RegisterSet excess = contract.clobbers - demanded.clobbers; !excess.empty()) {
    weaknesses.push_back(fmt::format("lets {} change", to_string(excess)));
    contract.clobbers -= excess;
  }
  for (const x86::Register output : demanded.outputs) {
    if (keeps(contract, output)) continue;
    weaknesses.push_back(fmt::format("lacks the output {}", x86::name(output)));
    contract.outputs.push_back(output);
  }
  if (demanded.keep_accesses && !contract.keep_accesses) {
    weaknesses.emplace_back("does not keep memory accesses");
    contract.keep_accesses = true;
  }
  contract.parameters = founded(contract.parameters, demanded.parameters, weaknesses);
  return weaknesses;
}

}  // namespace supo::contract
