#include "binary/object.hpp"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "support/word_list.hpp"

namespace supo::binary {

unsigned ElfRelocation::size() const {
  switch (type) {
    case R_X86_64_8:
    case R_X86_64_PC8:
    case R_X86_64_TLSDESC_CALL: return 1;
    case R_X86_64_16:
    case R_X86_64_PC16: return 2;
    case R_X86_64_64:
    case R_X86_64_GLOB_DAT:
    case R_X86_64_JUMP_SLOT:
    case R_X86_64_RELATIVE:
    case R_X86_64_IRELATIVE:
    case R_X86_64_PC64:
    case R_X86_64_DTPMOD64:
    case R_X86_64_DTPOFF64:
    case R_X86_64_TPOFF64:
    case R_X86_64_GOT64:
    case R_X86_64_GOTOFF64:
    case R_X86_64_GOTPC64:
    case R_X86_64_GOTPCREL64:
    case R_X86_64_GOTPLT64:
    case R_X86_64_PLTOFF64:
    case R_X86_64_SIZE64: return 8;
    default: return 4;
  }
}

bool ElfRelocation::is_got_relative() const {
  return type == R_X86_64_GOTPCREL || type == R_X86_64_GOTPCRELX || type == R_X86_64_REX_GOTPCRELX;
}

// An indirect function's name stands for what its resolver returns, not for its own address.
bool ElfSymbol::is_named() const {
  return type != STT_SECTION && type != STT_FILE && type != STT_GNU_IFUNC && !name.empty() &&
         !(is_local && name.starts_with(".L"));
}

bool ElfSymbol::takes_only_integers() const {
  constexpr std::string_view kNames =
      "memcpy memmove memset memcmp memchr strlen strcmp strncmp strchr strcpy malloc calloc free "
      "realloc fread fwrite read write puts putchar fputs fputc putc getc fflush __memcpy_chk "
      "__memmove_chk __memset_chk __errno_location";
  return section == 0 && is_among(name, kNames);
}

bool ElfSymbol::takes_only_floats() const {
  constexpr std::string_view kNames =
      "exp exp2 expm1 log log2 log10 log1p pow sqrt cbrt sin cos tan tanh atan atan2 erf fmod "
      "hypot";
  const std::string_view whole = name;
  return is_glibcs &&
         (is_among(whole, kNames) ||
          (whole.ends_with('f') && is_among(whole.substr(0, whole.size() - 1), kNames)));
}

// Only names that the language or POSIX reserves: a program may have its own `err`.
bool ElfSymbol::never_returns() const {
  // clang-format off
  static constexpr auto kNames = std::to_array<std::string_view>({
      "abort", "exit", "_exit", "_Exit", "quick_exit", "thrd_exit", "pthread_exit", "longjmp",
      "_longjmp", "siglongjmp", "__longjmp_chk", "__assert", "__assert_fail",
      "__assert_perror_fail", "__stack_chk_fail", "__stack_chk_fail_local", "__chk_fail",
      "__fortify_fail", "_Unwind_Resume", "__cxa_throw", "__cxa_rethrow", "__cxa_bad_cast",
      "__cxa_bad_typeid", "__cxa_pure_virtual", "__cxa_deleted_virtual", "__cxa_call_terminate",
      "__cxa_call_unexpected", "__cxa_throw_bad_array_new_length", "_ZSt9terminatev",
      "_ZSt21__glibcxx_assert_failPKciS0_S0_"});
  // clang-format on
  if (!may_be_the_librarys) return false;
  if (std::ranges::find(kNames, name) != kNames.end()) return true;
  constexpr std::string_view kInStd = "_ZSt";
  if (!name.starts_with(kInStd)) return false;
  const size_t identifier = name.find_first_not_of("0123456789", kInStd.size());
  return identifier != std::string_view::npos &&
         std::string_view(name).substr(identifier).starts_with("__throw_");
}

bool ElfSymbol::is_thunk() const {
  return name.starts_with("__x86_") || name.starts_with("__llvm_") ||
         name.starts_with("__morestack");
}

bool Section::is_code() const { return (flags & SHF_EXECINSTR) != 0 && !bytes.empty(); }

bool Section::is_plt() const { return is_code() && (name.starts_with(".plt") || name == ".iplt"); }

std::vector<ElfRelocation> Section::relocations_in(uint64_t begin, uint64_t end) const {
  const uint64_t earliest = begin - std::min<uint64_t>(begin, sizeof(uint64_t));
  std::vector<ElfRelocation> found;
  for (auto it = std::ranges::lower_bound(relocations, earliest, {}, &ElfRelocation::address);
       it != relocations.end() && it->address < end; ++it) {
    if (it->address + it->size() > begin) found.push_back(*it);
  }
  return found;
}

const ElfSymbol* Object::symbol_before(uint32_t section, uint64_t address) const {
  const std::vector<uint32_t>& sorted = sections[section].symbols;
  const auto address_of = [&](uint32_t index) { return symbols[index].address; };
  const auto after = std::ranges::upper_bound(sorted, address, {}, address_of);
  if (after == sorted.begin()) return nullptr;
  return &symbols[*std::ranges::lower_bound(sorted, address_of(after[-1]), {}, address_of)];
}

std::string Object::anonymous_name(uint32_t section, uint64_t address) const {
  return fmt::format("{}+{}", sections[section].name, address);
}

std::optional<Place> Object::place_at(uint64_t virtual_address) const {
  for (uint32_t i = 1; i < sections.size(); ++i) {
    const Section& section = sections[i];
    // .tbss takes no room, and shares its addresses with what follows it.
    const bool is_loaded = (section.flags & SHF_ALLOC) != 0 &&
                           ((section.flags & SHF_TLS) == 0 || section.type != SHT_NOBITS);
    if (is_loaded && virtual_address - section.address < section.size) {
      return Place{i, virtual_address - section.address};
    }
  }
  return std::nullopt;
}

std::optional<Place> Object::target_of(const ElfRelocation& relocation) const {
  if (is_linked() &&
      (relocation.type == R_X86_64_RELATIVE || relocation.type == R_X86_64_IRELATIVE)) {
    return place_at(relocation.addend);
  }
  const ElfSymbol& symbol = symbols[relocation.symbol];
  if (symbol.section == 0) return std::nullopt;
  return Place{symbol.section, symbol.address + relocation.addend};
}

bool Object::is_read_only(uint32_t section) const {
  const Section& header = sections[section];
  const auto is_writable_there = [&](const Segment& segment) {
    return segment.type == PT_LOAD && (segment.flags & PF_W) != 0 &&
           segment.address < header.address + header.size &&
           header.address < segment.address + segment.memory_size;
  };
  return (header.flags & (SHF_ALLOC | SHF_WRITE | SHF_TLS)) == SHF_ALLOC &&
         std::ranges::none_of(segments, is_writable_there);
}

const UnwindEntry* Object::unwind_entry_at(Place place) const {
  const auto after = std::ranges::upper_bound(
      unwind_entries, place, {}, [](const UnwindEntry& entry) { return entry.code.start(); });
  if (after == unwind_entries.begin()) return nullptr;
  return after[-1].code.contains(place.first, place.second) ? &after[-1] : nullptr;
}

}  // namespace supo::binary
