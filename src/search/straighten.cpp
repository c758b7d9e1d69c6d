// If-conversion and full unrolling, by way of the prover: its symbolic execution has already
// unrolled the loops, merged the paths and forwarded stores to loads. This compiles the resulting
// terms back into instructions. For example,
//
//   cmp esi, edi; jge 1f; mov edi, esi; 1: mov eax, edi
//
// is eax = select(less_signed(esi, edi), esi, edi), which gives a cmp and a cmovl. Every value is
// held zero-extended. Instruction selection is naive, and the search improves it.

#include "search/straighten.hpp"

#include <algorithm>

#include "mir/builder.hpp"
#include "mir/lower.hpp"
#include "proof/symbolic/run.hpp"
#include "proof/terms/operations.hpp"
#include "support/error.hpp"

namespace supo::search {
namespace {

using mir::Reg;
using proof::Term;
using TermKind = proof::Kind;

constexpr unsigned kMaxUnrolling = 16;
constexpr size_t kMaxExploredTerms = 40'000;
constexpr size_t kMaxResultTerms = 2'000;
constexpr size_t kMaxInstructions = 240;

bool is_operand_size(unsigned bits) { return bits >= 8 && std::has_single_bit(bits); }
unsigned working_bits(unsigned bits) { return bits > 32 ? 64 : 32; }

/// How many of `pieces`, from the first, are the bytes of one load.
size_t adjacent_bytes(std::span<const Term> pieces) {
  size_t count = 0;
  while (count < pieces.size() && pieces[count]->kind == TermKind::cell &&
         pieces[count]->args[0] == pieces[0]->args[0] + count) {
    ++count;
  }
  return std::bit_floor(count);
}

/// The flags express a > b as "not less and not equal". Gives that as one comparison, or a null
/// term. An equality has many forms, so any on the same unknowns is accepted: a wrong guess only
/// makes a seed that fails its tests.
Term as_greater(Term term) {
  if (term->kind != TermKind::bit_and || term->bits != 1 || term->args.size() != 2) return {};
  const auto is_equality = [](Term part) { return part->kind == TermKind::equal; };
  for (const size_t side : {0, 1}) {
    const Term order = ~term->args[side];
    const Term same = ~term->args[1 - side];
    if ((order->kind == TermKind::less || order->kind == TermKind::less_signed) &&
        std::ranges::all_of(conjuncts(same), is_equality) &&
        unknowns_in({&order, 1}, proof::Addresses::skip) ==
            unknowns_in({&same, 1}, proof::Addresses::skip)) {
      const auto is_below = order->kind == TermKind::less ? proof::less : proof::less_signed;
      return is_below(order->args[1], order->args[0]);
    }
  }
  return {};
}

/// A conditional store is read back as one select for each byte. This makes them one wide select.
Term merge_byte_selects(Term term, proof::TermMap<Term>& done) {
  if (term->args.empty() || term->is_unknown()) return term;
  if (const auto known = done.find(term); known != done.end()) return known->second;
  if (const Term greater = as_greater(term)) return done[term] = merge_byte_selects(greater, done);
  const auto is_select = [&](Term piece) {
    return piece->kind == TermKind::select && piece->args[0] == term->args[0]->args[0];
  };
  std::vector<Term> args = term->args;
  if (term->kind != TermKind::concat || !std::ranges::all_of(args, is_select)) {
    for (Term& arg : args) arg = merge_byte_selects(arg, done);
    return done[term] = rebuild(term, args);
  }
  const auto arm = [&](size_t side) {
    std::vector<Term> pieces = args;
    for (Term& piece : pieces) piece = piece->args[side];
    return merge_byte_selects(concat(pieces), done);
  };
  const std::array choice{merge_byte_selects(args[0]->args[0], done), arm(1), arm(2)};
  return done[term] = select(choice[0], choice[1], choice[2]);
}

class TermCompiler {
 public:
  TermCompiler(const proof::Inputs& inputs, std::span<const Term> results)
      : subterms_(parts_of(results, proof::Addresses::visit)),
        frame_(inputs.frame()),
        stack_pointer_(inputs.entry().words[x86::rsp]) {
    for (uint8_t reg = 0; reg < 16; ++reg) {
      if (reg != x86::rsp) values_[inputs.entry().words[reg]] = builder_.input(x86::gpr(reg));
    }
  }

  Reg value(Term term) {
    if (const auto known = values_.find(term); known != values_.end()) return known->second;
    const Reg made = compile(term);
    if (function_.blocks[0].code.size() > kMaxInstructions) fail<Unsupported>("it is too long");
    return values_[term] = made;
  }

  void store(proof::Location at, Term term) {
    builder_.emit("mov", address(at), value(term).as(term->bits));
  }

  x86::Program finish(const std::vector<mir::Output>& outputs, const contract::Contract& contract) {
    builder_.ret(outputs);
    return mir::lower(function_, contract);
  }

 private:
  mir::Mem address(proof::Location at) {
    const mir::Mem base =
        at.base == stack_pointer_ ? mir::Mem{.slot = mir::kEntryStack} : ptr(value(at.base));
    return base + static_cast<int64_t>(at.offset);
  }

  Reg compile(Term term) {
    switch (term->kind) {
      case TermKind::constant: return constant(term->value);
      case TermKind::variable: return stack_argument(term);
      case TermKind::cell: return load({&term, 1});
      case TermKind::extract: return extract(term);
      case TermKind::concat: return concatenate(term);
      case TermKind::bit_and: return fold("and", term);
      case TermKind::bit_xor: return fold("xor", term);
      case TermKind::product:
        return truncate(fold("imul", term), term->bits, working_bits(term->bits));
      case TermKind::sum: return sum(term);
      case TermKind::select: return compile_select(term);
      case TermKind::equal:
      case TermKind::less:
      case TermKind::less_signed:
        return zero_extend(builder_.emit("set" + compare(term), builder_.gpr(8)), 8);
      default: fail<Unsupported>("it needs more than simple arithmetic");
    }
  }

  Reg constant(uint64_t bits) {
    return builder_.emit("mov", builder_.gpr(working_bits(std::bit_width(bits))),
                         static_cast<int64_t>(bits));
  }

  Reg apply(std::string_view name, unsigned bits, Reg left, Reg right) {
    return builder_.op(name, left.as(working_bits(bits)), right.as(working_bits(bits)));
  }

  Reg apply(std::string_view name, unsigned bits, Reg left, uint64_t right) {
    const int64_t immediate = sign_extend(right, 32);
    if (bits > 32 && static_cast<uint64_t>(immediate) != right)
      return apply(name, bits, left, constant(right));
    return builder_.op(name, left.as(working_bits(bits)), immediate);
  }

  /// `source` is a register or memory of `bits`.
  Reg zero_extend(const mir::Argument& source, unsigned bits) {
    return builder_.emit(bits < 32 ? "movzx" : "mov", builder_.gpr(working_bits(bits)), source);
  }

  Reg truncate(Reg whole, unsigned bits, unsigned from_bits) {
    if (bits >= from_bits) return whole;
    return is_operand_size(bits) ? zero_extend(whole.as(bits), bits)
                                 : apply("and", bits, whole, low_bits(bits));
  }

  Reg load(std::span<const Term> cells) {
    const auto bits = static_cast<unsigned>(8 * cells.size());
    return zero_extend(address(proof::Location::of(cells[0]->args[0])).sized(bits), bits);
  }

  Reg stack_argument(Term term) {
    const auto word = std::ranges::find(frame_, term);
    if (word == frame_.end()) fail<Unsupported>("it needs more than general registers");
    return zero_extend(
        address({stack_pointer_, 8 * static_cast<uint64_t>(word - frame_.begin())}).sized(64), 64);
  }

  Reg extract(Term term) {
    const Term whole = term->args[0];
    const Reg low =
        term->value == 0 ? value(whole) : apply("shr", whole->bits, value(whole), term->value);
    return truncate(low, term->bits, whole->bits - term->value);
  }

  Reg concatenate(Term term) {
    const std::span<const Term> pieces = term->args;
    if (adjacent_bytes(pieces) == pieces.size()) return load(pieces);
    for (const unsigned bits : {8U, 16U, 32U}) {
      if (term->bits != working_bits(term->bits) || bits >= term->bits) break;
      const Term low = proof::extract(term, 0, bits);
      if (term != extend_sign(low, term->bits)) continue;
      const Reg source = value(low).as(bits);
      return builder_.emit(bits == 32 ? "movsxd" : "movsx", builder_.gpr(term->bits), source);
    }
    std::optional<Reg> joined;
    for (unsigned i = 0, position = 0; i < pieces.size();) {
      const size_t count = std::max<size_t>(adjacent_bytes(pieces.subspan(i)), 1);
      const Term piece = concat(pieces.subspan(i, count));
      if (!piece->is(0)) {
        const Reg placed =
            position == 0 ? value(piece) : apply("shl", term->bits, value(piece), position);
        joined = joined ? apply("or", term->bits, *joined, placed) : placed;
      }
      i += count;
      position += piece->bits;
    }
    return joined ? *joined : constant(0);
  }

  Reg fold(std::string_view name, Term term) {
    Reg result = value(term->args[0]);
    for (const Term arg : std::span(term->args).subspan(1)) {
      result = arg->is_constant() ? apply(name, term->bits, result, arg->value)
                                  : apply(name, term->bits, result, value(arg));
    }
    return result;
  }

  Reg sum(Term term) {
    std::optional<Reg> total;
    for (size_t i = 0; i < term->args.size(); ++i) {
      const uint64_t factor = term->coefficients[i];
      const bool subtracts = total && factor == term->ones();
      Reg part = value(term->args[i]);
      if (factor != 1 && !subtracts) part = apply("imul", term->bits, part, factor);
      total = total ? apply(subtracts ? "sub" : "add", term->bits, *total, part) : part;
    }
    if (!total) return constant(term->value);
    if (term->value != 0) total = apply("add", term->bits, *total, term->value);
    return truncate(*total, term->bits, working_bits(term->bits));
  }

  /// Sets the flags, and gives the condition code that means true.
  std::string compare(Term condition) {
    const TermKind kind = condition->kind;
    if (kind != TermKind::equal && kind != TermKind::less && kind != TermKind::less_signed) {
      const Reg truth = value(condition).as(32);
      builder_.emit("test", truth, truth);
      return "ne";
    }
    const unsigned bits = condition->args[0]->bits;
    const unsigned size = kind == TermKind::less_signed ? bits : working_bits(bits);
    const std::array sides{value(condition->args[0]), value(condition->args[1])};
    builder_.emit("cmp", sides[0].as(size), sides[1].as(size));
    return kind == TermKind::equal ? "e" : kind == TermKind::less ? "b" : "l";
  }

  /// One comparison serves every select on the same condition whose arms are already computed.
  Reg compile_select(Term term) {
    const Term condition = term->args[0];
    const std::array arms{value(term->args[1]), value(term->args[2])};
    const std::string move = "cmov" + compare(condition);
    for (const Term other : subterms_) {
      if (other->kind == TermKind::select && other != term && other->args[0] == condition &&
          !values_.contains(other) && values_.contains(other->args[1]) &&
          values_.contains(other->args[2])) {
        values_[other] = apply(move, other->bits, values_[other->args[2]], values_[other->args[1]]);
      }
    }
    return apply(move, term->bits, arms[1], arms[0]);
  }

  mir::Function function_{x86::Features()};
  mir::Builder builder_{function_};
  std::vector<Term> subterms_;
  proof::TermMap<Reg> values_;
  std::span<const Term> frame_;
  Term stack_pointer_;
};

/// Memory is written in stores of at most `width` bytes.
x86::Program compile_run(proof::Inputs& inputs, const proof::Run& run, uint64_t width) {
  const contract::Contract& contract = inputs.contract();
  std::vector<proof::Location> places;
  std::vector<Term> results;
  for (const proof::Extent& extent : run.footprint.extents()) {
    for (uint64_t done = 0, size = 0; extent.is_write && done < extent.size; done += size) {
      size = std::min(width, std::bit_floor(extent.size - done));
      if (std::ranges::count(places, extent.start + done) != 0) continue;
      places.push_back(extent.start + done);
      results.push_back(
          run.memory.load({places.back(), size, inputs.entry().guard}, run.footprint));
    }
  }
  std::vector<mir::Output> outputs;
  for (const x86::Register output : contract.outputs) {
    const proof::Lanes value = run.exits[0].state.read(output);
    if (value == inputs.entry().read(output)) continue;
    if (output.file != x86::RegisterFile::gpr) fail<Unsupported>("it gives a vector");
    outputs.emplace_back(output, Reg());
    results.push_back(value[0]);
  }

  if (parts_of(results, proof::Addresses::visit).size() > kMaxResultTerms)
    fail<Unsupported>("it is too long");
  proof::TermMap<Term> merged;
  for (Term& result : results) result = merge_byte_selects(result, merged);
  TermCompiler compiler(inputs, results);
  for (const Term result : results) compiler.value(result);  // Every load goes before any store.
  for (size_t i = 0; i < places.size(); ++i) compiler.store(places[i], results[i]);
  for (size_t i = 0; i < outputs.size(); ++i)
    outputs[i].second = compiler.value(results[places.size() + i]);
  return compiler.finish(outputs, contract);
}

}  // namespace

std::optional<x86::Program> straighten(const x86::Program& target,
                                       const contract::Contract& contract) {
  const auto is_branch = [](const auto& each) { return each.form().flow == x86::Flow::branch; };
  if (contract.is_window() || contract.accesses == contract::Accesses::kept ||
      std::ranges::none_of(target.code, is_branch))
    return {};
  proof::Terms terms;
  proof::Inputs inputs(terms, contract);
  std::optional<proof::Run> run;
  try {
    run.emplace(explore(target, inputs, {.bound = kMaxUnrolling, .max_terms = kMaxExploredTerms}));
  } catch (const Unsupported&) {
    return {};
  }
  if (run->exits.size() != 1 || run->exits[0].flow != x86::Flow::ret) return {};

  std::optional<x86::Program> shortest;
  for (const uint64_t width : {8, 4, 2, 1}) {
    try {
      x86::Program program = compile_run(inputs, *run, width);
      if (!shortest || program.code.size() < shortest->code.size()) shortest = std::move(program);
    } catch (const Unsupported&) {
      continue;
    }
    if (run->memory.stores().empty()) break;
  }
  return shortest;
}

}  // namespace supo::search
