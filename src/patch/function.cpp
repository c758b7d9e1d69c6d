#include "patch/function.hpp"

#include <algorithm>

#include "analysis/file_analysis.hpp"
#include "binary/functions.hpp"
#include "binary/sweep.hpp"
#include "patch/calls.hpp"
#include "support/error.hpp"
#include "x86/decode.hpp"

namespace supo::patch {
namespace {

using Kind = x86::Symbol::Kind;

/// Turns each `mov reg, [rip+entry]` into `lea reg, [rip+symbol]`, as the linker did in the target.
void relax(x86::MachineCode& code, size_t entry) {
  constexpr uint8_t kMov = 0x8b;
  constexpr uint8_t kLea = 0x8d;
  for (const x86::Relocation& relocation : code.relocations) {
    if (relocation.symbol != entry) continue;
    if (relocation.offset < 2 || code.bytes[relocation.offset - 2] != kMov) {
      fail<Unsupported>(
          "the rewrite needs the GOT entry of '{}', which the linker removed; search "
          "the linked file",
          code.symbols[entry].name);
    }
    code.bytes[relocation.offset - 2] = kLea;
  }
}

/// The target's own constant serves for a copy of it.
bool can_serve(const x86::Symbol& own, const Referent& referent, const x86::Symbol& wanted) {
  if (wanted.kind == Kind::constant) {
    return own.kind == Kind::constant && own.bytes == wanted.bytes && wanted.alignment != 0 &&
           referent.address.value_or(own.alignment) % wanted.alignment == 0;
  }
  return own.name == wanted.name &&
         (own.kind == wanted.kind || (referent.is_relaxed && wanted.kind == Kind::global));
}

bool fits(const Splice& splice) {
  const std::optional<FrameEntry>& frame = splice.frame;
  return splice.code.bytes.size() <= (frame ? frame->code_size : splice.end - splice.begin) &&
         (!frame || splice.unwind_rows.size() <= frame->rows_size);
}

/// The cold parts stay as they are, but may lead back, so only the function itself may enter them.
void check_entries(const binary::File& file, const binary::Function& function) {
  const auto analysis = analysis::FileAnalysis::of(file);
  const std::vector<binary::Extent> parts = file.parts(function);
  const auto is_own = [&](binary::Place place) {
    return std::ranges::any_of(parts, [&](const binary::Extent& part) {
      return part.contains(place.first, place.second);
    });
  };
  for (const binary::Extent& part : parts) {
    for (const analysis::EntryPoint& entry : analysis->graph.entry_points_in(part)) {
      const bool is_name =
          entry.kind == analysis::EntryPoint::Kind::symbol && entry.place == part.start();
      if (is_name || entry.place == parts.front().start() || is_own(entry.from)) continue;
      fail<Unsupported>("other code can enter it in the middle, at {:#x}",
                        file.object().virtual_address(entry.place));
    }
  }
}

void check_patchable(const binary::File& file, const Image& image, const Match& found) {
  if (image.name(found.body().section) == kMovedCode) {
    fail<Unsupported>("supo has already moved it; patch the file that the linker wrote");
  }
  check_entries(file, found.function);
}

}  // namespace

std::optional<Referent> counterpart(const x86::Symbol& wanted, const x86::Program& target,
                                    const Binding& binding) {
  std::optional<Referent> best;
  for (size_t own = 0; own < binding.size(); ++own) {
    const std::optional<Referent>& referent = binding[own];
    if (!referent || !can_serve(target.symbols[own], *referent, wanted)) continue;
    if (!best || target.symbols[own].name == wanted.name) best = referent;
  }
  return best;
}

void bind_symbols(Splice& splice, const x86::Program& target, const Binding& binding) {
  splice.addresses.resize(splice.code.symbols.size());
  for (size_t id = 0; id < splice.code.symbols.size(); ++id) {
    const x86::Symbol& wanted = splice.code.symbols[id];
    const std::optional<Referent> best = counterpart(wanted, target, binding);
    if (!best) continue;
    splice.addresses[id] = best->address;
    if (best->is_relaxed && wanted.kind == Kind::got_entry) relax(splice.code, id);
  }
}

Splice plan_function(const binary::File& file, const record::Record& record, const Match& found) {
  const Image image(file);
  check_patchable(file, image, found);
  const binary::Function& function = found.function;
  const x86::Program rewrite = x86::decode(record.rewrite.machine_code);
  Splice splice{.name = function.name + ".supo",
                .begin = image.address_of(function),
                .end = image.address_of(function) + function.size,
                .code = record.rewrite.machine_code,
                .unwind_rows = unwind_rows(rewrite)};
  bind_symbols(splice, program_of(record.target), found.binding);
  splice.frame = own_frame(image, extent_of(function));
  splice.is_moved = !fits(splice);

  const auto first = binary::decode_at(image.at(splice.begin, function.size), 0);
  if (first && first->info.mnemonic == ZYDIS_MNEMONIC_ENDBR64) {
    if (!rewrite.has_endbr) fail<Unsupported>("it begins with endbr64, and the rewrite does not");
    splice.kept_bytes = first->info.length;
  }
  return splice;
}

}  // namespace supo::patch
