// The prover alone, with no test before it, on kernels that a compiler has built.
#include "tensor_proof/prove.hpp"

#include <gmock/gmock.h>

#include "helpers/assemble.hpp"
#include "specification.hpp"

namespace supo::tensor_proof {
namespace {

using testing::HasSubstr;

std::string obstacle(const tensor::Spec& spec, const std::string& source,
                     const std::string& flags = "") {
  const binary::File file = test::compile(
      "#include <stddef.h>\n#include <string.h>\n" + source,
      "-O2 -march=x86-64-v3 -fno-stack-protector -fno-math-errno -ffp-contract=off " + flags);
  return prove(spec, file.code(file.find("f")), 2).obstacle;
}

const std::string kAttention = R"(
  #include <immintrin.h>
  #define SCALE 0.375f
  static inline float power(float x) {
    x = _mm_max_ss(_mm_set_ss(x), _mm_set_ss(-87))[0];
    float shifted = __builtin_fmaf(x, 1.44269504f, 12582912.f), n = shifted - 12582912.f;
    float r = __builtin_fmaf(n, 1.9046543e-9f, __builtin_fmaf(n, -0.69314718f, x));
    float p = 1 + r * (1 + r * (.5f + r * (1.f / 6 + r * (1.f / 24 + r * (1.f / 120 + (FAULT == 1 ? 0 : r / 720))))));
    return ((__m128)_mm_add_epi32((__m128i)_mm_set_ss(p), _mm_slli_epi32((__m128i)_mm_set_ss(shifted), 23)))[0];
  }
  void f(float *restrict out, const float *s, const float *v, size_t n) {
    float top = FAULT == 2 ? 0 : s[0] * SCALE, total = 0, mixed = 0;
    for (size_t i = 0; i < n; i++) {
      float raised = FAULT == 3 ? 0 : _mm_max_ss(_mm_set_ss(top), _mm_set_ss(s[i] * SCALE))[0];
      float shrink = power(top - raised), weight = power(FAULT == 5 ? __builtin_fmaf(s[i], SCALE, -raised) : s[i] * SCALE - raised);
      top = raised, total = total * shrink + weight;
      mixed = mixed * (FAULT == 4 ? 1 : shrink) + weight * v[i];
    }
    *out = mixed / total;
  })";

TEST(ProveKernel, AcceptsAnOnlineSoftmaxAndNoneOfItsFaults) {
  const tensor::Spec spec = test::specification(R"((s: "f32[n]", v: "f32[n]") -> "f32":
    s = s * 0.375
    w = np.exp(s - s.max())
    return w / w.sum() @ v)");
  EXPECT_EQ(obstacle(spec, kAttention, "-DFAULT=0"), "");
  // A coarse exp, too much subtracted, nothing subtracted, a missing rescale, and a fused one.
  for (const char* fault : {"1", "2", "3", "4", "5"})
    EXPECT_NE(obstacle(spec, kAttention, std::string("-DFAULT=") + fault), "") << fault;
}

TEST(ProveKernel, KeepsEpsilonsAndBoundsThatRoundingWouldHide) {
  // The specification, a right kernel and a wrong one.
  for (const auto& [formula, right, wrong] : std::vector<std::array<std::string, 3>>{
           {"p / (1 - p + 1e-7)", "p / (1 - p + 1e-7f)", "p / (1 - p)"},
           {"p / (1 - p + 1e-8)", "p / (1 - p + 1e-8f)", "p / (1 + 1e-8f - p)"},
           {"np.where(p < 1 - 1e-7, 2 * p, q)", "p < 0.9999999f ? 2 * p : q", "p < 1 ? 2 * p : q"},
           {"np.minimum(p, 1 - 1e-7)", "p < 0.9999999f ? p : 0.9999999f", "p < 1 ? p : 1"},
           {"np.where(p > 0, q, 0)", "p > 0 ? q : 0", "p + q > q ? q : 0"},
           {"(p - q) ** 2", "(p - q) * (p - q)", "p * p + q * q - 2 * p * q"}}) {
    const tensor::Spec spec =
        test::specification(R"((p: "f32", q: "f32") -> "f32": return )" + formula);
    const auto with = [&](const std::string& value) {
      return obstacle(spec, "void f(float *out, float p, float q) { *out = " + value + "; }",
                      "-O0");
    };
    EXPECT_EQ(with(right), "") << right;
    EXPECT_NE(with(wrong), "") << wrong;
  }
}

TEST(ProveKernel, RejectsFaultsThatOnlySomeLengthsShow) {
  const tensor::Spec spec = test::specification(R"((x: "f32[2, n]") -> "f32[2, n]": return x * 3)");
  const auto with_body = [&](const std::string& body, const std::string& flags = "") {
    return obstacle(
        spec,
        "void f(float *restrict out, const float *x, size_t n) { for (size_t r = 0; r < 2; r++) {" +
            body + "} }",
        flags);
  };
  const std::string each = "for (size_t i = 0; i < n; i++) ";
  EXPECT_EQ(with_body(each + "out[r * n + i] = 3 * x[r * n + i];"), "");
  EXPECT_EQ(with_body(each + "out[r * n + i] = 3 * x[r * n + i];", "-O3"), "");
  for (const std::string& body :
       {each + "out[r * n + i] = 3 * x[r * n + (unsigned)i];",
        each + "out[r * n + i] = (i == 100000 ? 4 : 3) * x[r * n + i];",
        each + "out[r * n + i] = 3 * x[r * (n | 1) + i];",
        each + "out[r * n + i] += 3 * x[r * n + i];",
        each + "out[r * n + i] = 3 * x[r * n + i] + 0 * x[r * n + i + 1];",
        each + "out[r * n + i] = 3.0001f * x[r * n + i];",
        each + "out[r * n + i] = 3 * x[r * n + i] + 4096 - 4096;",
        each + "out[r * n + i] = 3 * x[r * n + i] * x[0] / x[0];",
        each + "((float *)x)[r * n + i] = out[r * n + i] = 3 * x[r * n + i];",
        each + "{ unsigned b; memcpy(&b, &x[r * n + i], 4); b &= ~255u; float y; memcpy(&y, &b, "
               "4); out[r * n + i] = 3 * y; }",
        std::string("for (size_t i = 0; i < (n > 64 ? n & -8 : n); i++) out[r * n + i] = 3 * x[r * "
                    "n + i];")}) {
    EXPECT_NE(with_body(body), "") << body;
  }
}

TEST(ProveKernel, TakesNoRiskThatTheSpecificationDoesNot) {
  const tensor::Spec spec = test::specification(R"((x: "f32") -> "f32": return 2 * x)");
  const std::string head = "void f(float *out, float x) { *out = 2 * x";
  EXPECT_EQ(obstacle(spec, head + "; }"), "");
  EXPECT_NE(obstacle(spec, head + " + 0 * __builtin_sqrtf(x + 1e6f); }"), "");
  EXPECT_NE(obstacle(spec, head + "; if (!(x * x < __builtin_inff())) out[9] = 0; }"), "");
  EXPECT_NE(obstacle(spec, head + "; if (!(-__builtin_inff() - x * x * -1 < 0)) out[9] = 0; }"),
            "");
}

TEST(ProveKernel, RejectsWhatIsRightOnlyOverTheReals) {
  const tensor::Spec spec = test::specification(
      R"((x: "f32", y: "f32") -> ("f32", "f32"): return np.where(x == 7, 0, y / (x - 7)), 1 / x)");
  const auto with = [&](const std::string& first, const std::string& second) {
    return obstacle(
        spec,
        "#include <immintrin.h>\nvoid f(float *a, float *b, float x, float y) { float q = y / (x - "
        "7), t = x + y - y - x;"
        "*a = _mm_and_ps(_mm_cmpneq_ss(_mm_set_ss(x), _mm_set_ss(7)), _mm_set_ss(q))[0]" +
            first + "; *b = " + second + "; }");
  };
  EXPECT_EQ(with("", "1 / x"), "");
  EXPECT_THAT(with(" + 0 * q", "1 / x"), HasSubstr("multiplies by 0"));
  EXPECT_THAT(with(" + t * t", "1 / x"), HasSubstr("cancel"));
  EXPECT_THAT(with("", "x / (x * x)"), HasSubstr("divides"));
}

TEST(ProveKernel, FollowsGathersAndScatters) {
  const tensor::Spec spec =
      test::specification(R"((x: "f32[n, 16]") -> "f32[n, 16]": return x[:, ::-1])");
  const std::string source = R"(#include <immintrin.h>
    void f(float *out, const float *x, size_t n) {
      __m512i up = _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
      __m512i down = _mm512_sub_epi32(_mm512_set1_epi32(LAST), up);
      for (size_t i = 0; i < n; i++) _mm512_i32scatter_ps(out + 16 * i, down, _mm512_i32gather_ps(up, x + 16 * i, 4), 4);
    })";
  EXPECT_EQ(obstacle(spec, source, "-mavx512f -DLAST=15"), "");
  EXPECT_NE(obstacle(spec, source, "-mavx512f -DLAST=16"), "");
}

TEST(ProveKernel, RoundsNoInteger) {
  const tensor::Spec spec =
      test::specification(R"((a: "i32", b: "i32") -> "i32": return (a + b * 4194304) >> 31)");
  const std::string source =
      "void f(int *out, unsigned a, unsigned b) { *out = (int)(a + b * K) >> 31; }";
  EXPECT_EQ(obstacle(spec, source, "-DK=4194304"), "");
  EXPECT_NE(obstacle(spec, source, "-DK=4194305"), "");
}

TEST(ProveKernel, SeesEveryChangeToTheStack) {
  const tensor::Spec spec = test::specification(R"((x: "f32[n]") -> "f32[n]": return 2 * x)");
  const auto with = [&](const std::string& before, const std::string& inside,
                        const std::string& after) {
    const binary::File file =
        test::assemble_function(before +
                                "; xor ecx, ecx; 1: cmp rcx, rdx; jae 2f; movss xmm0, [rsi+4*rcx]; "
                                "addss xmm0, xmm0; movss [rdi+4*rcx], xmm0;" +
                                inside + "; inc rcx; jmp 1b; 2: " + after + "; ret");
    return prove(spec, file.code(file.find("f")), 2).obstacle;
  };
  // From the 1,000th round on, the slot holds something else.
  const std::string before = "mov [rsp-8], edx; mov dword ptr [rsp-4], 0";
  const std::string after = "mov eax, [rsp-8]; sub eax, edx; mov eax, [rsi+4*rax]";
  EXPECT_EQ(with(before, "nop", after), "");
  EXPECT_NE(
      with(before, "cmp rcx, 1000; mov rax, [rsp-8]; cmovae rax, rcx; mov [rsp-8], rax", after),
      "");
  const std::string clear = "; xor esi, esi; mov edx, 16; call memset; add rsp, 24";
  EXPECT_EQ(with("nop", "nop", "sub rsp, 24; mov rdi, rsp" + clear), "");
  EXPECT_NE(with("nop", "nop", "sub rsp, 24; lea rdi, [rsp-16]" + clear), "");
}

TEST(ProveKernel, KeepsThePrecisionOfDoubles) {
  const tensor::Spec spec = test::specification(R"((x: "f64[n]") -> "f64": return (x * x).mean())");
  const std::string source =
      "void f(double *out, const double *x, size_t n) { T s = 0; for (size_t i = 0; i < n; i++) s "
      "+= x[i] * x[i]; *out = s / (U)(long)n; }";
  EXPECT_EQ(obstacle(spec, source, "-DT=double -DU=double"), "");
  EXPECT_NE(obstacle(spec, source, "-DT=double -DU=float"), "");
  EXPECT_NE(obstacle(spec, source, "-DT=float -DU=double"), "");
}

TEST(ProveKernel, FollowsMemsetAndNoOtherCall) {
  const tensor::Spec spec =
      test::specification(R"((x: "f32[n, 300]") -> "f32[300]": return x.sum(0))");
  const std::string source =
      "void *other(void *, int, size_t); void f(float *restrict out, const float *x, size_t n) { "
      "CLEAR(out, 0, 1200);"
      "for (size_t i = 0; i < n; i++) for (int j = 0; j < 300; j++) out[j] += x[300 * i + j]; }";
  EXPECT_EQ(obstacle(spec, source, "-DCLEAR=memset -fno-builtin"), "");
  EXPECT_EQ(obstacle(spec, source, "-DCLEAR=memset -fno-builtin -fstack-protector-all"), "");
  EXPECT_THAT(obstacle(spec, source, "-DCLEAR=other"), HasSubstr("calls 'other'"));
}

}  // namespace
}  // namespace supo::tensor_proof
