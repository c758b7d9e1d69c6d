#include "proof/symbolic/inputs.hpp"

#include <algorithm>

#include "contract/expression.hpp"
#include "proof/terms/sums.hpp"
#include "semantics/addresses.hpp"

namespace supo::proof {
namespace {

using SymbolKind = x86::Symbol::Kind;

constexpr uint32_t kMaxAlignment = 4096;

/// The bits that a precondition such as `n == 4` gives to an integer in a register.
std::optional<uint64_t> assumed_value(const contract::Contract& contract, x86::Register reg) {
  using contract::Expression;
  if (reg.file != x86::RegisterFile::gpr || reg.high_byte) return std::nullopt;
  const contract::Variable wanted{.reg = reg, .bytes = reg.bits / 8U};
  std::optional<uint64_t> value;
  for (const contract::Formula& precondition : contract.preconditions) {
    for_each_clause(*precondition.tree, [&](const Expression& clause) {
      if (clause.op != Expression::Op::equal) return;
      const size_t first = clause.operands[0].is_constant() ? 1 : 0;
      const Expression& name = clause.operands[first];
      const Expression& number = clause.operands[1 - first];
      if (name.variable == wanted && !name.type.is_floating && number.is_constant()) {
        value = static_cast<uint64_t>(number.integer) & low_bits(reg.bits);
      }
    });
  }
  return value;
}

}  // namespace

bool is_same_symbol(const x86::Symbol& a, const x86::Symbol& b) {
  return a.kind == b.kind && a.name == b.name &&
         (a.kind != SymbolKind::constant || (a.bytes == b.bytes && a.alignment == b.alignment));
}

Inputs::Inputs(Terms& terms, const contract::Contract& contract, Frame frame)
    : contract_(contract) {
  entry_.guard = terms.truth(true);
  for (Term& word : entry_.words) word = variable(64);
  for (Term& flag : entry_.flags) flag = variable(1);
  entry_.is_undefined.fill(terms.truth(false));
  entry_.kept_accesses = terms.constant(32, 0);
  if (frame == Frame::function && contract.owns_frame) {
    entry_.flags[static_cast<size_t>(x86::Flag::df)] = terms.truth(false);
    frame_.push_back(variable(64));
  }
  entry_.memory = Memory(*this);
  any_pointer_.address = terms.constant(64, 0);
  add_root({.address = rsp(), .hint = {rsp(), semantics::kStackPointer}});
  for (const contract::Parameter& parameter : contract.parameters) add_parameter(parameter);
}

bool Inputs::is_frame_base(Term base) const {
  return base == rsp() ||
         (contract_.pinned.contains(x86::gpr(x86::rbp)) && base == entry_.words[x86::rbp]);
}

Term Inputs::variable(unsigned bits) {
  return *variables_.insert(entry_variables_.emplace_back(terms().variable(bits))).first;
}

bool Inputs::is_entry_value(Term term) const {
  return std::ranges::all_of(parts_of({&term, 1}, Addresses::skip), [&](Term part) {
    return !part->is_unknown() || std::ranges::binary_search(entry_variables_, part);
  });
}

void Inputs::add_parameter(const contract::Parameter& parameter) {
  while (!parameter.reg && frame_bytes() < parameter.stack_offset + std::max(parameter.bytes, 1U)) {
    frame_.push_back(variable(64));
  }
  Term& word =
      parameter.reg ? entry_.words[first_word(*parameter.reg)] : frame_[parameter.stack_offset / 8];
  if (parameter.is_pointer) {
    add_root({word, {word, usual_pointer(roots_.size() - 1), Hint::Role::pointer}, &parameter});
  } else if (parameter.element.kind == contract::Element::Kind::boolean && parameter.bytes == 1) {
    const Term value = resize(variable(1), 8);
    word = concat(value, variable(56));
  } else if (const auto known =
                 parameter.reg ? assumed_value(contract_, *parameter.reg) : std::nullopt) {
    // The premise says so too, but a constant makes addresses and trip counts fold.
    const unsigned bits = parameter.reg->bits;
    const Term value = terms().constant(bits, *known);
    word = bits == 64 ? value : concat(value, variable(64 - bits));
  }
}

const Root& Inputs::add_root(Root root) {
  const Root& added = roots_.emplace_back(std::move(root));
  sources_[added.hint.variable] = {&added};
  return added;
}

const Root& Inputs::root_of(const x86::Symbol& symbol, unsigned namesakes) {
  const auto known = std::ranges::find_if(roots_, [&](const Root& root) {
    return root.symbol != nullptr && root.namesakes == namesakes &&
           is_same_symbol(*root.symbol, symbol);
  });
  if (known != roots_.end()) return *known;

  const auto zeros = static_cast<unsigned>(std::countr_zero(symbol.alignment | kMaxAlignment));
  const Term upper = variable(64 - zeros);
  Root root{.address = zeros == 0 ? upper : concat(terms().constant(zeros, 0), upper),
            .hint = {upper, semantics::usual_symbol_address(symbol_count_++) >> zeros},
            .symbol = &symbol,
            .namesakes = namesakes};
  if (symbol.kind == SymbolKind::constant) {
    for (const uint8_t byte : symbol.bytes) root.bytes.push_back(terms().constant(8, byte));
  }
  return add_root(std::move(root));
}

std::vector<const Root*> Inputs::link(const x86::Program& program) {
  std::vector<const Root*> linked;
  for (const x86::Symbol& symbol : program.symbols) {
    const auto namesakes = std::ranges::count_if(
        linked, [&](const Root* root) { return is_same_symbol(*root->symbol, symbol); });
    linked.push_back(&root_of(symbol, static_cast<unsigned>(namesakes)));
  }
  for (Root& entry : roots_) {
    if (entry.symbol == nullptr || entry.symbol->kind != SymbolKind::got_entry) continue;
    const auto global = std::ranges::find_if(roots_, [&](const Root& root) {
      return root.symbol != nullptr && is_same_symbol(*root.symbol, {.name = entry.symbol->name});
    });
    if (global != roots_.end()) entry.bytes = recut(std::array{global->address}, 8);
  }
  return linked;
}

Term Inputs::unknown_result(const semantics::Node& operation, std::span<const Term> args) {
  const unsigned bits = operation.type.bits;
  Term& result =
      unknown_results_[{operation.op, operation.immediate, bits, {args.begin(), args.end()}}];
  if (!result) result = *variables_.insert(terms().variable(bits)).first;
  return result;
}

Term Inputs::name_of(const std::vector<Term>& parts) {
  Term& name = names_[parts];
  if (!name) name = terms().variable(1);
  return name;
}

Term Inputs::possible_pointer(unsigned bits) {
  const Term variable = terms().variable(bits);
  sources_[variable] = {&any_pointer_};
  return variable;
}

const std::vector<const Root*>& Inputs::sources(Term term) {
  if (const auto known = sources_.find(term); known != sources_.end()) return known->second;
  std::vector<const Root*> found;
  if (term->kind != Kind::cell && term->kind != Kind::equal) {
    for (const Term arg : term->args) {
      for (const Root* root : sources(arg)) {
        if (std::ranges::find(found, root) == found.end()) found.push_back(root);
      }
    }
  }
  return sources_[term] = std::move(found);
}

bool Inputs::depends_on_rsp(Term term) {
  return std::ranges::count(sources(term), &roots_.front()) != 0;
}

bool Inputs::may_be_any_pointer(Term term) {
  return std::ranges::count(sources(term), &any_pointer_) != 0;
}

const Root* Inputs::origin(Term address) {
  if (const auto known = origins_.find(address); known != origins_.end()) return known->second;
  const std::vector<const Root*>& roots = sources(address);
  if (roots.size() != 1 || address->bits != 64) return origins_[address] = nullptr;
  const Root* const root = roots[0];
  const auto is_plain = [&](Term term) { return sources(term).empty(); };
  // (c ? p : p + 4) + 8 is p + (c ? 8 : 12).
  const auto chooses_root = [&](const Summand& summand) {
    const Term choice = summand.term;
    return choice->kind == Kind::select && choice->bits == address->bits &&
           is_plain(choice->args[0]) && is_plain(address - choice) &&
           origin(choice->args[1]) == root && origin(choice->args[2]) == root;
  };
  const bool is_based = is_plain(address - root->address) ||
                        std::ranges::any_of(LinearForm(address).summands(), chooses_root);
  return origins_[address] = is_based ? root : nullptr;
}

}  // namespace supo::proof
