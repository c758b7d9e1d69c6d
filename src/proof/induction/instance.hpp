#pragma once

#include "proof/comparison.hpp"
#include "proof/induction/relation.hpp"

namespace supo::proof {

/// Throws Unsupported, to say that a relation is malformed.
void require_well_formed(bool condition, std::string_view what);

/// Gives the terms of a relation their meaning at one point of a run: variables have `values`, and
/// cells are loaded from the target's memory there.
class Instance {
 public:
  /// Every entry value and ghost variable stands for itself. `state` and `footprint` are the
  /// target's, and must outlive this, as must `path`, which may be null.
  Instance(Comparison& comparison, const Relation& relation, const State& state,
           const Footprint& footprint, PathCondition* path);
  /// The same variables, at a later point.
  [[nodiscard]] Instance at(const State& state, const Footprint& footprint) const;

  /// Gives variables other values, all at once.
  void assign(const Substitution& values);
  /// The same for one that may not have been declared yet.
  void declare(Term variable, Term value);
  Term operator()(Term term);
  /// The same for a pointer at the start of a run, where `restrict` and the stack go by its roots.
  Term with_same_roots(Term term);
  /// The same for a term that may also name what the run's kept accesses read.
  [[nodiscard]] Term in_run(Term term) const;
  /// Bytes of an array, as an access here would have them.
  Extent extent(Term address, uint64_t size, bool is_write);

  /// A side's state, as the relation describes it. A binding in real arithmetic gets a new unknown,
  /// and an entry in `real_values`.
  void establish(const CutState& cut, State& state, Run& run, TermMap<Term>& real_values);
  /// Whether a term of a run from there uses a value of which the relation says nothing. Such a
  /// value may be an address on the stack, though it does not look like one.
  [[nodiscard]] bool uses_unbound(std::span<const Term> terms) const;
  /// What a side holds in the binding's storage.
  Term read(const Binding& binding, const State& state, Run& run);

 private:
  Stack::Place place_on_stack(Term address, unsigned size, Run& run);
  void write(const Storage& storage, Term value, State& state, Run& run);

  Comparison* comparison_;
  const State* state_;
  const Footprint* footprint_;
  PathCondition* path_;
  TermMap<Term> values_;
  TermMap<Term> instances_;
  TermSet rounded_;  ///< The unknowns of the bindings in real arithmetic.
};

/// The entry state, with an unknown in each register that the program may write.
State unknown_state(const Inputs& inputs, const x86::Program& program);

/// Of all accesses, or just of the stores.
std::vector<Term> bases_of(const Footprint& footprint, bool only_writes = false);

/// The slots in which the return addresses lie.
std::vector<Term> return_addresses(const State& state);

}  // namespace supo::proof
