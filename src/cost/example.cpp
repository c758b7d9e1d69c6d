#include "cost/example.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "sandbox/execute.hpp"
#include "sandbox/preconditions.hpp"

namespace supo::cost {
namespace {

using sandbox::Execution;
using sandbox::Testcase;
using Permission = sandbox::Memory::Permission;

/// Of a larger constant or declared array, a candidate gets just what the target uses.
constexpr size_t kLargestFreeArray = 1024;
constexpr uint64_t kLargestFrame = 1 << 16;

struct Cell {
  uint8_t value = 0;
  Permission permission = Permission::none;
};
using Cells = std::map<uint64_t, Cell>;

void allow(Cells& cells, uint64_t address, uint8_t value, Permission permission) {
  Cell& cell = cells.try_emplace(address, value).first->second;
  cell.permission = std::max(cell.permission, permission);
}

void allow_free_arrays(Cells& cells, const x86::Program& target, const contract::Contract& contract,
                       const Testcase& testcase) {
  for (size_t id = 0; id < target.symbols.size(); ++id) {
    const Bytes& bytes = target.symbols[id].bytes;
    const uint64_t start = sandbox::usual_symbol_address(static_cast<x86::SymbolId>(id));
    if (bytes.size() > kLargestFreeArray) continue;
    for (size_t i = 0; i < bytes.size(); ++i) allow(cells, start + i, bytes[i], Permission::read);
  }
  for (const contract::Parameter& parameter : contract.parameters) {
    if (!parameter.reg || parameter.declared_bytes > kLargestFreeArray) continue;
    const uint64_t size = std::min(sandbox::declared_bytes(parameter, testcase), kLargestFreeArray);
    for (size_t i = 0; i < size; ++i) {
      const uint64_t address = testcase.registers.gprs[parameter.reg->index] + i;
      allow(cells, address, testcase.byte_at(address),
            parameter.points_to_const ? Permission::read : Permission::write);
    }
  }
}

/// Gives the depth of the stack that is used, whose bytes it leaves out.
uint64_t allow_accesses(Cells& cells, const Execution& execution, const Testcase& testcase,
                        bool has_stack) {
  uint64_t depth = 0;
  for (const sandbox::Access& access : execution.accesses) {
    const uint64_t below = testcase.registers.gprs[x86::rsp] - access.address;
    if (has_stack && below >= access.bytes.size() && below <= kLargestFrame) {
      depth = std::max(depth, below);
      continue;
    }
    for (size_t i = 0; i < access.bytes.size(); ++i) {
      const uint64_t address = access.address + i;
      allow(cells, address, access.is_write ? testcase.byte_at(address) : access.bytes[i],
            access.is_write ? Permission::write : Permission::read);
    }
  }
  return depth;
}

void map_stack(sandbox::Memory& memory, uint64_t top, uint64_t depth) {
  Bytes garbage(depth + x86::abi::kRedZone);
  Random random(top + depth);
  std::ranges::generate(garbage, [&] { return static_cast<uint8_t>(random.next()); });
  memory.map(top - garbage.size(), garbage, std::vector(garbage.size(), Permission::write));
}

void map_cells(Example& example, const Cells& cells, const Execution& execution) {
  for (auto cell = cells.begin(); cell != cells.end();) {
    const uint64_t start = cell->first;
    Bytes bytes;
    std::vector<Permission> permissions;
    for (; cell != cells.end() && cell->first - start <= bytes.size() + 64; ++cell) {
      bytes.resize(cell->first - start);
      permissions.resize(bytes.size(), Permission::none);
      bytes.push_back(cell->second.value);
      permissions.push_back(cell->second.permission);
    }
    const size_t offset = example.input.memory.map(start, bytes, permissions);
    for (size_t i = 0; i < bytes.size(); ++i) {
      if (permissions[i] != Permission::write) continue;
      if (i == 0 || permissions[i - 1] != Permission::write) {
        example.stored.push_back({start + i, offset + i});
      }
      const auto written = execution.written.find(start + i);
      example.stored.back().bytes.push_back(written == execution.written.end() ? bytes[i]
                                                                               : written->second);
    }
  }
}

void add_tolerances(Example& example, const x86::Program& target,
                    const contract::Contract& contract, const Testcase& testcase,
                    const Execution& execution) {
  const std::vector<sandbox::Lane> lanes = float_results(target, contract, testcase, execution);
  if (lanes.empty()) return;
  std::vector<Tolerance> all = tolerances(target, contract.numerics, testcase, execution, lanes);
  for (size_t i = 0; i < lanes.size(); ++i) {
    if (const std::optional<x86::Register> reg = lanes[i].reg) {
      all[i].offset = lanes[i].position;
      example.floats.resize(std::max<size_t>(example.floats.size(), reg->index + 1));
      example.floats[reg->index].push_back(all[i]);
      continue;
    }
    for (Example::Stored& stored : example.stored) {
      all[i].offset = lanes[i].position - stored.address;
      if (all[i].offset < stored.bytes.size()) stored.floats.push_back(all[i]);
    }
  }
}

}  // namespace

bool add_float_errors(const Example& example, const sandbox::Outcome& outcome,
                      std::vector<double>& errors) {
  using sandbox::Float;
  bool are_finite = outcome.ending == example.expected.ending;
  const auto add = [&](std::span<const Tolerance> floats, const uint8_t* value) {
    for (const auto& [offset, wanted, below, above] : floats) {
      if (!wanted.is_finite()) continue;
      const Float next{wanted.magnitude() ^ 1, wanted.bytes};
      const double unit = std::abs(next.value() - std::abs(wanted.value()));
      errors.push_back((Float::load(value + offset, wanted.bytes).value() - wanted.value()) / unit);
      are_finite = are_finite && std::isfinite(errors.back());
    }
  };
  for (size_t i = 0; i < example.floats.size(); ++i)
    add(example.floats[i], outcome.registers.vectors[i].data());
  for (const Example::Stored& stored : example.stored)
    add(stored.floats, &example.input.memory.bytes()[stored.offset]);
  return are_finite;
}

std::optional<Example> make_example(const x86::Program& target, const contract::Contract& contract,
                                    const Testcase& testcase) {
  const Execution execution = sandbox::execute(target, testcase);
  if (!sandbox::is_deliberate(execution.ending)) return std::nullopt;

  Example example{
      .input = {.registers = testcase.registers, .fuel = 2 * execution.backward_jumps + 16},
      .expected = {.registers = execution.registers,
                   .ending = execution.ending,
                   .backward_jumps = execution.backward_jumps}};
  if (execution.ending == sandbox::Ending::left) {
    example.expected.destination = target.code[execution.last_instruction].address.symbol;
  }
  Cells cells;
  allow_free_arrays(cells, target, contract, testcase);
  const uint64_t depth = allow_accesses(cells, execution, testcase, !contract.is_window());
  if (!contract.is_window())
    map_stack(example.input.memory, testcase.registers.gprs[x86::rsp], depth);
  map_cells(example, cells, execution);
  add_tolerances(example, target, contract, testcase, execution);
  return example;
}

}  // namespace supo::cost
