// Goals that only move bits. They are cut into runs, each of which comes from neighbouring bits of
// a few bytes. A shuffle brings those bytes near their place, and a shift and a mask do the rest:
//
//   {a >> 4, a & 15}  =  ({a, any} >> 4 & 0x000f) | ({a, any} << 8 & 0x0f00)
#include <algorithm>

#include "passes/vector/rules.hpp"

namespace supo::passes {
namespace {

using dag::Bit;
using Wanted = std::vector<std::optional<Bit>>;

constexpr size_t kMostRuns = 4;

struct Run {
  unsigned place = 0;  ///< Of its first bit, in its lane.
  unsigned length = 0;
  unsigned start = 0;  ///< The first bit's position in bytes[0].
  std::vector<Bit> bytes;
};

/// The runs of one lane. `ones` gets its constant bits.
std::vector<Run> runs_in(std::span<const Bit> bits, uint64_t& ones) {
  std::vector<Run> runs;
  for (unsigned i = 0; i < bits.size(); ++i) {
    const auto [source, index] = bits[i];
    if (source == nullptr) {
      ones |= uint64_t{index} << i;
      continue;
    }
    const bool goes_on =
        i > 0 && bits[i - 1].source != nullptr &&
        (index % 8 == 0 ? bits[i - 1].index % 8 == 7 : bits[i - 1] == Bit{source, index - 1});
    if (!goes_on) runs.push_back({i, 0, index % 8});
    if (!goes_on || index % 8 == 0) runs.back().bytes.push_back({source, index / 8 * 8});
    ++runs.back().length;
  }
  return runs;
}

class FieldMover {
 public:
  FieldMover(Packer& packer, const std::vector<Bit>& bits, unsigned width)
      : packer_(packer),
        steps_(packer.steps),
        width_(width),
        bits_(static_cast<unsigned>(bits.size())),
        ones_(bits_ / width) {
    for (unsigned lane = 0; lane < ones_.size(); ++lane)
      lanes_.push_back(runs_in(std::span(bits).subspan(size_t{lane} * width, width), ones_[lane]));
  }

  const Step* by_shifts() {
    const size_t count = std::ranges::max(lanes_, {}, &std::vector<Run>::size).size();
    if (count > kMostRuns) return nullptr;
    Retained retained;
    const Step* all = nullptr;
    for (size_t k = 0; k < count; ++k) {
      const Step* const one = retained(Steps::cheaper(shifted(k, true), shifted(k, false)));
      if (one == nullptr) return nullptr;
      all = k == 0 ? one : steps_.logic("or", bits_, all, one);
    }
    return with_ones(all);
  }

  /// vpmultishiftqb takes any eight bits of a quadword for each of its bytes.
  const Step* by_multishift() {
    Wanted wanted(lanes_.size());
    Bytes offsets(lanes_.size());
    Bytes kept(lanes_.size());
    for (size_t first = 0; first < lanes_.size(); first += 8) {
      std::vector<Bit> word;
      for (const size_t span : {2, 1}) {
        for (size_t i = first; i < first + 8; ++i) {
          if (lanes_[i].size() > 1) return nullptr;
          if (lanes_[i].empty() || lanes_[i][0].bytes.size() != span) continue;
          const Run& run = lanes_[i][0];
          auto position =
              static_cast<size_t>(std::ranges::search(word, run.bytes).begin() - word.begin());
          if (position == word.size() && !word.empty() && word.back() == run.bytes[0])
            word.pop_back();
          if (position >= word.size()) {
            position = word.size();
            word.insert(word.end(), run.bytes.begin(), run.bytes.end());
          }
          offsets[i] = (8 * position + run.start - run.place) % 64;
          kept[i] = static_cast<uint8_t>(low_bits(run.length) << run.place);
        }
      }
      if (word.size() > 8) return nullptr;
      std::ranges::copy(word, wanted.begin() + static_cast<ptrdiff_t>(first));
    }
    const Step* const control = steps_.constant(offsets);
    if (steps_.op("vpmultishiftqb", bits_, {control, control}) == nullptr) return nullptr;
    const Step* const moved =
        steps_.op("vpmultishiftqb", bits_, {control, gather(packer_, wanted)});
    return with_ones(steps_.logic("and", bits_, moved, steps_.constant(kept)));
  }

 private:
  const Step* with_ones(const Step* step) {
    if (std::ranges::count(ones_, 0) == std::ssize(ones_)) return step;
    return steps_.logic("or", bits_, step, steps_.constant(width_, ones_));
  }

  /// Run `k` of each lane.
  const Step* shifted(size_t k, bool goes_left) {
    Wanted wanted(bits_ / 8);
    std::vector<std::optional<unsigned>> counts(lanes_.size());
    std::vector<uint64_t> kept(lanes_.size());
    for (size_t lane = 0; lane < lanes_.size(); ++lane) {
      if (k >= lanes_[lane].size()) continue;
      const auto& [place, length, start, bytes] = lanes_[lane][k];
      // A high product cannot shift by nothing.
      const unsigned least = place + (width_ == 16 ? 1 : 0);
      const unsigned from =
          goes_left || start >= least ? start : start + align_up(least - start, 8);
      if (from + length > width_ || (goes_left && from > place)) return nullptr;
      std::ranges::copy(bytes, wanted.begin() + static_cast<ptrdiff_t>((lane * width_ + from) / 8));
      counts[lane] = goes_left ? place - from : from - place;
      kept[lane] = low_bits(length) << place;
    }
    return steps_.logic("and", bits_, shift(gather(packer_, wanted), counts, goes_left),
                        steps_.constant(width_, kept));
  }

  const Step* shift(const Step* source, const std::vector<std::optional<unsigned>>& counts,
                    bool goes_left) {
    const std::string name = goes_left ? "vpsll" : "vpsrl";
    const unsigned most = std::ranges::max(counts).value_or(0);
    std::vector<uint64_t> each;
    std::vector<uint64_t> factors;
    for (const std::optional<unsigned>& count : counts) {
      each.push_back(count.value_or(most));
      factors.push_back(uint64_t{1} << (goes_left ? each.back() : (16 - each.back()) % 16));
    }
    if (std::ranges::count(each, most) == std::ssize(each))
      return most == 0 ? source : steps_.op(sized(name, width_), bits_, {source}, most);
    const Step* const variable =
        steps_.op(sized(name + "v", width_), bits_, {source, steps_.constant(width_, each)});
    if (variable != nullptr || width_ != 16) return variable;
    return steps_.op(goes_left ? "vpmullw" : "vpmulhuw", bits_,
                     {source, steps_.constant(16, factors)});
  }

  Packer& packer_;
  Steps& steps_;
  unsigned width_;
  unsigned bits_;
  std::vector<uint64_t> ones_;
  std::vector<std::vector<Run>> lanes_;
};

}  // namespace

const Step* by_fields(Packer& packer, const Pack& goal) {
  std::vector<Bit> bits;
  bool moves = false;
  for (const Value lane : goal.lanes) {
    for (unsigned i = 0; i < goal.width; ++i) {
      const Bit bit =
          bits.emplace_back(lane != nullptr ? packer.analysis.bit_sources.of(lane)[i] : Bit());
      if (bit.source != nullptr &&
          ((bit.source == lane && !lane->is_variable()) || bit.source->bits == 1))
        return nullptr;
      moves |= bit.source != nullptr && (bit.index - i) % 8 != 0;
    }
  }
  const Step* best = moves ? FieldMover(packer, bits, 8).by_multishift() : nullptr;
  for (unsigned width = 16; moves && width <= std::max(goal.width, 32U); width *= 2)
    best = Steps::cheaper(best, FieldMover(packer, bits, width).by_shifts());
  return best;
}

}  // namespace supo::passes
