#include <gtest/gtest.h>

#include "contract/build.hpp"
#include "cost/distance.hpp"
#include "helpers/assemble.hpp"
#include "sandbox/generate.hpp"
#include "semantics/lift.hpp"

namespace supo::cost {
namespace {

/// Over all the generated testcases. Neither side may have constants.
unsigned float_distance(const binary::File& target, const binary::File& rewrite,
                        std::string_view mode, std::optional<std::string> signature = {}) {
  const x86::Program wanted = semantics::decode_modelled(target.code(target.find("f")));
  const x86::Program got = semantics::decode_modelled(rewrite.code(rewrite.find("f")));
  const contract::Contract contract = contract::build(
      target, target.find("f"),
      {.signature = std::move(signature), .numerics = contract::parse_numerics(mode)});
  const std::unique_ptr<sandbox::Engine> engine = sandbox::make_emulator();
  EXPECT_TRUE(engine->load({.code = got.code, .used = x86::RegisterSet::everything()}));

  Distance distance(contract, {});
  unsigned total = 0;
  for (const sandbox::Testcase& testcase :
       sandbox::generate_testcases(wanted, contract, 128, 1).testcases) {
    Example example = make_example(wanted, contract, testcase).value();
    distance.learn(example);
    distance.prepare({});
    total += distance(example, engine->run(std::array{&example.input}).front());
  }
  return total;
}

unsigned float_distance(std::string_view target, std::string_view rewrite, std::string_view mode,
                        std::optional<std::string> signature = {}) {
  return float_distance(test::assemble_function(target), test::assemble_function(rewrite), mode,
                        std::move(signature));
}

binary::File with_floats(std::string_view body, std::string_view flags = "-O2 -g") {
  return test::compile(fmt::format("float f(const float *a, float x, float y) {{ {} }}", body),
                       flags);
}

TEST(Tolerance, ASumMayBeReorderedButNotShortened) {
  constexpr std::string_view kSum =
      "float s = 0; for (int i = 0; i < {}; i++) s += a[i] * a[i + 32]; return s;";
  const binary::File target = with_floats(fmt::format(kSum, 32));
  const binary::File fast = with_floats(fmt::format(kSum, 32), "-O3 -ffast-math -mavx2 -mfma");
  EXPECT_EQ(float_distance(target, fast, "reassociate"), 0);
  EXPECT_GT(float_distance(target, fast, "exact"), 0);
  EXPECT_GT(float_distance(target, with_floats(fmt::format(kSum, 31)), "reassociate"), 128);
}

TEST(Tolerance, RoundingErrorsMayCancel) {
  EXPECT_EQ(float_distance(with_floats("return (a[0] * a[1] - a[2] * x) / y;"),
                           with_floats("return a[0] / y * a[1] - a[2] / y * x;"), "reassociate"),
            0);
  EXPECT_EQ(float_distance(with_floats("return a[0] / y * a[1] - a[2] / y * x;"),
                           with_floats("return (a[0] * a[1] - a[2] * x) / y;"), "reassociate"),
            0);
}

TEST(Tolerance, TheCostGrowsWithTheUlpsBeyondIt) {
  const auto with_low_bits_cleared = [](unsigned bits, std::string_view mode) {
    return float_distance(
        "mulss xmm0, xmm0; ret",
        fmt::format("mulss xmm0, xmm0; psrld xmm0, {0}; pslld xmm0, {0}; ret", bits), mode,
        "float f(float x)");
  };
  EXPECT_EQ(with_low_bits_cleared(4, "ulp:15"), 0);
  EXPECT_GT(with_low_bits_cleared(4, "ulp:7"), 0);
  EXPECT_GT(with_low_bits_cleared(12, "ulp:7"), with_low_bits_cleared(6, "ulp:7"));
}

TEST(Tolerance, OnlyFloatsHaveOne) {
  constexpr std::string_view kTarget = "cvtsi2ss xmm0, esi; movss [rdi], xmm0; ret";
  constexpr std::string_view kNear =
      "cvtsi2ss xmm0, esi; movss [rdi], xmm0; or byte ptr [rdi], 1; ret";
  EXPECT_EQ(float_distance(kTarget, kNear, "ulp:1", "void f(float *p, int n)"), 0);
  EXPECT_EQ(float_distance(kTarget, kNear, "ulp:1"), 0);
  EXPECT_GT(float_distance(kTarget, kNear, "ulp:1", "void f(uint32_t *p, int n)"), 0);
  EXPECT_GT(float_distance("mov [rdi], esi; ret", "or esi, 1; mov [rdi], esi; ret", "ulp:1"), 0);
}

}  // namespace
}  // namespace supo::cost
