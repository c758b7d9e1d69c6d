// A variable is cut into the fields that are used, and bytes that are read together become one
// word. So a[8..15] < b[8..15] and a[16..23] < b[16..23] both become v0 < v1, on two bytes. Bits
// that the condition fixes, as in n[0..2] == 7 && ..., become constants.
#include "proof/solver/generalise.hpp"

#include <algorithm>
#include <map>

#include "proof/symbolic/footprint.hpp"
#include "proof/terms/operations.hpp"

namespace supo::proof {
namespace {

/// The cells with which a concat begins, if none has a stand-in yet.
std::span<const Term> leading_cells(Term word, const TermMap<Term>& stand_ins) {
  if (word->kind != Kind::concat) return {};
  TermSet seen;
  const auto end = std::ranges::find_if(word->args, [&](Term piece) {
    return piece->kind != Kind::cell || stand_ins.contains(piece) || !seen.insert(piece).second;
  });
  return {word->args.begin(), end};
}

/// The bits of variables that one of the condition's conjuncts sets equal to constants.
TermMap<FixedBits> fixed_bits(Term condition) {
  TermMap<FixedBits> all;
  for (const Term part : conjuncts(condition)) {
    const bool is_equation = part->kind == Kind::equal;
    const size_t side = is_equation && part->args[0]->is_constant() ? 1 : 0;
    const Term field = is_equation ? part->args[side] : is_complement(part) ? ~part : part;
    const Term value = is_equation ? part->args[1 - side] : like(part, field == part ? 1 : 0);
    const Slice slice = field->kind == Kind::extract
                            ? Slice{field->args[0], static_cast<unsigned>(field->value)}
                            : Slice{field};
    if (!value->is_constant() || slice.whole->kind != Kind::variable) continue;
    FixedBits& fixed = all[slice.whole];
    fixed.mask |= field->ones() << slice.low;
    fixed.value |= value->value << slice.low;
  }
  return all;
}

}  // namespace

Assignment Generalised::translate(const Assignment& assignment) const {
  std::vector<Term> roots;
  for (const auto& [unknown, stand_in] : stand_ins) roots.push_back(stand_in);
  Simulation simulation(roots);
  simulation.run(assignment);
  Assignment values;
  for (const auto& [unknown, stand_in] : stand_ins) values[unknown] = simulation[stand_in];
  return values;
}

Term Generaliser::next_variable(Terms& terms, unsigned bits) {
  std::vector<Term>& variables = standard_[bits];
  const size_t index = taken_[bits]++;
  if (index == variables.size()) variables.push_back(terms.variable(bits));
  return variables[index];
}

Term Generaliser::stand_in(Term unknown, std::span<const Term> uses, FixedBits fixed) {
  uint64_t used = uses.empty() ? unknown->ones() : 0;
  uint64_t continued = used;  // Bits that some use takes together with the one below.
  for (const Term use : uses) {
    const uint64_t field = use->kind == Kind::extract ? use->ones() << use->value : unknown->ones();
    used |= field;
    continued |= field & field << 1;
  }
  continued &= ~(fixed.mask ^ fixed.mask << 1);
  std::vector<Term> fields;
  for (unsigned low = 0, end = 0; low < unknown->bits; low = end) {
    for (end = low + 1; end < unknown->bits && (continued >> end & 1) != 0;) ++end;
    Terms& terms = *unknown->owner;
    fields.push_back(((used & ~fixed.mask) >> low & 1) != 0
                         ? next_variable(terms, end - low)
                         : terms.constant(end - low, fixed.value >> low & low_bits(end - low)));
  }
  return concat(fields);
}

/// Fixing some bits may simplify a conjunct into one that fixes more.
Generalised Generaliser::generalise(Term condition) {
  Generalised general = rename(condition);
  while (!fixed_bits(general.condition).empty()) {
    const Generalised further = rename(general.condition);
    if (further.condition == general.condition) break;
    general.condition = further.condition;
    for (auto& [unknown, stand_in] : general.stand_ins)
      stand_in = substitute(stand_in, further.stand_ins);
  }
  return general;
}

Generalised Generaliser::rename(Term condition) {
  taken_.clear();
  const std::vector<Term> parts = parts_of({&condition, 1}, Addresses::skip);
  TermMap<std::vector<Term>> uses;
  TermMap<Term> stand_ins;
  for (const Term part : parts) {
    if (part->is_unknown()) continue;
    for (const Term arg : part->args) {
      if (arg->is_unknown()) uses[arg].push_back(part);
    }
    const std::span<const Term> cells = leading_cells(part, stand_ins);
    if (cells.size() < 2) continue;
    const Term word = next_variable(*part->owner, 8 * static_cast<unsigned>(cells.size()));
    for (unsigned i = 0; i < cells.size(); ++i) stand_ins[cells[i]] = extract(word, 8 * i, 8);
  }
  TermMap<FixedBits> fixed = fixed_bits(condition);
  for (const Term part : parts) {
    if (part->is_unknown() && !stand_ins.contains(part))
      stand_ins[part] = stand_in(part, uses[part], fixed[part]);
  }
  return {substitute(condition, stand_ins), stand_ins};
}

Term with_variables_for_sums(Term condition) {
  TermMap<Term> variables;
  const auto simplified = [&](Term value) {
    const auto [sum, constant] = Location::of(value);
    if (sum->kind != Kind::sum) return value;
    const Term zero = like(sum, 0);
    if (const auto negated = variables.find(zero - sum); negated != variables.end())
      return zero - negated->second + constant;
    if (!variables.contains(sum)) variables[sum] = sum->owner->variable(sum->bits);
    return variables[sum] + constant;
  };
  TermMap<Term> replacements;
  for (const Term part : parts_of({&condition, 1}, Addresses::skip)) {
    if ((part->kind != Kind::less && part->kind != Kind::equal) || part->args[0]->bits != 64)
      continue;
    const Term a = part->args[0];
    const Term b = part->args[1];
    replacements[part] = part->kind == Kind::less ? less(simplified(a), simplified(b))
                                                  : equal(simplified(a - b), like(a, 0));
  }
  // A mask or a shift may use just the low bits of such a sum.
  for (const Term part : parts_of({&condition, 1}, Addresses::skip)) {
    if (part->kind != Kind::sum || part->bits == 64) continue;
    for (const auto& [sum, variable] : std::map(variables.begin(), variables.end())) {
      const Term low = extract(sum, 0, part->bits);
      const Term stand_in = extract(variable, 0, part->bits);
      if ((part - low)->is_constant()) replacements[part] = stand_in + (part - low);
      if ((part + low)->is_constant()) replacements[part] = (part + low) - stand_in;
    }
  }
  return substitute(condition, replacements);
}

}  // namespace supo::proof
