#include "llm/proposer.hpp"

#include <gmock/gmock.h>

#include "llm/feedback.hpp"
#include "llm/prompt.hpp"
#include "unit/search/searching.hpp"

namespace supo::llm {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// Plays the model.
class LlmProposerTest : public testing::Test, public Chat {
 public:
  LlmProposerTest() { set_target("imul edi, edi\nmov eax, edi\nadd eax, esi\nret"); }

  std::optional<Reply> ask(const Request& asked, const std::atomic<bool>& /*cancel*/) override {
    request = asked;
    return reply;
  }

  [[nodiscard]] uint64_t prompt_tokens() const override { return context; }

  std::unique_ptr<search::AsyncProposer> make(const Background& background = {}) {
    return make_proposer(*this, bandit, background);
  }

  void set_target(const std::string& body, const std::string& signature = "int f(int x, int y)") {
    test::Settings settings = test::repeatable(1);
    settings.objective = cost::Objective::speed;
    verifier = std::make_unique<search::Verifier>(test::whole(body, signature), settings);
  }

  bool propose(search::AsyncProposer& proposer) { return proposer.propose(*verifier, 0, is_over_); }

  /// The last message of the request that follows `answer` in a new conversation.
  std::string feedback_on(const Reply& answer) {
    const auto proposer = make();
    reply = answer;
    EXPECT_TRUE(propose(*proposer));
    reply.reset();
    EXPECT_FALSE(propose(*proposer));
    EXPECT_EQ(request.messages.size(), 3);
    return request.messages.back().text;
  }

  static Reply program(const std::string& body) { return {"```asm\n" + body + "\n```"}; }

  Bandit bandit;
  uint64_t context = 8000;
  Request request;
  std::optional<Reply> reply;
  std::unique_ptr<search::Verifier> verifier;

 private:
  std::atomic<bool> is_over_ = false;
};

TEST_F(LlmProposerTest, OpensWithAllThatIsKnown) {
  propose(*make({"return x * x + y;", "x is small"}));
  EXPECT_THAT(as_one_text(request),
              AllOf(HasSubstr("bmi2"), HasSubstr("imul 3"), HasSubstr("x is in edi"),
                    HasSubstr("result is in eax"), HasSubstr("imul edi, edi"),
                    HasSubstr("x * x + y"), HasSubstr("x is small"), HasSubstr("```c block")));
}

TEST_F(LlmProposerTest, FeedsBackEachReview) {
  const std::string right = "imul edi, edi\nlea eax, [rdi+rsi]\n";
  for (const auto& [body, expected] : std::vector<std::pair<std::string, std::string>>{
           {"kmovd k1, edi", "needs avx512"},
           {right + "inc eax", "That is wrong.*Input:.*Output:\neax should be .*, but yours gives"},
           {"mov ecx, edi\nbswap ecx\n" + right + "cmp ecx, 0x71829304\ncmove eax, ecx",
            "wrong for some inputs.*Input:\nx"},
           {right + "bswap eax\nbswap eax",
            "right, but no faster.*The best before it: 3 instructions"},
           {right, "best so far"}}) {
    EXPECT_THAT(feedback_on(program(body)), testing::ContainsRegex(expected));
  }
  EXPECT_THAT(feedback({search::Rejection{search::Rejection::Kind::undecided, "timeout"}},
                       verifier->options(), false),
              HasSubstr("could not be proved (timeout)"));
}

TEST_F(LlmProposerTest, FeedsBackWhatCannotBeOffered) {
  EXPECT_THAT(feedback_on({"```asm\nfrob eax\n```"}), HasSubstr("frob"));
  EXPECT_THAT(feedback_on({"```c\nint f() { return z9; }\n```"}), HasSubstr("z9"));
  EXPECT_THAT(feedback_on({"```asm\nmov eax, 1"}), HasSubstr("cut off"));
  EXPECT_THAT(feedback_on({"jz 1f\nret\n1:", true}), HasSubstr("cut off"));
  EXPECT_THAT(feedback_on({"No."}), HasSubstr("no code block"));
  EXPECT_EQ(verifier->statistics().model_programs, 0);
}

TEST_F(LlmProposerTest, OffersARepeatedProgramOnce) {
  const auto proposer = make();
  reply = program("mov eax, 1");
  propose(*proposer);
  propose(*proposer);
  EXPECT_EQ(verifier->statistics().model_programs, 1);
}

TEST_F(LlmProposerTest, StartsAfreshWithAnotherTask) {
  verifier->add_seed(
      {test::subject("imul edi, edi; lea eax, [rdi+rsi]; ret", "int f(int, int)").program});
  search::search(*verifier, {.iterations = 0});
  const auto proposer = make();
  for (unsigned round = 0; round < 4; ++round) {
    reply = program("mov eax, " + std::to_string(round));
    propose(*proposer);
    EXPECT_EQ(request.messages.size(), round % 3 * 2 + 1);
  }
  EXPECT_THAT(request.messages[0].text,
              AllOf(HasSubstr("Best so far"), HasSubstr("```asm block"), Not(HasSubstr("```c"))));
}

TEST_F(LlmProposerTest, StartsEveryPromptAlike) {
  const auto proposer = make();
  std::set<std::string> starts;
  std::set<std::string> requests;
  for (unsigned round = 0; round < 15; ++round) {
    reply = program("mov eax, " + std::to_string(round));
    propose(*proposer);
    starts.insert(request.system + request.task);
    requests.insert(request.messages[0].text);
  }
  EXPECT_EQ(starts.size(), 1);
  EXPECT_GE(requests.size(), 4);
}

TEST_F(LlmProposerTest, ShowsLiftedCWithoutASource) {
  propose(*make());
  EXPECT_THAT(request.task, HasSubstr("(uint32_t)rdi * (uint32_t)rdi"));
}

TEST_F(LlmProposerTest, ChecksAnInvariantLikeAnyGuess) {
  set_target(
      "xor eax, eax; xor ecx, ecx; 1: mov rdx, rcx; imul rdx, rdx; xor rax, rdx; inc rcx; cmp rcx, "
      "rdi; jb 1b; ret",
      "uint64_t f(uint64_t n)");
  const auto proposer = make();
  const auto answer = [&](const Reply& next) {
    reply = next;
    propose(*proposer);
    return verifier->finalists().size();
  };
  EXPECT_EQ(answer(program("xor eax, eax\nxor ecx, ecx\nxor edx, edx\n1: xor rax, rdx\nlea rdx, "
                           "[rdx+2*rcx+1]\ninc rcx\ncmp rcx, rdi\njb 1b")),
            0);
  EXPECT_EQ(answer({"```invariant\nrdx' == rcx * rcx + 1\nrax' == rax\n```"}), 0);
  EXPECT_THAT(request.messages.back().text, HasSubstr("```invariant"));
  EXPECT_EQ(answer({"```invariant\nrdx' == rcx * rcx\nrax' == rax\n```"}), 1);
}

TEST(Bandit, FavoursWhatPaysAndStillTriesTheRest) {
  const std::array<std::string_view, 3> names{"a", "b", "c"};
  Bandit bandit;
  std::array<unsigned, 3> pulls{};
  for (unsigned round = 0; round < 200; ++round) {
    const size_t chosen = bandit.choose(names);
    ++pulls.at(chosen);
    if (chosen == 1 && round % 2 == 0) bandit.reward("b", 1.2);
  }
  EXPECT_GT(pulls[1], 2 * (pulls[0] + pulls[2]));
  EXPECT_GT(std::min(pulls[0], pulls[2]), 3);
  Bandit resumed(bandit.arms());
  EXPECT_EQ(resumed.choose(names), bandit.choose(names));
}

TEST(Parents, AreTheBestOfEachKind) {
  const auto candidate = [](std::string_view body) {
    return search::Candidate{test::subject(body, "int f(int)").program};
  };
  const std::vector<search::Candidate> parents =
      choose_parents({candidate("lea eax, [rdi+rdi]; ret"), candidate("lea eax, [2*rdi]; ret"),
                      candidate("imul eax, edi, 2; ret")},
                     2);
  ASSERT_EQ(parents.size(), 2);
  EXPECT_EQ(parents[1].program.code[0].mnemonic(), ZYDIS_MNEMONIC_IMUL);
}

TEST_F(LlmProposerTest, StaysWithinTheContext) {
  std::string body;
  for (int i = 0; i < 500; ++i) body += "add eax, edi\n";
  set_target(body + "ret");

  const auto proposer = make({body, body});
  context = 1000;
  for (unsigned round = 0; round < 3; ++round) {
    // Each is right, and far better than the target, so the conversation goes on.
    reply = program(body.substr(body.size() / 2) + "imul ecx, edi, 250\nadd eax, ecx\nmov ecx, " +
                    std::to_string(round));
    propose(*proposer);
    size_t characters = request.system.size() + request.task.size();
    for (const Message& message : request.messages) characters += message.text.size();
    EXPECT_LE(characters, 2000);
    EXPECT_EQ(request.messages.size() > 1, round > 0);
    EXPECT_THAT(request.messages[0].text, HasSubstr("Write a version"));
  }
}

}  // namespace
}  // namespace supo::llm
