// Static estimates of a rewrite's performance in its region's place. The cost model gives the
// cycles of the code. To those come mispredictions, and the padding or the jumps that the place
// needs. If an exit repeats the region, the estimate is that of one round among many:
//
//   add eax, [rdi]       16 rounds are scheduled, so each takes as long as the busiest port or
//   add rdi, 4           the chain that the loop carries: 1 cycle here, and not the 6 that one
//   cmp rdi, rsi         round takes alone. Code too long for its place pays for two jumps,
//   jne exit1            but once, since the rounds stay in the moved code.
#pragma once

#include <unordered_map>

#include "search/calibration.hpp"
#include "search/execution_profile.hpp"
#include "search/problem.hpp"
#include "x86/encode.hpp"

namespace supo::search {

/// Whether testcases show how the region's branches go. Random states say little about those in
/// the middle of a function, but nothing else tells how often a loop goes round.
inline bool needs_profile(const region::Region& region) {
  return region.is_whole() || region.has_loop();
}

/// Of the target or a rewrite. Without testcases, each branch is taken to go both ways alike.
PerformanceCost estimate(const region::Region& region, const x86::Program& program,
                         const x86::Cpu& cpu, std::span<const sandbox::Testcase> testcases = {});

class CycleEstimator {
 public:
  /// `program` gives the symbols.
  CycleEstimator(const region::Region& region, const x86::Program& program, const x86::Cpu& cpu);

  /// `padding` is in bytes, and is unset for code that lies behind a jump.
  cost::Cycles estimate(std::span<const x86::Instruction> code,
                        std::span<const semantics::Effects> effects,
                        const ExecutionProfile& profile, std::optional<unsigned> padding);

 private:
  const cost::Model& model_;
  region::Placement placement_;
  x86::SymbolId repeating_exit_ = x86::kNoSymbol;
  std::vector<x86::Instruction> loop_;
  std::vector<float> visits_;
};

/// The performance term of a chain's cost function, as one number: instructions or estimated
/// cycles, with fractions that break ties. One for each thread.
class Scorer {
 public:
  explicit Scorer(const Problem& problem, const Calibration* calibration = nullptr);

  /// `listing` is that of `lines`, and `backward_jumps` is the mean of a run. Only a rewrite that
  /// `is_right` on the testcases is run to see what its branches do.
  float score(std::span<const Line* const> lines, const Listing& listing, float backward_jumps,
              bool is_right = true);

 private:
  /// Right rewrites with the same jumps and labels share one, since running each would be slow.
  struct BlockProfile {
    ExecutionProfile by_block;
    float backward_jumps = 0;
  };

  void find_profile(std::span<const Line* const> lines, const Listing& listing,
                    float backward_jumps, bool is_right);
  BlockProfile profile_blocks(std::span<const Line* const> lines, float backward_jumps) const;
  unsigned bytes(const Line& line);

  const Problem& problem_;
  const Calibration* calibration_;
  CycleEstimator estimator_;
  bool needs_profile_;
  bool must_stay_clean_;  ///< The target leaves the upper halves clean, and a vzeroupper cannot.
  x86::Encoder encoder_;
  std::vector<semantics::Effects> effects_;
  ExecutionProfile profile_;
  std::unordered_map<uint64_t, BlockProfile> block_profiles_;
};

}  // namespace supo::search
