#pragma once

#include <vector>

#include "cost/example.hpp"
#include "region/region.hpp"
#include "search/moves/moves.hpp"
#include "search/restrictions.hpp"

namespace supo::search {

struct TestSet {
  std::vector<sandbox::Testcase> testcases;
  std::vector<sandbox::Testcase> held_out;
};

/// All that is fixed during the search of one region. Every thread reads it.
struct Problem {
  /// Without `tests`, it finds testcases itself, and fewer once `cancel` is true. Throws
  /// Unsupported if there is none.
  Problem(region::Region searched, const Options& asked, const TestSet* tests = nullptr,
          std::span<const sandbox::Testcase> long_runs = {},
          const std::atomic<bool>* cancel = nullptr);

  /// Those on which branches and loops are taken to behave as they usually do.
  [[nodiscard]] std::span<const sandbox::Testcase> typical_inputs() const {
    return long_inputs.empty() ? testcases : long_inputs;
  }
  [[nodiscard]] std::optional<cost::Example> example(const sandbox::Testcase& testcase) const;
  /// Every testcase has the symbols at the same low addresses, so a rewrite can pass them all by
  /// knowing one, or by keeping just 32 bits of it. This runs a few with the symbols far away.
  [[nodiscard]] bool survives_relocation(const Rewrite& rewrite) const;
  /// Whether it indexes a table that the target does not have. No chain can hold such a program.
  [[nodiscard]] bool has_own_table(const x86::Program& program) const;
  /// A program with symbols of its own, as a rewrite without dead lines. Throws Unsupported, with
  /// the reason, if the chains cannot use it.
  [[nodiscard]] Rewrite adopt(const x86::Program& program) const;
  /// A rewrite as it is proved and delivered.
  [[nodiscard]] x86::Program finish(const Rewrite& rewrite) const;

  region::Region region;  ///< Rewrites are proved against its program and its contract.
  // The same, as the chains run them; see exits.hpp.
  x86::Program target;
  contract::Contract contract;
  std::vector<x86::RegisterSet> exits;

  Options options;

  std::vector<sandbox::Testcase> long_inputs;  ///< As RegionTimer gives them.
  std::vector<sandbox::Testcase> testcases;
  std::vector<cost::Example> examples;  ///< What every proposal is scored on.
  /// Many more, which a candidate must pass before it is worth the prover's time.
  std::vector<sandbox::Testcase> held_out_testcases;
  std::vector<cost::Example> held_out;

  Rewrite lines;  ///< The target.
  Restrictions restrictions;
  TargetFeatures features;
  Catalogue catalogue;
  std::vector<Move> moves;  ///< The last takes a whole program from the queue.
};

}  // namespace supo::search
