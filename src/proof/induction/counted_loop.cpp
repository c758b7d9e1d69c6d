// Scalar evolution. Compilers take it for granted that `p + 4 * n` does not wrap around, which is
// true only because the target would fault first. In
//
//     1: add eax, [rdi+4*rcx]
//        inc rcx
//        cmp rcx, rsi
//        jne 1b
//
// rcx grows by 1 in each round, so the loop goes on for rsi - rcx - 1 more rounds, and its load
// moves by 4 in each. All those addresses are valid, so there are fewer than 2^55 of them, in
// rising order.
#include "proof/induction/counted_loop.hpp"

#include <algorithm>
#include <cstdlib>

#include "proof/terms/operations.hpp"
#include "proof/terms/sums.hpp"

namespace supo::proof {
namespace {

/// Two such strides cannot step over the unmapped page at either end of the address space.
constexpr int64_t kLongestStride = 2048;
constexpr double kRoundsShare = 0.1;
constexpr size_t kTermsForScalings = 150'000;

/// An instruction of the target multiplies `length` by 2^shift, as in `lea rsi, [rdi+4*rsi]`.
struct Scaling {
  Term guard;
  Term length;
  unsigned shift = 0;

  [[nodiscard]] Term product() const { return length * like(length, uint64_t{1} << shift); }

  /// Whether `distance` is the product, plus what owes nothing to the length.
  [[nodiscard]] bool measures(Term distance) const {
    const Term rest = distance - product();
    const std::vector<Term> own = unknowns_in({&length, 1}, Addresses::skip);
    const std::vector<Term> others = unknowns_in({&rest, 1}, Addresses::skip);
    return std::ranges::find_first_of(others, own) == others.end();
  }

  [[nodiscard]] Term fits() const {
    const Term low = extract(length, 0, 64 - shift);
    return ~guard | equal(length, resize(low, 64)) | equal(length, extend_sign(low, 64));
  }
};

/// The register that the instruction multiplies by a power of two, and the exponent.
std::optional<std::pair<uint8_t, unsigned>> scaled_by(const x86::Instruction& instruction) {
  const std::span<const x86::OperandSpec> operands = instruction.form().operands();
  if (operands.size() != 2 || !operands[0].is_register() || operands[0].bits != 64)
    return std::nullopt;
  const x86::Address& address = instruction.address;
  const ZydisMnemonic mnemonic = instruction.mnemonic();
  if (mnemonic == ZYDIS_MNEMONIC_LEA && address.index != x86::kNoRegister) {
    const unsigned shift = address.shift == 0 && address.base == address.index ? 1 : address.shift;
    if (shift != 0) return std::pair(address.index, shift);
  }
  if (mnemonic == ZYDIS_MNEMONIC_SHL && !operands[1].is_register())
    return std::pair(instruction.registers[0],
                     std::max(1U, static_cast<unsigned>(instruction.immediate & 63)));
  if (mnemonic == ZYDIS_MNEMONIC_ADD && operands[1].is_register() &&
      instruction.registers[0] == instruction.registers[1]) {
    return std::pair(instruction.registers[0], 1U);
  }
  return std::nullopt;
}

/// A run of the target from its entry, with an arrival at each scaling and at `head`.
Run run_to_scalings(Comparison& comparison, uint32_t head) {
  Inputs& inputs = comparison.inputs();
  const std::vector<x86::Instruction>& code = comparison.target().code;
  RunOptions options =
      comparison.for_target({.max_terms = inputs.terms().size() + kTermsForScalings,
                             .memory = {.abstracts_stores = true}});
  for (uint32_t i = 0; i < code.size(); ++i) {
    if (scaled_by(code[i]) || i == head) options.passes[i] = 1;
  }
  return explore(comparison.target(), inputs, options);
}

/// Those of entry values. The terms for 4 * n and 4 * (n & 2^63 - 1) are the same, so only the
/// instruction shows which was meant; and if the target computes both, neither is.
std::vector<Scaling> find_scalings(const Inputs& inputs, const Run& run) {
  std::vector<Scaling> all;
  for (const auto& [instruction, state, step] : run.arrivals) {
    if (const auto scaled = scaled_by(run.program->code[instruction]))
      all.push_back({state.guard, state.words[scaled->first], scaled->second});
  }
  std::vector<Scaling> plain;
  std::ranges::copy_if(all, std::back_inserter(plain), [&](const Scaling& it) {
    const auto is_rival = [&](const Scaling& other) {
      return other.product() == it.product() && other.length != it.length;
    };
    return !it.length->is_constant() && it.shift != 63 && inputs.is_entry_value(it.length) &&
           inputs.is_entry_value(it.guard) && std::ranges::none_of(all, is_rival);
  });
  return plain;
}

}  // namespace

StrideLemma::StrideLemma(Comparison& comparison, const Relation& relation, CountedLoop loop)
    : inputs_(&comparison.inputs()),
      loop_(std::move(loop)),
      length_fits_(inputs_->terms().truth(true)) {
  Inputs& inputs = comparison.inputs();
  const CutState& head = loop_.head;
  require_well_formed(
      head.instruction < comparison.target().code.size() && loop_.rounds->bits == 64,
      "a counted loop is not one");
  Run run(comparison.target(), inputs, x86::abi::kRedZone);
  Arrival start{head.instruction, unknown_state(inputs, comparison.target())};
  start.state.memory = Memory(inputs);
  const Footprint none;
  Instance now(comparison, relation, start.state, none, nullptr);
  TermMap<Term> unused;
  now.establish(head, start.state, run, unused);
  run = explore(std::move(run), start, inputs,
                comparison.for_target({.passes = {{head.instruction, 0}}}));
  require_well_formed(run.stack.depth() == 0 || !now.uses_unbound(bases_of(run.footprint, true)),
                      "a counted loop may store to its own counter");
  require_well_formed(run.arrivals.size() == 2 &&
                          return_addresses(run.arrivals[1].state) == return_addresses(start.state),
                      "a counted loop does not come back to its head");
  const State& next = run.arrivals[1].state;

  const Term round = inputs.terms().variable(64);
  TermMap<Term> in_round;
  TermMap<Term> in_next_round;
  for (const Binding& binding : head.bindings) {
    const Term step = now.read(binding, next, run) - now(binding.value);
    const Term counter = binding.defines;
    require_well_formed(counter ? step->is_constant() && counter == binding.value &&
                                      !inputs.has(counter) && !in_round.contains(counter)
                                : step->is(0) && inputs.is_entry_value(binding.value),
                        "a counter does not grow by a constant");
    if (!counter) continue;
    in_round[counter] = counter + step * resize(round, counter->bits);
    in_next_round[counter] = counter + step;
  }
  const auto is_counted = [&](Term term) {
    return std::ranges::all_of(parts_of({&term, 1}, Addresses::skip), [&](Term part) {
      // The target may have changed an argument on the stack.
      return !part->is_unknown() || in_round.contains(part) ||
             (inputs.is_entry_value(part) && std::ranges::count(inputs.frame(), part) == 0);
    });
  };
  require_well_formed(
      is_counted(next.guard) && is_counted(loop_.rounds) &&
          comparison.solver().rules_out(
              {}, less(round, loop_.rounds) & ~substitute(next.guard, in_round), kRoundsShare),
      "a loop could not be shown to run as long as it is said to");

  for (const Extent& extent : run.footprint.extents()) {
    const Term address = extent.start.address();
    if (!is_counted(address) || !given(extent.guard, next.guard)->is(1)) continue;
    const Term stride = substitute(address, in_next_round) - address;
    const int64_t bytes = stride->is_constant() ? sign_extend(stride->value, 64) : 0;
    if (bytes != 0 && bytes >= -kLongestStride && bytes <= kLongestStride &&
        (substitute(address, in_round) - address - stride * round)->is(0)) {
      walks_.push_back({address, bytes, extent.guard->is(1)});
    }
  }
  if (strides()) assume_length_fits(comparison, now, unknowns_in({&next.guard, 1}));
}

// A target that ends at `p + 4 * n` sees only the low bits of n, and a rewrite may count up to n.
// Which products are lengths goes by the target's own run, since a relation could make any seem so.
void StrideLemma::assume_length_fits(Comparison& comparison, Instance& reader,
                                     std::span<const Term> tested) {
  Run run = run_to_scalings(comparison, loop_.head.instruction);
  const auto head = std::ranges::find(run.arrivals, loop_.head.instruction, &Arrival::instruction);
  if (head == run.arrivals.end()) return;
  std::vector<Term> ends{inputs_->terms().constant(64, 0)};
  for (const Binding& binding : loop_.head.bindings) {
    if (binding.value->bits == 64 && std::ranges::count(tested, binding.value) != 0)
      ends.push_back(reader.read(binding, head->state, run));
  }
  for (const Scaling& scaling : find_scalings(*inputs_, run)) {
    const auto is_step = [&](const Walk& walk) {
      return walk.stride % (int64_t{1} << scaling.shift) == 0;
    };
    const auto is_limit = [&](Term limit) {
      return std::ranges::any_of(ends, [&](Term start) { return scaling.measures(limit - start); });
    };
    if (std::ranges::any_of(walks_, is_step) && std::ranges::any_of(ends, is_limit))
      length_fits_ = length_fits_ & scaling.fits();
  }
}

std::vector<Term> StrideLemma::apply(Instance at_head, const State& state, Run& run) const {
  Substitution counters;
  for (const Binding& binding : loop_.head.bindings) {
    const Term value = at_head.read(binding, state, run);
    if (binding.defines) counters.emplace_back(binding.defines, value);
    // It was proved for counters that do not point into the stack.
    const bool fits = binding.defines
                          ? !inputs_->keeps_stack_apart() || !inputs_->depends_on_rsp(value)
                          : value == at_head(binding.value);
    if (!fits) return {};
  }
  if (return_addresses(state) != loop_.head.return_addresses) return {};
  std::vector<Term> facts;
  at_head.assign(counters);
  const Term rounds = at_head(loop_.rounds);
  for (const auto& [address, stride, is_certain] : walks_) {
    const auto step = static_cast<uint64_t>(std::abs(stride));
    const Term start = at_head(address);
    const Term bytes = (rounds + 1) * like(rounds, step);
    facts.push_back(less(rounds, like(rounds, kAddressSpaceBytes / step)));
    facts.push_back((equal(rounds, like(rounds, 0)) & like(state.guard, is_certain ? 0 : 1)) |
                    (stride > 0 ? ~less(start + bytes, start) : ~less(start, bytes)));
  }
  return facts;
}

}  // namespace supo::proof
