#include "passes/vector/sorts.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace supo::passes {
namespace {

const Step* extreme(Packer& packer, const Sort& sort, std::string_view which, unsigned bits,
                    const Step* a, const Step* b) {
  return packer.steps.op(
      sized(std::string(which) + (sort.is_signed ? "s" : "u"), sort.inputs[0]->bits), bits, {a, b});
}

std::vector<Lane> lanes_of(const Step* vector, size_t count) {
  std::vector<Lane> lanes;
  for (int i = 0; vector != nullptr && std::cmp_less(i, count); ++i) lanes.push_back({vector, i});
  return lanes;
}

}  // namespace

std::vector<Lane> sort_by_layers(Packer& packer, const Sort& sort) {
  const Pack inputs{sort.inputs[0]->bits, sort.inputs};
  const size_t count = sort.inputs.size();
  const Step* vector = packer.build_leniently(inputs);
  for (const Layer& layer : sorting_network(count)) {
    std::vector<int> partners(count);
    std::iota(partners.begin(), partners.end(), 0);
    for (const auto& [i, j] : layer) std::swap(partners[i], partners[j]);
    const Step* const other = packer.reorder(vector, inputs.width, partners);
    const Step* const least = extreme(packer, sort, "vpmin", inputs.bits(), vector, other);
    const Step* const most = extreme(packer, sort, "vpmax", inputs.bits(), vector, other);
    if (least == nullptr || most == nullptr) return {};
    ByteMap bytes;
    for (unsigned i = 0; i < count * inputs.width / 8; ++i) {
      const unsigned lane = 8 * i / inputs.width;
      bytes.push_back({std::cmp_less(partners[lane], lane) ? most : least, i});
    }
    vector = packer.shuffler.solve(bytes);
  }
  return lanes_of(vector, count);
}

std::vector<Lane> sort_by_insertion(Packer& packer, const Sort& sort) {
  const unsigned width = sort.inputs[0]->bits;
  const unsigned bits = Pack{width, sort.inputs}.bits();
  const uint64_t least = sort.is_signed ? uint64_t{1} << (width - 1) : 0;
  const Step* const floor = packer.steps.splat(bits, width, least);
  const Step* vector = packer.steps.splat(bits, width, least - 1);
  for (const Value input : sort.inputs) {
    ByteMap bytes;
    for (unsigned i = 0; i < sort.inputs.size() * width / 8; ++i)
      bytes.push_back(i < width / 8 ? Byte{floor, (bits - width) / 8 + i}
                                    : Byte{vector, i - width / 8});
    const Step* const next = packer.build({width, std::vector(bits / width, input)});
    vector = extreme(packer, sort, "vpmin", bits, vector,
                     extreme(packer, sort, "vpmax", bits, packer.shuffler.solve(bytes), next));
    if (vector == nullptr) return {};
  }
  return lanes_of(vector, sort.inputs.size());
}

std::vector<Lane> sort_in_lowest_lanes(Packer& packer, const Sort& sort) {
  std::vector<Lane> lanes;
  for (const Value input : sort.inputs) lanes.push_back({packer.build({input->bits, {input}})});
  for (const Layer& layer : sorting_network(lanes.size())) {
    for (const auto& [i, j] : layer) {
      const Step* const least =
          extreme(packer, sort, "vpmin", 128, lanes[i].vector, lanes[j].vector);
      lanes[j].vector = extreme(packer, sort, "vpmax", 128, lanes[i].vector, lanes[j].vector);
      lanes[i].vector = least;
      if (least == nullptr) return {};
    }
  }
  return lanes;
}

}  // namespace supo::passes
