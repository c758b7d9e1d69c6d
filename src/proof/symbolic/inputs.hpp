#pragma once

#include <deque>
#include <map>
#include <tuple>
#include <vector>

#include "contract/contract.hpp"
#include "proof/symbolic/state.hpp"
#include "proof/terms/simulation.hpp"
#include "x86/program.hpp"

namespace supo::proof {

/// Something that addresses are computed from: rsp, a pointer parameter or a symbol.
struct Root {
  Term address;
  Hint hint;
  const contract::Parameter* parameter = nullptr;
  const x86::Symbol* symbol = nullptr;
  unsigned namesakes = 0;   ///< How many symbols before it in its program look the same.
  std::vector<Term> bytes;  ///< Of a constant or a GOT entry.

  [[nodiscard]] bool is_restrict() const { return parameter != nullptr && parameter->is_restrict; }
};

/// The unknowns that both sides start from. The contract and the programs must outlive it.
class Inputs {
 public:
  /// Without a frame, the code is no function: its stack is ordinary memory, and DF is unknown.
  /// It has one only if the contract says so too.
  enum class Frame : uint8_t { none, function };

  Inputs(Terms& terms, const contract::Contract& contract, Frame frame = Frame::function);
  Inputs(const Inputs&) = delete;
  Inputs& operator=(const Inputs&) = delete;

  /// The symbols of `program`, by SymbolId. Those of the first program get their usual addresses as
  /// hints.
  std::vector<const Root*> link(const x86::Program& program);

  [[nodiscard]] Terms& terms() const { return *entry_.guard->owner; }
  [[nodiscard]] const contract::Contract& contract() const { return contract_; }
  [[nodiscard]] const State& entry() const { return entry_; }
  [[nodiscard]] Term rsp() const { return entry_.rsp(); }
  /// The words from the entry rsp up: the return address and the declared stack arguments.
  [[nodiscard]] const Lanes& frame() const { return frame_; }
  [[nodiscard]] bool has_private_stack() const { return !frame_.empty(); }
  [[nodiscard]] uint64_t frame_bytes() const { return frame_.size() * 8; }
  /// Whether `base` is the entry value of rsp, or of a window's frame pointer.
  [[nodiscard]] bool is_frame_base(Term base) const;
  /// Whether an address is taken to miss the stack unless it is computed from rsp.
  [[nodiscard]] bool keeps_stack_apart() const {
    return has_private_stack() || contract_.has_unaliased_slots;
  }
  [[nodiscard]] const std::deque<Root>& roots() const { return roots_; }
  /// Whether a variable is one of these, rather than something undefined.
  [[nodiscard]] bool has(Term variable) const { return variables_.contains(variable); }

  /// The variables that make up the entry state, the frame and the symbols' addresses.
  [[nodiscard]] const std::vector<Term>& entry_variables() const { return entry_variables_; }

  /// Whether a term is made of those alone.
  [[nodiscard]] bool is_entry_value(Term term) const;

  /// The result of an operation whose meaning is not known: the same for the same arguments.
  Term unknown_result(const semantics::Node& operation, std::span<const Term> args);

  /// A variable that is the same just for the same `parts`.
  Term name_of(const std::vector<Term>& parts);
  /// A new variable that may have been computed from any pointer, so that no address in which it
  /// has a part has an origin.
  Term possible_pointer(unsigned bits);
  /// Whether one of those flows into the term.
  bool may_be_any_pointer(Term term);

  /// The roots whose values flow into `term`. None flows through a load or a test for equality.
  const std::vector<const Root*>& sources(Term term);
  bool depends_on_rsp(Term term);
  /// The root to which `address` adds an offset that owes nothing to any root, or null.
  const Root* origin(Term address);

 private:
  Term variable(unsigned bits);
  void add_parameter(const contract::Parameter& parameter);
  const Root& add_root(Root root);
  const Root& root_of(const x86::Symbol& symbol, unsigned namesakes);

  const contract::Contract& contract_;
  State entry_;
  Lanes frame_;
  std::deque<Root> roots_;
  x86::SymbolId symbol_count_ = 0;
  Root any_pointer_;
  std::vector<Term> entry_variables_;
  TermSet variables_;
  std::map<std::vector<Term>, Term> names_;
  TermMap<std::vector<const Root*>> sources_;
  TermMap<const Root*> origins_;
  std::map<std::tuple<semantics::Op, uint64_t, unsigned, Lanes>, Term> unknown_results_;
};

/// Whether two symbols, of one program or of two, stand for the same address.
bool is_same_symbol(const x86::Symbol& a, const x86::Symbol& b);

/// Where the `index`th pointer of a testcase points: far from zero, the stack and the others.
constexpr uint64_t usual_pointer(size_t index) { return (index + 1) << 40; }

}  // namespace supo::proof
