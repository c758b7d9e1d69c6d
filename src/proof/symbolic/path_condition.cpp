// Concolic execution, for the variables that steer a loop. With the witness i = 64, n = 66:
//
//     1: mov eax, [rsi+4*rcx]        the addresses rsi + 4 * zext(i) and rsi + 4 * zext(i + 1) get
//        inc ecx                     one base, given that zext(i + 1) == zext(i) + 1
//        cmp ecx, edx
//        jne 1b                      two rounds, given that i + 1 != n and i + 2 == n
//
// The witness is a guess, and cannot make a run wrong: it only chooses which inputs the run is for.
#include "proof/symbolic/path_condition.hpp"

#include <algorithm>

#include "proof/symbolic/inputs.hpp"

namespace supo::proof {
namespace {

/// Bases that are nearer than this on the witness are neighbours, and may overlap.
constexpr int64_t kNear = 1 << 14;

bool is_near(uint64_t distance) { return distance + kNear <= 2 * kNear; }

}  // namespace

PathCondition::PathCondition(Inputs& inputs, const Assignment& witness, bool joins_addresses)
    : inputs_(inputs), joins_addresses_(joins_addresses) {
  for (const auto& [unknown, value] : witness) {
    if (unknown->is_unknown()) values_[unknown] = value & unknown->ones();
  }
}

std::optional<uint64_t> PathCondition::value_of(Term term) {
  if (const auto known = values_.find(term); known != values_.end()) return known->second;
  std::vector<uint64_t> args;
  for (const Term arg : term->is_unknown() ? std::span<const Term>() : term->args) {
    const std::optional<uint64_t> value = value_of(arg);
    if (!value) break;
    args.push_back(*value);
  }
  const bool is_known = !term->is_unknown() && args.size() == term->args.size();
  return values_[term] = is_known ? std::optional(evaluate(*term, args)) : std::nullopt;
}

void PathCondition::assume(Term condition) {
  if (!condition->is(1) && assumed_.insert(condition).second) conditions_.push_back(condition);
}

Term PathCondition::decide(Term condition) {
  const std::optional<uint64_t> value = is_closed_ ? std::nullopt : value_of(condition);
  if (!value) return condition;
  assume(*value != 0 ? condition : ~condition);
  return like(condition, *value);
}

// What `restrict` says of the target's access goes by its origin, which must therefore stay.
std::optional<Location> PathCondition::find_neighbour(Term base, bool is_target) {
  const std::optional<uint64_t> value = value_of(base);
  if (!value || inputs_.depends_on_rsp(base) || std::ranges::count(bases_, base) != 0) {
    return std::nullopt;
  }
  for (const bool keeps_origin : {true, is_target}) {
    for (const Term other : bases_) {
      const uint64_t distance = *value - value_of(other).value_or(0);
      if (is_near(distance) && (!keeps_origin || inputs_.origin(base) == inputs_.origin(other)))
        return Location{other, distance};
    }
  }
  bases_.push_back(base);
  return std::nullopt;
}

Location PathCondition::locate(Term address, bool is_target) {
  const Location plain = Location::of(address);
  if (!joins_addresses_ || is_closed_) return plain;
  const auto [known, is_new] = located_.try_emplace({plain.base, is_target}, Location{plain.base});
  if (const auto neighbour = is_new ? find_neighbour(plain.base, is_target) : std::nullopt) {
    assume(equal(plain.base, neighbour->address()));
    known->second = *neighbour;
  }
  return known->second + plain.offset;
}

bool PathCondition::are_apart(const Extent& a, const Extent& b) {
  if (!joins_addresses_) return false;
  if (b.start.base < a.start.base) return are_apart(b, a);
  const std::optional<uint64_t> first = value_of(a.start.base);
  const std::optional<uint64_t> second = value_of(b.start.base);
  const auto offset = static_cast<int64_t>(b.start.offset - a.start.offset);
  if (!first || !second || is_near(*first - *second) || offset < -kNear / 2 || offset > kNear / 2) {
    return false;
  }
  const Gap needed{offset - static_cast<int64_t>(a.size) + 1,
                   offset + static_cast<int64_t>(b.size) - 1};
  const std::pair key(a.start.base, b.start.base);
  if (is_closed_) {
    const auto gap = gaps_.find(key);
    return gap != gaps_.end() && gap->second.least <= needed.least &&
           needed.most <= gap->second.most;
  }
  Gap& gap = gaps_.try_emplace(key, needed).first->second;
  gap = {std::min(gap.least, needed.least), std::max(gap.most, needed.most)};
  return true;
}

std::vector<Term> PathCondition::conditions() const {
  std::vector<Term> all = conditions_;
  for (const auto& [bases, gap] : gaps_) {
    const Term beyond_least = bases.first - bases.second + static_cast<uint64_t>(-gap.least);
    all.push_back(
        ~less(beyond_least, like(beyond_least, static_cast<uint64_t>(gap.most - gap.least + 1))));
  }
  return all;
}

}  // namespace supo::proof
