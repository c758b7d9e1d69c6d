#include "search/estimate.hpp"

#include <algorithm>
#include <cmath>

#include "search/exits.hpp"
#include "search/polish.hpp"

namespace supo::search {
namespace {

/// The penalty for an instruction that the processor lacks, which only the target can have brought.
constexpr float kForeignInstruction = 8;
/// In cycles. Of two equally fast programs, the shorter leaves more for its neighbours.
constexpr float kInstruction = 0.04F;
/// A region that repeats is taken to go round this often each time that it is entered.
constexpr float kRounds = 16;
constexpr float kJumpCycles = 1;  // A taken jump ends that cycle's fetch.
constexpr float kNopCycles = 0.25F;
constexpr float kNopBytes = 9;
constexpr unsigned kShortJumpBytes = 2;
constexpr unsigned kLongJumpBytes = 5;

/// Equal for rewrites with the same jumps and labels in the same order.
uint64_t skeleton_of(std::span<const Line* const> lines) {
  uint64_t key = 0;
  for (const Line* line : lines) {
    if (!line->is_plain()) key = mix(key + hash(line->instruction));
  }
  return key;
}

/// Calls `visit` for each instruction, with the number of the basic block that it lies in. A label
/// begins a basic block, and a jump ends one.
template <typename Visit>
void for_each_in_blocks(std::span<const Line* const> lines, Visit visit) {
  size_t block = 0;
  for (const Line* line : lines) {
    if (!line->is_label()) visit(block);
    if (!line->is_plain()) ++block;
  }
}

unsigned constant_bytes(const Line& line) {
  return line.has_constant() ? line.form().address_operand()->bits / 8U : 0;
}

/// Unset if the code lies behind a jump.
std::optional<unsigned> padding_for(const region::Placement& placement, unsigned bytes,
                                    x86::Features needed) {
  return placement.fits(bytes, needed) ? std::optional(placement.room - bytes) : std::nullopt;
}

/// Of the code in its place. How far the exits are is not known, so their jumps count as short.
unsigned encoded_size(const region::Region& region, const x86::Program& program) {
  constexpr uint64_t kOrigin = 0x40'0000;
  std::vector<uint64_t> addresses;
  for (size_t id = 0; id < program.symbols.size(); ++id) {
    addresses.push_back(sandbox::usual_symbol_address(static_cast<x86::SymbolId>(id)));
  }
  auto size = static_cast<unsigned>(x86::encode(program, kOrigin, addresses).size());
  if (!region.placement.is_inline) return size;
  for (const x86::Instruction& instruction : program.code) {
    if (instruction.form().flow == x86::Flow::ret) --size;
    if (leaves(instruction)) size -= instruction.form().flow == x86::Flow::branch ? 4 : 3;
  }
  return size;
}

}  // namespace

PerformanceCost estimate(const region::Region& region, const x86::Program& program,
                         const x86::Cpu& cpu, std::span<const sandbox::Testcase> testcases) {
  const x86::Program runnable = with_return(program, region);
  const region::Placement& placement = region.placement;
  PerformanceCost cost{x86::count_instructions(runnable.code), encoded_size(region, runnable)};
  std::optional<unsigned> padding =
      padding_for(placement, cost.bytes, x86::required_features(runnable.code));
  if (program == region.body.program) {
    // The target is in its place, however long its callees or another encoding would make it.
    padding = padding.value_or(0);
    if (region.is_whole()) cost.bytes = static_cast<unsigned>(region.body.code.bytes.size());
  } else if (!padding) {
    cost.instructions += placement.jumps();
    cost.bytes += placement.jumps() * kLongJumpBytes;
    cost.is_behind_jump = true;
  }
  std::vector<semantics::Effects> effects;
  for (const x86::Instruction& each : runnable.code) effects.push_back(semantics::effects(each));
  cost.cycles =
      CycleEstimator(region, runnable, cpu)
          .estimate(runnable.code, effects, profile_execution(runnable, testcases), padding);
  return cost;
}

CycleEstimator::CycleEstimator(const region::Region& region, const x86::Program& program,
                               const x86::Cpu& cpu)
    : model_(cost::Model::of(cpu)), placement_(region.placement) {
  for (size_t id = 0; id < program.symbols.size(); ++id) {
    const contract::Exit* const exit = region.contract.exit_to(program.symbols[id].name);
    if (exit != nullptr && exit->repeats) repeating_exit_ = static_cast<x86::SymbolId>(id);
  }
}

cost::Cycles CycleEstimator::estimate(std::span<const x86::Instruction> code,
                                      std::span<const semantics::Effects> effects,
                                      const ExecutionProfile& profile,
                                      std::optional<unsigned> padding) {
  float delay = kJumpCycles * static_cast<float>(placement_.jumps());
  if (padding) {  // Long padding is jumped over.
    const float nops = std::ceil(static_cast<float>(*padding) / kNopBytes);
    delay = placement_.is_inline ? std::min(nops * kNopCycles, kJumpCycles) : 0;
  }
  size_t loop_end = repeating_exit_ == x86::kNoSymbol ? 0 : code.size();
  while (loop_end > 0 && code[loop_end - 1].address.symbol != repeating_exit_) --loop_end;
  if (loop_end == 0) {
    const cost::Cycles once = profile.stalled(model_.estimate(code, effects, profile.visits));
    return {once.latency + delay, once.throughput + delay};
  }
  loop_.assign(code.begin(), code.end());
  loop_[loop_end - 1] = {.form_id = code[loop_end - 1].form_id};  // Now it jumps to the start.
  visits_ = profile.visits;
  for (float& visits : std::span(visits_).first(loop_end)) visits *= kRounds;
  const float round = (model_.estimate(loop_, effects, visits_).latency + delay) / kRounds;
  return profile.stalled({round, round});
}

Scorer::Scorer(const Problem& problem, const Calibration* calibration)
    : problem_(problem),
      calibration_(calibration),
      estimator_(problem.region, problem.target, problem.options.cpu),
      needs_profile_(needs_profile(problem.region)),
      must_stay_clean_(!may_zero_upper_halves(problem.contract) &&
                       std::ranges::none_of(problem.target.code, dirties_upper_halves) &&
                       std::ranges::none_of(problem.contract.outputs, [&](x86::Register output) {
                         return output.bits > 128 && problem.features.results.overlaps(output);
                       })) {}

float Scorer::score(std::span<const Line* const> lines, const Listing& listing,
                    float backward_jumps, bool is_right) {
  const region::Placement& placement = problem_.region.placement;
  const cost::Objective objective = problem_.options.objective;
  float size = 0;
  float count = 0;
  float foreign = 0;
  float penalty = 1;
  // The lines leave out a function's endbr64 and its last ret.
  unsigned in_place = placement.is_inline ? 0 : problem_.target.has_endbr ? 5 : 1;
  x86::Features needed;
  effects_.clear();
  for (const Line* line : lines) {
    if (line->is_label()) continue;
    const x86::Form& form = line->form();
    if (form.flow != x86::Flow::ret && form.mnemonic != ZYDIS_MNEMONIC_VZEROUPPER) {
      size += static_cast<float>(bytes(*line));
      ++count;
    }
    const bool is_exit = !line->is_plain() && placement.is_inline;
    in_place += is_exit ? kShortJumpBytes : bytes(*line) - constant_bytes(*line);
    if (must_stay_clean_ && dirties_upper_halves(line->instruction)) foreign += kForeignInstruction;
    if (!problem_.options.cpu.features.contains(form.features)) foreign += kForeignInstruction;
    needed |= form.features;
    if (calibration_ != nullptr) penalty = std::max(penalty, calibration_->penalty(form.mnemonic));
    if (objective != cost::Objective::size) effects_.push_back(line->effects);
  }
  const std::optional<unsigned> padding = padding_for(placement, in_place, needed);
  const float fraction = size / (size + 64);
  if (objective == cost::Objective::size) {
    return foreign + count + static_cast<float>(padding ? 0 : placement.jumps()) + fraction;
  }
  find_profile(lines, listing, backward_jumps, is_right);
  const cost::Cycles cycles = estimator_.estimate(listing.code, effects_, profile_, padding);
  return foreign + penalty * cycles.of(objective) + kInstruction * (count + fraction);
}

void Scorer::find_profile(std::span<const Line* const> lines, const Listing& listing,
                          float backward_jumps, bool is_right) {
  constexpr size_t kMostProfiles = 1024;
  profile_.visits.clear();
  profile_.mispredictions = 0;
  if (!listing.has_control) return;
  if (!needs_profile_) return guess_visits(listing.code, 0, profile_.visits);
  const uint64_t skeleton = skeleton_of(lines);
  auto known = block_profiles_.find(skeleton);
  const bool is_stale =
      known == block_profiles_.end() ||
      std::abs(known->second.backward_jumps - backward_jumps) > 0.05F * backward_jumps;
  if (is_right && is_stale) {
    if (block_profiles_.size() == kMostProfiles) block_profiles_.clear();
    known = block_profiles_.insert_or_assign(skeleton, profile_blocks(lines, backward_jumps)).first;
  }
  if (known == block_profiles_.end())
    return guess_visits(listing.code, backward_jumps, profile_.visits);
  const ExecutionProfile& blocks = known->second.by_block;
  profile_.mispredictions = blocks.mispredictions;
  for_each_in_blocks(lines, [&](size_t block) { profile_.visits.push_back(blocks.visits[block]); });
}

Scorer::BlockProfile Scorer::profile_blocks(std::span<const Line* const> lines,
                                            float backward_jumps) const {
  Rewrite rewrite;
  for (const Line* line : lines) rewrite.push_back(*line);
  const ExecutionProfile seen =
      profile_execution(to_program(rewrite, problem_.target), problem_.typical_inputs());
  // A basic block that is empty now counts as running once, should it gain an instruction.
  BlockProfile blocks{{std::vector<float>(lines.size() + 1, 1), seen.mispredictions},
                      backward_jumps};
  size_t index = 0;
  for_each_in_blocks(lines,
                     [&](size_t block) { blocks.by_block.visits[block] = seen.visits[index++]; });
  return blocks;
}

unsigned Scorer::bytes(const Line& line) {
  if (line.bytes != 0) return line.bytes;
  if (line.instruction.jumps_within()) return line.bytes = kShortJumpBytes;
  unsigned size = encoder_.encode(shortest(line.instruction)).size;
  const x86::Address& address = line.instruction.address;
  if (address.symbol != x86::kNoSymbol && line.is_plain() && address.base == x86::kNoRegister &&
      address.index == x86::kNoRegister) {
    --size;  // Relative to rip, it needs no SIB byte.
  }
  return line.bytes = static_cast<uint8_t>(size + constant_bytes(line));
}

}  // namespace supo::search
