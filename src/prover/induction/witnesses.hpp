#pragma once

#include <optional>
#include <vector>

#include "proof/comparison.hpp"

namespace supo::proof {

/// Finds one input after another that no case so far is for.
class WitnessFinder {
 public:
  /// `known` holds at the node. `steering` are the unknowns to give values to. `place` is for
  /// messages. `elsewhere` has the witnesses of other nodes, and gets these too.
  WitnessFinder(Comparison& comparison, std::vector<Term> known, std::vector<Term> steering,
                std::string place, std::vector<Assignment>& elsewhere);

  /// Nothing once all inputs are covered. The first satisfies `wish` if it can. Throws Unsupported.
  std::optional<Assignment> next(Term wish);
  void cover(std::span<const Term> conditions);

 private:
  struct Preferences {
    Term are_apart;     ///< The pointers are far from each other.
    Term are_moderate;  ///< No length or counter is huge.
    Term are_large;     ///< Nor is any small.
  };

  std::optional<Assignment> near_earlier(Term wanted);
  [[nodiscard]] std::optional<Assignment> at_random(Term wanted) const;
  std::optional<Assignment> change_one(Term wish);
  std::optional<Assignment> move_one();
  std::optional<Assignment> solve(Term wish, const TermMap<Term>& fixed);
  [[nodiscard]] Preferences preferences() const;

  Comparison& comparison_;
  std::string place_;
  Term known_;
  Term uncovered_;
  TermMap<Term> usual_pointers_;
  std::vector<Term> steering_;
  std::vector<Assignment> earlier_;
  std::vector<Assignment>& elsewhere_;
};

}  // namespace supo::proof
