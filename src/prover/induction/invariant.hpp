#pragma once

#include <set>

#include "prover/induction/tracked.hpp"

namespace supo::proof {

/// The guess at one node of a relation. It starts from the exact state in which the loops are
/// entered, and gives up what later observations contradict. It keeps the node up to date, but for
/// its cases.
class Invariant {
 public:
  /// Adds a node, and its ghost variables. The entries come from one node, with the same values.
  /// `entry_facts` hold on all of them, in the terms of their runs. The `hints` must outlive it.
  Invariant(Comparison& comparison, Relation& relation, BySide<Round> rounds,
            std::vector<Observation> entries, std::vector<Term> entry_facts,
            std::span<const std::string> hints);

  [[nodiscard]] size_t node() const { return node_; }
  [[nodiscard]] const Evidence& evidence() const { return evidence_; }
  /// What an edge assigns that enters the loop, or that repeats it.
  [[nodiscard]] const Substitution& entry_updates() const { return entry_updates_; }
  [[nodiscard]] Substitution repeat_updates(std::span<const Term> inner_counters) const;
  /// The counter's value in the last round. Null if it is not known.
  [[nodiscard]] Term last_round() const { return last_round_; }
  /// How many ghost variables there are, with this node's.
  [[nodiscard]] size_t ghosts() const { return ghosts_; }

  /// Takes in an edge back to this node. Gives whether the node has changed. A compiler may split
  /// one loop into two that nest. The rounds of the inner one, `inner_counters`, then count too.
  bool observe(Observation observed, unsigned target_rounds, std::span<const Term> inner_counters);

 private:
  Term new_ghost(Term variable);
  Term without_old_memory(Term term);
  void track(size_t side, const Storage& storage, unsigned bits, const CarriedValue* carried);
  void track_invariant_memory();
  [[nodiscard]] bool is_in_scope(Term term) const;
  bool still_holds(Tracked& value);
  void sum_counters(Tracked& value);
  void weaken(Tracked& value, bool is_first_round, std::span<const Term> inner_counters);
  void note_bytes_needed(Observation& repeat);
  std::vector<Term> inductive_facts(std::vector<Term> candidates);
  bool update_node();

  Comparison& comparison_;
  Relation& relation_;
  std::span<const std::string> hints_;
  size_t node_;
  Evidence evidence_;
  size_t ghosts_ = 0;
  unsigned float_bits_ = 0;
  TermSet scope_;  ///< The ghost variables that do not change while the loop runs.
  std::vector<Touched> invariant_bytes_;  ///< What the target accesses in every round.
  TermMap<Term> old_cells_;               ///< The ghost variables that hold them.
  Substitution entry_updates_;
  std::vector<Term> entry_facts_;
  std::vector<Touched> needed_bytes_;
  TermSet refuted_;
  TermSet true_at_entry_;
  Term last_round_;
};

}  // namespace supo::proof
