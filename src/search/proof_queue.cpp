#include "search/proof_queue.hpp"

#include <algorithm>

#include "support/hash.hpp"

namespace supo::search {
namespace {

constexpr size_t kMostFinalists = 5;
constexpr size_t kMostSeedsKept = 10;
constexpr float kFinalistMargin = 1.2F;
constexpr size_t kMostWaiting = 24;
constexpr size_t kMostSeen = 1 << 16;

uint64_t identity_of(const Rewrite& lines) {
  uint64_t identity = 0;
  for (const Line& line : lines) {
    const x86::Instruction& instruction = line.instruction;
    identity = mix(identity + hash(instruction) + (instruction.zeroing ? 4 : 0) +
                   instruction.address.shift);
    if (line.has_constant()) identity = hash_bytes(line.constant, identity);
  }
  return identity;
}

void insert_by_score(std::vector<ProofQueue::Entry>& entries, ProofQueue::Entry entry) {
  const auto place = std::ranges::upper_bound(entries, entry.score, {}, &ScoredRewrite::score);
  entries.insert(place, std::move(entry));
}

}  // namespace

/// Runners-up are kept for the timer, which may know better than the estimate. So is every seed
/// that promises a gain and has not been timed, since seeds differ in ways that the estimate may
/// misjudge.
bool ProofQueue::is_wanted(const Entry& entry) const {
  if (entry.score < best_score()) return true;
  if (entry.is_seed && entry.attempts == 0 && !entry.candidate.cost.timing)
    return entry.score < target_score_;
  if (is_closed_ || entry.attempts > 0 || options_.objective == cost::Objective::size) return false;
  const float bar = proved_.size() < kMostFinalists
                        ? target_score_
                        : std::min(proved_[kMostFinalists - 1].score, target_score_);
  return entry.score < std::min(bar, best_score() * kFinalistMargin) &&
         std::ranges::count(proved_, entry.mnemonics, &Entry::mnemonics) == 0;
}

bool ProofQueue::push(Entry entry) {
  entry.mnemonics = mnemonic_hash(entry.lines);
  entry.is_seed &= options_.objective != cost::Objective::size;
  if (!is_wanted(entry)) return false;
  if (!entry.has_lines) {
    insert_by_score(waiting_, std::move(entry));
    return true;
  }
  if (seen_.size() >= kMostSeen) seen_.clear();
  if (!seen_.insert(identity_of(entry.lines)).second) return true;
  const auto similar = std::ranges::find(waiting_, entry.mnemonics, &Entry::mnemonics);
  if (similar != waiting_.end() && !options_.accept.bounded && !similar->is_seed) {
    if (similar->score <= entry.score) return true;
    entry.attempts = similar->attempts;
    waiting_.erase(similar);
  }
  insert_by_score(waiting_, std::move(entry));
  if (waiting_.size() > kMostWaiting) waiting_.pop_back();
  return true;
}

/// It alternates between the cheapest of all and the cheapest of those tried least, so that neither
/// a hard proof nor a stream of easy ones holds up the other. But each seed that may still win gets
/// its first attempt before any gets another.
std::optional<ProofQueue::Entry> ProofQueue::pop() {
  std::erase_if(waiting_, [&](const Entry& entry) { return !is_wanted(entry); });
  if (waiting_.empty()) return std::nullopt;
  auto next =
      retries_next_ ? waiting_.begin() : std::ranges::min_element(waiting_, {}, &Entry::attempts);
  const auto untried = std::ranges::find_if(waiting_, [&](const Entry& it) {
    return it.is_seed && it.attempts == 0 && it.score < best_score();
  });
  if (untried != waiting_.end() && (next->attempts > 0 || !retries_next_)) next = untried;
  retries_next_ = !retries_next_;
  Entry entry = std::move(*next);
  waiting_.erase(next);
  return entry;
}

void ProofQueue::put_back(Entry entry) { insert_by_score(waiting_, std::move(entry)); }

void ProofQueue::keep(Entry entry) {
  entry.mnemonics = mnemonic_hash(entry.lines);
  const auto is_similar = [&](const Entry& old) {
    return old.mnemonics == entry.mnemonics && !old.is_seed;
  };
  const auto similar = std::ranges::find_if(proved_, is_similar);
  if (similar != proved_.end() && !entry.is_seed && similar->score < entry.score) return;
  std::erase_if(proved_, is_similar);
  insert_by_score(proved_, std::move(entry));
  const float bar = proved_.front().score * kFinalistMargin;
  size_t rank = 0;
  size_t seeds = 0;
  std::erase_if(proved_, [&](const Entry& old) {
    return old.is_seed ? ++seeds > kMostSeedsKept : ++rank > kMostFinalists || old.score > bar;
  });
}

void ProofQueue::rescore(const Calibration& calibration) {
  for (Entry& entry : waiting_) entry.score = calibration.expected(entry.estimate, entry.lineage);
  std::ranges::stable_sort(waiting_, {}, &Entry::score);
}

std::optional<ScoredRewrite> ProofQueue::most_promising() const {
  const auto untried = std::ranges::find_if(
      waiting_, [](const Entry& it) { return it.attempts == 0 && it.has_lines; });
  if (untried != waiting_.end() && untried->score < best_score()) return *untried;
  const auto best = std::ranges::find_if(proved_, &Entry::has_lines);
  if (best == proved_.end() || best->score > target_score_) return std::nullopt;
  return *best;
}

}  // namespace supo::search
