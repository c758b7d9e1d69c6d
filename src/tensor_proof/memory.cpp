#include "tensor_proof/memory.hpp"

#include <algorithm>
#include <cstring>

namespace supo::tensor_proof {
namespace {

constexpr int64_t kPageBytes = 4096;
/// rsp is 8 more than a multiple of 16 at the entry.
constexpr int64_t kEntryOffset = 8;
constexpr uint64_t kWidestAlignment = 64;

}  // namespace

void load_lanes(const Storage& storage, int64_t offset, unsigned bytes, Values& values,
                Lanes& lanes) {
  const Value& first = storage.at(offset);
  const unsigned usual =
      first.kind == Value::Kind::unknown || (first.steers() && bytes > 8) ? 32 : first.bits;
  const unsigned bits = std::min(bytes == 8 && !first.is_known() ? 64 : usual, 8 * bytes);
  lanes.clear();
  for (unsigned i = 0; i < bytes; i += bits / 8)
    lanes.push_back(storage.load(offset + i, bits, values));
}

void store_lanes(Storage& storage, int64_t offset, const Lanes& lanes, Values& values) {
  for (const Value& lane : lanes) {
    storage.store(offset, lane, values);
    offset += lane.bits / 8;
  }
}

Memory::Memory(const tensor::Spec& spec, const x86::Program& program, Lengths lengths,
               Values& values, Inputs& inputs, bool has_data)
    : notes_uses(spec.c && has_data),
      program_(program),
      lengths_(lengths),
      values_(values),
      inputs_(inputs),
      has_data_(has_data) {
  const auto add = [&](Region region, uint64_t alignment, int64_t least) {
    regions_.push_back(region);
    values.bounds.add_base(alignment, least);
  };
  const auto add_array = [&](const tensor::Array& array) {
    const int64_t size = size_of(array.type);
    add({&array, size * array.elements(lengths.in_model()),
         array.has_length() ? size * array.inner() : 0},
        static_cast<uint64_t>(size), kPageBytes);
  };
  argument_bytes_ = 8 * std::ranges::count(parameters_of(spec), tensor::Parameter::Place::stack,
                                           &tensor::Parameter::place);
  regions_.emplace_back();
  add({.start = kEntryOffset}, 16, kMostStackBytes);
  add({}, 1, kMostStackBytes);
  state = {Storage(), Storage(kEntryOffset + 8 + argument_bytes_), Storage()};
  for (const tensor::Result& result : spec.results) {
    add_array(result.array);
    state.emplace_back(has_data ? regions_.back().bytes : 0);
  }
  first_input_ = regions_.size();
  for (unsigned input = 0; input < spec.inputs.size(); ++input) {
    const tensor::Array& array = spec.inputs[input];
    const std::optional<size_t> result = spec.result_over(input);
    region_of_input_.push_back(result ? kFirstResult + *result : regions_.size());
    add_array(array);
    for (int64_t i = 0; result && has_data && i < array.elements(lengths.in_model()); ++i)
      state[kFirstResult + *result].store(i * size_of(array.type), inputs.element(input, i),
                                          values);
  }
  first_symbol_ = regions_.size();
  for (const x86::Symbol& symbol : program.symbols) {
    const bool is_constant = symbol.kind == x86::Symbol::Kind::constant;
    add({.bytes = is_constant ? std::ssize(symbol.bytes) : 0}, is_constant ? symbol.alignment : 1,
        0);
    if (symbol.kind == x86::Symbol::Kind::thread_base)
      canary_ = values.linear(
          64, {x86::abi::kCanaryOffset, 0, 0, 1, static_cast<BaseId>(regions_.size() - 1)});
  }
}

Value Memory::pointer(size_t region) {
  return values_.linear(
      64, {.constant = regions_[region].start, .per_base = 1, .base = static_cast<BaseId>(region)});
}

// Row m of an array starts at m * length. Just after that is its first block, and just before it is
// the tail of the row before.
std::optional<int64_t> Memory::place_in_model(const Region& region, const Linear& address) const {
  const int64_t block = region.row_bytes * lengths_.block;
  if (block == 0) {
    return address.per_blocks == 0 && address.per_block == 0 ? std::optional(address.constant)
                                                             : std::nullopt;
  }
  const int64_t tail = region.row_bytes * lengths_.tail;
  const int64_t row = address.per_blocks / block;
  if (address.per_blocks % block != 0 || row < 0 || row > region.array->outer())
    return std::nullopt;
  const Int128 place = Int128{address.constant} - row * (block + tail);
  const bool is_placed = address.per_block == 0
                             ? place >= -tail && place < block
                             : address.per_block == block && place >= block && place < 2 * block;
  if (!is_placed) return std::nullopt;
  return row * (2 * block + tail) + static_cast<int64_t>(place);
}

int64_t Memory::locate_in_stack(size_t region, const Linear& address, unsigned bytes) {
  const auto [current, limit] = stack_limit_;
  const int64_t offset = address.constant;
  const int64_t lowest = region == kStack && alignment_ != 0 ? aligned_from_ : limit;
  if (address.per_blocks != 0 || address.per_block != 0 || offset < lowest ||
      (region == current ? offset < limit : region == kAlignedStack) ||
      offset > state[region].end() - bytes)
    fail<Undecided>("it touches the stack outside its frame");
  state[region].reach(offset);
  deepest_.at(region) = std::min(deepest_.at(region), offset);
  return offset;
}

std::pair<size_t, int64_t> Memory::locate(const Value& address, unsigned bytes) {
  Linear form = address.kind == Value::Kind::linear ? values_.form_of(address) : Linear();
  if (form.per_base != 1) fail<Undecided>("its address could not be followed");
  if (form.base < kFirstResult) return {form.base, locate_in_stack(form.base, form, bytes)};
  const Region& region = regions_[form.base];
  if (!has_data_ && region.array != nullptr) return {form.base, 0};
  const std::optional<int64_t> first = place_in_model(region, form);
  const bool is_inside = first && *first >= 0 && *first <= region.bytes - bytes;
  form.constant += is_inside ? bytes - 1 : 0;
  if (!is_inside || place_in_model(region, form) != *first + bytes - 1) {
    has_run_ahead = lengths_.block != 0 &&
                    form == Linear{region.row_bytes * lengths_.block, 0, 0, 1, form.base};
    fail<Undecided>("it may touch memory outside {}",
                    region.array != nullptr ? "`" + region.array->name + "`" : "its constants");
  }
  return {form.base, *first};
}

void Memory::note_use(size_t region, int64_t offset, unsigned bytes,
                      std::set<int64_t> Use::* kind) {
  Region& used = regions_[region];
  if (!notes_uses || used.array == nullptr) return;
  for (int64_t i = offset; i < offset + bytes; ++i)
    (used.use.*kind).insert(i / size_of(used.array->type));
}

void Memory::load(const Value& address, unsigned bytes, Lanes& lanes) {
  if (address == canary_ && bytes == 8)
    return lanes.assign(1, {Value::Kind::entry, 64, UINT32_MAX});
  const auto [region, offset] = locate(address, bytes);
  note_use(region, offset, bytes, &Use::read);
  const tensor::Array* const array = regions_[region].array;
  if (region < first_input_ && (has_data_ || array == nullptr))
    return load_lanes(state[region], offset, bytes, values_, lanes);
  const unsigned size = array != nullptr ? size_of(array->type) : std::min(bytes, 4U);
  lanes.clear();
  if (array != nullptr && (!has_data_ || offset % size != 0 || bytes % size != 0)) {
    lanes.assign(bytes / std::min(bytes, 8U), unknown(8 * std::min(bytes, 8U)));
  } else if (array != nullptr) {
    const auto input = static_cast<unsigned>(region - first_input_);
    for (int64_t i = offset / size; lanes.size() * size < bytes; ++i)
      lanes.push_back(inputs_.element(input, i));
  } else {
    for (unsigned i = 0; i < bytes; i += size) {
      uint64_t word = 0;
      std::memcpy(&word, &program_.symbols[region - first_symbol_].bytes[offset + i], size);
      lanes.push_back(number(8 * size, word));
    }
  }
}

void Memory::store(const Value& address, const Lanes& lanes) {
  const auto bytes = static_cast<unsigned>(lanes.size() * lanes[0].bits / 8);
  const auto [region, offset] = locate(address, bytes);
  if (region >= first_input_) fail<Unsupported>("it writes to an input or a constant");
  if (region == kStack && offset + bytes > kEntryOffset)
    fail<Unsupported>("it writes to its caller's stack");
  note_use(region, offset, bytes, &Use::written);
  if (has_data_ || region < kFirstResult) store_lanes(state[region], offset, lanes, values_);
}

Value Memory::align_stack(const Value& address, uint64_t mask) {
  const Linear form = values_.form_of(address);
  if (alignment_ != 0 || form != Linear{form.constant, 0, 0, 1, kStack} ||
      form.constant > kEntryOffset || !std::has_single_bit(-mask) || -mask > kWidestAlignment)
    return unknown(64);
  alignment_ = -mask;
  aligned_from_ = form.constant;
  values_.bounds.set_alignment(kAlignedStack, alignment_);
  return pointer(kAlignedStack);
}

void Memory::set_stack_pointer(const Value& pointer, int64_t kept) {
  const Linear form = pointer.kind == Value::Kind::linear ? values_.form_of(pointer) : Linear();
  if (form != Linear{form.constant, 0, 0, 1, form.base} || form.base >= kFirstResult ||
      form.constant < -kMostStackBytes || form.constant > (form.base == kStack ? kEntryOffset : 0))
    fail<Undecided>("its stack pointer could not be followed");
  stack_limit_ = {form.base, form.constant - kept};
  deepest_.at(form.base) = std::min(deepest_.at(form.base), form.constant);
  state[form.base].forget_below(stack_limit_.second, values_);
  if (form.base == kStack) state[kAlignedStack].forget_below(0, values_);
}

int64_t Memory::stack_bytes() const {
  const int64_t aligned =
      aligned_from_ - static_cast<int64_t>(alignment_) + deepest_[kAlignedStack];
  return kEntryOffset - std::min(deepest_[kStack], aligned);
}

bool Memory::is_in_middle(size_t storage, int64_t offset) const {
  const int64_t row_bytes = regions_[storage].row_bytes;
  return row_bytes != 0 && lengths_.is_in_middle(offset / row_bytes % lengths_.in_model());
}

}  // namespace supo::tensor_proof
