#pragma once

#include <gelf.h>

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "binary/object.hpp"

namespace supo::binary {

/// Throws Error, saying that `what` in the file `name` is bad.
[[noreturn]] void fail_as_corrupt(std::string_view name, std::string_view what);

/// The tables of an ELF image as it has them, through libelf. Whatever is damaged throws Error.
class ElfTables {
 public:
  ElfTables(std::string_view name, std::span<uint8_t> image);

  void require(bool condition, std::string_view what) const {
    if (!condition) fail_as_corrupt(name_, what);
  }

  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] Elf* elf() const { return elf_.get(); }
  [[nodiscard]] Elf64_Ehdr header() const { return load_unaligned<Elf64_Ehdr>(image_.data()); }
  [[nodiscard]] const std::vector<GElf_Shdr>& section_headers() const { return headers_; }
  /// The index of the only section of this type, or 0.
  [[nodiscard]] size_t find(uint32_t type) const;

  /// Where in the image the section's name is.
  [[nodiscard]] uint64_t offset_of_name(size_t section) const;
  /// The contents of a compressed section. It may change the image. Throws Unsupported.
  Bytes decompress(size_t section);

  [[nodiscard]] std::vector<Section> sections() const;
  [[nodiscard]] std::vector<Segment> segments() const;
  /// Of SHT_SYMTAB or SHT_DYNSYM, with their values for addresses.
  [[nodiscard]] std::vector<ElfSymbol> symbols(uint32_t type) const;
  /// Of one section, with their r_offset for addresses.
  [[nodiscard]] std::vector<ElfRelocation> relocations(size_t index, size_t symbol_count) const;

  /// From the string table in that section.
  [[nodiscard]] std::string read_name(size_t table, size_t offset) const;

 private:
  [[nodiscard]] Elf_Data* table(size_t index) const;
  [[nodiscard]] ElfSymbol make_symbol(const GElf_Sym& entry, uint32_t section, size_t names) const;

  std::string_view name_;
  std::span<const uint8_t> image_;
  std::unique_ptr<Elf, decltype(&elf_end)> elf_{nullptr, elf_end};
  std::vector<GElf_Shdr> headers_;
};

}  // namespace supo::binary
