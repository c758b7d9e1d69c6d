// A rewrite is proved at the gate, and again once it has been assembled and decoded. The two
// programs differ in their offsets, in how their symbols are numbered, in the constants that they
// list without using, and in what their own constants are called. A Claim leaves out just that.
#include "prover/memo.hpp"

#include <algorithm>
#include <deque>
#include <mutex>
#include <utility>

#include "proof/symbolic/inputs.hpp"

namespace supo::proof {
namespace {

constexpr size_t kMostClaims = 64;

struct Claim {
  struct Reference {
    x86::Symbol symbol;
    bool is_own = false;      ///< A constant that the target does not know. It has lost its name.
    ptrdiff_t namesakes = 0;  ///< Symbols that look alike are matched with the target's in order.

    bool operator==(const Reference&) const = default;
  };

  std::vector<x86::Instruction> code;  ///< The rewrite's. Its symbols index `references`.
  std::vector<Reference> references;
  bool has_endbr = false;
  bool traps_after_returns = false;
  x86::Program target;
  contract::Contract contract;
  std::optional<unsigned> bound;

  bool operator==(const Claim&) const = default;
};

bool is_plain_data(const x86::Symbol& symbol) {
  return symbol.kind == x86::Symbol::Kind::constant && !symbol.bytes.empty();
}

Claim::Reference refer_to(size_t id, const x86::Program& rewrite, const x86::Program& target) {
  x86::Symbol symbol = rewrite.symbols.at(id);
  if (is_plain_data(symbol) &&
      std::ranges::count(target.symbols, symbol.name, &x86::Symbol::name) == 0) {
    symbol.name.clear();
    return {.symbol = std::move(symbol), .is_own = true};
  }
  const ptrdiff_t namesakes = std::ranges::count_if(
      std::span(rewrite.symbols).first(id),
      [&](const x86::Symbol& other) { return is_same_symbol(symbol, other); });
  return {.symbol = std::move(symbol), .namesakes = namesakes};
}

Claim make_claim(const x86::Program& target, const x86::Program& rewrite,
                 const contract::Contract& contract, std::optional<unsigned> bound) {
  Claim claim{rewrite.code, {},   rewrite.has_endbr, rewrite.traps_after_returns, target,
              contract,     bound};
  std::vector<size_t> ids;
  const auto renumber = [&](size_t id) {
    if (std::ranges::count(ids, id) == 0) ids.push_back(id);
    return static_cast<x86::SymbolId>(std::ranges::find(ids, id) - ids.begin());
  };
  for (x86::Instruction& instruction : claim.code) {
    x86::SymbolId& symbol = instruction.address.symbol;
    if (symbol != x86::kNoSymbol) symbol = renumber(symbol);
  }
  // Any other symbol can show in the assumptions, even if it is unused.
  for (size_t id = 0; id < rewrite.symbols.size(); ++id) {
    if (!is_plain_data(rewrite.symbols[id])) renumber(id);
  }
  for (const size_t id : ids) claim.references.push_back(refer_to(id, rewrite, target));
  return claim;
}

class Memo {
 public:
  std::optional<Result> find(const Claim& claim) const {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(entries_, claim, &Entry::first);
    return found == entries_.end() ? std::nullopt : std::optional(found->second);
  }

  void add(Claim claim, const Result& result) {
    const std::scoped_lock lock(mutex_);
    entries_.emplace_front(std::move(claim), result);
    if (entries_.size() > kMostClaims) entries_.pop_back();
  }

 private:
  using Entry = std::pair<Claim, Result>;

  mutable std::mutex mutex_;
  std::deque<Entry> entries_;
};

}  // namespace

Result prove_once(const x86::Program& target, const x86::Program& rewrite,
                  const contract::Contract& contract, const Limits& limits) {
  // The deviation that comes with inexact floating point depends on the effort.
  if (!contract.numerics.is_exact() || !limits.emit_smt.empty() || limits.finds_leaks) {
    return prove(target, rewrite, contract, limits);
  }
  static Memo memo;
  Claim claim = make_claim(target, rewrite, contract, limits.bound);
  const std::optional<Result> known = memo.find(claim);
  if (known && known->relation.empty()) return *known;
  // A relation may name what a Claim leaves out, so it only saves the guessing.
  Limits guided = limits;
  if (known) guided.relation = known->relation;
  Result result = prove(target, rewrite, contract, guided);
  if (std::holds_alternative<Proved>(result.verdict)) memo.add(std::move(claim), result);
  return result;
}

}  // namespace supo::proof
