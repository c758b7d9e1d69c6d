#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/bits.hpp"

namespace supo::binary {

/// A section's index and an address in it. In every kind of file, addresses count from the start
/// of their section unless they are called virtual.
using Place = std::pair<uint32_t, uint64_t>;

/// The addresses from `begin` up to but not including `end`, in one section.
struct Extent {
  uint32_t section = 0;
  uint64_t begin = 0;
  uint64_t end = 0;

  [[nodiscard]] uint64_t size() const { return end - begin; }
  [[nodiscard]] Place start() const { return {section, begin}; }
  [[nodiscard]] bool contains(uint32_t in_section, uint64_t address) const {
    return section == in_section && address >= begin && address < end;
  }
  [[nodiscard]] bool overlaps(const Extent& other) const {
    return section == other.section && begin < other.end && other.begin < end;
  }
  auto operator<=>(const Extent&) const = default;
};

struct ElfRelocation {
  uint64_t address = 0;
  uint32_t type = 0;
  uint32_t symbol = 0;
  int64_t addend = 0;

  /// How many bytes the linker writes; 1 for a mere marker on an instruction.
  [[nodiscard]] unsigned size() const;
  /// Whether it leads from rip to the GOT entry of its symbol.
  [[nodiscard]] bool is_got_relative() const;
};

struct ElfSymbol {
  std::string name;      ///< A local symbol that shares its name gets a suffix, such as "#12".
  uint32_t section = 0;  ///< 0 if it is undefined, absolute or common.
  uint64_t address = 0;
  uint64_t size = 0;
  uint8_t type = 0;
  bool is_local = false;
  bool is_weak = false;
  bool is_preemptible = false;  ///< Another file's definition may take its place.
  bool is_exported = false;     ///< A linked file defines it in its dynamic symbol table.
  /// It is undefined, or is in a linked file that holds the C or C++ library itself.
  bool may_be_the_librarys = false;
  bool is_glibcs = false;    ///< A linked file imports it by one of glibc's symbol versions.
  bool is_invented = false;  ///< It stands for code that only .eh_frame tells of: "sub_1a40".
  uint8_t visibility = 0;    ///< Such as STV_HIDDEN.
  std::string source_file;   ///< Of a local function, if the symbol table names one.

  /// It is no section, file or assembler's label such as ".LC0".
  [[nodiscard]] bool is_named() const;
  /// It is a library function such as abort.
  [[nodiscard]] bool never_returns() const;
  /// It is a function of the C library, such as memcpy, with no floating-point or variadic
  /// arguments.
  [[nodiscard]] bool takes_only_integers() const;
  /// It is a function of the maths library, such as pow, of one or two floats or doubles.
  [[nodiscard]] bool takes_only_floats() const;
  /// It is one of the compilers' stubs, such as a retpoline, which take arguments in any register.
  [[nodiscard]] bool is_thunk() const;
  [[nodiscard]] Extent extent() const { return {section, address, address + size}; }
};

struct Section {
  std::string name;  ///< Made unique in the same way as a symbol's.
  uint32_t type = 0;
  uint64_t flags = 0;
  uint64_t address = 0;  ///< Virtual; 0 in an object file.
  uint64_t offset = 0;   ///< In the file.
  uint64_t size = 0;
  uint64_t alignment = 1;
  uint64_t entry_size = 0;
  std::span<const uint8_t> bytes;  ///< Empty if the file holds none, as for .bss.
  /// By address. None for debug data. In a linked file, those that the loader
  /// applies.
  std::vector<ElfRelocation> relocations;
  std::vector<uint32_t> symbols;  ///< The named ones, by address, globals first.

  [[nodiscard]] bool is_code() const;
  /// It holds the stubs through which a linked file calls its imports.
  [[nodiscard]] bool is_plt() const;
  /// The relocations that write to any of these addresses.
  [[nodiscard]] std::vector<ElfRelocation> relocations_in(uint64_t begin, uint64_t end) const;
};

/// A program header.
struct Segment {
  uint32_t type = 0;
  uint32_t flags = 0;
  uint64_t offset = 0;
  uint64_t address = 0;  ///< Virtual.
  uint64_t file_size = 0;
  uint64_t memory_size = 0;
  uint64_t alignment = 0;
};

/// An FDE of .eh_frame.
struct UnwindEntry {
  Extent code;
  Extent record;                  ///< The FDE itself, from its length on.
  Extent common_record;           ///< Its CIE.
  Extent rules;                   ///< The call frame instructions in `record`.
  std::optional<Place> handlers;  ///< Its LSDA.
};

/// An ELF file's tables. Every index in them is valid, and every symbol lies within its section.
struct Object {
  enum class Kind : uint8_t {
    relocatable,
    fixed_executable,  ///< Loaded at its virtual addresses, so any number may be an address.
    movable_executable,
    shared_library,
  };

  Kind kind = Kind::relocatable;
  std::vector<Section> sections;
  /// In a linked file: the dynamic symbols under their own indices, then the others. No two have
  /// the same name.
  std::vector<ElfSymbol> symbols;
  std::vector<Segment> segments;
  std::vector<UnwindEntry> unwind_entries;  ///< Sorted by their code.
  /// Where the loader enters a linked file: its entry point, DT_INIT and DT_FINI.
  std::vector<Place> loader_entries;
  std::string soname;

  [[nodiscard]] bool is_linked() const { return kind != Kind::relocatable; }
  [[nodiscard]] uint64_t virtual_address(Place place) const {
    return sections[place.first].address + place.second;
  }
  [[nodiscard]] uint64_t file_offset(Place place) const {
    return sections[place.first].offset + place.second;
  }
  /// The byte of a linked file at a virtual address, if a section holds it.
  [[nodiscard]] std::optional<Place> place_at(uint64_t virtual_address) const;
  /// Where the pointer that a relocation makes leads, if it may be into this file.
  [[nodiscard]] std::optional<Place> target_of(const ElfRelocation& relocation) const;
  /// Whether the program cannot write to the section, even while it is being loaded.
  [[nodiscard]] bool is_read_only(uint32_t section) const;
  /// The entry that covers the place, or null.
  [[nodiscard]] const UnwindEntry* unwind_entry_at(Place place) const;

  [[nodiscard]] std::span<const uint8_t> bytes(const Extent& extent) const {
    return sections[extent.section].bytes.subspan(extent.begin, extent.size());
  }
  /// The first named symbol at the highest address that is not above this one, or null.
  [[nodiscard]] const ElfSymbol* symbol_before(uint32_t section, uint64_t address) const;
  /// Such as ".rodata.cst16+32".
  [[nodiscard]] std::string anonymous_name(uint32_t section, uint64_t address) const;
};

/// The result points into `image`. Throws Error, naming the file `name`, unless it is a well-formed
/// x86-64 ELF file. A linked file also gets the symbols of `debug_image`, unless that is empty.
Object read_object(std::string_view name, Bytes& image, std::span<uint8_t> debug_image = {});

/// A symbol's name as the file has it, without the suffix that makes it unique.
inline std::string_view original_name(std::string_view name) {
  return name.substr(0, name.find('#'));
}

}  // namespace supo::binary
