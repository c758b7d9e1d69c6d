// Self-composition. Take two inputs with the same pointers and lengths, on which the target's
// branches, addresses and divisions look alike. If the rewrite's can differ, it reveals more:
//
//   target    m = -(s & 1); return (*a & m) | (*b & ~m)      shows a and b
//   rewrite   return *(s & 1 ? a : b)                        tells s = 0 from s = 1
//
// Most leaks are settled before that, as they are public or are the target's own.

#include "proof/rules/new_leaks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "contract/expression.hpp"
#include "proof/rules/constant_time.hpp"
#include "proof/terms/operations.hpp"
#include "proof/terms/sums.hpp"
#include "x86/print.hpp"

namespace supo::proof {
namespace {

using Channel = Leak::Channel;

bool counts(const Leak& leak) {
  return leak.channel != Channel::operands || leak.mnemonic == ZYDIS_MNEMONIC_DIV ||
         leak.mnemonic == ZYDIS_MNEMONIC_IDIV;
}

/// Whether a loop's branch counts up to a variable. Its first rounds then tell one, two and three
/// steps apart, as those of a loop over the variable's bits do not.
bool counts_up_to(std::span<const Term> conditions, Term variable, const Inputs& inputs) {
  constexpr uint64_t kLongestStep = 256;
  Simulation simulation(conditions);
  Assignment values;
  for (const Root& root : inputs.roots()) values[root.hint.variable] = root.hint.value;
  const auto count_outcomes = [&](uint64_t first, uint64_t step) {
    std::set<std::vector<uint64_t>> outcomes;
    for (uint64_t count = 1; count <= 3; ++count) {
      values[variable] = first + count * step;
      simulation.run(values);
      std::vector<uint64_t> outcome;
      for (const Term condition : conditions) outcome.push_back(simulation[condition]);
      outcomes.insert(outcome);
    }
    return outcomes.size();
  };
  // A loop up to `key & 3` starts afresh at a large value, where one up to a length just goes on.
  constexpr uint64_t kLarge = 1 << 14;
  // A start lies below its bound, which must leave room for that if the comparison is unsigned.
  constexpr uint64_t kOtherEnd = 1 << 20;
  std::set<uint64_t> origins{0, kOtherEnd};
  for (const Root& root : inputs.roots()) origins.insert(root.hint.value);
  std::vector<Term> others = unknowns_in(conditions, Addresses::skip);
  std::erase_if(others, [&](Term it) { return values.contains(it); });
  for (const uint64_t origin : origins) {
    for (const Term other : others)
      values[other] = origin == kOtherEnd ? origin & other->ones() : 0;
    for (uint64_t step = 1; step <= kLongestStep; step += step < 16 ? 1 : step) {
      // It is a bound above where the count starts, or a start below the bound.
      for (const auto& [near, far] : {std::pair(uint64_t{0}, kLarge), {0 - 4 * step, 0 - kLarge}}) {
        if (count_outcomes(origin + near, step) == 3 && count_outcomes(origin + far, step) == 1)
          return true;
      }
    }
  }
  return false;
}

uint64_t bits_used(std::span<const Term> terms, Term variable) {
  uint64_t used = std::ranges::count(terms, variable) != 0 ? variable->ones() : 0;
  for (const Term part : parts_of(terms, Addresses::skip)) {
    if (part->kind != Kind::cell && std::ranges::count(part->args, variable) != 0)
      used |= part->kind == Kind::extract ? part->ones() << part->value : variable->ones();
  }
  return used;
}

/// A length that is scaled to bytes, or divided into vectors, loses a few bits at its ends.
uint64_t as_whole_number(uint64_t bits) {
  constexpr int kMostLost = 8;
  for (const int width : {32, 64}) {
    if ((bits & ~low_bits(width)) == 0 && std::popcount(bits) >= width - kMostLost)
      return low_bits(width);
  }
  return bits;
}

/// What a loop's branch counts up to: variables, and one number that it loads from a fixed place.
void add_lengths(PublicBits& known, std::vector<Term> conditions, const Inputs& inputs) {
  std::map<Location, Term> cells;
  for (const Term part : parts_of(conditions, Addresses::skip)) {
    if (part->kind == Kind::cell) cells[Location::of(part->args[0])] = part;
  }
  Term loaded;
  if (!cells.empty()) {
    const Location first = cells.begin()->first;
    const auto has_all_cells = [&](Term condition) {
      const std::vector<Term> parts = parts_of({&condition, 1}, Addresses::skip);
      return std::ranges::count(parts, Kind::cell, [](Term it) { return it->kind; }) ==
             std::ssize(cells);
    };
    if ((cells.size() != 4 && cells.size() != 8) ||
        cells.rbegin()->first != first + (cells.size() - 1) ||
        !std::ranges::all_of(conditions, has_all_cells))
      return;
    loaded = inputs.terms().variable(8 * static_cast<unsigned>(cells.size()));
    TermMap<Term> bytes;
    for (const auto& [place, byte] : cells)
      bytes[byte] = extract(loaded, 8 * static_cast<unsigned>(place.offset - first.offset), 8);
    for (Term& condition : conditions) condition = substitute(condition, bytes);
  }
  for (const Term part : unknowns_in(conditions, Addresses::skip)) {
    if (!counts_up_to(conditions, part, inputs)) continue;
    const uint64_t bits = as_whole_number(bits_used(conditions, part)) & part->ones();
    if (part != loaded) known[part] |= bits;
    for (const auto& [place, byte] : cells) {
      if (part == loaded && bits == part->ones()) known[byte] = byte->ones();
    }
  }
}

/// Gives a term as it is on a second input, which has only the public unknowns in common.
class SecondInput {
 public:
  explicit SecondInput(PublicBits known) : known_(std::move(known)) {}

  Term operator()(Term term) {
    if (const auto done = copies_.find(term); done != copies_.end()) return done->second;
    return copies_[term] = copy(term);
  }

  bool is_public(Term term) { return (*this)(term) == term; }

  Term same_values(const Leak& leak) {
    std::vector<Term> equalities;
    for (const Term value : leak.values) equalities.push_back(equal(value, (*this)(value)));
    return bitwise(Kind::bit_and, equalities);
  }

 private:
  Term copy(Term term) {
    constexpr uint64_t kSecondMemory = uint64_t{1} << 32;
    if (term->kind == Kind::variable) {
      const uint64_t known = known_.contains(term) ? known_.at(term) : 0;
      if (known == term->ones()) return term;
      return (term & like(term, known)) |
             (term->owner->variable(term->bits) & like(term, ~known & term->ones()));
    }
    if (known_.contains(term)) return term;
    std::vector<Term> args;
    for (const Term arg : term->args) args.push_back((*this)(arg));
    if (term->kind == Kind::cell) return cell(Space{term->value + kSecondMemory}, args[0]);
    return args == term->args ? term : rebuild(term, args);
  }

  PublicBits known_;
  TermMap<Term> copies_;
};

/// That the target looks alike on both inputs, and that both count.
std::vector<Term> looks_alike(const Leaks& target, std::span<const Term> premises,
                              SecondInput& second) {
  std::vector<Term> all;
  for (const Term premise : premises) all.insert(all.end(), {premise, second(premise)});
  for (const auto& [guard, instruction, leak] : target) {
    if (counts(leak)) all.push_back(~(guard & second(guard)) | second.same_values(leak));
  }
  return all;
}

}  // namespace

bool is_public_in(std::span<const Term> terms, Term unknown, const PublicBits& known) {
  return known.contains(unknown) && (bits_used(terms, unknown) & ~known.at(unknown)) == 0;
}

PublicBits public_unknowns(const Inputs& inputs, const Leaks& target) {
  constexpr size_t kRoundsToSee = 5;
  PublicBits known;
  for (const Root& root : inputs.roots()) known[root.hint.variable] = root.hint.variable->ones();
  for (const contract::Parameter& parameter : inputs.contract().parameters) {
    if (!parameter.declared_size) continue;
    for_each_part(*parameter.declared_size.tree, [&](const contract::Expression& part) {
      if (part.op != contract::Expression::Op::variable) return;
      const contract::Variable& length = part.variable;
      known[length.reg ? inputs.entry().words[first_word(*length.reg)]
                       : inputs.frame()[length.stack_offset / 8]] |= low_bits(8 * length.bytes);
    });
  }
  std::map<uint32_t, std::vector<Term>> branches;
  for (const auto& [guard, instruction, leak] : target) {
    if (leak.channel == Channel::branch && branches[instruction].size() < kRoundsToSee)
      branches[instruction].push_back(leak.values[0]);
  }
  for (const auto& [instruction, conditions] : branches) {
    if (conditions.size() >= 2) add_lengths(known, conditions, inputs);
  }
  return known;
}

// The address p + i reveals i if p is known, and otherwise just the sum.
void add_revealed_by_addresses(PublicBits& known, const Leaks& target) {
  for (const auto& [guard, instruction, leak] : target) {
    if (leak.channel != Channel::address || !guard->is(1)) continue;
    const LinearForm address(leak.values[0]);
    std::vector<Term> hidden;
    for (const auto& [term, coefficient] : address.summands()) {
      const bool is_scaled =
          term->kind == Kind::extract && term->value == 0 &&
          term->bits + static_cast<unsigned>(std::countr_zero(coefficient)) == 64;
      if (std::ranges::any_of(parts_of({&term, 1}, Addresses::skip), [&](Term it) {
            return it->is_unknown() && !is_public_in({&term, 1}, it, known);
          })) {
        hidden.push_back(is_scaled ? term->args[0] : term);
      }
    }
    if (hidden.size() == 1 && hidden[0]->kind == Kind::variable)
      known[hidden[0]] = hidden[0]->ones();
  }
}

std::optional<std::string> find_undetermined_leak(const Run& target, const Run& rewrite,
                                                  const PublicBits& known,
                                                  std::span<const Term> premises, Solver& solver,
                                                  double share) {
  std::set<std::pair<Term, Lanes>> shown;
  for (const auto& [guard, instruction, leak] : target.leaks) {
    if (counts(leak)) shown.emplace(guard, leak.values);
  }
  std::vector<const Event<Leak>*> unexplained;
  for (const Event<Leak>& leak : rewrite.leaks) {
    if (counts(leak.what) && !shown.contains({leak.guard, leak.what.values}) &&
        !shown.contains({like(leak.guard, 1), leak.what.values})) {
      unexplained.push_back(&leak);
    }
  }
  if (unexplained.empty()) return std::nullopt;

  SecondInput second(known);
  std::erase_if(unexplained, [&](const Event<Leak>* leak) {
    return std::ranges::all_of(leak->what.values, [&](Term it) { return second.is_public(it); });
  });
  if (unexplained.empty()) return std::nullopt;

  const std::vector<Term> alike = looks_alike(target.leaks, premises, second);
  const auto is_impossible = [&](Term condition) {
    return std::holds_alternative<Impossible>(solver.solve(premises, {&condition, 1}, share));
  };
  for (const Event<Leak>* leak : unexplained) {
    const Term differs = leak->guard & second(leak->guard) & ~second.same_values(leak->what);
    const Answer answer = solver.solve(alike, {&differs, 1}, share);
    if (std::holds_alternative<Impossible>(answer)) continue;
    const bool is_certain = std::holds_alternative<Possible>(answer);
    if (!is_certain && is_repeat(*leak, target.leaks, is_impossible)) continue;
    constexpr std::array kWhat{"condition", "address", "mask or index", "latency"};
    return fmt::format("the {} of {} {} what the target's timing does not",
                       kWhat[static_cast<size_t>(leak->what.channel)],
                       x86::describe_instruction(*rewrite.program, leak->instruction),
                       is_certain ? "reveals" : "may reveal");
  }
  return std::nullopt;
}

}  // namespace supo::proof
