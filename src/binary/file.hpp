#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "x86/program.hpp"

namespace supo::binary {

struct Extent;
struct Object;

struct Function {
  std::string name;       ///< Its symbol, mangled if it is C++ or Rust.
  std::string demangled;  ///< With parameters, such as "ns::f(int)"; `name` if that is not mangled.
  uint32_t section = 0;   ///< The ELF section index.
  uint64_t address = 0;   ///< The offset in the section; see Object::virtual_address().
  uint64_t size = 0;      ///< Without a `.cold` part.
  bool is_local = false;  ///< No other file can name it, under any alias.
  std::vector<std::string> aliases;  ///< Other symbols for the same code.
  std::string source_file;  ///< Of a static C or C++ function, if the symbol table names one.

  bool operator==(const Function&) const = default;
};

/// A function's code, and what its symbols stand for in a linked file.
struct BoundCode {
  x86::MachineCode code;
  /// For each symbol, the virtual address that the code uses for it: of the data or the function,
  /// of a GOT entry's slot, or of an import's PLT stub, which is good only for calls and jumps.
  /// Unset in an object file.
  std::vector<std::optional<uint64_t>> addresses;
};

/// An x86-64 ELF object, executable or shared library. It never changes, so copies are cheap and
/// threads can share one.
class File {
 public:
  /// Reads an object file, or assembles a .s, .S or .asm file. Throws Error.
  static File open(const std::filesystem::path& path);
  /// The same, but of an archive it takes the member that defines `function`. A path such as
  /// "libz.a(crc32.o)" names a member.
  static File open(const std::filesystem::path& path, std::string_view function);
  /// `name` stands for the path in messages. Throws Error.
  static File from_bytes(std::string name, Bytes bytes);

  [[nodiscard]] const std::filesystem::path& path() const;
  /// The ELF image; for an assembly file, the assembler's output.
  [[nodiscard]] const Bytes& bytes() const;

  /// The separate debug file's image if one was found, else bytes().
  [[nodiscard]] const Bytes& debug_bytes() const;

  /// In file order, each once whatever its aliases, and without `.cold` parts.
  [[nodiscard]] std::span<const Function> functions() const;
  /// By symbol, or by demangled name with or without parameters, or by virtual address: "0x1a40".
  /// Throws Error, with near names, if there is none or more than one.
  [[nodiscard]] const Function& find(std::string_view name) const;

  /// Where the function is, then where its `.cold` parts are.
  [[nodiscard]] std::vector<Extent> parts(const Function& function) const;
  /// Whether it is a cold part whose function was not found, and so follows no convention.
  [[nodiscard]] bool is_fragment(const Function& function) const;
  /// What lies between the functions: padding, or code whose symbol was stripped.
  [[nodiscard]] std::vector<Function> unnamed_code() const;

  /// The function's bytes, then those of its `.cold` part, with a relocation for everything outside
  /// them that they refer to. Throws Unsupported if that cannot be expressed.
  [[nodiscard]] x86::MachineCode code(const Function& function) const;

  [[nodiscard]] BoundCode bound_code(const Function& function) const;

  /// The sections, symbols and relocations, for analyses of the whole file.
  [[nodiscard]] const Object& object() const;
  /// What `make` returned the first time that this file or a copy was asked. It is the place for
  /// analysis::FileAnalysis, which must not hold the file.
  [[nodiscard]] std::shared_ptr<const void> analysis(
      const std::function<std::shared_ptr<const void>()>& make) const;

  /// The same file, of which, if it is large, only the code around that function is analysed. That
  /// is for finding a rewrite. To apply or check one, the whole file is analysed.
  [[nodiscard]] File focused_on(const Function& function) const;
  [[nodiscard]] const std::optional<Function>& focus() const;

 private:
  struct Contents;
  struct Analysis;
  explicit File(std::shared_ptr<const Contents> contents);

  std::shared_ptr<const Contents> contents_;
  std::shared_ptr<Analysis> analysis_;
};

}  // namespace supo::binary
