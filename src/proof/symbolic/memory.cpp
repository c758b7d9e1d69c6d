// Read-over-write. A load starts from the unknown bytes at entry, and lays each earlier store over
// them, byte by byte. After `mov [rdi], ax`, the byte at rsi is
//
//   rsi - rdi == 1 ? ah : rsi - rdi == 0 ? al : cell(rsi)
//
// and most such tests fold away, since addresses with one base differ by a constant.
#include "proof/symbolic/memory.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "proof/symbolic/inputs.hpp"
#include "proof/symbolic/path_condition.hpp"
#include "support/error.hpp"

namespace supo::proof {
namespace {

constexpr uint64_t kMaxStoreBytes = 8;
/// With more stores than this that may alias it, a load is abstracted, if that is wanted.
constexpr ptrdiff_t kMostAliases = 8;

std::vector<Slice> bytes_of(Term whole) {
  std::vector<Slice> bytes;
  for (unsigned low = 0; low < whole->bits; low += 8) bytes.push_back({whole, low});
  return bytes;
}

/// Whether the low bits of a distance allow that value. Those of (c ? p + 4 : p + 8) - p are known,
/// so that words which are stored at either address stay in one piece.
bool may_equal(Term distance, uint64_t value) {
  return std::ranges::none_of(std::array{1U, 2U, 3U}, [&](unsigned bits) {
    const Term low = extract(distance, 0, bits);
    return low->is_constant() && low->value != (value & low->ones());
  });
}

/// If `instead` is given, the bytes that the store hits are taken from there.
void overlay(std::span<Slice> bytes, const Extent& load, const Store& store, Term condition,
             std::span<const Slice> instead = {}) {
  if (condition->is(0)) return;
  const Location from = store.extent.start;
  const uint64_t gap = from.offset - load.start.offset;
  const uint64_t reach = load.size + store.extent.size - 1;
  if (from.base == load.start.base && gap + store.extent.size - 1 >= reach) return;
  const Term is_stored = given(store.extent.guard & condition, load.guard);
  if (is_stored->is(0)) return;

  const Term distance = load.start.base - from.base;
  for (uint64_t step = 0; step < reach; ++step) {
    const uint64_t shift = step - (load.size - 1);  // Loaded byte i is stored byte i + shift.
    if (!may_equal(distance, gap + shift)) continue;
    const Term is_hit = is_stored & equal(distance, like(distance, gap + shift));
    for (uint64_t i = 0; i < load.size; ++i) {
      if (i + shift >= store.extent.size) continue;
      const Slice stored{store.value, static_cast<unsigned>(i + shift) * 8};
      bytes[i] = select_byte(is_hit, instead.empty() ? stored : instead[i], bytes[i]);
    }
  }
}

/// The unknown byte that an access finds in its epoch.
Term cell_in(Term epoch, Term address, bool is_rounded) {
  constexpr uint64_t kMostChoices = 256;
  const auto after = [&](uint64_t count) {
    return cell(is_rounded ? rounded(memory_after(count)) : memory_after(count), address);
  };
  if (!epoch) return after(0);
  const Term count = extract(epoch, 1, epoch->bits - 1);
  if (count->high - count->low > kMostChoices) {
    fail<Unsupported>("accesses an array after a number of kept accesses that is not followed");
  }
  Term byte = after(count->low);
  for (uint64_t n = count->low + 1; n <= count->high; ++n) {
    byte = select(equal(count, like(count, n)), after(n), byte);
  }
  return byte;
}

bool are_restricted(const Inputs& inputs, const Root* a, const Root* b) {
  const auto is_distinct = [&](const Root* root) {
    return root != nullptr && root->address != inputs.rsp() &&
           (root->parameter == nullptr || !root->parameter->may_alias_restrict);
  };
  return is_distinct(a) && is_distinct(b) && a != b && (a->is_restrict() || b->is_restrict());
}

/// Whether the store certainly writes every byte of the load.
bool hides_earlier_stores(const Extent& store, const Extent& load) {
  return store.start.base == load.start.base && store.size >= load.size &&
         load.start.offset - store.start.offset <= store.size - load.size && !store.epoch &&
         !load.epoch && given(store.guard, load.guard)->is(1);
}

}  // namespace

bool are_restricted(Inputs& inputs, Term base, Term other_base) {
  if (inputs.contract().has_unaliased_slots && (base == inputs.rsp() || other_base == inputs.rsp()))
    return inputs.depends_on_rsp(base) != inputs.depends_on_rsp(other_base);
  return are_restricted(inputs, inputs.origin(base), inputs.origin(other_base));
}

bool is_in_frame(const Inputs& inputs, const Extent& extent) {
  const uint64_t size = inputs.frame_bytes();
  return extent.start.base == inputs.rsp() && extent.start.offset < size &&
         extent.start.offset + extent.size <= size;
}

bool is_private(const Inputs& inputs, const Extent& extent) {
  const contract::Contract& contract = inputs.contract();
  if (contract.owns_frame) return is_in_frame(inputs, extent);
  const int32_t end = contract.private_stack_ends[extent.start.base == inputs.rsp() ? 0 : 1];
  return inputs.is_frame_base(extent.start.base) &&
         (end == INT32_MAX || static_cast<int64_t>(extent.start.offset + extent.size) <= end);
}

struct Memory::Log {
  /// Stores that are alike in all of this are either all apart from a load with another base, or
  /// none is known to be.
  struct Group {
    Term base;
    bool is_like_target = false;
    bool is_in_frame = false;

    auto operator<=>(const Group&) const = default;
  };

  [[nodiscard]] bool is_apart(const Group& group, const Extent& load, bool is_like_target) const {
    if (is_in_frame(inputs, load)) return !inputs.depends_on_rsp(group.base);
    if (group.is_in_frame) return !inputs.depends_on_rsp(load.start.base);
    return is_like_target && group.is_like_target &&
           are_restricted(inputs, load.start.base, group.base);
  }

  Inputs& inputs;
  MemoryOptions options;
  std::vector<Store> stores;
  std::vector<Term> versions;  ///< For each store, a name for it and all those before it.
  std::map<Group, std::multimap<uint64_t, size_t>> by_offset;
};

Memory::Memory(Inputs& inputs, MemoryOptions options)
    : log_(std::make_shared<Log>(Log{inputs, std::move(options)})) {}

void Memory::store(const Extent& extent, Term value, const Footprint& target) {
  const size_t index = log_->stores.size();
  const bool is_like_target = target.plainly_covers(extent);
  log_->stores.push_back({extent, value, is_like_target});
  log_->by_offset[{extent.start.base, is_like_target, is_in_frame(log_->inputs, extent)}].emplace(
      extent.start.offset, index);
  made_.resize(index + 1);
  made_.set(index);
  if (!log_->options.abstracts_stores) return;
  const Term none = like(value, 0);
  log_->versions.push_back(
      log_->inputs.name_of({index == 0 ? none : log_->versions.back(), extent.start.address(),
                            value, extent.guard, extent.epoch ? extent.epoch : extent.guard}));
}

void Memory::merge(const Memory& other) {
  boost::dynamic_bitset<> theirs = other.made_;
  made_.resize(std::max(made_.size(), theirs.size()));
  theirs.resize(made_.size());
  made_ |= theirs;
}

Term Memory::load(const Extent& extent, const Footprint& target) const {
  const std::vector<size_t> stores = stores_that_may_hit(extent, target);
  const auto may_alias = [&](size_t store) {
    return log_->stores[store].extent.start.base != extent.start.base;
  };
  // A wide load may reach past what the target reads, and `restrict` still holds for the rest.
  if (std::ranges::any_of(stores, may_alias) && !target.plainly_covers(extent) &&
      (target.plainly_covers(extent.part(0, 1)) ||
       target.plainly_covers(extent.part(extent.size - 1, 1)))) {
    std::vector<Term> bytes;
    for (uint64_t i = 0; i < extent.size; ++i) bytes.push_back(load(extent.part(i, 1), target));
    return concat(bytes);
  }
  if (!log_->options.abstracts_stores || !log_->options.rounded.empty() ||
      is_private(log_->inputs, extent) ||
      std::ranges::count_if(stores, may_alias) <= kMostAliases) {
    return overlay_stores(extent, initial_bytes(extent), stores, true);
  }
  const Term version = log_->versions[stores.back()];
  const Term name = extent.epoch ? log_->inputs.name_of({version, extent.epoch}) : version;
  std::vector<Term> cells;
  for (uint64_t i = 0; i < extent.size; ++i)
    cells.push_back(cell(memory_named(name), (extent.start + i).address()));
  return concat(cells);
}

Term Memory::load_kept(const Extent& extent, Term unknown, const Footprint& target) const {
  return overlay_stores(extent, bytes_of(unknown), stores_that_may_hit(extent, target), true);
}

Term Memory::stored(const Extent& extent, const Footprint& target) const {
  return overlay_stores(extent, initial_bytes(extent), stores_that_may_hit(extent, target),
                        !extent.epoch);
}

std::vector<Store> Memory::stores() const {
  std::vector<Store> all;
  for (size_t i = made_.find_first(); i < made_.size(); i = made_.find_next(i))
    all.push_back(log_->stores[i]);
  return all;
}

std::vector<Term> Memory::values_stored_at(const Extent& extent) const {
  std::vector<Term> values;
  for (const auto& [group, stores] : log_->by_offset) {
    if (group.base != extent.start.base) continue;
    const auto [first, end] = stores.equal_range(extent.start.offset);
    for (auto entry = first; entry != end; ++entry) {
      const Store& store = log_->stores[entry->second];
      if (store.extent.size == extent.size) values.push_back(store.value);
    }
  }
  return values;
}

bool Memory::is_identical(const Memory& other) const {
  const auto parts = [](const Store& store) {
    const Extent& extent = store.extent;
    return std::tuple(extent.start, extent.guard, extent.epoch, store.value);
  };
  return log_->options.rounded == other.log_->options.rounded &&
         std::ranges::equal(stores(), other.stores(), {}, parts, parts);
}

std::vector<size_t> Memory::stores_that_may_hit(const Extent& load, const Footprint& target) const {
  const bool is_like_target = target.plainly_covers(load);
  PathCondition* const path = log_->options.path;
  std::vector<size_t> found;
  for (const auto& [group, stores] : log_->by_offset) {
    if (group.base == load.start.base) {
      for (uint64_t i = 1 - kMaxStoreBytes; i != load.size; ++i) {
        const auto [first, end] = stores.equal_range(load.start.offset + i);
        for (auto store = first; store != end; ++store) {
          if (has(store->second)) found.push_back(store->second);
        }
      }
    } else if (!log_->is_apart(group, load, is_like_target)) {
      for (const auto& [offset, store] : stores) {
        if (has(store) && (path == nullptr || !path->are_apart(load, log_->stores[store].extent)))
          found.push_back(store);
      }
    }
  }
  std::ranges::sort(found);
  const auto last = std::find_if(found.rbegin(), found.rend(), [&](size_t store) {
    return hides_earlier_stores(log_->stores[store].extent, load);
  });
  if (last != found.rend()) found.erase(found.begin(), last.base() - 1);
  return found;
}

// Both sides leave memory the same at the end of each epoch. So a byte that was last written in an
// earlier one is the same on both, whatever other threads have done to it. That is not so of a byte
// that was last written as a stack slot, since those stores belong to no epoch.
Term Memory::overlay_stores(const Extent& extent, const std::vector<Slice>& initial,
                            std::span<const size_t> stores, bool sees_private) const {
  std::vector<Slice> bytes = initial;
  bool follows_private = false;
  for (const size_t index : stores) {
    const Store& store = log_->stores[index];
    const bool is_private = !store.extent.epoch;
    if (is_private && !sees_private) continue;
    const Term is_current = in_same_epoch(extent, store.extent);
    overlay(bytes, extent, store, is_current);
    if (follows_private) overlay(bytes, extent, store, ~is_current, initial);
    follows_private |= is_private;
  }
  return join_bytes(bytes);
}

std::vector<Slice> Memory::initial_bytes(const Extent& extent) const {
  Inputs& inputs = log_->inputs;
  const bool is_rounded = std::ranges::any_of(log_->options.rounded, [&](const Root* array) {
    return !are_restricted(inputs, array, inputs.origin(extent.start.base));
  });
  std::vector<Term> cells;
  for (uint64_t i = 0; i < extent.size; ++i) {
    const Location at = extent.start + i;
    cells.push_back(is_in_frame(inputs, {at, 1})
                        ? extract(inputs.frame()[at.offset / 8], at.offset % 8 * 8, 8)
                        : cell_in(extent.epoch, at.address(), is_rounded));
  }
  return bytes_of(concat(cells));
}

}  // namespace supo::proof
