// A contract starts with no freedom at all, and each one is granted on evidence:
//
//   the convention        which registers are scratch, and which could hold a result
//   a prototype           which of those do hold one, and what the arguments promise
//   the callers           what this file relies on besides
//   debug data, source    whether other threads may see the memory
//
// The user's word overrides a prototype, but never what the code or its callers show.

#include "contract/build.hpp"

#include <algorithm>
#include <ranges>

#include "analysis/callees.hpp"
#include "analysis/callers.hpp"
#include "binary/extract.hpp"
#include "binary/object.hpp"
#include "contract/classify.hpp"
#include "contract/convention.hpp"
#include "contract/declared.hpp"
#include "contract/environment.hpp"
#include "contract/preconditions.hpp"
#include "contract/restrict.hpp"
#include "contract/signature.hpp"
#include "support/error.hpp"

namespace supo::contract {
namespace {

using binary::CType;
using binary::DebugInfo;
using binary::Prototype;
using x86::Register;
using x86::RegisterFile;
using x86::RegisterSet;
using Source = Contract::Source;
using Tool = binary::Producer::Tool;

constexpr RegisterSet kFlags = RegisterSet::status_flags();

/// The narrowest low part of a register that holds all of it that is in `set`.
Register covering(RegisterFile file, unsigned index, RegisterSet set) {
  const RegisterSet parts = set & x86::whole_register(file, index);
  unsigned bits = file == RegisterFile::gpr ? 8 : file == RegisterFile::vector ? 128 : 64;
  while (!RegisterSet(x86::make_register(file, index, bits)).contains(parts)) bits *= 2;
  return x86::make_register(file, index, bits == 256 ? 512 : bits);
}

void add_output(Contract& contract, Register reg) {
  const auto is_within = [](Register part, Register whole) {
    return part.bits <= whole.bits && RegisterSet(whole).contains(part);
  };
  if (std::ranges::any_of(contract.outputs, [&](Register old) { return is_within(reg, old); }))
    return;
  std::erase_if(contract.outputs, [&](Register old) { return is_within(old, reg); });
  contract.outputs.push_back(reg);
}

RegisterSet outputs_of(const Contract& contract) {
  RegisterSet outputs;
  for (const Register output : contract.outputs) outputs |= output;
  return outputs;
}

bool is_integer_like(const CType& type) {
  using enum CType::Kind;
  return type.kind == none || type.kind == boolean || type.kind == pointer ||
         (type.kind == integer && type.size <= 8);
}

/// A function that was patched in an object has moved, and DWARF describes the code that it left
/// behind as NAME.original. That lies before it, also once it is linked, with no namesake between.
DebugInfo read_own_debug_info(const binary::File& file, const binary::Function& function) {
  const auto is_named = [&](std::string_view other, std::string_view suffix) {
    const auto matches = [&](std::string_view name) {
      return binary::original_name(name) == other.substr(0, other.size() - suffix.size());
    };
    return other.ends_with(suffix) &&
           (matches(function.name) || std::ranges::any_of(function.aliases, matches));
  };
  DebugInfo info = binary::read_debug_info(file, function);
  const std::span<const binary::Function> all = file.functions();
  for (const binary::Function& other : std::views::reverse(all)) {
    if (info.state == DebugInfo::State::read) break;
    if (other.section != function.section || other.address >= function.address) continue;
    if (is_named(binary::original_name(other.name), "")) break;
    if (!is_named(binary::original_name(other.name), ".original")) continue;
    binary::Function left_behind = function;
    left_behind.address = other.address;
    left_behind.size = other.size;
    DebugInfo described = binary::read_debug_info(file, left_behind);
    if (described.state != DebugInfo::State::absent) info = std::move(described);
  }
  return info;
}

analysis::CallTree followed_calls(const binary::File& file, const binary::Function& function) {
  try {
    return analysis::find_callees(file, function);
  } catch (const Unsupported&) {
    return {};
  }
}

class ContractBuilder {
 public:
  ContractBuilder(const binary::File& file, const binary::Function& function,
                  const Options& options, const History& history)
      : file_(file),
        function_(function),
        code_file_(history.original != nullptr ? *history.original : file),
        code_function_(history.original != nullptr ? code_file_.functions().front() : function),
        options_(options),
        debug_(read_own_debug_info(file, function)),
        earlier_(debug_.state == DebugInfo::State::absent ? history.contract : nullptr),
        callees_(followed_calls(code_file_, code_function_)),
        traits_(analysis::traits_of(code_file_, code_function_, x86::abi::kResults)) {}

  Contract build() && {
    use_convention();
    use_prototype();
    use_declarations();
    limit_restrict();
    use_code();
    use_callers();
    use_sharing();
    use_environment();
    rebind_formulas(contract_);
    return std::move(contract_);
  }

 private:
  [[noreturn]] void refuse(std::string_view problem) const {
    fail<Unsupported>("{}: {} {}", file_.path().string(), function_.demangled, problem);
  }

  void use_convention() {
    const bool is_plain = options_.signature ||
                          (options_.source && options_.source->has_plain_convention) ||
                          (earlier_ != nullptr && earlier_->source == Source::dwarf &&
                           earlier_->clobbers.contains(x86::abi::kMicrosoftCalleeSaved));
    convention_ = find_convention(file_, function_, debug_, traits_, is_plain);
    convention_.keeps_unwritten |= options_.source && !options_.source->has_plain_convention;
    if (options_.signature && !convention_.may_be_system_v) {
      refuse("does not use the System V convention, which --signature assumes; use --live-out");
    }
    if (convention_.may_be_microsoft) contract_.clobbers -= x86::abi::kMicrosoftCalleeSaved;
    if (!convention_.is_known()) {
      contract_.inputs = RegisterSet::everything();
      if (!options_.live_out) contract_.clobbers = kFlags;
    } else if (may_return_four_vectors()) {
      contract_.outputs.insert(contract_.outputs.end(), {x86::vector(2), x86::vector(3)});
    }
  }

  /// clang splits a vector that is too wide for the processor, where gcc returns it in memory.
  [[nodiscard]] bool may_return_four_vectors() const {
    const binary::Producer& producer = debug_.producer;
    if (producer.is_compiler() || file_.object().is_linked()) return producer.tool != Tool::gcc;
    return traits_.written.contains(RegisterSet(x86::vector(2, 128)) | x86::vector(3, 128));
  }

  /// Whether every convention that is still possible passes such a value as System V does.
  [[nodiscard]] bool is_placed_as_usual(const CType& type, bool is_result) const {
    if (debug_.producer.has_unknown_option) return false;
    if (debug_.producer.passes_only_integers_as_usual && !is_integer_like(type)) return false;
    // Compiled without AVX or AVX-512, a vector of that width goes in memory or in several
    // registers. DWARF is the same either way, so only the code can tell.
    const auto is_too_wide = [&](const CType& part) {
      return part.kind == CType::Kind::vector &&
             part.size > std::max(traits_.widest_register_bytes, 16U);
    };
    if (is_too_wide(type) ||
        (type.kind == CType::Kind::aggregate && std::ranges::any_of(type.inner, is_too_wide))) {
      return false;
    }
    return !convention_.may_be_microsoft || type.kind == CType::Kind::floating ||
           (is_result &&
            (is_integer_like(type) || (type.kind == CType::Kind::vector && type.size == 16)));
  }

  void use_prototype() {
    if (debug_.prototype) contract_.signature = to_string(*debug_.prototype);
    if (!convention_.may_be_system_v || has_unrelated_alias(file_, function_)) return;
    if (earlier_ != nullptr && !earlier_->signature.empty() && !earlier_->options.signature) {
      return use_earlier_prototype();
    }
    if (!debug_.prototype || !is_placed_as_usual(debug_.prototype->result, true)) return;
    const Prototype& prototype = *debug_.prototype;
    use_result(contract_, prototype.result, Source::dwarf);
    const auto is_certain = [&](const auto& each) { return is_placed_as_usual(each.type, false); };
    if (!debug_.parameters_are_exact || !std::ranges::all_of(prototype.parameters, is_certain))
      return;
    use_parameters(contract_, prototype);
    if (options_.source && !options_.source->signature.empty()) use_source_prototype();
  }

  void use_earlier_prototype() {
    contract_.signature = earlier_->signature;
    contract_.parameters = earlier_->parameters;
    contract_.inputs = earlier_->inputs;
    if (earlier_->source != Source::dwarf && earlier_->source != Source::signature) return;
    contract_.source = earlier_->source;
    contract_.outputs = earlier_->outputs;
  }

  /// The source adds the extents of arrays, which DWARF lacks. They must agree on all else.
  void use_source_prototype() {
    const Prototype prototype = parse_signature(options_.source->signature).prototype;
    Contract declared = contract_;
    declared.signature = to_string(prototype);
    use_parameters(declared, prototype);
    use_result(declared, prototype.result, Source::signature);
    const auto is_array = [](const Parameter& each) {
      return each.declared_bytes != 0 || each.declared_size;
    };
    const auto agree = [&](const Parameter& a, const Parameter& b) {
      return std::tie(a.name, a.reg, a.stack_offset, a.bytes, a.is_pointer) ==
                 std::tie(b.name, b.reg, b.stack_offset, b.bytes, b.is_pointer) &&
             (a.points_to_const || !b.points_to_const) &&
             (!a.is_restrict || b.is_restrict || is_array(a));
    };
    // A signature has no name for a vector of bytes, but DWARF knows its lanes.
    const bool is_better = std::ranges::any_of(declared.parameters, is_array) ||
                           std::ranges::equal(declared.parameters, contract_.parameters, {},
                                              &Parameter::element, &Parameter::element);
    if (is_better && declared.outputs == contract_.outputs &&
        std::ranges::equal(declared.parameters, contract_.parameters, agree)) {
      contract_ = std::move(declared);
    }
  }

  /// What the user says of one name does not hold for the others that a linker gave the same code.
  void use_declarations() {
    Options options = options_;
    if (may_be_folded(file_, function_)) {
      if (!options.preconditions.empty() || !options.numerics.is_exact()) {
        refuse(
            "shares its code with another function, of which --assume and --fp say nothing; "
            "link without identical code folding");
      }
      options.signature.reset();
      options.live_out.reset();
    }
    use_options(contract_, options);
    contract_.options = options_;
  }

  void limit_restrict() {
    if (std::ranges::none_of(contract_.parameters, &Parameter::is_restrict)) return;
    if (options_.source && !options_.source->mixes_pointers) return;
    // Only the user's signature speaks of the machine code itself.
    if (!options_.signature) limit_restrict_by_types(contract_);
    try {
      limit_restrict_by_code(
          contract_, analysis::inline_calls(code_file_.code(code_function_), callees_.callees));
    } catch (const Unsupported&) {
      return;  // Nothing will be proved of the function as a whole.
    }
  }

  void use_code() {
    // Now that the results are known, a constant or a reload in another register has a purpose.
    traits_ = analysis::traits_of(code_file_, code_function_, outputs_of(contract_));
    for (const binary::Function& callee : callees_.functions) {
      traits_.wiped |= analysis::traits_of(code_file_, callee, x86::abi::kResults).wiped;
    }
    contract_.wipes_registers = !traits_.wiped.empty();
    if (convention_.keeps_unwritten || !traits_.saved.empty() || contract_.wipes_registers) {
      keep_unwritten();
    }
    contract_.pinned = debug_.producer.reserved;
    contract_.clobbers -= (traits_.saved | traits_.unusual_arguments | debug_.producer.preserved |
                           contract_.pinned | (traits_.wiped - outputs_of(contract_).widened()))
                              .widened();
  }

  void keep_unwritten() {
    contract_.clobbers -= (x86::abi::kCallerSaved - kFlags - traits_.written).widened();
  }

  void use_callers() {
    // mold makes every symbol local that it does not export, which changes no convention. So does
    // clang's LTO, which may.
    binary::Function as_compiled = function_;
    as_compiled.is_local &= !debug_.is_external || debug_.producer.tool != Tool::gcc;
    const analysis::Callers callers = analysis::find_callers(file_, as_compiled);
    // A compiler emits no local function that nothing calls.
    const bool lacks_callers = as_compiled.is_local && callers.live.empty() &&
                               (file_.object().is_linked() || debug_.producer.is_compiler());
    if (callers.may_be_unseen || lacks_callers) keep_unwritten();
    contract_.clobbers -= (callers.live - traits_.written).widened();

    // gcc makes a clone where it changes a local function's convention, and DWARF shows none.
    // No language allows a dot in a name, but clones have one: f.isra.0, f.llvm.123.
    // LLVM changes the parameters of a local function too, but gives it no further result.
    const bool is_as_declared =
        debug_.prototype || (options_.signature && contract_.source == Source::signature);
    const bool may_be_private = !traits_.saved.empty() ||
                                (!is_as_declared && as_compiled.is_local) ||
                                function_.name.find('.') != std::string::npos;
    RegisterSet read = may_be_private ? callers.live : callers.read - x86::abi::kResults;
    // The linker may have folded it with a function whose symbol is gone. Callers copy a vector
    // register whole, however little of it they need.
    if (file_.object().is_linked() && contract_.source == Source::dwarf) {
      read |=
          callers.read - (outputs_of(contract_).widened() & RegisterSet::all(RegisterFile::vector));
    }
    const RegisterSet results = read & contract_.clobbers;
    contract_.clobbers -= results & kFlags;
    for (const RegisterFile file : x86::kRegisterFiles) {
      for_each_bit(results.indices(file),
                   [&](unsigned index) { add_output(contract_, covering(file, index, results)); });
    }
  }

  void use_sharing() {
    bool is_shared = debug_.shares_memory || contract_.accesses == Accesses::kept;
    bool is_unread = debug_.state == DebugInfo::State::unread;
    for (const binary::Function& callee : callees_.functions) {
      const DebugInfo debug = read_own_debug_info(code_file_, callee);
      is_shared |= debug.shares_memory;
      is_unread |= debug.state == DebugInfo::State::unread;
    }
    if (is_shared || (earlier_ != nullptr && earlier_->accesses == Accesses::kept &&
                      options_.keep_accesses != false && earlier_->owns_frame)) {
      contract_.accesses = Accesses::kept;
    } else if (options_.keep_accesses == false) {
      contract_.accesses = Accesses::free;
    } else if (options_.source && options_.source->synchronisation != Synchronisation::unknown) {
      constexpr std::array kBySynchronisation{Accesses::free, Accesses::kept_but_strided,
                                              Accesses::kept};
      contract_.accesses =
          kBySynchronisation[static_cast<size_t>(options_.source->synchronisation)];
    } else if (is_unread || traits_.synchronises || debug_.producer.has_unknown_option) {
      contract_.accesses = Accesses::kept;
    }
    if (traits_.synchronises && contract_.accesses == Accesses::kept_but_strided) {
      contract_.accesses = Accesses::kept;
    }
  }

  void use_environment() {
    contract_.has_red_zone &= has_red_zone(file_, debug_.producer, traits_);
    // Where interrupts use the stack, as in a kernel, nothing saves the vector registers either.
    if (!has_red_zone(file_, debug_.producer, traits_) && traits_.widest_register_bytes <= 8) {
      contract_.pinned |=
          RegisterSet::all(RegisterFile::vector) | RegisterSet::all(RegisterFile::mask);
      contract_.clobbers -= contract_.pinned;
    }
    contract_.has_default_mxcsr =
        !contract_.numerics.is_exact() || has_default_mxcsr(file_, debug_.producer);
    if (earlier_ == nullptr) return;
    contract_.has_red_zone &= earlier_->has_red_zone;
    contract_.has_default_mxcsr &= earlier_->has_default_mxcsr;
  }

  const binary::File& file_;
  const binary::Function& function_;
  const binary::File& code_file_;  ///< These two have the code that the contract is about.
  const binary::Function& code_function_;
  const Options& options_;
  DebugInfo debug_;
  const Contract* earlier_;
  analysis::CallTree callees_;
  analysis::FunctionTraits traits_;
  Convention convention_;
  Contract contract_ = safe_default();
};

}  // namespace

Contract build(const binary::File& file, const binary::Function& function, const Options& options,
               const History& history) {
  binary::check_size(function);
  // The source of one function says nothing of the others that a linker gave the same code.
  Options applicable = options;
  if (may_be_folded(file, function)) applicable.source.reset();
  return ContractBuilder(file, function, applicable, history).build();
}

}  // namespace supo::contract
