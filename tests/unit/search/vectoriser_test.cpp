// A search hides a wrong seed, so here each one is proved.
#include <gtest/gtest.h>

#include "search/vectoriser/vectorise.hpp"
#include "unit/prover/proving.hpp"

namespace supo::search {
namespace {

struct SumKernel {
  std::string signature;
  std::string body;
};

std::vector<SumKernel> sum_kernels() {
  return {
      {"double f(const double *a, const double *b)",
       "double s = 0; EACH(i, 13) s += a[i] * b[i]; return s;"},
      {"float f(const float *a, float bias)",
       "float s = 0; EACH(i, 23) s += a[i]; return s / 23 + bias;"},
      {"void f(float *restrict y, const float *a, const float *x, float p, float q)",
       "EACH(i, 5) { float s = 0; EACH(j, 17) s -= a[17 * i + j] * x[j];"
       "y[i] = p * s + q * y[i]; }"},
      {"void f(double *restrict y, const double *a, const double *x)",
       "EACH(i, 11) { double s = 1.5; EACH(j, 3) s += a[11 * j + i] * x[j]; y[i] = s; }"},
      {"void f(double *restrict y, const double *a, const double *x, const double *w)",
       "EACH(i, 2) { double s = 0; EACH(j, 9) s += a[9 * i + j] * x[j] * x[j]; y[i] = s * *w; }"},
  };
}

contract::Contract reassociating(const std::string& signature) {
  return contract::build({.signature = signature,
                          .keep_accesses = false,
                          .numerics = contract::parse_numerics("reassociate")});
}

x86::Program compile_sums(const SumKernel& kernel) {
  const binary::File file =
      test::compile(fmt::format("#define EACH(i, n) for (int i = 0; i < n; i++)\n{} {{ {} }}",
                                kernel.signature, kernel.body),
                    "-O1");
  return semantics::decode_modelled(file.code(file.find("f")));
}

TEST(Vectoriser, EverySeedIsRightAndSuitsTheProcessor) {
  for (const SumKernel& kernel : sum_kernels()) {
    const x86::Program target = compile_sums(kernel);
    const contract::Contract contract = reassociating(kernel.signature);
    for (const char* const name : {"x86-64-v2", "icelake-server"}) {
      SCOPED_TRACE(kernel.body + " for " + name);
      const x86::Cpu& cpu = x86::find_cpu(name);
      const std::vector<x86::Program> seeds = vectorise(target, contract, cpu);
      EXPECT_FALSE(seeds.empty());
      for (const x86::Program& seed : seeds) {
        EXPECT_TRUE(cpu.features.contains(x86::required_features(seed.code)));
        EXPECT_EQ(test::describe(proof::prove(target, seed, contract, {})), "proved");
      }
    }
  }
}

TEST(Vectoriser, OffersNothingForExactResultsOrOtherFormulas) {
  const x86::Cpu& cpu = x86::find_cpu("x86-64-v3");
  const SumKernel dot = sum_kernels()[0];
  EXPECT_TRUE(vectorise(compile_sums(dot), test::contract_of(dot.signature), cpu).empty());
  const SumKernel quotients{dot.signature, "double s = 0; EACH(i, 8) s += a[i] / b[i]; return s;"};
  EXPECT_TRUE(vectorise(compile_sums(quotients), reassociating(dot.signature), cpu).empty());
}

}  // namespace
}  // namespace supo::search
