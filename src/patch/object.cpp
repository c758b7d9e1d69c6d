// The rewrite is assembled on its own and merged into the object: its code goes to the end of the
// function's section, its unwind data to the end of .eh_frame, and its constants to new sections.
// The function's symbols then move to it. So its length does not matter, no other code moves, and
// it stays in the function's COMDAT group.

#include "patch/object.hpp"

#include <algorithm>
#include <map>

#include "binary/assembler.hpp"
#include "binary/writer.hpp"
#include "patch/calls.hpp"
#include "patch/editor.hpp"
#include "patch/object_redirect.hpp"
#include "semantics/lift.hpp"
#include "support/error.hpp"

namespace supo::patch {
namespace {

using x86::Symbol;

constexpr uint64_t kFunctionAlignment = 16;

/// A place that a relocation can name.
struct Anchor {
  uint32_t symbol = 0;
  int64_t offset = 0;
};

uint32_t find_section(const binary::Object& object, std::string_view name) {
  for (uint32_t i = 1; i < object.sections.size(); ++i) {
    if (binary::original_name(object.sections[i].name) == name) return i;
  }
  return 0;
}

class Merger {
 public:
  Merger(const binary::File& file, const record::Record& record, const Match& found)
      : file_(file), object_(file.object()), record_(record), found_(found), image_(file) {}

  Bytes run() && {
    const binary::File rewrite = assemble();
    const binary::Extent code = copy_sections(rewrite);
    redirect(file_, found_.function, code, image_);
    copy_relocations(rewrite.object());
    return std::move(image_).write();
  }

 private:
  /// Where one of the rewrite's sections went.
  struct Placement {
    uint32_t section = 0;
    uint64_t offset = 0;
  };

  /// What the rewrite shares with the target becomes an undefined symbol, listed in `shared_`.
  binary::File assemble() {
    x86::Program program = semantics::decode_modelled(record_.rewrite.machine_code);
    for (Symbol& symbol : program.symbols) {
      if (symbol.kind == Symbol::Kind::thread_base || is_own_address(symbol)) continue;
      const Referent* const referent = referent_of(symbol);
      if (referent == nullptr) continue;
      symbol = {.name = fmt::format("supo_shared_{}", shared_.size()),
                .kind = symbol.kind == Symbol::Kind::constant ? Symbol::Kind::global : symbol.kind};
      shared_[symbol.name] = referent;
    }
    const std::string text = binary::to_assembly(program, record_.function);
    return binary::File::from_bytes("the rewrite", binary::assemble(text, "the rewrite"));
  }

  [[nodiscard]] bool is_own_address(const Symbol& symbol) const {
    return symbol.kind == Symbol::Kind::global && symbol.name == record_.function;
  }

  [[nodiscard]] const Referent* referent_of(const Symbol& symbol) const {
    const std::vector<Symbol> originals = record_.target.callees.empty()
                                              ? record_.target.machine_code.symbols
                                              : program_of(record_.target).symbols;
    for (size_t id = 0; id < std::min(originals.size(), found_.binding.size()); ++id) {
      const Symbol& original = originals[id];
      const std::optional<Referent>& referent = found_.binding[id];
      const bool has_same_contents =
          symbol.kind != Symbol::Kind::constant ||
          (original.bytes == symbol.bytes && original.alignment == symbol.alignment);
      if (referent && original.name == symbol.name && has_same_contents) return &*referent;
    }
    return nullptr;
  }

  binary::Extent copy_sections(const binary::File& rewrite) {
    const binary::Object& source = rewrite.object();
    const uint32_t text = find_section(source, ".text");
    ObjectImage::Section& code = image_.section(found_.function.section);
    // The gap keeps a label at the section's end from naming the rewrite.
    code.bytes.resize(align_up(code.bytes.size() + 1, kFunctionAlignment), kTrap);
    code.header.sh_addralign = std::max(code.header.sh_addralign, kFunctionAlignment);
    const uint64_t begin = append(source, text, found_.function.section);

    const uint32_t frames = find_section(object_, ".eh_frame");
    append(source, find_section(source, ".eh_frame"),
           frames != 0 ? frames : image_.add_section(".eh_frame", sizeof(uint64_t)));

    for (uint32_t i = 0; i < source.sections.size(); ++i) {
      const binary::Section& section = source.sections[i];
      if (!section.name.starts_with(".rodata")) continue;
      const uint32_t copy =
          image_.add_section(binary::original_name(section.name), section.alignment);
      append(source, i, copy);
      for (const uint32_t symbol : section.symbols) {
        image_.add_local(source.symbols[symbol].name, STT_OBJECT, copy, 0, section.size);
      }
    }
    return {found_.function.section, begin, begin + source.sections[text].size};
  }

  uint64_t append(const binary::Object& source, uint32_t from, uint32_t to) {
    Bytes& bytes = image_.section(to).bytes;
    placements_[from] = {to, bytes.size()};
    bytes.insert(bytes.end(), source.sections[from].bytes.begin(),
                 source.sections[from].bytes.end());
    return placements_[from].offset;
  }

  void copy_relocations(const binary::Object& source) {
    for (const auto& [index, placement] : placements_) {
      for (const binary::ElfRelocation& relocation : source.sections[index].relocations) {
        const Anchor anchor = anchor_of(source.symbols[relocation.symbol], relocation);
        image_.section(placement.section)
            .relocations.push_back({placement.offset + relocation.address,
                                    ELF64_R_INFO(anchor.symbol, relocation.type),
                                    relocation.addend + anchor.offset});
      }
    }
  }

  Anchor anchor_of(const binary::ElfSymbol& symbol, const binary::ElfRelocation& relocation) {
    if (const auto shared = shared_.find(symbol.name); shared != shared_.end()) {
      Anchor anchor = find_anchor(shared->second->symbol.name, relocation.is_got_relative());
      anchor.offset += shared->second->offset;
      return anchor;
    }
    if (symbol.name == record_.function) return find_anchor(found_.function.name, true);
    if (symbol.section == 0) {
      fail<Unsupported>("the rewrite uses '{}', which the target does not", symbol.name);
    }
    const Placement& placement = placements_.at(symbol.section);
    return {image_.section_symbol(placement.section),
            static_cast<int64_t>(placement.offset + symbol.address)};
  }

  /// For a name as File::code() gives it: a symbol's, or such as ".bss+0".
  Anchor find_anchor(const std::string& name, bool needs_symbol) {
    for (uint32_t i = 0; i < object_.symbols.size(); ++i) {
      const binary::ElfSymbol& symbol = object_.symbols[i];
      if (symbol.name != name) continue;
      // A target that went round a preemptible symbol meant this file's definition.
      if (needs_symbol || !symbol.is_preemptible || symbol.section == 0 || target_names(i)) {
        return {i};
      }
      return {image_.section_symbol(symbol.section), static_cast<int64_t>(symbol.address)};
    }
    for (uint32_t i = 0; i < object_.sections.size(); ++i) {
      const binary::Section& section = object_.sections[i];
      if (!name.starts_with(section.name + "+")) continue;
      const int64_t address = std::stoll(name.substr(section.name.size()));
      // A linker finds the entry of a merged section by the symbol, without the addend.
      if ((section.flags & SHF_MERGE) == 0) return {image_.section_symbol(i), address};
      return {image_.add_local(".Lsupo", STT_NOTYPE, i, address, 0)};
    }
    fail<Unsupported>("the object has no symbol '{}'", name);
  }

  [[nodiscard]] bool target_names(uint32_t symbol) const {
    return std::ranges::any_of(file_.parts(found_.function), [&](const binary::Extent& part) {
      return std::ranges::count(object_.sections[part.section].relocations_in(part.begin, part.end),
                                symbol, &binary::ElfRelocation::symbol) != 0;
    });
  }

  const binary::File& file_;
  const binary::Object& object_;
  const record::Record& record_;
  const Match& found_;
  ObjectImage image_;
  std::map<std::string, const Referent*> shared_;
  std::map<uint32_t, Placement> placements_;
};

}  // namespace

Bytes patch_object(const binary::File& file, const record::Record& record, const Match& found) {
  return Merger(file, record, found).run();
}

}  // namespace supo::patch
