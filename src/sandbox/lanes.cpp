#include "sandbox/lanes.hpp"

#include <algorithm>
#include <cstring>

#include "contract/signature.hpp"
#include "sandbox/marks.hpp"
#include "support/error.hpp"

namespace supo::sandbox {
namespace {

using contract::Contract;
using contract::Element;

/// How far a pointer is taken to reach, if no size is declared.
constexpr uint64_t kPointerReach = 0x8000;
constexpr uint64_t kPrivateStack = 0x10'0000;

/// The size of the floats in the result: 0 if it has none, and nothing if that is not declared.
std::optional<unsigned> declared_result(const Contract& contract) {
  using Kind = binary::CType::Kind;
  if (contract.source != Contract::Source::signature && contract.source != Contract::Source::dwarf)
    return std::nullopt;
  try {
    const binary::CType result = contract::parse_signature(contract.signature).prototype.result;
    const binary::CType& scalar = result.kind == Kind::vector ? result.inner.front() : result;
    if (scalar.kind == Kind::aggregate) return std::nullopt;
    return scalar.kind == Kind::floating ? scalar.size : 0;
  } catch (const Error&) {
    return std::nullopt;  // DWARF's spelling may use the program's own names for types.
  }
}

/// Nothing unless all the pointers through which `address` may have been written agree.
std::optional<Mark> declared_mark(const Contract& contract, const Testcase& testcase,
                                  uint64_t address) {
  std::optional<Mark> agreed;
  for (const contract::Parameter& parameter : contract.parameters) {
    if (!parameter.is_pointer || parameter.points_to_const) continue;
    const uint64_t slot = testcase.registers.gprs[x86::rsp] + parameter.stack_offset;
    const uint64_t offset =
        address - Lane{parameter.reg, parameter.reg ? 0 : slot, 8}.get(testcase);
    if (offset >= std::max(parameter.declared_bytes, kPointerReach)) continue;
    const Element element = parameter.element;
    const Mark mark = mark_of(element.kind == Element::Kind::floating ? element.bytes : 0, offset);
    if (element.kind == Element::Kind::unknown || mark != agreed.value_or(mark))
      return std::nullopt;
    agreed = mark;
  }
  return agreed;
}

/// Adds each float that has all its bytes among `marks`.
void add_whole_floats(std::vector<Lane>& lanes, std::optional<x86::Register> reg,
                      const std::map<uint64_t, Mark>& marks) {
  for (const auto& [position, first] : marks) {
    bool is_whole = first.size != 0;
    for (unsigned i = 0; i < first.size && is_whole; ++i) {
      const auto byte = marks.find(position + i);
      is_whole = byte != marks.end() && byte->second == mark_of(first.size, i);
    }
    if (is_whole) lanes.push_back({reg, position, first.size});
  }
}

}  // namespace

uint64_t Lane::get(const Testcase& testcase) const {
  uint64_t value = 0;
  for (uint64_t at = position + bytes; at-- != position;) {
    value = value << 8 | (reg ? testcase.registers.bytes(*reg)[at] : testcase.byte_at(at));
  }
  return value;
}

uint64_t Lane::get(const Testcase& testcase, const Execution& execution) const {
  const auto stored = [&](uint64_t address) {
    const auto written = execution.written.find(address);
    return written == execution.written.end() ? testcase.byte_at(address) : written->second;
  };
  uint64_t value = 0;
  for (uint64_t at = position + bytes; at-- != position;) {
    value = value << 8 | (reg ? execution.registers.bytes(*reg)[at] : stored(at));
  }
  return value;
}

void Lane::set(Testcase& testcase, uint64_t value) const {
  for (uint64_t at = position; at != position + bytes; ++at, value >>= 8) {
    (reg ? testcase.registers.bytes(*reg)[at] : testcase.memory[at]) = static_cast<uint8_t>(value);
  }
}

void Lane::set(Execution& execution, uint64_t value) const {
  for (uint64_t at = position; at != position + bytes; ++at, value >>= 8) {
    (reg ? execution.registers.bytes(*reg)[at] : execution.written[at]) =
        static_cast<uint8_t>(value);
  }
}

bool is_private(const Testcase& testcase, uint64_t address) {
  return testcase.registers.gprs[x86::rsp] - 1 - address < kPrivateStack;
}

std::vector<Lane> float_results(const x86::Program& target, const Contract& contract,
                                const Testcase& testcase, const Execution& execution) {
  std::vector<Lane> lanes;
  if (contract.numerics.is_exact() || contract.is_window() || execution.ending != Ending::returned)
    return lanes;
  std::optional<Marks> traced;
  const auto trace = [&]() -> Marks& {
    return traced ? *traced : traced.emplace(trace_floats(target, testcase));
  };

  const std::optional<unsigned> result = declared_result(contract);
  for (const x86::Register output : contract.outputs) {
    if (output.file != x86::RegisterFile::vector) continue;
    std::map<uint64_t, Mark> marks;
    for (unsigned i = 0; i < output.bits / 8U; ++i) {
      marks[i] = result && output.index == 0 ? mark_of(*result, i) : trace().of(output)[i];
    }
    add_whole_floats(lanes, output, marks);
  }

  std::map<uint64_t, Mark> marks;
  for (const auto& [address, byte] : execution.written) {
    if (is_private(testcase, address)) continue;
    const std::optional<Mark> declared = declared_mark(contract, testcase, address);
    marks[address] = declared ? *declared : trace().memory[address];
  }
  add_whole_floats(lanes, std::nullopt, marks);
  return lanes;
}

void fail_for_want_of_floats() {
  fail<Unsupported>(
      "the target has no floating-point result for --fp ulp:N to loosen; leave --fp out, or "
      "declare one with --signature");
}

}  // namespace supo::sandbox
