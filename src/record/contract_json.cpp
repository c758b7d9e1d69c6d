
#include <array>

#include "contract/describe.hpp"
#include "contract/preconditions.hpp"
#include "record/codec.hpp"
#include "record/json.hpp"
#include "record/register_text.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace supo::record {
namespace {

namespace json = boost::json;
using contract::Accesses;
using contract::Contract;
using contract::Element;
using contract::Parameter;
using contract::Timing;

constexpr auto kExceptions = std::to_array<std::string_view>({"arrays", "strided arrays"});

constexpr auto kElementKinds =
    std::to_array<std::string_view>({"unknown", "boolean", "unsigned", "signed", "floating"});

json::value write_register(const x86::Register& reg) { return json::string(x86::name(reg)); }
json::value write_register_set(const x86::RegisterSet& set) {
  return json::string(to_exact_text(set));
}

x86::Register read_register(const Field& field) {
  const std::optional<x86::Register> reg = x86::parse_register(field.text());
  if (!reg) field.reject("is not a register");
  return *reg;
}

x86::RegisterSet read_register_set(const Field& field) {
  const std::optional<x86::RegisterSet> set = parse_register_set(field.text());
  if (!set) field.reject("is not a list of registers and flags");
  return *set;
}

constexpr Converted kRegister{write_register, read_register};
constexpr Converted kRegisterSet{write_register_set, read_register_set};

void describe_parameter(Codec& json, Parameter& parameter) {
  json.member("name", parameter.name);
  json.optional("register", parameter.reg, kRegister);
  if (!parameter.reg) json.member("stack_offset", parameter.stack_offset);
  json.member("bytes", parameter.bytes);
  json.member("element", parameter.element.kind, kElementKinds);
  json.member("element_bytes", parameter.element.bytes);
  json.optional("pointer", parameter.is_pointer);
  json.optional("restrict", parameter.is_restrict);
  json.optional("points_to_const", parameter.points_to_const);
  json.optional("declared_bytes", parameter.declared_bytes);
  json.require(parameter.declared_bytes <= UINT32_MAX, "declared_bytes", "is too large");
  json.optional("declared_size", parameter.declared_size.text);
  json.require(parameter.declared_size.text.empty() ||
                   (parameter.is_pointer && parameter.declared_bytes == 0),
               "declared_size", "needs a pointer without declared_bytes");
  json.optional("may_alias_restrict", parameter.may_alias_restrict);
}

void describe_exit(Codec& json, contract::Exit& exit) {
  json.member("symbol", exit.symbol);
  json.member("live", exit.live, kRegisterSet);
  json.optional("repeats", exit.repeats);
}

void describe_accesses(Codec& json, Contract& contract) {
  enum class Exception : uint8_t { arrays, strided };
  bool keeps = contract.accesses != Accesses::free;
  std::optional<Exception> exception;
  if (contract.accesses == Accesses::kept_but_arrays) exception = Exception::arrays;
  if (contract.accesses == Accesses::kept_but_strided) exception = Exception::strided;
  json.member("keep_accesses", keeps);
  json.optional("except", exception, kExceptions);
  json.require(keeps || !exception, "except", "needs keep_accesses");
  contract.accesses = keeps ? Accesses::kept : Accesses::free;
  if (exception == Exception::arrays) contract.accesses = Accesses::kept_but_arrays;
  if (exception == Exception::strided) contract.accesses = Accesses::kept_but_strided;

  using Ends = decltype(contract.private_stack_ends);
  std::optional<Ends> ends;
  if (contract.private_stack_ends != Contract().private_stack_ends)
    ends = contract.private_stack_ends;
  json.optional("private_stack_ends", ends, [](Codec& inner, Ends& each) {
    inner.member("rsp", each[0]);
    inner.member("rbp", each[1]);
  });
  contract.private_stack_ends = ends.value_or(contract.private_stack_ends);
  json.optional("unaliased_slots", contract.has_unaliased_slots);
}

void describe_rules(Codec& json, Contract& contract) {
  // Each gives whether the member is set.
  const auto flag = [&](std::string_view key, bool is_set) {
    json.optional(key, is_set);
    return is_set;
  };
  const bool is_constant = flag("constant_time", contract.timing == Timing::constant);
  if (flag("no_new_leaks", contract.timing == Timing::no_new_leaks))
    contract.timing = Timing::no_new_leaks;
  if (is_constant) contract.timing = Timing::constant;
  contract.has_red_zone = !flag("no_red_zone", !contract.has_red_zone);
  contract.has_default_mxcsr = !flag("unknown_mxcsr", !contract.has_default_mxcsr);
  json.optional("keep_hardening", contract.keeps_hardening);
  json.optional("wipes_registers", contract.wipes_registers);
}

json::value write_formula(const contract::Formula& formula) { return json::string(formula.text); }
contract::Formula read_formula(const Field& field) { return {field.text()}; }

void describe_contract(Codec& json, Contract& contract) {
  using enum Contract::Source;
  json.member(
      "source", contract.source,
      std::array{name(signature), name(live_out), name(dwarf), name(safe_default), name(liveness)});
  json.member("signature", contract.signature);
  json.member("parameters", contract.parameters, describe_parameter);
  json.member("inputs", contract.inputs, kRegisterSet);
  json.member("outputs", contract.outputs, kRegister);
  json.member("clobbers", contract.clobbers, kRegisterSet);
  describe_accesses(json, contract);
  describe_rules(json, contract);
  json.optional("preconditions", contract.preconditions, Converted{write_formula, read_formula});
  std::optional<std::string> numerics;
  if (!contract.numerics.is_exact()) numerics = to_string(contract.numerics);
  json.optional("fp", numerics);
  contract.numerics = contract::parse_numerics(numerics.value_or("exact"));
  json.optional("exits", contract.exits, describe_exit);
  contract.owns_frame = contract.exits.empty();
  json.require(!contract.owns_frame || !contract.has_unaliased_slots, "unaliased_slots",
               "needs exits");
  if (!contract.owns_frame) json.member("window_bytes", contract.window_bytes);
  if (contract.owns_frame) {
    json.optional("pinned", contract.pinned, kRegisterSet);
  } else {
    json.member("pinned", contract.pinned, kRegisterSet);
  }
  json.require(!contract.owns_frame || !contract.clobbers.overlaps(x86::abi::kCalleeSaved),
               "clobbers", "lists a register that the ABI preserves");
}

}  // namespace

json::value to_json(const Contract& contract) {
  json::value object = Codec::write(contract, describe_contract);
  object.as_object()["options"] = Codec::write(contract.options, describe_options);
  return object;
}

Contract read_contract(const Field& field) {
  Contract contract;
  Codec::read(field, contract, describe_contract, {"options"});
  try {
    rebind_formulas(contract);
  } catch (const Error& error) {
    field.reject(fmt::format("is not valid: {}", error.what()));
  }
  const std::optional<Field> options = field.find("options");
  contract.options = options ? options_held_by(contract) : implied_options(contract);
  if (options) Codec::read(*options, contract.options, describe_options);
  return contract;
}

}  // namespace supo::record
