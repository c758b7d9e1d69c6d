#include "patch/splice.hpp"

#include <dwarf.h>

#include <utility>

#include "patch/editor.hpp"
#include "support/error.hpp"

namespace supo::patch {
namespace {

using RelocationKind = x86::Relocation::Kind;

Bytes link(const Image& image, Editor& editor, const Splice& splice, uint64_t origin) {
  Bytes bytes = splice.code.bytes;
  std::vector<std::optional<uint64_t>> addresses = splice.addresses;
  for (const x86::Relocation& relocation : splice.code.relocations) {
    const x86::Symbol& symbol = splice.code.symbols[relocation.symbol];
    std::optional<uint64_t>& address = addresses[relocation.symbol];
    if (!address && symbol.kind != x86::Symbol::Kind::constant) {
      fail<Unsupported>("the rewrite uses '{}', and the target does not show where that is",
                        symbol.name);
    }
    if (!address) {
      address = editor.add_constant(fmt::format("{}.{}", splice.name, relocation.symbol),
                                    symbol.bytes, symbol.alignment);
    }
    const bool is_relative = relocation.kind == RelocationKind::relative32;
    if (!is_relative &&
        (relocation.kind != RelocationKind::absolute32 || image.header.e_type != ET_EXEC)) {
      fail<Unsupported>(
          "the rewrite refers to '{}' in a way that this file does not allow; search the linked "
          "file",
          symbol.name);
    }
    store_unaligned(
        &bytes[relocation.offset],
        distance(is_relative ? origin + relocation.offset : 0, *address + relocation.addend));
  }
  return bytes;
}

void apply_one(const Image& image, Editor& editor, const Splice& splice) {
  const uint64_t origin = splice.is_moved ? editor.next_code_address() : splice.begin;
  Bytes code = link(image, editor, splice, origin);
  Bytes rows = splice.unwind_rows;
  if (splice.is_moved) {
    editor.add_code(splice.name, code, std::exchange(rows, {}));
    code.clear();
    append_all(code, image.at(splice.begin, splice.kept_bytes));
    code.push_back(kJump);
    append(code, distance(splice.begin + splice.kept_bytes + kJumpBytes, origin));
  }
  if (code.size() > splice.end - splice.begin) {
    fail<Unsupported>("its {} bytes hold neither the rewrite nor a jump",
                      splice.end - splice.begin);
  }
  code.resize(splice.end - splice.begin, kTrap);
  editor.overwrite(splice.begin, code);
  if (const std::optional<FrameEntry>& frame = splice.frame) {
    if (rows.size() > frame->rows_size) fail<Unsupported>("its unwind data does not fit");
    rows.resize(frame->rows_size, DW_CFA_nop);
    editor.overwrite(frame->rows_address, rows);
  }
}

}  // namespace

Bytes apply(const Image& image, std::span<const Splice> splices) {
  if (image.has_text_relocations()) {
    fail<Unsupported>("the dynamic linker writes to this file's code; build it with -fPIC");
  }
  uint64_t moved_bytes = 0;
  for (const Splice& splice : splices) {
    if (splice.is_moved) moved_bytes += align_up(splice.code.bytes.size(), Editor::kCodeAlignment);
  }
  Editor editor(image, moved_bytes);
  for (const Splice& splice : splices) apply_one(image, editor, splice);
  return std::move(editor).finish();
}

}  // namespace supo::patch
