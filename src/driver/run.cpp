#include "driver/run.hpp"

#include <algorithm>
#include <map>

#include "driver/call.hpp"
#include "driver/input.hpp"
#include "driver/values.hpp"
#include "sandbox/execute.hpp"
#include "sandbox/preconditions.hpp"
#include "semantics/effects.hpp"
#include "support/error.hpp"
#include "x86/print.hpp"

namespace supo::driver {
namespace {

using sandbox::Registers;
using Written = std::map<uint64_t, uint8_t>;

bool is_near(uint64_t address, uint64_t base, uint64_t distance) {
  return address - base + distance < 2 * distance;
}

bool is_own_stack(uint64_t address) {
  return address < sandbox::kStackPointer &&
         is_near(address, sandbox::kStackPointer, Buffer::kSpacing / 2);
}

/// Puts the machine's state into words.
class StatePrinter {
 public:
  StatePrinter(const x86::Program& program, const Call& call) : program_(program), call_(call) {}

  [[nodiscard]] Value of(const Registers& registers, x86::Register reg) const {
    const bool is_vector = reg.file == x86::RegisterFile::vector;
    const std::span<const uint8_t> bytes = registers.bytes(reg);
    if (bytes.size() > sizeof(uint64_t)) return {x86::name(reg), format_list(bytes, call_.lanes)};
    if (!is_vector && bytes.size() == sizeof(uint64_t)) {
      const auto value = load_unaligned<uint64_t>(bytes.data());
      if (const auto place = place_near_argument(value)) {
        return {x86::name(reg), fmt::format("{:#x} ({})", value, *place)};
      }
    }
    return {x86::name(reg), format_scalar(bytes, is_vector)};
  }

  static Value of(const Registers& registers, x86::Flag flag) {
    const uint8_t value = registers.flags[static_cast<size_t>(flag)];
    return {std::string(x86::name(flag)),
            value == Registers::kUndefinedFlag ? "?" : std::to_string(value)};
  }

  /// One value for each run of adjacent bytes.
  [[nodiscard]] std::vector<Value> of(const Written& written) const {
    std::vector<Value> values;
    for (auto next = written.begin(); next != written.end();) {
      const uint64_t address = next->first;
      Bytes bytes;
      for (; next != written.end() && next->first == address + bytes.size(); ++next) {
        bytes.push_back(next->second);
      }
      values.push_back({"[" + place(address) + "]", contents(address, bytes)});
    }
    return values;
  }

 private:
  static std::string relative(const std::string& name, uint64_t distance) {
    return distance == 0 ? name : fmt::format("{}{:+}", name, static_cast<int64_t>(distance));
  }

  [[nodiscard]] const Buffer* buffer_near(uint64_t address) const {
    constexpr uint64_t kReach = 1 << 20;
    const auto found = std::ranges::find_if(call_.buffers, [&](const Buffer& buffer) {
      return is_near(address, buffer.address, buffer.size + kReach);
    });
    return found == call_.buffers.end() ? nullptr : &*found;
  }

  [[nodiscard]] std::optional<std::string> place_near_argument(uint64_t address) const {
    if (const Buffer* const buffer = buffer_near(address)) {
      return relative(buffer->name, address - buffer->address);
    }
    if (!is_near(address, sandbox::kStackPointer, 1 << 20)) return std::nullopt;
    return relative("stack", address - sandbox::kStackPointer);
  }

  [[nodiscard]] std::string place(uint64_t address) const {
    constexpr uint64_t kReach =
        (sandbox::usual_symbol_address(1) - sandbox::usual_symbol_address(0)) / 2;
    for (size_t id = 0; id < program_.symbols.size(); ++id) {
      const uint64_t base = sandbox::usual_symbol_address(static_cast<x86::SymbolId>(id));
      if (is_near(address, base, kReach))
        return relative(program_.symbols[id].name, address - base);
    }
    return place_near_argument(address).value_or(fmt::format("{:#x}", address));
  }

  [[nodiscard]] std::string contents(uint64_t address, const Bytes& bytes) const {
    if (const Buffer* const buffer = buffer_near(address)) {
      return format_list(bytes, buffer->element);
    }
    const bool is_scalar = bytes.size() <= sizeof(uint64_t);
    return is_scalar ? format_scalar(bytes, false) : format_list(bytes, {.bytes = 1});
  }

  const x86::Program& program_;
  const Call& call_;
};

/// The narrowest of xmm, ymm and zmm that leaves out only zeros.
x86::Register trimmed(const Registers& registers, x86::Register reg) {
  const auto is_zero = [](uint8_t byte) { return byte == 0; };
  while (reg.bits > 128 &&
         std::ranges::all_of(registers.bytes(reg).subspan(reg.bits / 16), is_zero)) {
    reg.bits /= 2;
  }
  return reg;
}

std::vector<Value> describe_outputs(const x86::Program& program, const contract::Contract& contract,
                                    const sandbox::Execution& execution,
                                    const StatePrinter& describe) {
  const x86::RegisterSet written = semantics::written_by(program.code);
  const bool is_guess = contract.source == contract::Contract::Source::safe_default;
  const Registers& registers = execution.registers;
  std::vector<Value> values;
  for (const x86::Register output : contract.outputs) {
    if (is_guess && !written.overlaps(output)) continue;
    values.push_back(describe.of(registers, is_guess ? trimmed(registers, output) : output));
  }
  for_each_bit((x86::RegisterSet::status_flags() - contract.clobbers).flags(), [&](unsigned flag) {
    values.push_back(StatePrinter::of(registers, static_cast<x86::Flag>(flag)));
  });
  return values;
}

std::vector<Value> describe_changes(const Registers& before, const Registers& after,
                                    const StatePrinter& describe) {
  std::vector<Value> changes;
  for (const x86::RegisterFile file : x86::kRegisterFiles) {
    for (unsigned index = 0; index < x86::register_count(file); ++index) {
      const x86::Register reg = x86::whole_register(file, index);
      if (std::ranges::equal(before.bytes(reg), after.bytes(reg))) continue;
      changes.push_back(describe.of(after, trimmed(after, reg)));
    }
  }
  for (unsigned flag = 0; flag < x86::kFlagCount; ++flag) {
    if (before.flags[flag] == after.flags[flag]) continue;
    changes.push_back(StatePrinter::of(after, static_cast<x86::Flag>(flag)));
  }
  return changes;
}

std::vector<Run::Step> trace_call(const x86::Program& program, const Call& call) {
  const StatePrinter describe(program, call);
  std::vector<Run::Step> steps;
  Registers before = call.testcase.registers;
  const auto on_step = [&](uint32_t index, const Registers& after) {
    steps.push_back({program.offsets[index], to_string(program.code[index], program.symbols),
                     describe_changes(before, after, describe)});
    before = after;
  };
  const sandbox::Execution execution = execute(program, call.testcase, {.on_step = on_step});
  for (const sandbox::Access& access : execution.accesses) {
    if (!access.is_write || access.step >= steps.size()) continue;
    Written stored;
    for (const uint8_t byte : access.bytes) stored.emplace(access.address + stored.size(), byte);
    for (const Value& value : describe.of(stored)) steps[access.step].changes.push_back(value);
  }
  return steps;
}

}  // namespace

Run run_function(const Target& target, std::span<const std::string> arguments, bool trace,
                 const x86::Cpu& cpu) {
  const Input input = open_input(target, cpu);
  const binary::Function function = select_function(input, target);
  const contract::Contract contract = build_contract(input, function, target);
  const x86::Program program = region::load_body(input.file, function).program;
  const Call call = make_call(contract, arguments);
  for (const contract::Formula& precondition : contract.preconditions) {
    if (sandbox::satisfies(call.testcase, precondition)) continue;
    fail("the arguments break the assumption '{}'; change them, or leave it out",
         precondition.text);
  }
  const sandbox::Execution execution = sandbox::execute(program, call.testcase);

  const StatePrinter describe(program, call);
  Run run{function.name, execution.ending,
          x86::describe_instruction(program, execution.last_instruction)};
  if (run.ending == sandbox::Ending::returned) {
    run.outputs = describe_outputs(program, contract, execution, describe);
  }
  Written written(execution.written.begin(), execution.written.end());
  std::erase_if(written, [](const auto& entry) { return is_own_stack(entry.first); });
  run.memory = describe.of(written);
  if (trace) run.trace = trace_call(program, call);
  return run;
}

}  // namespace supo::driver
