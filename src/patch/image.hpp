#pragma once

#include <elf.h>

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "binary/file.hpp"
#include "contract/place.hpp"

namespace supo::patch {

/// The section that holds the code which did not fit its place.
inline constexpr std::string_view kMovedCode = ".supo.text";
inline constexpr uint8_t kTrap = 0xcc;
inline constexpr uint8_t kJump = 0xe9;
using contract::kJumpBytes;

/// An ELF file's headers as they are written, and its bytes as they are loaded.
struct Image {
  /// The file must outlive it. Throws Error.
  explicit Image(const binary::File& file);

  [[nodiscard]] bool is_linked() const { return header.e_type != ET_REL; }
  [[nodiscard]] const Elf64_Phdr* segment(uint32_t type) const;
  [[nodiscard]] std::string_view name(uint32_t section) const;
  [[nodiscard]] std::optional<uint32_t> section_named(std::string_view wanted) const;
  [[nodiscard]] uint64_t address_of(const binary::Function& function) const;
  [[nodiscard]] std::span<const uint8_t> contents(uint32_t section) const;

  /// Null unless the file holds all these bytes.
  [[nodiscard]] const Elf64_Phdr* loader_of(uint64_t address, uint64_t size) const;
  // These two throw Unsupported unless it does.
  [[nodiscard]] uint64_t offset_of(uint64_t address, uint64_t size) const;
  [[nodiscard]] std::span<const uint8_t> at(uint64_t address, uint64_t size) const {
    return bytes.subspan(offset_of(address, size), size);
  }
  /// Whether the dynamic linker writes to segments that are otherwise read-only.
  [[nodiscard]] bool has_text_relocations() const;

  const binary::Object& object;
  std::span<const uint8_t> bytes;
  Elf64_Ehdr header;
  std::vector<Elf64_Phdr> segments;
  std::vector<Elf64_Shdr> sections;
};

template <typename T>
void append(Bytes& bytes, const T& value) {
  bytes.resize(bytes.size() + sizeof value);
  store_unaligned(&bytes[bytes.size() - sizeof value], value);
}

template <typename Entry>
std::vector<Entry> entries_of(std::span<const uint8_t> table) {
  std::vector<Entry> entries;
  for (; table.size() >= sizeof(Entry); table = table.subspan(sizeof(Entry))) {
    entries.push_back(load_unaligned<Entry>(table.data()));
  }
  return entries;
}

template <typename Entry, typename Change>
void change_entries(std::span<uint8_t> table, Change change) {
  for (; table.size() >= sizeof(Entry); table = table.subspan(sizeof(Entry))) {
    auto entry = load_unaligned<Entry>(table.data());
    change(entry);
    store_unaligned(table.data(), entry);
  }
}

/// For a debug section that gets plain contents.
inline void mark_uncompressed(Elf64_Shdr& header) {
  header.sh_flags &= ~uint64_t{SHF_COMPRESSED};
  header.sh_addralign = 1;
}

/// An ELF note.
Bytes make_note(std::string_view owner, uint32_t type, std::span<const uint8_t> contents);

/// Throws Unsupported if it is out of reach.
int32_t distance(uint64_t from, uint64_t to);

}  // namespace supo::patch
