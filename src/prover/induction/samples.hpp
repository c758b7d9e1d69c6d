#pragma once

#include <functional>
#include <vector>

#include "proof/terms/simulation.hpp"

namespace supo::proof {

/// One value for each sample.
using Values = std::vector<uint64_t>;

/// Evaluates terms on many inputs at once, and remembers the results.
class Samples {
 public:
  /// Gives the values of an unknown. It may evaluate other terms, such as a cell's address.
  using Source = std::function<Values(Term, Samples&)>;

  Samples(size_t count, Source source) : count_(count), source_(std::move(source)) {}

  const Values& operator()(Term term);
  [[nodiscard]] size_t count() const { return count_; }

 private:
  size_t count_;
  Source source_;
  TermMap<Values> values_;
};

/// How to make up the data of samples.
struct RandomData {
  std::vector<Assignment> given;    ///< For each sample, the unknowns that are not random.
  TermMap<Term> aliases;            ///< Unknowns that have the values of other terms.
  unsigned float_bits = 0;          ///< If not 0, all data consists of ordinary floats this wide.
  std::vector<uint64_t> constants;  ///< Values that the code compares with.
};
/// Equal addresses hold equal bytes. Some samples have mostly small, equal or constant bytes.
Samples random_samples(RandomData data);

/// The little-endian number in memory.
Term number_at(Term address, uint64_t bytes);
bool has_cell(Term term);
/// `term` with some of its parts replaced, also within addresses.
Term substitute_everywhere(Term term, TermMap<Term> replacements);

}  // namespace supo::proof
