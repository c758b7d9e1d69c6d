#include "patch/window.hpp"

#include <algorithm>
#include <utility>

#include "patch/editor.hpp"
#include "patch/function.hpp"
#include "patch/object_image.hpp"
#include "patch/window_layout.hpp"
#include "support/error.hpp"
#include "x86/decode.hpp"

namespace supo::patch {
namespace {

using binary::Extent;
using x86::Symbol;

/// `present` is the code that was found.
Splice splice_for(const Image& image, const WindowMatch& found, const x86::MachineCode& present,
                  const x86::MachineCode& code) {
  const uint64_t begin = image.object.virtual_address(found.extent.start());
  Splice splice{.name = fmt::format("{}{}.{:x}", binary::original_name(found.function.name),
                                    kMovedMark, found.place().offset),
                .begin = begin,
                .end = begin + found.extent.size(),
                .code = code};
  bind_symbols(splice, x86::decode(present), found.binding);
  return splice;
}

/// Turns a window's own code back into the bytes that it was cut from.
void resolve_exits(x86::MachineCode& code, const contract::Contract& contract, const Image& image,
                   const WindowMatch& found) {
  const uint64_t size = found.extent.size();
  std::vector<x86::Relocation> others;
  for (const x86::Relocation& relocation : code.relocations) {
    const std::string& name = code.symbols[relocation.symbol].name;
    if (relocation.offset + relocation.size() > size) continue;
    if (contract.exit_to(name) == nullptr) {
      others.push_back(relocation);
      continue;
    }
    const auto exit = found.destinations.find(name);
    if (exit == found.destinations.end()) fail<Unsupported>("the rewrite never takes {}", name);
    const int32_t displacement =
        distance(image.object.virtual_address(found.extent.start()) + relocation.offset,
                 image.object.virtual_address(exit->second) + relocation.addend);
    if (relocation.size() > sizeof displacement ||
        (relocation.size() == 1 && !std::in_range<int8_t>(displacement))) {
      fail<Unsupported>("the target does not reach {}", name);
    }
    std::memcpy(&code.bytes[relocation.offset], &displacement, relocation.size());
  }
  code.relocations = std::move(others);
  code.bytes.resize(size, kTrap);
}

/// Turns the splice's code from the form of a record into the one that runs.
void place(Splice& splice, const Image& image, const WindowMatch& found) {
  const Extent& window = found.extent;
  if (found.code.moved) fail<Unsupported>("supo has already moved it; patch the original file");
  Distances near;
  Distances repeating;
  for (const auto& [exit, to] : found.destinations) {
    if (to == window.start()) repeating[exit] = 0;
    near[exit] = static_cast<int64_t>(image.object.virtual_address(to) - splice.begin);
  }
  if (std::optional<x86::MachineCode> fitted = fit(splice.code, near, window.size())) {
    splice.code = std::move(*fitted);
    return;
  }
  if (window.size() < kJumpBytes) {
    fail<Unsupported>("its {} bytes hold neither the rewrite nor a jump", window.size());
  }
  splice.code = lay_out(splice.code, repeating);
  splice.is_moved = true;
  splice.unwind_rows = rows_at(image, window.start());
}

class ObjectPatcher {
 public:
  ObjectPatcher(const binary::File& file, const WindowMatch& found, const x86::MachineCode& present,
                Splice splice)
      : object_(file.object()),
        found_(found),
        window_(found.extent),
        target_(x86::decode(present)),
        splice_(std::move(splice)),
        frames_(Image(file).section_named(".eh_frame")),
        image_(file) {}

  Bytes run() && {
    erase(window_);
    if (found_.code.moved) erase(*found_.code.moved);
    const uint64_t origin = splice_.is_moved ? make_room() : window_.begin;
    std::ranges::copy(splice_.code.bytes, &code().bytes[origin]);
    for (const x86::Relocation& relocation : splice_.code.relocations) {
      const auto exit = found_.destinations.find(splice_.code.symbols[relocation.symbol].name);
      if (exit != found_.destinations.end()) {
        const uint64_t field = origin + relocation.offset;
        store_unaligned(&code().bytes[field],
                        distance(field, exit->second.second + relocation.addend));
        continue;
      }
      const Anchor anchor = anchor_of(relocation.symbol);
      code().relocations.push_back({origin + relocation.offset,
                                    ELF64_R_INFO(anchor.symbol, type_of(relocation)),
                                    relocation.addend + anchor.offset});
    }
    std::ranges::stable_sort(code().relocations, {}, &Elf64_Rela::r_offset);
    return std::move(image_).write();
  }

 private:
  struct Anchor {
    uint32_t symbol = 0;
    int64_t offset = 0;
  };

  ObjectImage::Section& code() { return image_.section(window_.section); }

  void erase(const Extent& extent) {
    std::fill_n(&code().bytes[extent.begin], extent.size(), kTrap);
    std::erase_if(code().relocations, [&](const Elf64_Rela& relocation) {
      return extent.contains(window_.section, relocation.r_offset);
    });
  }

  /// At the end of the section, which keeps the code in the function's COMDAT group.
  uint64_t make_room() {
    Bytes& bytes = code().bytes;
    const uint64_t origin = align_up(bytes.size() + 1, Editor::kCodeAlignment);
    const uint64_t size = splice_.code.bytes.size();
    bytes.resize(origin + size, kTrap);
    bytes[window_.begin] = kJump;
    store_unaligned(&bytes[window_.begin + 1], distance(window_.begin + kJumpBytes, origin));
    code().header.sh_addralign = std::max(code().header.sh_addralign, Editor::kCodeAlignment);
    image_.add_local(splice_.name, STT_FUNC, window_.section, origin, size);
    if (frames_) add_frame(image_.section(*frames_), origin, size);
    return origin;
  }

  void add_frame(ObjectImage::Section& frames, uint64_t origin, uint64_t size) {
    const ObjectFrame frame = object_frame({.size = size, .rows = splice_.unwind_rows});
    frames.relocations.push_back(
        {frames.bytes.size() + frame.address_field,
         ELF64_R_INFO(image_.section_symbol(window_.section), R_X86_64_PC32),
         static_cast<int64_t>(origin)});
    append_all(frames.bytes, frame.entries);
  }

  [[nodiscard]] uint32_t type_of(const x86::Relocation& relocation) const {
    using Field = x86::Relocation::Kind;
    const Symbol& symbol = splice_.code.symbols[relocation.symbol];
    if (relocation.kind == Field::relative32) {
      return symbol.kind == Symbol::Kind::got_entry ? R_X86_64_GOTPCREL : R_X86_64_PC32;
    }
    const std::vector<x86::Relocation>& own = found_.code.bound.code.relocations;
    if (relocation.kind != Field::absolute32 ||
        std::ranges::count(own, Field::absolute32, &x86::Relocation::kind) == 0) {
      fail<Unsupported>("the rewrite needs the absolute address of '{}'", symbol.name);
    }
    return R_X86_64_32S;
  }

  Anchor anchor_of(x86::SymbolId id) {
    const auto [entry, is_new] = anchors_.try_emplace(id);
    if (!is_new) return entry->second;
    const Symbol& symbol = splice_.code.symbols[id];
    if (const std::optional<Referent> referent = counterpart(symbol, target_, found_.binding)) {
      entry->second = anchor_at(found_.origin_of(*referent));
      entry->second.offset += referent->offset;
    } else {
      entry->second = add_constant(symbol, id);
    }
    return entry->second;
  }

  Anchor anchor_at(const WindowCode::Origin& origin) {
    if (origin.elf_symbol == 0) return {image_.section_symbol(window_.section), origin.offset};
    const binary::ElfSymbol& named = object_.symbols[origin.elf_symbol];
    // A linker finds the entry of a merged section by the symbol, without the addend.
    if (named.type == STT_SECTION && (object_.sections[named.section].flags & SHF_MERGE) != 0) {
      return {image_.add_local(".Lsupo", STT_NOTYPE, named.section, origin.offset, 0)};
    }
    return {origin.elf_symbol, origin.offset};
  }

  Anchor add_constant(const Symbol& symbol, x86::SymbolId id) {
    if (symbol.kind != Symbol::Kind::constant) {
      fail<Unsupported>("the rewrite uses '{}', which the target does not", symbol.name);
    }
    const uint32_t section = image_.add_section(".rodata.supo", symbol.alignment);
    image_.section(section).bytes = symbol.bytes;
    return {image_.add_local(fmt::format("{}.{}", splice_.name, id), STT_OBJECT, section, 0,
                             symbol.bytes.size())};
  }

  const binary::Object& object_;
  const WindowMatch& found_;
  Extent window_;
  x86::Program target_;
  Splice splice_;
  std::optional<uint32_t> frames_;
  ObjectImage image_;
  std::map<x86::SymbolId, Anchor> anchors_;
};

}  // namespace

Splice plan_window(const binary::File& file, const record::Record& record,
                   const WindowMatch& found) {
  const Image image(file);
  Splice splice = splice_for(image, found, record.target.machine_code, record.rewrite.machine_code);
  place(splice, image, found);
  return splice;
}

Bytes patch_object_window(const binary::File& file, const record::Record& record,
                          const WindowMatch& found) {
  return ObjectPatcher(file, found, record.target.machine_code, plan_window(file, record, found))
      .run();
}

Bytes restore_window(const binary::File& file, const record::Record& record,
                     const WindowMatch& found) {
  const Image image(file);
  const x86::MachineCode& present = record.rewrite.machine_code;
  Splice splice = splice_for(image, found, present, record.target.machine_code);
  resolve_exits(splice.code, record.contract, image, found);
  if (!image.is_linked()) return ObjectPatcher(file, found, present, std::move(splice)).run();
  std::vector<Splice> splices{std::move(splice)};
  if (const std::optional<Extent>& moved = found.code.moved) {
    const uint64_t begin = image.object.virtual_address(moved->start());
    splices.push_back({.begin = begin, .end = begin + moved->size()});
  }
  return patch::apply(image, splices);
}

}  // namespace supo::patch
