// A script stands in for the model.

#include <gmock/gmock.h>

#include "searching.hpp"

namespace supo::search {
namespace {

class Script final : public AsyncProposer {
 public:
  explicit Script(std::vector<std::string> bodies) : bodies_(std::move(bodies)) {}

  [[nodiscard]] unsigned threads() const override { return 1; }

  bool propose(Verifier& verifier, unsigned /*thread*/, const std::atomic<bool>& is_over) override {
    const x86::Program program =
        semantics::decode_modelled(test::assemble(bodies_[reviews.size()]));
    reviews.push_back(verifier.offer({&program, 1}, {}, &is_over));
    return reviews.size() < bodies_.size();
  }

  std::vector<Review> reviews;

 private:
  std::vector<std::string> bodies_;
};

/// x * 0x01010101 + (x >> 3), the long way.
Result search_with(Script& script, double weight) {
  test::Settings settings = test::repeatable(250'000);
  settings.model_weight = weight;
  return search(test::whole("mov eax, edi; shl eax, 8; add eax, edi; mov ecx, eax; shl ecx, 16; "
                            "add eax, ecx; shr edi, 3; add eax, edi; ret",
                            "uint32_t f(uint32_t x)"),
                settings, {.proposer = &script});
}

TEST(AsyncProposer, IsToldWhatBecameOfEachProgram) {
  const std::string rarely_wrong =
      "imul eax, edi, 0x01010101; mov ecx, edi; bswap ecx; cmp ecx, 0x71829304; cmove eax, ecx; "
      "shr edi, 3; add eax, edi; ret";
  Script script({"vpxord zmm0, zmm0, zmm0; ret", "mov eax, [rip+elsewhere]; ret",
                 "mov eax, edi; ret", rarely_wrong,
                 "imul eax, edi, 0x01010101; shr edi, 3; add eax, edi; ret",
                 "imul ecx, edi, 0x01010101; shr edi, 3; add ecx, edi; mov eax, ecx; ret"});
  const Result result = search_with(script, 1);
  std::vector<Rejection> rejections;
  std::vector<bool> are_best;
  for (const Review& review : script.reviews) {
    if (review.rejection) rejections.push_back(*review.rejection);
    are_best.push_back(review.is_best);
  }
  const auto is = [](Rejection::Kind kind) { return testing::Field(&Rejection::kind, kind); };
  using enum Rejection::Kind;
  ASSERT_THAT(rejections,
              testing::ElementsAre(is(unusable), is(unusable), is(fails_testcase), is(refuted)));
  EXPECT_THAT(are_best, testing::ElementsAre(false, false, false, false, true, false));
  EXPECT_THAT(rejections[0].reason, testing::HasSubstr("avx512f"));
  EXPECT_TRUE(rejections[2].counterexample && rejections[3].counterexample);

  ASSERT_FALSE(result.finalists.empty());
  EXPECT_EQ(result.finalists.front().cost.instructions, 3);
  EXPECT_TRUE(result.finalists.front().provenance.is_model());
  EXPECT_EQ(result.statistics.model_programs, 4);
  EXPECT_EQ(result.statistics.proposals, result.statistics.moves.back().proposed);
}

TEST(AsyncProposer, ANearMissIsRepairedOnlyByRandomMoves) {
  for (const double weight : {0.01, 1.0}) {
    Script script({"imul eax, edi, 0x01010101; shr edi, 3; sub eax, edi; ret"});
    const Result result = search_with(script, weight);
    ASSERT_EQ(result.finalists.empty(), weight == 1);
    if (weight == 1) continue;
    EXPECT_TRUE(result.finalists.front().provenance.is_model());
    EXPECT_EQ(result.statistics.model_accepted, 1);
  }
}

TEST(AsyncProposer, HasNoSayWithoutAWeight) {
  Script script({"imul eax, edi, 0x01010101; shr edi, 3; add eax, edi; ret"});
  const Result result = search_with(script, 0);
  EXPECT_EQ(result.statistics.model_accepted, 0);
  for (const Candidate& finalist : result.finalists) EXPECT_FALSE(finalist.provenance.is_model());
}

}  // namespace
}  // namespace supo::search
