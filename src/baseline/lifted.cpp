#include "baseline/lifted.hpp"

#include "decompiler/decompile.hpp"
#include "decompiler/expressions.hpp"
#include "decompiler/refit.hpp"
#include "source/compiler.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace supo::baseline {

std::vector<search::Proposal> compile_lifted(const region::Region& region, const x86::Cpu& cpu,
                                             const std::atomic<bool>* cancel) try {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "lifted.c";
  write_file(path, std::string(decompiler::prelude()) + decompiler::decompile(region));
  std::vector<source::Compiler> compilers;
  for (const source::Words& program : source::usual_compilers()) {
    for (const std::string level : {"-O2", "-O3"}) {
      source::Words flags = split(
          "-fPIE -fwrapv -fno-math-errno -fno-jump-tables -fno-builtin "
          "-fcf-protection=none -fno-strict-aliasing",
          " ");
      flags.push_back(level);
      compilers.push_back({program, cpu, flags, !region.contract.numerics.is_exact(), cancel});
    }
  }
  std::vector<std::optional<x86::Program>> programs(compilers.size());
  parallel_for(compilers.size(), usable_cores(), [&](size_t i) {
    try {
      const std::string image = compilers[i].compile(path, "");
      const binary::File file = binary::File::from_bytes(path, {image.begin(), image.end()});
      const region::Body body = region::load_body(file, file.find(decompiler::kLiftedFunction));
      programs[i] = decompiler::refit(body.program, region, cpu.features);
    } catch (const Error&) {
      return;
    }
  });
  std::vector<search::Proposal> proposals;
  for (size_t i = 0; i < compilers.size(); ++i) {
    const auto& program = programs[i];
    if (!program || std::ranges::count(proposals, *program, &search::Proposal::program) != 0)
      continue;
    proposals.push_back({*program,
                         {search::Provenance::Kind::seed,
                          fmt::format("the target, lifted to C and built by {} {}",
                                      compilers[i].name(), compilers[i].flags.back())}});
  }
  return proposals;
} catch (const Unsupported&) {
  return {};
}

}  // namespace supo::baseline
