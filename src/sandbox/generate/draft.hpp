#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "contract/contract.hpp"
#include "sandbox/execute.hpp"
#include "semantics/effects.hpp"

namespace supo::sandbox::generate {

enum class Role : uint8_t {
  data,
  count,  ///< A large value makes a loop run on, or an access stray.
  pointer,
  end,  ///< Points a little way into the buffer before it.
};

/// Where values enter the target: an argument, or an instruction that loads them.
struct Source : contract::Parameter {
  Role role = Role::data;
};

/// One value, or one vector of them, in a testcase.
struct Field {
  std::optional<x86::Register> reg;
  uint64_t address = 0;  ///< If it is in no register.
  uint32_t bytes = 0;
  contract::Element element;
  Role role = Role::data;
  uint32_t source = 0;

  [[nodiscard]] Bytes get(const Testcase& testcase) const;
  void set(Testcase& testcase, std::span<const uint8_t> value) const;
};

/// The two sides of a cmp or sub. For a test, the common bits and zero.
struct Comparison {
  uint32_t instruction = 0;
  uint64_t left = 0;
  uint64_t right = 0;
  unsigned bits = 0;

  [[nodiscard]] int64_t difference() const { return sign_extend(right - left, bits); }
};

/// Something that a run shows, such as "this branch is taken" or "this output bit is 1".
struct Trait {
  uint64_t key = 0;
  float weight = 0;
  bool is_essential = false;  ///< Some testcase should show it, at any price.

  auto operator<=>(const Trait&) const = default;
};

/// A candidate testcase, and what the target does on it.
struct Draft {
  enum class Kind : uint8_t { uniform, mixed, overlapping, stray };

  struct Buffer {
    uint64_t address = 0;
    contract::Element element;
    uint32_t source = 0;
    bool is_used = false;
  };

  Testcase testcase;
  std::vector<Field> fields;
  std::vector<Buffer> buffers;
  Kind kind = Kind::mixed;

  bool is_admitted = true;  ///< It satisfies the preconditions.
  Ending ending = Ending::returned;
  bool strays = false;  ///< It accesses memory far from any buffer, symbol and the stack.
  size_t steps = 0;
  std::vector<uint32_t> visits;
  std::vector<Comparison> comparisons;
  std::vector<Trait> traits;
};

/// What is known of the target without running it.
struct Subject {
  Subject(const x86::Program& target, const contract::Contract& target_contract);

  const x86::Program& program;
  const contract::Contract& contract;
  std::vector<semantics::Effects> effects;  ///< By instruction.
  x86::RegisterSet written;
  std::vector<contract::Element> lane_types;  ///< One for each vector or float operation.
  /// The arguments, and then one for each instruction.
  std::vector<Source> sources;
  uint32_t argument_count = 0;
  std::span<const Testcase> witnesses;  ///< They satisfy the preconditions.
};

}  // namespace supo::sandbox::generate
