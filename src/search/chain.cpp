// Metropolis-Hastings over rewrites. The cost is bit_weight * distance + score_weight * score, and
// a proposal that costs c more than the state is accepted with probability exp(-c).
//
// The random threshold is drawn first. Say that it is 1.2, a wrong bit costs 0.1, and the proposal
// saves a line that is worth 2. Then it may have 32 more wrong bits than the state, and the
// testcases stop as soon as they have found 33.
#include "search/chain.hpp"

#include <cmath>

namespace supo::search {
namespace {

AliasTable<uint8_t> mixture_of(const std::vector<Move>& moves) {
  std::vector<AliasTable<uint8_t>::Entry> entries;
  for (const Move& move : moves) entries.emplace_back(entries.size(), move.weight);
  return AliasTable<uint8_t>(entries);
}

Dataflow dataflow_for(const Problem& problem) {
  return {problem.contract.live_out(), false, problem.exits};
}

bool is_jumped_to(const Line& label, std::span<const Line* const> lines) {
  return std::ranges::any_of(lines, [&](const Line* line) {
    return line->kind == Line::Kind::control && line->instruction.jumps_within() &&
           line->label() == label.label();
  });
}

}  // namespace

Chain::Chain(const Problem& problem, ProgramQueue& programs, Random& random,
             const Calibration* calibration)
    : problem_(problem),
      programs_(programs),
      random_(random),
      mixture_(mixture_of(problem.moves)),
      sampler_(problem.features, problem.catalogue, random),
      evaluator_(problem),
      scorer_(problem, calibration),
      state_{.dataflow = dataflow_for(problem), .readable = problem.features.readable},
      draft_dataflow_(dataflow_for(problem)) {
  for (const Move& move : problem.moves) statistics_.moves.push_back({move.name});
}

void Chain::start(const Rewrite& lines, const ChainParameters& parameters, Lineage lineage) {
  lineage_ = std::move(lineage);
  parameters_ = parameters;
  for (Dataflow* dataflow : {&state_.dataflow, &draft_dataflow_}) {
    dataflow->keep_last(parameters.keeps_last);
    dataflow->keep_loads(problem_.restrictions.keeps_all() && !parameters.frees_accesses);
  }
  state_.lines = lines;
  analyse_state();
  rescore();
  // The weights are meant for a line that runs once.
  if (jumps_ > 0)
    parameters_.score_weight /= std::max(1.0F, score_ / static_cast<float>(lines.size()));
}

void Chain::rescore() {
  retry_.left = 0;
  evaluator_.load(state_.dataflow.running());
  distance_ = evaluator_.measure();
  evaluator_.adopt();
  score_ = score_of(state_.dataflow.running(), distance_);
  jumps_ = evaluator_.backward_jumps();
}

bool Chain::step() {
  ++statistics_.proposals;
  if (counted_probes_ < evaluator_.probes()) [[unlikely]] {
    // Each probe that a move ran on the evaluator uses up a step, as a proposal does.
    ++counted_probes_;
    ++statistics_.moves[move_].proposed;
    ++statistics_.evaluated;
    return false;
  }
  return retry_.left > 0 ? retry() : propose();
}

bool Chain::propose() {
  move_ = mixture_.draw(random_);
  const auto random_move = problem_.moves[move_].propose;
  if (random_move == nullptr && !programs_.has_move()) {
    --statistics_.proposals;  // While no program waits, its share of the moves is not counted.
    return false;
  }
  draft_.lineage.reset();
  ++statistics_.moves[move_].proposed;
  draft_.start(state_.order, std::max(parameters_.slots, state_.order.size()));
  MoveContext context{
      state_,     draft_,         random_, sampler_, problem_.catalogue, problem_.options.cpu,
      evaluator_, draft_dataflow_};
  const bool applies = random_move != nullptr ? random_move(context) : programs_.take_move(draft_);
  if (!applies || !is_well_formed()) return false;
  threshold_ = -std::log(1 - static_cast<float>(random_.unit()) * 0.9999999F);
  return decide();
}

bool Chain::decide() {
  const bool changes = !std::ranges::equal(draft_dataflow_.running(), state_.dataflow.running());
  if (changes ? !passes_metropolis() : parameters_.dead_lines == 0) return false;
  ++statistics_.moves[move_].accepted;
  if (draft_.lineage) {
    lineage_ = draft_.lineage;
    programs_.credit(lineage_);
  }
  accept();
  return changes;
}

void Chain::plan_retries() {
  if (draft_.fresh().empty() || problem_.options.model_weight == 1) return;
  const Line* fresh = &random_.pick(draft_.fresh());
  const auto position =
      static_cast<size_t>(std::ranges::find(draft_.lines(), fresh) - draft_.lines().begin());
  if (position == draft_.size() || !draft_dataflow_.runs(position) || !fresh->is_plain()) return;
  const size_t index = draft_dataflow_.instructions_before(fresh);
  retry_ = {problem_.options.retries, position, index, evaluator_.listing().code[index]};
}

bool Chain::retry() {
  --retry_.left;
  ++statistics_.moves[move_].proposed;
  const Listing& listing = evaluator_.listing();
  const size_t position = retry_.position;
  if (!sampler_.tweak(retry_.instruction, listing.reads) ||
      (position < state_.lines.size() &&
       state_.lines[position].instruction == retry_.instruction)) {
    retry_.instruction = listing.code[retry_.index];
    return false;
  }
  if (!evaluator_.reload(retry_.index, retry_.instruction)) {
    retry_.left = 0;
    return false;
  }
  ++statistics_.evaluated;
  if (!evaluator_.measure(margin_)) return false;

  // It looks good, so it is worth being treated as any other proposal, though not counted twice.
  retry_.left = 0;
  Line line = draft_[position];
  if (line.has_constant()) retry_.instruction.address = line.instruction.address;
  line.instruction = retry_.instruction;
  draft_.replace(position, line);
  const uint64_t evaluated = statistics_.evaluated;
  const bool changes = is_well_formed() && decide();
  statistics_.evaluated = evaluated;
  return changes;
}

bool Chain::is_well_formed() {
  if (!draft_.is_legal() || !draft_dataflow_.analyse(draft_.lines())) return false;
  if (!state_.readable.contains(draft_dataflow_.live(0))) return false;
  for (const Line& line : draft_.fresh()) {
    if (!line.is_plain()) continue;
    const x86::Address& address = line.instruction.address;
    if (!problem_.catalogue.permits(line.instruction.form_id) ||
        line.effects.writes.overlaps(problem_.features.pinned) ||
        (address.base == x86::rsp &&
         address.displacement < (problem_.contract.has_red_zone ? -x86::abi::kRedZone : 0))) {
      return false;
    }
  }
  for (const x86::SymbolId symbol : problem_.features.revealed_symbols) {
    const auto names = [&](const Line* line) { return line->instruction.address.symbol == symbol; };
    if (std::ranges::none_of(draft_dataflow_.running(), names)) return false;
  }
  const Restrictions& restrictions = problem_.restrictions;
  return !restrictions.keeps_some() || parameters_.is_synthesis || parameters_.frees_accesses ||
         restrictions.has_kept_accesses(draft_dataflow_.running());
}

/// Most proposals end on the testcases, so until then the score is guessed from the number of
/// lines.
bool Chain::passes_metropolis() {
  const std::span<const Line* const> lines = draft_dataflow_.running();
  const auto count = static_cast<float>(lines.size());
  const auto old_count = static_cast<float>(state_.dataflow.running().size());
  const bool is_counted =
      parameters_.is_synthesis || problem_.options.objective == cost::Objective::size;
  const float rise = (count - old_count) * (is_counted ? 1 : score_ / std::max(old_count, 1.0F));

  margin_ = (threshold_ - parameters_.score_weight * rise) / parameters_.bit_weight;
  if (!is_counted) margin_ = std::max(margin_, -static_cast<float>(distance_));
  if (margin_ < -static_cast<float>(distance_) || !evaluator_.load(lines)) return false;
  ++statistics_.evaluated;
  const std::optional<unsigned> distance = evaluator_.measure(margin_);
  if (!distance) {
    plan_retries();
    return false;
  }

  const float score = score_of(lines, *distance);
  const float wrong_bits = static_cast<float>(*distance) - static_cast<float>(distance_);
  if (parameters_.bit_weight * wrong_bits + parameters_.score_weight * (score - score_) >
      threshold_) {
    return false;
  }
  if (*distance == 0 && !problem_.restrictions.has_no_new_leak(lines)) return false;
  evaluator_.adopt();
  distance_ = *distance;
  score_ = score;
  jumps_ = evaluator_.backward_jumps();
  return true;
}

float Chain::score_of(std::span<const Line* const> lines, unsigned distance) {
  if (parameters_.is_synthesis) return static_cast<float>(lines.size());
  return scorer_.score(lines, evaluator_.listing(), evaluator_.backward_jumps(), distance == 0);
}

void Chain::accept() {
  size_t dead = draft_.size() - draft_dataflow_.running().size();
  size_t to_keep = std::min(dead, parameters_.dead_lines);
  spare_.clear();
  for (size_t i = 0; i < draft_.size(); ++i) {
    const Line& line = draft_[i];
    if (line.is_label() && !is_jumped_to(line, draft_.lines())) continue;
    if (!draft_dataflow_.runs(i)) {
      if (random_.below(dead--) >= to_keep) continue;
      --to_keep;
    }
    spare_.push_back(line);
  }
  std::swap(state_.lines, spare_);
  analyse_state();
}

void Chain::analyse_state() {
  state_.order.clear();
  state_.defined.assign(1, problem_.features.inputs);
  for (const Line& line : state_.lines) {
    state_.order.push_back(&line);
    state_.defined.push_back(state_.defined.back() | line.effects.writes);
  }
  state_.dataflow.analyse(state_.order);
}

Rewrite Chain::running_lines() const {
  Rewrite lines;
  for (const Line* line : state_.dataflow.running()) lines.push_back(*line);
  return lines;
}

bool Chain::passes_held_out() {
  evaluator_.load(state_.dataflow.running());
  if (evaluator_.passes_held_out()) return true;
  rescore();
  return false;
}

}  // namespace supo::search
