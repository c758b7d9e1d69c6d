// Evolution with a model as the mutation, after FunSearch and AlphaEvolve. The population is the
// verifier's finalists, which chains keep polishing. A bandit picks a kind of prompt, that shows
// some of them as parents, and a short conversation follows:
//
//   supo    the contract, the source and the best so far; "Write a version that is faster."
//   model   imul eax, edi, 0x01010101; ...
//   supo    "That is wrong for some inputs. x = 7: eax should be 49, but yours gives 1. Fix it."
//
// After a few rounds without a gain, the thread draws the next kind.
#include "llm/proposer.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include "llm/feedback.hpp"
#include "llm/listing.hpp"
#include "llm/prompt.hpp"
#include "llm/reply.hpp"
#include "support/error.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace supo::llm {
namespace {

/// Assembly and hexadecimal take far more tokens than prose does.
constexpr size_t kCharactersPerToken = 2;
/// After so many rounds without a gain, a model tends to repeat itself.
constexpr unsigned kPatience = 3;
/// Then even a model that gains starts again, from what the chains have made of its programs.
constexpr unsigned kMostRounds = 5;
constexpr size_t kMaxBlocksTried = 3;
constexpr unsigned kMostParents = 3;
/// A model that says nothing new so often in a row is asked no more.
constexpr unsigned kMostIdleReplies = 24;

/// The request before any message, and the characters that it leaves for those.
struct Opening {
  Opening(search::Verifier& verifier, const Background& background, uint64_t tokens)
      : prompt_tokens(tokens), room(tokens * kCharactersPerToken) {
    request = {verifier.region().function.name, std::string(system_prompt(room))};
    room -= std::min(room, request.system.size());
    Task task = describe_task(verifier, background, room / 2);
    request.task = std::move(task.text);
    allows_c = task.allows_c;
    room -= request.task.size();
  }

  uint64_t prompt_tokens;
  size_t room;
  Request request;
  bool allows_c = true;
};

/// What the conversations about one region share. Any thread may call it.
class Archive {
 public:
  /// False if it was known.
  bool add_answer(std::string_view code) {
    const std::scoped_lock lock(mutex_);
    return answers_.insert(hash_bytes(code)).second;
  }

  void add_authored(Authored program) {
    constexpr size_t kMostKept = 32;
    const std::scoped_lock lock(mutex_);
    authored_.push_back(std::move(program));
    if (authored_.size() > kMostKept) authored_.erase(authored_.begin());
  }

  std::vector<Authored> authored() {
    const std::scoped_lock lock(mutex_);
    return authored_;
  }

 private:
  std::mutex mutex_;
  std::set<uint64_t> answers_;
  std::vector<Authored> authored_;
};

struct Exchange {
  std::string answer;
  std::string feedback;
  double gain = 0;      ///< The old best's cost over this one's, if this is the new best.
  bool is_idle = true;  ///< It has no code, or none that is new.
};

class Conversation {
 public:
  Conversation(Opening opening, const PromptKind& kind, Archive& archive,
               search::Verifier& verifier, const std::atomic<bool>& is_over)
      : opening_(std::move(opening)),
        kind_(kind),
        archive_(archive),
        verifier_(verifier),
        is_over_(is_over),
        symbols_(shown_symbols(verifier.target().program)) {
    std::vector<search::Candidate> finalists = verifier.finalists();
    std::erase_if(finalists, [&](const auto& it) { return !verifier.ranking().is_gain(it.cost); });
    const std::vector<search::Candidate> parents =
        choose_parents(std::move(finalists), kMostParents);
    for (const search::Candidate& parent : parents) learn_symbols(parent.program);
    const std::string first =
        first_message(kind, parents, archive.authored(), verifier, opening_.room / 2);
    opening_.request.messages.push_back({Message::Role::user, first});
    opening_.room -= std::min(opening_.room, first.size());
  }

  [[nodiscard]] const PromptKind& kind() const { return kind_; }
  [[nodiscard]] uint64_t prompt_tokens() const { return opening_.prompt_tokens; }
  [[nodiscard]] bool is_over() const { return failures_ >= kPatience || rounds_ >= kMostRounds; }

  [[nodiscard]] Request request() const {
    Request request = opening_.request;
    for (const Exchange& exchange : exchanges_) {
      request.messages.push_back({Message::Role::assistant, exchange.answer});
      request.messages.push_back({Message::Role::user, exchange.feedback});
    }
    return request;
  }

  Exchange add_reply(const Reply& reply) {
    Exchange exchange = evaluate(reply);
    ++rounds_;
    failures_ =
        exchange.gain > 0 ? 0 : failures_ + (exchange.feedback == kFeedbackOnRepeat ? 2 : 1);
    exchange.feedback = abridge(exchange.feedback, opening_.room * 2 / 3);
    exchange.answer = abridge(exchange.answer, opening_.room - exchange.feedback.size());
    // A turn of white space is an error at some servers.
    if (trim(exchange.answer).empty()) exchange.answer = "...";
    exchanges_.push_back(exchange);
    while (length_of_exchanges() > opening_.room) exchanges_.pop_front();
    return exchange;
  }

 private:
  void learn_symbols(const x86::Program& program) {
    std::ranges::copy(shown_symbols(program), std::back_inserter(symbols_));
  }

  /// The last block is most often the answer, and earlier ones quote the question or are drafts.
  Exchange evaluate(const Reply& reply) {
    const std::vector<std::string> hints = find_invariants(reply.text);
    std::vector<CodeBlock> blocks = find_code(reply.text);
    const bool is_cut_off = reply.is_truncated || (!blocks.empty() && !blocks.back().is_closed);
    std::erase_if(blocks, [&](const CodeBlock& block) {
      return !block.is_closed || (reply.is_truncated && block.text == reply.text);
    });
    if (blocks.empty() && !hints.empty() && unproved_) {
      const x86::Program again = *unproved_;
      Exchange exchange{fmt::format("```invariant\n{}\n```", join(hints, "\n"))};
      offer({&again, 1}, hints, nullptr, exchange);
      return exchange;
    }
    if (blocks.empty()) {
      return {abridge(reply.text, opening_.room / 4),
              std::string(is_cut_off ? kFeedbackOnTruncation : kFeedbackOnNoCode)};
    }
    std::ranges::reverse(blocks);
    blocks.resize(std::min(blocks.size(), kMaxBlocksTried));
    Exchange chosen = try_block(blocks[0], hints);
    for (size_t i = 1; i < blocks.size() && chosen.gain == 0 && !is_over_; ++i) {
      Exchange other = try_block(blocks[i], hints);
      if (other.gain > 0) chosen = std::move(other);
    }
    return chosen;
  }

  Exchange try_block(const CodeBlock& block, const std::vector<std::string>& hints) {
    const bool is_c = block.language == Language::c;
    Exchange exchange{fmt::format("```{}\n{}\n```", is_c ? "c" : "asm", block.text),
                      std::string(kFeedbackOnRepeat)};
    if (!archive_.add_answer(block.text + join(hints, "\n"))) return exchange;
    exchange.is_idle = false;
    try {
      const ReplyContext context{verifier_.region(), verifier_.problem().options.cpu, symbols_,
                                 &is_over_};
      offer(to_programs(block, context), hints, is_c ? &block.text : nullptr, exchange);
    } catch (const Error& error) {
      exchange.feedback = feedback_on_error(error.what());
    }
    return exchange;
  }

  void offer(std::span<const x86::Program> builds, const std::vector<std::string>& hints,
             const std::string* source, Exchange& exchange) {
    const search::Review review = verifier_.offer(builds, hints, &is_over_);
    const search::Candidate& candidate = review.candidate;
    exchange.feedback = feedback(review, verifier_.options(), source != nullptr);
    learn_symbols(candidate.program);
    unproved_.reset();
    if (review.rejection && review.rejection->kind == search::Rejection::Kind::undecided)
      unproved_ = candidate.program;
    if (!review.rejection && source != nullptr) archive_.add_authored({candidate.program, *source});
    if (!review.is_best) return;
    const search::Ranking ranking = verifier_.ranking();
    exchange.gain =
        ranking.objective == cost::Objective::size
            ? (review.earlier_best.cost.instructions + 1.0) / (candidate.cost.instructions + 1.0)
            : ranking.speedup(candidate.cost) / ranking.speedup(review.earlier_best.cost);
  }

  [[nodiscard]] size_t length_of_exchanges() const {
    size_t length = 0;
    for (const Exchange& exchange : exchanges_)
      length += exchange.answer.size() + exchange.feedback.size();
    return length;
  }

  Opening opening_;
  PromptKind kind_;
  Archive& archive_;
  search::Verifier& verifier_;
  const std::atomic<bool>& is_over_;
  std::vector<x86::Symbol> symbols_;
  std::deque<Exchange> exchanges_;
  std::optional<x86::Program> unproved_;  ///< The last program, if an invariant may help it.
  unsigned rounds_ = 0;
  unsigned failures_ = 0;
};

class LlmProposer final : public search::AsyncProposer {
 public:
  LlmProposer(Chat& chat, Bandit& bandit, Background background, unsigned conversations)
      : chat_(chat),
        bandit_(bandit),
        background_(std::move(background)),
        conversations_(std::max(conversations, 1U)) {}

  [[nodiscard]] unsigned threads() const override { return conversations_.size(); }

  bool propose(search::Verifier& verifier, unsigned thread,
               const std::atomic<bool>& is_over) override {
    std::optional<Conversation>& conversation = conversations_.at(thread);
    if (conversation && !conversation->is_over()) {
      bandit_.pull(conversation->kind().name);
    } else {
      Opening opening(verifier, background_, chat_.prompt_tokens());
      const PromptKind kind = choose_kind(opening.allows_c);
      conversation.emplace(std::move(opening), kind, archive_, verifier, is_over);
    }
    const std::optional<Reply> reply = chat_.ask(conversation->request(), is_over);
    if (is_over) return false;
    if (!reply) {
      const bool must_shorten = chat_.prompt_tokens() < conversation->prompt_tokens();
      conversation.reset();
      return must_shorten;
    }
    const Exchange exchange = conversation->add_reply(*reply);
    if (exchange.gain > 0) bandit_.reward(conversation->kind().name, exchange.gain);
    idle_replies_ = exchange.is_idle ? idle_replies_ + 1 : 0;
    return idle_replies_ < kMostIdleReplies;
  }

 private:
  PromptKind choose_kind(bool allows_c) {
    std::vector<std::string_view> names;
    std::ranges::transform(kPromptKinds, std::back_inserter(names), &PromptKind::name);
    PromptKind kind = kPromptKinds.at(bandit_.choose(names));
    if (!allows_c) kind.language = Language::assembly;
    return kind;
  }

  Chat& chat_;
  Bandit& bandit_;
  Background background_;
  Archive archive_;
  std::vector<std::optional<Conversation>> conversations_;  ///< One for each thread.
  std::atomic<unsigned> idle_replies_ = 0;
};

}  // namespace

std::unique_ptr<search::AsyncProposer> make_proposer(Chat& chat, Bandit& bandit,
                                                     Background background,
                                                     unsigned conversations) {
  return std::make_unique<LlmProposer>(chat, bandit, std::move(background), conversations);
}

Request first_request(search::Verifier& verifier, const Background& background,
                      uint64_t prompt_tokens) {
  Opening opening(verifier, background, prompt_tokens);
  PromptKind kind = kPromptKinds[0];
  if (!opening.allows_c) kind.language = Language::assembly;
  opening.request.messages.push_back(
      {Message::Role::user, first_message(kind, {}, {}, verifier, opening.room / 2)});
  return opening.request;
}

}  // namespace supo::llm
