// A function of a few bits, whether the code looks it up or computes it, is tabulated and looked up
// by a permute. A table too long for one takes a chain of byte shuffles, each of which corrects the
// indices from its own sixteen up. A function of a whole byte is split into one of each half, or is
// an affine map over GF(2), which vgf2p8affineqb computes.
#include <algorithm>

#include "passes/vector/rules.hpp"

namespace supo::passes {
namespace {

using Table = std::vector<uint64_t>;

constexpr Int128 kMostEntries = 256;
constexpr size_t kLeastOperations = 2;

/// The value's small cones, and the one that reaches its variables.
std::vector<dag::Cone> cones_of(dag::Analysis& analysis, Value value) {
  constexpr unsigned kTallest = 40;
  std::vector<dag::Cone> cones = analysis.cones.of(value);
  if (!value->args.empty() && analysis.height(value) <= kTallest)
    cones.emplace_back(analysis.graph, std::span(&value, 1));
  std::erase_if(cones, [](const dag::Cone& cone) { return cone.leaves().size() != 1; });
  return cones;
}

/// Empty if the cone is not a function of one small number, or is not worth a table.
Table tabulate(dag::Analysis& analysis, const dag::Cone& cone, unsigned width) {
  const auto operations = std::ranges::count_if(
      cone.inner(), [](Value node) { return !node->is_constant() && !node->is_resize(); });
  const bool looks_up =
      std::ranges::count(cone.inner(), dag::Node::Kind::lookup, &dag::Node::kind) != 0;
  const Int128 last = analysis.ranges.of(cone.leaves()[0]).as_unsigned.high;
  if (last >= kMostEntries || last < 2 ||
      (!looks_up && static_cast<size_t>(operations) < kLeastOperations)) {
    return {};
  }
  Table table;
  for (uint64_t index = 0; index <= last; ++index)
    table.push_back(cone({&index, 1}) & low_bits(width));
  return table;
}

const Step* table_from(Packer& packer, const Permute& permute, const Table& table, size_t first) {
  Table lanes(permute.bits / 8 / permute.element);
  for (size_t i = 0; i < lanes.size(); ++i)
    lanes[i] = table[(first + i % permute.reach()) % table.size()];
  return packer.steps.constant(8 * permute.element, lanes);
}

/// A permute that ignores the high bits of its indices needs no mask before it.
const Step* without_mask(const Step* indices, unsigned width, size_t entries) {
  if (!indices->name.starts_with("vpand") || indices->name.starts_with("vpandn")) return indices;
  const Bytes& mask = indices->operands[1].step->bytes;
  for (size_t i = 0; i < mask.size(); i += width / 8) {
    if ((mask[i] & (entries - 1)) != entries - 1) return indices;
  }
  return mask.empty() ? indices : indices->operands[0].step;
}

const Step* in_parts(Packer& packer, const Permute& permute, const Table& table,
                     const Step* indices) {
  Table differences = table;
  for (size_t i = permute.reach(); i < table.size(); ++i)
    differences[i] ^= table[i - permute.reach()];
  const Step* all = nullptr;
  for (size_t first = 0; first < table.size(); first += permute.reach()) {
    const Step* const part = table_from(packer, permute, differences, first);
    const Step* const found = packer.shuffler.apply(permute, indices, {&part, 1});
    all = first == 0 ? found : packer.steps.logic("xor", permute.bits, all, found);
    indices = packer.steps.op("vpsubb", permute.bits,
                              {indices, packer.steps.splat(permute.bits, 8, permute.reach())});
  }
  return all;
}

/// Null unless the table is affine, and the processor can apply it.
const Step* as_affine_map(Packer& packer, const Table& table, const Step* bytes, unsigned bits) {
  uint64_t matrix = 0;
  for (unsigned i = 1; i < table.size(); ++i) {
    const unsigned lowest = i & -i;
    if (table[i] != (table[lowest] ^ table[i - lowest] ^ table[0])) return nullptr;
    for_each_bit(i == lowest ? table[i] ^ table[0] : 0,
                 [&](unsigned bit) { matrix |= uint64_t{i} << (8 * (7 - bit)); });
  }
  return packer.steps.op("vgf2p8affineqb", bits, {bytes, packer.steps.splat(bits, 64, matrix)},
                         static_cast<int64_t>(table[0]));
}

const Step* look_up(Packer& packer, Table table, const Pack& index);

/// table[x] as low[x & 15] combined with high[x >> 4].
const Step* by_nibbles(Packer& packer, const Table& table, const Pack& index) {
  dag::Graph& graph = packer.analysis.graph;
  for (const bool adds : {true, false}) {
    const auto less_first = [&](uint64_t it) {
      return (adds ? it - table[0] : it ^ table[0]) & 255;
    };
    const Table low(table.begin(), table.begin() + 16);
    Table high;
    bool splits = true;
    for (size_t i = 0; i < table.size(); ++i) {
      if (i % 16 == 0) high.push_back(less_first(table[i]));
      splits &= table[i] == ((adds ? low[i % 16] + high.back() : low[i % 16] ^ high.back()) & 255);
    }
    if (!splits) continue;
    const auto half = [&](Op op, uint64_t by) {
      return index.map([&](Value lane) { return graph.apply(op, graph.resize(lane, 8), by); });
    };
    const Step* const a = look_up(packer, low, half(Op::bit_and, 15));
    const Step* const b = look_up(packer, high, half(Op::shift_right, 4));
    return adds ? packer.steps.op("vpaddb", index.bits(), {a, b})
                : packer.steps.logic("xor", index.bits(), a, b);
  }
  return nullptr;
}

const Step* look_up(Packer& packer, Table table, const Pack& index) {
  const Step* const indices = packer.build(index);
  if (indices == nullptr) return nullptr;
  const Step* best = nullptr;
  if (index.width == 8 && table.size() > 16)
    best = Steps::cheaper(as_affine_map(packer, table, indices, index.bits()),
                          by_nibbles(packer, table, index));
  table.resize(std::bit_ceil(table.size()));
  for (const Permute& permute : packer.library.shuffles.permutes) {
    if (8 * permute.element != index.width || permute.bits < index.bits() ||
        permute.bits > packer.widest)
      continue;
    if (table.size() <= permute.reach()) {
      const std::array tables{table_from(packer, permute, table, 0),
                              table_from(packer, permute, table, permute.reach() / 2)};
      const Step* const control =
          permute.can_zero ? indices : without_mask(indices, index.width, table.size());
      best = Steps::cheaper(best, packer.shuffler.apply(permute, control, tables));
    } else if (permute.can_zero && table.size() <= 128) {
      best = Steps::cheaper(best, in_parts(packer, permute, table, indices));
    }
  }
  return best;
}

}  // namespace

const Step* by_table(Packer& packer, const Pack& goal) {
  dag::Analysis& analysis = packer.analysis;
  const Step* best = nullptr;
  std::set<Table> tried;
  for (const dag::Cone& model : cones_of(analysis, goal.tallest(analysis))) {
    const Table table = tabulate(analysis, model, goal.width);
    if (table.empty() || !tried.insert(table).second) continue;
    bool is_shared = true;
    const Pack index = goal.map([&](Value lane) -> Value {
      for (const dag::Cone& cone :
           is_shared ? cones_of(analysis, lane) : std::vector<dag::Cone>()) {
        const Table own = tabulate(analysis, cone, goal.width);
        if (!own.empty() && std::ranges::mismatch(own, table).in1 == own.end())
          return cone.leaves()[0];
      }
      is_shared = false;
      return nullptr;
    });
    if (is_shared) best = Steps::cheaper(best, look_up(packer, table, index));
  }
  return best;
}

}  // namespace supo::passes
