#include "search/calibration.hpp"

#include <algorithm>
#include <set>

namespace supo::search {
namespace {

std::set<x86::Mnemonic> mnemonics_of(const Rewrite& lines) {
  std::set<x86::Mnemonic> mnemonics;
  for (const Line& line : lines) {
    if (line.is_plain()) mnemonics.insert(line.form().mnemonic);
  }
  return mnemonics;
}

}  // namespace

std::atomic<float>& Calibration::scale_of(const Lineage& lineage) const {
  if (!lineage) return target_scale_;
  const bool is_untimed_synthesis =
      lineage->provenance.kind == Provenance::Kind::synthesis && !lineage->is_timed;
  return is_untimed_synthesis ? synthesis_scale_ : lineage->scale;
}

float Calibration::expected(float score, const Lineage& lineage) const {
  return score * scale_of(lineage);
}

void Calibration::blame(const ScoredRewrite& rewrite, float measured, const Rewrite& best,
                        float best_time) {
  constexpr float kClearlySlower = 1.15F;
  constexpr float kLargestPenalty = 3;
  constexpr float kLargestStep = 1.1F;
  const float promised = expected(rewrite.score, rewrite.lineage);
  if (promised >= best_time) return;
  std::set<x86::Mnemonic> suspects = mnemonics_of(rewrite.lines);
  for (const x86::Mnemonic mnemonic : mnemonics_of(best)) suspects.erase(mnemonic);
  if (measured < kClearlySlower * best_time) suspects.clear();
  for (const x86::Mnemonic suspect : suspects) {
    const float share = (measured / promised - 1) / static_cast<float>(suspects.size());
    penalties_[suspect] = std::min(penalties_[suspect] + share, kLargestPenalty);
  }
  std::atomic<float>& scale = scale_of(rewrite.lineage);
  if (suspects.size() != 1) scale = scale * std::min(best_time / promised, kLargestStep);
}

void Calibration::forgive(const Rewrite& rewrite) {
  for (const x86::Mnemonic mnemonic : mnemonics_of(rewrite)) penalties_[mnemonic] = 0;
}

}  // namespace supo::search
