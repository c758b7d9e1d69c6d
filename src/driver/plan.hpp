// Chooses the regions of a function that are to be searched.
#pragma once

#include "driver/search_inputs.hpp"

namespace supo::driver {

struct RankedRegion {
  region::Region region;
  double share = 1;   ///< Of its function's time.
  double weight = 0;  ///< Its claim on the budget.
  /// It loops for long, and random moves alone do better in its windows. So it is searched only if
  /// a pass, a compiler or a model has something to propose.
  bool needs_seeds = false;
};

struct Plan {
  contract::Contract contract;
  /// What is to be searched in one piece, if anything: the function, or the part that --region
  /// names.
  std::optional<RankedRegion> whole;
  bool has_parts = true;  ///< The windows in it follow, unless it improves.
  std::string obstacle;   ///< Why it cannot be searched whole, if it cannot.
};

/// Throws Unsupported if the mode leaves no way.
Plan make_plan(const SearchInputs& inputs, const binary::Function& function);

struct Parts {
  std::vector<RankedRegion> ranked;  ///< Those worth a search, the heaviest first.
  size_t count = 0;                  ///< With those that are trivial or were never sampled.
  double time = 0;                   ///< The function's samples or, if it has none, its cycles.
};

/// The windows and, `with_loops`, the loops that they lie in.
Parts choose_parts(const SearchInputs& inputs, const binary::Function& function,
                   const contract::Contract& contract, bool with_loops = false);

/// In the units of Parts::time.
double time_in(const SearchInputs& inputs, const region::Region& part);

}  // namespace supo::driver
