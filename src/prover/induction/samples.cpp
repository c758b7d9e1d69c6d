#include "prover/induction/samples.hpp"

#include <algorithm>

#include "proof/symbolic/footprint.hpp"
#include "proof/terms/operations.hpp"
#include "support/random.hpp"

namespace supo::proof {
namespace {

/// `position` is that of the byte in its word. The floats lie between 0.5 and 2.
uint64_t byte_of_float(uint64_t noise, uint64_t position, unsigned float_bits) {
  const uint64_t last = float_bits / 8 - 1;
  if ((position & last) == last) return 0x3f;
  return float_bits == 64 && (position & last) == last - 1 ? noise | 0xe0 : noise;
}

uint64_t random_byte(const RandomData& data, size_t sample, uint64_t key, uint64_t position) {
  const uint64_t noise = mix(mix(key) + sample);
  if (data.float_bits != 0) return byte_of_float(noise, position, data.float_bits) & 0xff;
  const auto constant = [&](uint64_t choice) {
    return data.constants.empty() ? 0 : data.constants[choice % data.constants.size()];
  };
  switch (sample % 8) {
    case 1: return (noise & 0x300) != 0 ? constant(noise >> 32) & 0xff : noise & 0xff;
    case 3: return (noise & 0x700) != 0 ? 0 : noise & 1;
    case 5: return position % 8 == 0 ? noise & 3 : 0;
    case 7: return (noise & 0x3f00) != 0 ? mix(sample) & 0xff : noise & 0xff;
    default: return noise & 0xff;
  }
}

uint64_t random_word(const RandomData& data, size_t sample, Term variable) {
  uint64_t value = 0;
  for (uint64_t i = 0; i < 8; ++i)
    value |= random_byte(data, sample, ~(uint64_t{variable->id} * 8 + i), i) << 8 * i;
  return value & variable->ones();
}

}  // namespace

const Values& Samples::operator()(Term term) {
  if (const auto known = values_.find(term); known != values_.end()) return known->second;
  if (term->is_unknown()) {
    Values values = source_(term, *this);
    return values_[term] = std::move(values);
  }
  std::vector<const Values*> columns;
  columns.reserve(term->args.size());
  for (const Term arg : term->args) columns.push_back(&(*this)(arg));
  Values values(count_);
  std::vector<uint64_t> args(columns.size());
  for (size_t sample = 0; sample < count_; ++sample) {
    for (size_t i = 0; i < args.size(); ++i) args[i] = (*columns[i])[sample];
    values[sample] = evaluate(*term, args);
  }
  return values_[term] = std::move(values);
}

Samples random_samples(RandomData data) {
  const size_t count = data.given.size();
  return {count, [data = std::move(data)](Term unknown, Samples& samples) {
            if (const auto alias = data.aliases.find(unknown); alias != data.aliases.end())
              return samples(alias->second);
            const bool is_cell = unknown->kind == Kind::cell;
            Values values = is_cell ? samples(unknown->args[0]) : Values(samples.count());
            const uint64_t position = is_cell ? Location::of(unknown->args[0]).offset : 0;
            for (size_t i = 0; i < values.size(); ++i) {
              const auto given = data.given[i].find(unknown);
              values[i] = given != data.given[i].end() ? given->second
                          : !is_cell                   ? random_word(data, i, unknown)
                          : data.float_bits != 0       ? random_byte(data, i, values[i], position)
                                                       : random_byte(data, i, values[i], values[i]);
            }
            return values;
          }};
}

Term number_at(Term address, uint64_t bytes) {
  std::vector<Term> cells;
  for (uint64_t i = 0; i < bytes; ++i) cells.push_back(cell(Space::memory, address + i));
  return concat(cells);
}

bool has_cell(Term term) {
  return std::ranges::any_of(parts_of({&term, 1}, Addresses::skip),
                             [](Term part) { return part->kind == Kind::cell; });
}

Term substitute_everywhere(Term term, TermMap<Term> replacements) {
  for (const Term part : parts_of({&term, 1}, Addresses::visit)) {
    if (replacements.contains(part)) continue;
    std::vector<Term> args = part->args;
    for (Term& arg : args) arg = replacements.at(arg);
    replacements[part] = rebuild(part, args);
  }
  return replacements.at(term);
}

}  // namespace supo::proof
