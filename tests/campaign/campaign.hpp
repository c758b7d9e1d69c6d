// An attack on the prover. Random pairs of programs get a verdict, and the processor judges that.
//
// Any program here is safe to run: r8 and r9 are pointers and r11 is an index or a loop counter,
// and no random instruction or mutation touches those three.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "proof/prove.hpp"
#include "support/random.hpp"

namespace supo::campaign {

struct Pair {
  std::string_view kind;
  std::string live_out;
  x86::Program target;
  x86::Program rewrite;
};

/// Fewer than `count` if the processor lacks some extensions.
std::vector<Pair> make_pairs(Random& random, size_t count);

/// One that neither jumps nor touches memory.
x86::Instruction random_instruction(Random& random, bool is_vector);
void mutate(x86::Program& program, Random& random);

enum class Finding : uint8_t {
  confirmed,
  contradicted,
  /// The target faulted on every input; or the refutation rests on an undefined value, or on an
  /// access that changes nothing.
  unobservable,
};

/// Runs both sides on many inputs.
Finding judge_proof(const Pair& pair, const contract::Contract& contract, Random& random);
/// Runs both sides on the counterexample.
Finding judge_refutation(const Pair& pair, const contract::Contract& contract,
                         const proof::Counterexample& counterexample);

}  // namespace supo::campaign
