#pragma once

#include <atomic>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "x86/cpu.hpp"

namespace supo::source {

using Words = std::vector<std::string>;

/// Splits as a shell does, at spaces outside quotes, but expands nothing. Throws Error, naming
/// `option`, if a quote is left open.
Words split_words(std::string_view text, std::string_view option);

/// One way to call a C compiler. It writes only to a temporary folder, which no result names.
struct Compiler {
  Words program;  ///< Such as "ccache" and "gcc".
  x86::Cpu cpu;
  Words flags;            ///< They come after supo's defaults, and so override them.
  bool may_fuse = false;  ///< Whether a product and a sum may be rounded as one.
  const std::atomic<bool>* cancel = nullptr;

  [[nodiscard]] std::string name() const;
  /// All that the user gave after the program's name.
  [[nodiscard]] Words arguments() const;
  [[nodiscard]] Compiler with(const Words& more_flags) const;
  /// With the debug information that a contract is read from.
  [[nodiscard]] Compiler with_dwarf() const;
  /// What the last -march of the flags names, which then stands for `cpu`; empty if there is none.
  [[nodiscard]] std::string march() const;
  [[nodiscard]] Compiler without_march() const;

  // Each reads the source and then the C text `epilogue`, and returns what the compiler wrote. They
  // throw Error with its first complaint.
  /// With line markers and each #define, and with each #include before the text that it brought in.
  [[nodiscard]] std::string preprocess(const std::filesystem::path& source,
                                       std::string_view epilogue) const;
  /// An object file.
  [[nodiscard]] std::string compile(const std::filesystem::path& source,
                                    std::string_view epilogue) const;
};

/// `chosen`, then each gcc and clang on the PATH. One that has several names is listed once.
std::vector<Words> installed_compilers(const Words& chosen);
/// The same where none is chosen. It looks only once.
const std::vector<Words>& usual_compilers();

}  // namespace supo::source
