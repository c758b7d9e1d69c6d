#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "driver/source/rivals.hpp"
#include "search/search.hpp"

namespace supo::driver {

/// Where a winner came from.
struct Origin {
  enum class Kind : uint8_t { target, compiler, model, synthesis };

  Kind kind = Kind::target;
  std::string compiler;       ///< With its flags. Empty for the other kinds.
  bool is_unchanged = false;  ///< It is that compiler's code, and the search added nothing.
  std::string seed;           ///< If supo itself made the first program from the target, how.
};

Origin origin_of(const search::Rated& winner, const search::Result& found,
                 std::span<const Rival> rivals);
/// "target", "compiler", "model" or "synthesis".
std::string_view name(Origin::Kind kind);
/// Such as "clang -O3, improved by the search".
std::string describe(const Origin& origin);

/// A compiler's code, against the result.
struct Baseline {
  std::string name;
  search::Rated rated;
  bool is_valid = true;  ///< It passes the testcases under the contract, and was not refuted.
  std::optional<double> nanoseconds;  ///< For one call, if it was measured.
  double speedup = 1;                 ///< Of the result over it. Exactly 1 within the noise.
};

/// How a result compares with what the compilers make of its source.
struct Standing {
  Baseline best;                      ///< Of those that are valid, the target among them.
  std::optional<Baseline> plain;      ///< The better compiler's -O3.
  std::optional<Baseline> fast_math;  ///< Likewise with -ffast-math, valid or not.
  std::optional<double> nanoseconds;  ///< The result's, in the same race.
  std::vector<std::string> compilers;
  size_t programs = 0;  ///< How many different ones they gave, with the target.
};

struct Contest {
  const search::Rated& result;  ///< The winner, or the target if there is none.
  const search::Result& found;
  std::span<const Rival> rivals;
  const contract::Contract& contract;
  const search::Options& settings;
  bool is_timed = false;
};

Standing compare_with_compilers(const Contest& contest);

/// What must follow a gain over the target, lest it be taken for one over the compilers.
std::string qualify_gain(const Origin& origin, const Standing& standing, cost::Objective objective,
                         const search::Rated& result);

}  // namespace supo::driver
