// Arguments are drawn before a run, and memory while it runs: the first read of an address decides
// what is there. So a testcase holds just the bytes that matter, however the target finds them.
//
// Roles are found by trial. In `mov eax, [rdi + rsi*4]`, an address in rdi and small numbers
// elsewhere give an access near that address, so rdi is a pointer. Random bits in rsi then send
// the access astray, so rsi is a count.
#include "sandbox/generate/drafter.hpp"

#include <algorithm>
#include <utility>

#include "sandbox/generate/admit.hpp"
#include "sandbox/generate/observe.hpp"

namespace supo::sandbox::generate {
namespace {

using contract::Element;
using Style = Values::Style;

constexpr uint32_t kMaxFuel = 5120;
constexpr uint32_t kNoSource = ~uint32_t{0};
constexpr size_t kMaxProbingSteps = 60'000;

bool goes_wrong(const Draft& draft) { return draft.strays || draft.ending == Ending::out_of_fuel; }

bool has_field_from(const Draft& draft, uint32_t source) {
  return std::ranges::count(draft.fields, source, &Field::source) != 0;
}

}  // namespace

Drafter::Drafter(Subject& subject, Random& random)
    : subject_(subject),
      random_(random),
      values_(subject.program, random,
              subject.contract.numerics.mode == contract::Numerics::Mode::reassociate) {
  find_roles();
}

bool Drafter::add_fuel() {
  if (fuel_ >= kMaxFuel) return false;
  fuel_ *= 4;
  return true;
}

void Drafter::stretch(uint32_t length) {
  length_ = length;
  fuel_ = std::max(kMaxFuel, 4 * length);
}

void Drafter::find_roles() {
  const bool has_loop = x86::has_loop(subject_.program.code);
  if (!has_loop && std::ranges::none_of(subject_.effects, [](const semantics::Effects& effects) {
        return effects.loads || effects.stores;
      })) {
    return;
  }
  const std::map<uint32_t, uint32_t> sizes = find_pointers();
  for (const auto& [source, bytes] : sizes) {
    if (has_loop && bytes == 8 && steps_ < 2 * kMaxProbingSteps && is_end(source)) {
      subject_.sources[source].role = Role::end;
    }
  }
  const auto tame_run_ends = [&] { return probe(kNoSource).ending != Ending::out_of_fuel; };
  while (has_loop && !tame_run_ends() && !tame_run_ends() && !tame_run_ends() && add_fuel()) {
  }
  for (const auto& [source, bytes] : sizes) {
    if (bytes > 1 && steps_ < 4 * kMaxProbingSteps && is_count(source)) {
      subject_.sources[source].role = Role::count;
    }
  }
}

/// Gives the sources that are read in some trial, with their sizes. Finding one pointer may bring
/// others to light.
std::map<uint32_t, uint32_t> Drafter::find_pointers() {
  std::map<uint32_t, uint32_t> sizes;
  std::vector<bool> is_tried(subject_.sources.size());
  for (int round = 0; round < 2; ++round) {
    for (int trial = 0; trial < 4; ++trial) {
      for (const Field& field : probe(kNoSource).fields) sizes[field.source] = field.bytes;
    }
    for (const auto& [source, bytes] : sizes) {
      const bool is_declared = source < subject_.contract.parameters.size() &&
                               subject_.sources[source].element.kind != Element::Kind::unknown;
      if (bytes != 8 || is_declared || is_tried[source] || steps_ > kMaxProbingSteps) continue;
      is_tried[source] = true;
      if (is_pointer(source)) subject_.sources[source].role = Role::pointer;
    }
  }
  return sizes;
}

bool Drafter::is_pointer(uint32_t source) {
  Role& role = subject_.sources[source].role;
  if (role == Role::pointer) return true;
  role = Role::pointer;
  bool is_used = false;
  for (int trial = 0; trial < 6 && !is_used; ++trial) {
    is_used = std::ranges::any_of(probe(source).buffers, [&](const Draft::Buffer& buffer) {
      return buffer.source == source && buffer.is_used;
    });
  }
  role = Role::data;
  return is_used;
}

bool Drafter::is_end(uint32_t source) {
  const auto sometimes_fails = [&] {
    for (int trial = 0; trial < 6; ++trial) {
      if (goes_wrong(probe(source))) return true;
    }
    return false;
  };
  if (!sometimes_fails()) return false;
  const Role role = std::exchange(subject_.sources[source].role, Role::end);
  const bool is_cured = !sometimes_fails();
  subject_.sources[source].role = role;
  return is_cured;
}

bool Drafter::is_count(uint32_t source) {
  if (subject_.sources[source].role != Role::data) return false;
  int failures = 0;
  // A signed count that is negative does no harm, so half of the trials may pass.
  for (int trial = 0; trial < 6 && failures < 2; ++trial) {
    const Draft draft = probe(source);
    if (goes_wrong(draft) && has_field_from(draft, source)) ++failures;
  }
  return failures >= 2 && !goes_wrong(probe(kNoSource));
}

Draft Drafter::probe(uint32_t source) {
  probed_ = source;
  Draft draft = draw(Draft::Kind::uniform);
  probed_.reset();
  return draft;
}

Draft Drafter::draw(Draft::Kind kind) {
  Draft draft{.kind = kind};
  scramble(draft.testcase);
  values_.start_testcase();
  for (uint32_t i = 0; i < subject_.argument_count; ++i) {
    const Source& source = subject_.sources[i];
    const uint32_t bytes = source.reg ? source.reg->bits / 8U : source.bytes;
    const bool is_vector = source.reg && source.reg->file == x86::RegisterFile::vector;
    const Field field{.reg = source.reg,
                      .address = kStackPointer + source.stack_offset,
                      .bytes = bytes,
                      .element = element_of(source.element, bytes, is_vector),
                      .role = source.role,
                      .source = i};
    if (bytes != 0) field.set(draft.testcase, add_field(draft, field));
  }
  if (kind == Draft::Kind::overlapping && draft.buffers.size() < 2) draft.kind = Draft::Kind::mixed;
  run(draft);
  return draft;
}

void Drafter::scramble(Testcase& testcase) {
  Registers& registers = testcase.registers;
  for (VectorBytes& vector : registers.vectors) {
    for (size_t i = 0; i < vector.size(); i += 8) store_unaligned(&vector[i], random_.next());
  }
  for (uint64_t& gpr : registers.gprs) gpr = random_.next();
  for (uint64_t& mask : registers.masks) mask = random_.next();
  for_each_bit(x86::RegisterSet::status_flags().flags(),
               [&](unsigned flag) { registers.flags[flag] = random_.one_in(2) ? 1 : 0; });
  registers.gprs[x86::rsp] = kStackPointer;
  // Within a function, rsp may be aligned for any vector.
  if (subject_.contract.is_window() && !random_.one_in(4))
    registers.gprs[x86::rsp] = align_up(kStackPointer, 64);
  testcase.fill_seed = random_.next() | 1;
}

Style Drafter::style_of(const Draft& draft, uint32_t source) {
  if (probed_) return source == *probed_ ? Style::uniform : Style::small;
  const bool is_uniform = draft.kind == Draft::Kind::uniform;
  if (subject_.sources[source].role == Role::count && (is_uniform || !random_.one_in(6))) {
    return Style::small;
  }
  if (draft.kind == Draft::Kind::overlapping && !random_.one_in(4)) return Style::uniform;
  return is_uniform ? Style::uniform : Style::mixed;
}

/// What is not declared is guessed from the operations that the target uses.
Element Drafter::element_of(Element known, uint32_t bytes, bool is_vector) {
  Element element = known;
  if (element.bytes == 0 && is_vector && !subject_.lane_types.empty()) {
    element = random_.pick(subject_.lane_types);
  } else if (element.bytes == 0 && bytes > 8) {
    element.bytes = static_cast<uint8_t>(1U << random_.below(4));
  }
  if (element.bytes == 0 || element.bytes > 8 || bytes % element.bytes != 0) {
    element = {.bytes = static_cast<uint8_t>(1U << std::countr_zero(bytes | 8))};
  }
  if (element.kind == Element::Kind::floating && element.bytes < 4) element.kind = {};
  return element;
}

Bytes Drafter::add_field(Draft& draft, Field field) {
  Bytes value(field.bytes);
  if (field.role == Role::end && !draft.buffers.empty()) {
    const Draft::Buffer& buffer = draft.buffers.back();
    const uint64_t stride = buffer.element.bytes != 0 ? buffer.element.bytes : 8;
    write_lane(value, buffer.address + stride * random_.below(length_.value_or(10)));
  } else if (field.role >= Role::pointer && field.bytes == 8) {
    write_lane(value, add_buffer(draft, field));
  } else if (field.role == Role::count && length_ && field.bytes <= 8) {
    write_lane(value, random_.below(*length_));
  } else {
    values_.fill(value, field.element, style_of(draft, field.source));
  }
  draft.fields.push_back(field);
  return value;
}

uint64_t Drafter::add_buffer(Draft& draft, const Field& field) {
  const Source& source = subject_.sources[field.source];
  const bool is_argument = field.source < subject_.argument_count;
  // Null ends a list, and takes the branch that checks for it.
  const bool may_be_null = draft.kind == Draft::Kind::mixed && source.declared_bytes == 0 &&
                           !source.declared_size && !length_;
  const bool is_link = std::ranges::count(draft.buffers, field.source, &Draft::Buffer::source) != 0;
  if ((may_be_null && random_.one_in(is_argument ? 24 : 8)) ||
      (is_link && random_.one_in(length_.value_or(6) / 2))) {
    return 0;
  }
  const uint64_t stride = source.element.bytes != 0 ? source.element.bytes : 1U << random_.below(4);
  uint64_t address = (uint64_t{1} << 45) + (random_.below(size_t{1} << 32) << 12) + 256;
  address += 64 * random_.below(48);
  if (!probed_ && random_.one_in(2)) address += stride * random_.below(64 / std::min(stride, 64UL));

  if (draft.kind == Draft::Kind::overlapping && !draft.buffers.empty() && !source.is_restrict) {
    const Draft::Buffer other = random_.pick(draft.buffers);
    const uint64_t step = random_.one_in(4) && !values_.is_real(source.element) ? 1 : stride;
    if (!subject_.sources[other.source].is_restrict) {
      address = other.address + (random_.one_in(3) ? 0 : step * (random_.below(13) - 4));
    }
  }
  draft.buffers.push_back({address, source.element, field.source});
  return address;
}

/// Decides the bytes of a read, if nothing has yet.
void Drafter::supply(Draft& draft, Access& access) {
  const x86::Symbol* const symbol = symbol_near(subject_.program, access.address);
  const bool is_fixed = symbol != nullptr && (symbol->kind == x86::Symbol::Kind::constant ||
                                              symbol->kind == x86::Symbol::Kind::got_entry);
  if (is_fixed || is_in_frame(access.address)) return;
  const auto bytes = static_cast<uint32_t>(access.bytes.size());
  for (uint32_t i = 0; i < bytes; ++i) {
    const bool is_written = access.bytes[i] != draft.testcase.byte_at(access.address + i);
    if (is_written || draft.testcase.memory.contains(access.address + i)) return;
  }
  const Draft::Buffer* const buffer = buffer_near(draft, access.address);
  const bool is_vector = subject_.program.code[access.instruction].form().vector_bits() != 0;
  const uint32_t source = subject_.argument_count + access.instruction;
  const Field field{
      .address = access.address,
      .bytes = bytes,
      .element = element_of(buffer != nullptr ? buffer->element : Element{}, bytes, is_vector),
      .role = subject_.sources[source].role,
      .source = source};
  access.bytes = add_field(draft, field);
  field.set(draft.testcase, access.bytes);
}

void Drafter::run(Draft& draft) {
  meet_preconditions(subject_, draft, random_);
  if (!draft.is_admitted && !probed_) return;
  const size_t known_bytes = draft.testcase.memory.size();
  const auto on_read = [&](Access& access) { supply(draft, access); };
  const Execution execution =
      observe(subject_, draft, {.max_backward_jumps = fuel_, .on_read = on_read});
  steps_ += draft.steps;
  // A store that changed nothing looks like none, and supply() may then have replaced its bytes.
  const bool may_differ = std::ranges::any_of(execution.written, [&](const auto& written) {
    return draft.testcase.memory.contains(written.first);
  });
  if (may_differ && draft.testcase.memory.size() != known_bytes && is_deliberate(draft.ending)) {
    observe(subject_, draft, {.max_backward_jumps = fuel_});
    steps_ += draft.steps;
  }
}

template <typename Change>
void Drafter::change_lane(Draft& draft, Change change) {
  if (draft.kind == Draft::Kind::uniform) draft.kind = Draft::Kind::mixed;
  for (int attempt = 0; attempt < 8 && !draft.fields.empty(); ++attempt) {
    const Field& field = random_.pick(draft.fields);
    if (field.role >= Role::pointer) continue;
    Bytes value = field.get(draft.testcase);
    const size_t size = field.element.bytes;
    const auto lane = std::span(value).subspan(random_.below(field.bytes / size) * size, size);
    const bool is_boolean = field.element.kind == Element::Kind::boolean;
    if (values_.is_real(field.element)) {
      values_.fill(lane, field.element, Style::uniform);
    } else {
      write_lane(lane, is_boolean ? read_lane(lane) ^ 1 : change(read_lane(lane), field));
    }
    field.set(draft.testcase, value);
    return;
  }
}

Draft Drafter::mutate(const Draft& parent) {
  Draft draft = parent;
  // The garbage must differ from the parent's, or a rewrite could lean on it.
  std::vector<Bytes> values;
  for (const Field& field : draft.fields) values.push_back(field.get(draft.testcase));
  scramble(draft.testcase);
  for (size_t i = 0; i < values.size(); ++i) draft.fields[i].set(draft.testcase, values[i]);

  values_.start_testcase();
  for (size_t changes = 1 + random_.below(2); changes > 0; --changes) {
    change_lane(draft, [&](uint64_t value, const Field& field) {
      if (random_.one_in(2)) return values_.nudge(value, field.element.bytes * 8U);
      Bytes fresh(field.element.bytes);
      values_.fill(fresh, field.element, style_of(draft, field.source));
      return read_lane(fresh);
    });
  }
  run(draft);
  return draft;
}

Draft Drafter::steer(const Draft& parent, const Comparison& comparison) {
  Draft draft = parent;
  const uint64_t miss = random_.one_in(2) ? 0 : random_.below(3) - 1;
  const uint64_t difference = static_cast<uint64_t>(comparison.difference()) + miss;
  const uint64_t wrong_bits = (comparison.left ^ comparison.right) & low_bits(comparison.bits);
  change_lane(draft, [&](uint64_t value, const Field& field) {
    const unsigned bits = field.element.bytes * 8U;
    if (((value ^ comparison.left) & low_bits(bits)) == 0) return value + difference;
    if (((value ^ comparison.right) & low_bits(bits)) == 0) return value - difference;
    switch (random_.below(5)) {
      case 0: return value + difference;
      case 1: return value - difference;
      case 2: return value ^ wrong_bits;
      case 3: return value ^ wrong_bits << (8 * random_.below(field.element.bytes));
      default: return values_.nudge(value, bits);
    }
  });
  run(draft);
  return draft;
}

}  // namespace supo::sandbox::generate
