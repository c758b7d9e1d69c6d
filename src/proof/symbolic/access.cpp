// Sends each access to where it belongs: the private stack, a constant, or shared memory.
#include "proof/symbolic/access.hpp"

#include <algorithm>

#include "semantics/lift.hpp"

namespace supo::proof {
namespace {

/// A load with an unknown index into a larger constant is not followed.
constexpr size_t kMaxTableBytes = size_t{1} << 16;

const Footprint& target_footprint(const Step& step) {
  return step.options.target != nullptr ? *step.options.target : step.run.footprint;
}

std::optional<Stack::Place> claim_stack(const Step& step, Term address, unsigned size,
                                        Term condition) {
  if (!step.inputs.has_private_stack() || !step.inputs.depends_on_rsp(address)) return std::nullopt;
  const std::optional<Stack::Place> place = step.run.stack.claim(address, size);
  if (place) {
    step.run.stack.keep_off_return_addresses(step.state, *place, size);
    step.note(step.run.beyond_red_zone,
              condition & step.run.stack.is_beyond_red_zone(step.state, *place), {});
  }
  return place;
}

/// The byte of a constant at an offset that lies inside it.
Term constant_byte(const Root& constant, Term offset) {
  std::span<const Term> bytes = constant.bytes;
  if (offset->is_constant()) return bytes[offset->value];
  if (offset->high < bytes.size()) bytes = bytes.first(offset->high + 1);
  if (bytes.size() == 1) return bytes[0];
  if (bytes.size() > kMaxTableBytes) {
    fail<Unsupported>("indexes '{}', which is too large a table", constant.symbol->name);
  }
  std::vector<Term> entries(bytes.begin(), bytes.end());
  entries.resize(std::bit_ceil(bytes.size()), bytes.back());
  return lookup(resize(offset, static_cast<unsigned>(std::countr_zero(entries.size()))), entries);
}

bool is_masked(const x86::Instruction& instruction) {
  using semantics::Op;
  return instruction.mask != 0 ||
         std::ranges::any_of(semantics::lift(instruction).nodes, [](const semantics::Node& node) {
           return (node.op == Op::load || node.op == Op::store || node.op == Op::gather) &&
                  node.args[1] != semantics::kNoValue;
         });
}

void keep(const Step& step, Term address, Lanes bytes, bool is_write, Term condition) {
  if (is_masked(step.run.program->code[step.instruction])) {
    fail<Unsupported>("makes masked accesses, whose order and widths cannot be kept");
  }
  Term& count = step.state.kept_accesses;
  step.note(step.run.kept_accesses, condition, {count, address, std::move(bytes), is_write});
  count = count + resize(condition, count->bits);
}

Term adopt_address(const Step& step, Term address) {
  if (step.options.twin == nullptr || step.inputs.is_frame_base(Location::of(address).base)) {
    return address;
  }
  for (const auto& [guard, instruction, kept] : step.options.twin->kept_accesses) {
    if (kept.position == step.state.kept_accesses &&
        step.options.are_equal(kept.address, address)) {
      return kept.address;
    }
  }
  return address;
}

Term adopt_value(const Step& step, const Extent& extent, Term value) {
  if (step.options.twin == nullptr) return value;
  std::vector<Term> candidates;
  for (const SharedMemory::Store& store : step.options.twin->memory.stores()) {
    if (store.extent.start != extent.start || store.extent.size != extent.size) continue;
    if (store.value == value) return value;
    candidates.push_back(store.value);
  }
  const auto same = std::ranges::find_if(
      candidates, [&](Term candidate) { return step.options.are_equal(candidate, value); });
  return same == candidates.end() ? value : *same;
}

Lanes load_shared(const Step& step, Term address, semantics::Type type, Term condition) {
  address = adopt_address(step, address);
  const Extent extent{Location::of(address), type.total_bits() / 8, step.state.guard & condition};
  step.run.footprint.add(extent);
  Lanes lanes;
  const uint64_t lane_size = type.bits / 8U;
  const SharedMemory& memory = step.run.memory;
  const auto lane = [&](uint64_t i) {
    return Extent{extent.start + i * lane_size, lane_size, extent.guard};
  };
  if (memory.is_kept(extent)) {
    const Term first = resize(step.state.kept_accesses, 64) * like(address, kMaxAccessBytes);
    for (uint64_t i = 0; i < extent.size; ++i) lanes.push_back(cell(Space::kept_reads, first + i));
    keep(step, address, lanes, false, condition);
    lanes = recut(lanes, type.bits);
    for (size_t i = 0; i < lanes.size(); ++i) {
      lanes[i] = memory.load_kept(lane(i), lanes[i], target_footprint(step));
    }
    return lanes;
  }
  for (size_t i = 0; i < type.lanes; ++i) {
    lanes.push_back(memory.load(lane(i), target_footprint(step)));
  }
  return lanes;
}

/// Takes the bytes from the first of `constants` that holds them all, or else from shared memory.
Lanes load_constant_or_shared(const Step& step, std::span<const Root* const> constants,
                              Term address, semantics::Type type, Term condition) {
  if (constants.empty()) return load_shared(step, address, type, condition);
  const Root& constant = *constants[0];
  const unsigned size = type.total_bits() / 8;
  const Term offset = address - constant.address;
  const Term is_inside =
      constant.bytes.size() < size
          ? like(condition, 0)
          : given(less(offset, like(offset, constant.bytes.size() - size + 1)), step.state.guard);
  const auto load_elsewhere = [&] {
    return load_constant_or_shared(step, constants.subspan(1), address, type,
                                   condition & ~is_inside);
  };
  if (is_inside->is(0)) return load_elsewhere();

  Lanes lanes;
  for (unsigned i = 0; i < size; ++i) lanes.push_back(constant_byte(constant, offset + i));
  lanes = recut(lanes, type.bits);
  if (is_inside->is(1)) return lanes;
  const Lanes others = load_elsewhere();
  for (size_t i = 0; i < lanes.size(); ++i) lanes[i] = select(is_inside, lanes[i], others[i]);
  return lanes;
}

void store_shared(const Step& step, Term address, Lanes lanes, Term condition) {
  address = adopt_address(step, address);
  const uint64_t lane_size = lanes[0]->bits / 8;
  const Extent extent{Location::of(address), lanes.size() * lane_size, step.state.guard & condition,
                      true};
  for (const Root* root : step.inputs.sources(address)) {
    if (root->bytes.empty()) continue;
    const Extent constant{{root->address}, root->bytes.size(), condition};
    step.note(step.run.fault_events, overlap(extent, constant), sandbox::Ending::memory_fault);
  }
  step.run.footprint.add(extent);
  for (size_t i = 0; i < lanes.size(); ++i) {
    const Extent lane{extent.start + i * lane_size, lane_size, extent.guard, true};
    lanes[i] = adopt_value(step, lane, lanes[i]);
    step.run.memory.store(lane, lanes[i], target_footprint(step));
  }
  if (step.run.memory.is_kept(extent)) keep(step, address, recut(lanes, 8), true, condition);
}

}  // namespace

Lanes load(const Step& step, Term address, semantics::Type type, Term condition) {
  const unsigned lane_size = type.bits / 8U;
  Lanes lanes;
  if (const auto place = claim_stack(step, address, lane_size * type.lanes, condition)) {
    for (unsigned i = 0; i < type.lanes; ++i) {
      lanes.push_back(Stack::load(step.state, *place, i * lane_size, lane_size));
    }
  } else {
    lanes = load_constant_or_shared(step, step.inputs.sources(address), address, type, condition);
  }
  for (const Term lane : lanes) step.note(step.run.loaded_values, condition, lane);
  return lanes;
}

void store(const Step& step, Term address, const Lanes& lanes, Term condition) {
  const unsigned lane_size = lanes[0]->bits / 8;
  const auto count = static_cast<unsigned>(lanes.size());
  const auto place = claim_stack(step, address, lane_size * count, condition);
  if (!place) return store_shared(step, address, lanes, condition);
  for (unsigned i = 0; i < count; ++i) {
    Stack::store(step.state, *place, i * lane_size, lanes[i], condition);
  }
}

}  // namespace supo::proof
