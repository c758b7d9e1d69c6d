#include "x86/form.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "x86/discover.hpp"

namespace supo::x86 {
namespace {

std::string_view vector_name(unsigned bits) {
  return bits == 128 ? "xmm" : bits == 256 ? "ymm" : "zmm";
}

std::string operand_name(const OperandSpec& spec) {
  if (spec.fixed != kNoRegister) return name(spec.with_index(spec.fixed));
  switch (spec.kind) {
    case OperandKind::gpr: return fmt::format("r{}", spec.bits);
    case OperandKind::high_byte: return "r8h";
    case OperandKind::vector: return std::string(vector_name(spec.bits));
    case OperandKind::mask: return "k";
    case OperandKind::memory: return fmt::format("m{}", spec.bits);
    case OperandKind::broadcast:
      return fmt::format("m{}x{}", spec.bits, spec.vector_bits / spec.bits);
    case OperandKind::vector_index:
      return fmt::format("m{}[{}]", spec.bits, vector_name(spec.vector_bits));
    case OperandKind::address: return "m";
    case OperandKind::immediate: return fmt::format("imm{}", spec.bits);
    case OperandKind::label: return "label";
  }
  return {};
}

}  // namespace

const OperandSpec* Form::address_operand() const {
  const auto found = std::ranges::find_if(operands(), &OperandSpec::has_address);
  return found == operands().end() ? nullptr : &*found;
}

const OperandSpec* Form::immediate_operand() const {
  const bool has_one = operand_count > 0 && operands().back().kind == OperandKind::immediate;
  return has_one ? &operands().back() : nullptr;
}

bool Form::accesses_memory_operand() const {
  return std::ranges::any_of(operands(), &OperandSpec::is_memory);
}

unsigned Form::vector_bits() const {
  unsigned bits = 0;
  for (const OperandSpec& spec : operands()) {
    bits =
        std::max<unsigned>(bits, spec.kind == OperandKind::vector ? spec.bits : spec.vector_bits);
  }
  return bits;
}

std::span<const Form> all_forms() {
  static const std::vector<Form> forms = [] {
    std::vector<Form> found = discover_forms();
    for (size_t id = 0; id < found.size(); ++id) found[id].id = static_cast<FormId>(id);
    return found;
  }();
  return forms;
}

std::span<const Form> forms_of(Mnemonic mnemonic) {
  return std::ranges::equal_range(all_forms(), mnemonic, {}, &Form::mnemonic);
}

const Form* find_form(Mnemonic mnemonic, Encoding encoding, std::span<const OperandSpec> operands) {
  const FormKey key = form_key(mnemonic, encoding, operands);
  const std::span<const Form> forms = forms_of(mnemonic);
  const auto found =
      std::ranges::lower_bound(forms, key, {}, [](const Form& form) { return form_key(form); });
  return found != forms.end() && form_key(*found) == key ? &*found : nullptr;
}

std::string_view name(Mnemonic mnemonic) { return ZydisMnemonicGetString(mnemonic); }

std::string name(const Form& form) {
  std::string text = form.encoding == Encoding::evex ? "{evex} " : "";
  text += name(form.mnemonic);
  for (const OperandSpec& spec : form.operands()) {
    text += &spec == form.specs.data() ? " " : ", ";
    text += operand_name(spec);
  }
  return text;
}

}  // namespace supo::x86
