#pragma once

#include "search/verifier.hpp"
#include "source/source.hpp"

namespace supo::baseline {

inline constexpr std::string_view kPlainFlags = "-O3";
inline constexpr std::string_view kFastMathFlags = "-O3 -ffast-math";

struct Setting {
  std::string compiler;
  std::string flags;

  [[nodiscard]] std::string name() const { return compiler + " " + flags; }
};

/// One program for a function, and the settings that gave it, the plainest first.
struct Build {
  x86::Program program;
  std::vector<Setting> settings;
};

/// A C file as each installed compiler makes it at several settings. None of it is trusted.
class Compilers {
 public:
  /// Compiles them all, in parallel. One that fails, or that `cancel` stops, is left out.
  Compilers(const source::Source& source, const contract::Numerics& numerics,
            const std::atomic<bool>* cancel);

  [[nodiscard]] std::vector<std::string> names() const;

  /// The first is the target, whether or not any setting gave it. The others are modelled, and need
  /// no extension that neither the CPU nor the target has.
  [[nodiscard]] std::vector<Build> builds_of(const region::Region& function) const;

  /// The builds other than the target.
  [[nodiscard]] std::vector<search::Proposal> seeds_for(const region::Region& function) const;

 private:
  std::vector<std::pair<Setting, binary::File>> objects_;
  x86::Features features_;
};

}  // namespace supo::baseline
