// Goals whose bytes exist elsewhere: in memory, in an input, or in other values. Those are loaded
// or packed as suits them, and then shuffled.
#include <algorithm>

#include "dag/execute.hpp"
#include "passes/vector/rules.hpp"

namespace supo::passes {
namespace {

using dag::Bit;
using dag::Place;
using Wanted = std::vector<std::optional<Bit>>;

constexpr size_t kMostShapes = 4;
constexpr size_t kMostScalars = 8;

/// How the values that the bytes come from are put in vectors.
enum class Packing : uint8_t { together, by_shape, by_shape_in_place, scalars };

class Gatherer {
 public:
  /// With `width`, the values are packed at that width, and not at the least that has the bytes.
  Gatherer(Packer& packer, const Wanted& wanted, unsigned width = 0)
      : packer_(packer),
        loads_(packer.analysis.loads),
        wanted_(wanted),
        width_(width),
        bytes_(wanted.size()) {}

  const Step* run(Packing packing) && {
    Bytes constants(wanted_.size());
    std::vector<size_t> loaded;
    std::map<std::pair<unsigned, uint64_t>, std::vector<size_t>> groups;
    for (size_t i = 0; i < wanted_.size(); ++i) {
      if (!wanted_[i]) continue;
      const auto [source, index] = at(i);
      if (source == nullptr) {
        bytes_[i] = Byte::zero();
        constants[i] = static_cast<uint8_t>(index);
      } else if (const Step* const input = packer_.steps.entry_vector(source)) {
        bytes_[i] = {input, (dag::Input::of(source).value_or(dag::Input()).low + index) / 8};
      } else if (loads_.place_of(source) != nullptr) {
        loaded.push_back(i);
      } else {
        const uint64_t shape = packing == Packing::together ? 0 : packer_.analysis.shape(source, 2);
        groups[{width_of(source),
                packing == Packing::scalars || source->is_variable() ? source->id + 1 : shape}]
            .push_back(i);
      }
    }
    if (groups.size() > (packing == Packing::scalars ? kMostScalars : kMostShapes)) return nullptr;
    for (const auto& [key, positions] : groups) {
      if (!pack(positions, key.first, packing)) return nullptr;
    }
    const Step* const moved = with_loads(loaded);
    if (std::ranges::count(constants, 0) == std::ssize(constants)) return moved;
    const Step* const rest = packer_.steps.constant(constants);
    return packer_.steps.logic("or", rest->reg.bits, moved, rest);
  }

 private:
  [[nodiscard]] Bit at(size_t position) const { return wanted_[position].value_or(Bit()); }
  [[nodiscard]] Place place_at(size_t position) const {
    return *loads_.place_of(at(position).source) + at(position).index / 8;
  }

  [[nodiscard]] unsigned width_of(Value source) const {
    unsigned width = std::max(width_, 8U);
    for (const std::optional<Bit>& byte : wanted_) {
      if (byte && byte->source == source) width = std::max(width, std::bit_ceil(byte->index + 8));
    }
    return width;
  }

  bool pack(const std::vector<size_t>& positions, unsigned width, Packing packing) {
    std::vector<Value> values;
    for (const size_t i : positions) {
      if (std::ranges::count(values, at(i).source) != 0) continue;
      if (packing == Packing::by_shape_in_place)
        values.resize(std::max(values.size(), i / (width / 8)));
      values.push_back(at(i).source);
    }
    const size_t lanes = packer_.widest / width;
    for (size_t first = 0; first < values.size(); first += lanes) {
      const std::span<const Value> part =
          std::span(values).subspan(first, std::min(lanes, values.size() - first));
      const Step* const step =
          retained_(packing == Packing::scalars || (part[0] != nullptr && part[0]->is_variable())
                        ? packer_.steps.from_scalar(part[0], width)
                        : packer_.build({width, {part.begin(), part.end()}}));
      if (step == nullptr) return false;
      for (const size_t i : positions) {
        const auto lane =
            static_cast<unsigned>(std::ranges::find(part, at(i).source) - part.begin());
        if (lane < part.size()) bytes_[i] = {step, (lane * width + at(i).index) / 8};
      }
    }
    return true;
  }

  /// The greatest load of at most `size` bytes that may be made, and has the byte at `place`.
  std::pair<Place, const Step*> load_from(Place place, unsigned size) {
    for (; size >= 4; size /= 2) {
      for (int64_t back = 0; back < size; ++back) {
        if (loads_.are_allowed(place + -back, size))
          return {place + -back, packer_.steps.load(place + -back, size)};
      }
    }
    const unsigned bits = loads_.are_allowed(place, 2) ? 16 : 8;
    return {place, packer_.steps.from_scalar(loads_.at(place, bits), bits)};
  }

  bool cover(std::vector<size_t> positions, unsigned size, ByteMap& bytes) {
    std::ranges::sort(positions, {}, [&](size_t i) { return place_at(i); });
    std::pair<Place, const Step*> last{};
    int64_t end = 0;
    for (const size_t i : positions) {
      const Place place = place_at(i);
      if (last.first.base != place.base || place.offset >= end) {
        last = load_from(place, size);
        if (last.second == nullptr) return false;
        end = last.first.offset + (last.second->kind == Step::Kind::load ? last.second->size
                                   : loads_.are_allowed(place, 2)        ? 2
                                                                         : 1);
      }
      bytes[i] = {last.second, static_cast<unsigned>(place.offset - last.first.offset)};
    }
    return true;
  }

  /// Tries loads of each size, for all the bytes together, and for each 16 of them apart.
  const Step* with_loads(const std::vector<size_t>& positions) {
    if (positions.empty()) return packer_.shuffler.solve(bytes_);
    const Step* best = nullptr;
    size_t fewest = kMostScalars;
    for (unsigned size = packer_.widest / 8; size >= 4; size /= 2) {
      for (const size_t group : {size_t{64}, size_t{16}}) {
        if (group == 16 && (size > 16 || bytes_.size() <= 16)) continue;
        ByteMap bytes = bytes_;
        std::map<size_t, std::vector<size_t>> groups;
        for (const size_t i : positions) groups[i / group].push_back(i);
        std::set<const Step*> sources;
        const bool is_covered = std::ranges::all_of(
            groups, [&](const auto& it) { return cover(it.second, size, bytes); });
        for (const size_t i : positions) sources.insert(bytes[i].step);
        if (!is_covered ||
            sources.size() > (best != nullptr ? std::max<size_t>(fewest, 2) : 2 * kMostScalars))
          continue;
        fewest = std::min(fewest, sources.size());
        best = Steps::cheaper(best, packer_.shuffler.solve(bytes));
      }
    }
    return best;
  }

  Packer& packer_;
  dag::Loads& loads_;
  const Wanted& wanted_;
  unsigned width_;
  ByteMap bytes_;
  Retained retained_;
};

/// The goal's bytes, as bytes of its own lanes.
Wanted own_bytes(const Pack& goal) {
  Wanted wanted;
  for (const Value lane : goal.lanes) {
    for (unsigned low = 0; low < goal.width; low += 8) {
      wanted.emplace_back();
      if (lane == nullptr) continue;
      wanted.back() = lane->is_constant()
                          ? Bit{nullptr, static_cast<uint8_t>(lane->immediate >> low)}
                      : low < lane->bits ? Bit{lane, low}
                                         : Bit();
    }
  }
  return wanted;
}

/// Eight bits as a byte of their source, in which the bits that are known to be zero may lie.
std::optional<Bit> as_byte(dag::Analysis& analysis, std::span<const Bit> bits) {
  const auto first = std::ranges::find_if(bits, &Bit::source);
  if (first == bits.end()) {
    Bit constant;
    for (unsigned i = 0; i < 8; ++i) constant.index |= bits[i].index << i;
    return constant;
  }
  const unsigned start = first->index - static_cast<unsigned>(first - bits.begin());
  const bool is_whole =
      start % 8 == 0 && start < 64 && first->source->bits > 1 &&
      std::ranges::equal(bits, std::span(analysis.bit_sources.of(first->source)).subspan(start, 8));
  return is_whole ? std::optional(Bit{first->source, start}) : std::nullopt;
}

}  // namespace

const Step* gather(Packer& packer, const Wanted& bytes) {
  const Step* const step = Gatherer(packer, bytes).run(Packing::together);
  return step != nullptr ? step : Gatherer(packer, bytes).run(Packing::by_shape);
}

const Step* by_bytes(Packer& packer, const Pack& goal) {
  Wanted wanted;
  bool moves = goal.all_of([](Value lane) { return lane->args.empty(); });
  for (const Value lane : goal.lanes) {
    for (unsigned low = 0; low < goal.width; low += 8) {
      wanted.emplace_back();
      if (lane == nullptr) continue;
      const std::optional<Bit> byte =
          as_byte(packer.analysis, std::span(packer.analysis.bit_sources.of(lane)).subspan(low, 8));
      if (!byte) return nullptr;
      wanted.back() = byte;
      moves |= byte->source != nullptr ? byte->source != lane && !lane->is_variable()
                                       : lane->is_constant();
    }
  }
  return moves ? gather(packer, wanted) : nullptr;
}

const Step* by_shapes(Packer& packer, const Pack& goal) {
  const uint64_t shape = packer.analysis.shape(goal.tallest(packer.analysis), 2);
  if (goal.all_of([&](Value lane) { return packer.analysis.shape(lane, 2) == shape; }))
    return nullptr;
  const Wanted wanted = own_bytes(goal);
  const Step* const compact = Gatherer(packer, wanted, goal.width).run(Packing::by_shape);
  return Steps::cheaper(compact,
                        Gatherer(packer, wanted, goal.width).run(Packing::by_shape_in_place));
}

const Step* by_scalars(Packer& packer, const Pack& goal) {
  return Gatherer(packer, own_bytes(goal), goal.width).run(Packing::scalars);
}

const Step* by_truncation(Packer& packer, const Pack& goal) {
  if (goal.width == 64 || goal.all_of([](Value lane) { return lane->is_variable(); }))
    return nullptr;
  return Gatherer(packer, own_bytes(goal), 2 * goal.width).run(Packing::together);
}

}  // namespace supo::passes
