// Cuts a function out of its file, so that its bytes mean the same anywhere:
//
//     f:       js f.cold          has a relocation, and becomes a plain jump
//              jmp helper         was resolved by the assembler, and gets a relocation
//              (an invalid byte)  so that control cannot run from one part into the next
//     f.cold:  call abort         keeps its relocation
//
// The instructions are read one after the other. That finds all that can run, provided that every
// jump lands on one of them; a jump that does not is marked as unsupported.

#include "binary/extract.hpp"

#include <elf.h>

#include <algorithm>

#include "binary/exceptions.hpp"
#include "binary/linked_references.hpp"
#include "binary/sweep.hpp"
#include "binary/symbols.hpp"
#include "support/error.hpp"

namespace supo::binary {
namespace {

using RelocationKind = x86::Relocation::Kind;
using Field = PlacedInstruction::Field;

constexpr uint8_t kInvalidOpcode = 0x06;
constexpr uint64_t kMaxFunctionSize = uint64_t{4} << 20;

RelocationKind kind_of(const ElfRelocation& relocation) {
  const uint32_t type = relocation.type;
  if (type == R_X86_64_PC32 || type == R_X86_64_PLT32 || relocation.is_got_relative())
    return RelocationKind::relative32;
  if (type == R_X86_64_32 || type == R_X86_64_32S) return RelocationKind::absolute32;
  return type == R_X86_64_64 ? RelocationKind::absolute64 : RelocationKind::unsupported;
}

/// Whether the relocation fills exactly one field, of the sort that it is meant for.
bool fits(const ElfRelocation& relocation, const PlacedInstruction& instruction) {
  const auto fills = [&](const Field& field) {
    return relocation.address == instruction.address + field.offset &&
           relocation.size() == field.size;
  };
  const std::optional<Field> relative = instruction.relative_field();
  const bool fills_relative = relative && fills(*relative);
  if (kind_of(relocation) == RelocationKind::relative32) return fills_relative;
  return !fills_relative && (fills(instruction.displacement()) || fills(instruction.immediate()));
}

class Extractor {
 public:
  Extractor(const Object& object, const FunctionTable& table, std::vector<Extent> parts)
      : object_(object), table_(table), parts_(std::move(parts)) {
    for (const Extent& part : parts_) {
      if (!offsets_.empty()) code_.bytes.push_back(kInvalidOpcode);
      offsets_.push_back(code_.bytes.size());
      const std::span<const uint8_t> bytes = object.bytes(part);
      code_.bytes.insert(code_.bytes.end(), bytes.begin(), bytes.end());
    }
    starts_instruction_.resize(code_.bytes.size());
  }

  BoundCode extract() && {
    for (size_t part = 0; part < parts_.size(); ++part) {
      sweep(object_.bytes(parts_[part]), parts_[part].begin,
            [&](const PlacedInstruction& instruction) { scan(part, instruction); });
    }
    for (Jump& jump : jumps_) resolve(jump);
    auto addresses = bind_symbols(object_, table_, references_, code_);
    allow_for_handlers();
    return {std::move(code_), std::move(addresses)};
  }

  BoundCode extract_data_references() && {
    sweep(object_.bytes(parts_[0]), parts_[0].begin, [&](const PlacedInstruction& instruction) {
      if (!instruction.is_direct_transfer()) scan(0, instruction);
    });
    auto addresses = bind_symbols(object_, table_, references_, code_);
    return {std::move(code_), std::move(addresses)};
  }

 private:
  /// A jump that stays within the function.
  struct Jump {
    Reference reference;
    size_t target = 0;
    unsigned field_size = 0;
  };

  [[nodiscard]] std::optional<size_t> offset_of(uint32_t section, uint64_t address) const {
    for (size_t i = 0; i < parts_.size(); ++i) {
      if (parts_[i].contains(section, address)) return offsets_[i] + (address - parts_[i].begin);
    }
    return std::nullopt;
  }

  void scan(size_t part, const PlacedInstruction& instruction) {
    const uint32_t section = parts_[part].section;
    const size_t start = offsets_[part] + (instruction.address - parts_[part].begin);
    starts_instruction_[start] = true;
    if (object_.is_linked()) {
      for (const auto& [field, reference] : linked_references(object_, section, instruction)) {
        add(reference, instruction, start, field.offset, field.size);
      }
      return;
    }
    std::optional<Field> unrelocated = instruction.relative_field();
    for (const ElfRelocation& relocation :
         object_.sections[section].relocations_in(instruction.address, instruction.end())) {
      const uint64_t field =
          std::max(relocation.address, instruction.address) - instruction.address;
      if (unrelocated && unrelocated->offset == field) unrelocated.reset();
      add(from_relocation(relocation, instruction), instruction, start, field, relocation.size());
    }
    if (unrelocated) {
      add({.kind = unrelocated->size == 1 ? RelocationKind::relative8 : RelocationKind::relative32,
           .section = section,
           .address = instruction.end() + unrelocated->value,
           .bias = unsigned{instruction.info.length} - unrelocated->offset},
          instruction, start, unrelocated->offset, unrelocated->size);
    }
  }

  [[nodiscard]] Reference from_relocation(const ElfRelocation& relocation,
                                          const PlacedInstruction& instruction) const {
    const ElfSymbol& symbol = object_.symbols[relocation.symbol];
    Reference reference{.kind = kind_of(relocation),
                        .symbol = &symbol,
                        .section = symbol.section,
                        .through_got = relocation.is_got_relative()};
    const bool needs_name = reference.through_got || symbol.section == 0;
    if (!fits(relocation, instruction) || (needs_name && symbol.name.empty())) {
      reference.kind = RelocationKind::unsupported;
    }
    if (reference.kind == RelocationKind::relative32) {
      reference.bias = static_cast<unsigned>(instruction.end() - relocation.address);
    }
    reference.address =
        (symbol.section == 0 ? 0 : symbol.address) + relocation.addend + reference.bias;
    return reference;
  }

  /// A thunk, or a local label that is no function's entry, may read any register or flag.
  [[nodiscard]] bool has_private_convention(const Reference& reference) const {
    if (reference.symbol != nullptr && reference.symbol->is_thunk())
      return reference.symbol->name != x86::abi::kReturnThunk;
    if (!reference.is_transfer || (reference.symbol != nullptr && !reference.symbol->is_local)) {
      return false;
    }
    const auto is_entry = [&](uint32_t index) {
      const ElfSymbol& symbol = object_.symbols[index];
      return !symbol.is_thunk() && (symbol.type == STT_FUNC || !symbol.is_local);
    };
    const auto address_of = [&](uint32_t index) { return object_.symbols[index].address; };
    const Section& section = object_.sections[reference.section];
    if (section.is_plt()) return false;
    const auto there = std::ranges::equal_range(section.symbols, reference.address, {}, address_of);
    return table_.is_fragment({reference.section, reference.address}) ||
           std::ranges::none_of(there, is_entry);
  }

  void add(Reference reference, const PlacedInstruction& instruction, size_t start, size_t field,
           unsigned field_size) {
    reference.offset = static_cast<uint32_t>(start + field);
    reference.is_transfer = instruction.is_direct_transfer();
    if (field == instruction.displacement().offset) {
      reference.access_bytes = instruction.fixed_access_bytes();
    }
    if (reference.kind != RelocationKind::unsupported) {
      std::fill_n(code_.bytes.begin() + reference.offset, field_size, 0);
    }
    const std::optional<size_t> target = offset_of(reference.section, reference.address);
    if (!target || reference.kind == RelocationKind::unsupported || reference.through_got) {
      if (!instruction.is_call() && has_private_convention(reference))
        reference.kind = RelocationKind::unsupported;
      references_.push_back(reference);
    } else if (reference.is_transfer && !instruction.is_call() &&
               (reference.symbol == nullptr || !reference.symbol->is_preemptible)) {
      jumps_.push_back({reference, *target, field_size});
    } else {
      // A rewrite moves the code, so the only address in it that stays valid is an entry's.
      if (reference.access_bytes != 0 || std::ranges::find(offsets_, *target) == offsets_.end()) {
        reference.kind = RelocationKind::unsupported;
      }
      references_.push_back(reference);
    }
  }

  /// If the function has a handler, control can come back from a callee that throws.
  void allow_for_handlers() {
    if (std::ranges::none_of(code_.symbols, &x86::Symbol::never_returns) ||
        std::ranges::none_of(parts_,
                             [&](const Extent& part) { return may_catch(object_, part); })) {
      return;
    }
    for (x86::Symbol& symbol : code_.symbols) symbol.never_returns = false;
  }

  void resolve(Jump& jump) {
    const uint64_t distance = jump.target - (jump.reference.offset + jump.reference.bias);
    const bool reaches =
        sign_extend(distance, 8 * jump.field_size) == static_cast<int64_t>(distance);
    if (reaches && starts_instruction_[jump.target]) {
      std::memcpy(&code_.bytes[jump.reference.offset], &distance, jump.field_size);
    } else {
      jump.reference.kind = RelocationKind::unsupported;
      references_.push_back(jump.reference);
    }
  }

  const Object& object_;
  const FunctionTable& table_;
  std::vector<Extent> parts_;
  std::vector<size_t> offsets_;  ///< Of each part in the code.
  x86::MachineCode code_;
  std::vector<bool> starts_instruction_;
  std::vector<Reference> references_;
  std::vector<Jump> jumps_;
};

}  // namespace

void check_size(const Function& function) {
  if (function.size > kMaxFunctionSize) {
    fail<Unsupported>("it is larger than the limit of {} MiB for a function",
                      kMaxFunctionSize >> 20);
  }
}

BoundCode extract_code(const Object& object, const FunctionTable& table, const Function& function) {
  if (table.is_fragment(extent_of(function).start())) {
    fail<Unsupported>("it is a part of another function, and follows no calling convention");
  }
  check_size(function);
  return Extractor(object, table, table.parts(function)).extract();
}

BoundCode extract_stretch(const Object& object, const Extent& stretch) {
  // No bytes among the code are taken for a constant.
  FunctionTable table;
  for (uint32_t i = 0; i < object.sections.size(); ++i) {
    if (object.sections[i].is_code()) table.extents.push_back({i, 0, object.sections[i].size});
  }
  return Extractor(object, table, {stretch}).extract_data_references();
}

}  // namespace supo::binary
