#include "search/problem.hpp"

#include "analysis/inlining.hpp"
#include "prover/admitted_inputs.hpp"
#include "prover/prove.hpp"
#include "search/dataflow.hpp"
#include "search/exits.hpp"
#include "search/numbers.hpp"
#include "search/polish.hpp"
#include "semantics/latency.hpp"
#include "semantics/lift.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace supo::search {
namespace {

using Mode = contract::Numerics::Mode;

constexpr size_t kHeldOut = 256;
constexpr size_t kMostLines = 2000;

bool is_set(const std::atomic<bool>* flag) { return flag != nullptr && *flag; }

std::vector<sandbox::Testcase> find_testcases(const Problem& problem,
                                              const std::atomic<bool>* cancel) {
  const Options& options = problem.options;
  auto [testcases, unreached, data] = proof::generate_admitted(
      problem.target, problem.contract, options.testcases, options.seed, cancel);
  std::erase_if(unreached,
                [&](uint32_t index) { return index >= problem.region.body.program.code.size(); });
  if (!unreached.empty()) {
    const std::vector<sandbox::Testcase> solved =
        proof::reach(problem.region.body.program, problem.region.contract, unreached,
                     {.effort = 1, .cancel = cancel});
    const size_t room = options.testcases - std::min<size_t>(solved.size(), options.testcases / 2);
    testcases.resize(std::min(testcases.size(), room));
    testcases.insert(testcases.end(), solved.begin(), solved.end());
  }
  // Real inputs are seldom corner cases, so half as many generated ones stay in any case.
  const size_t given = std::min<size_t>(options.given_testcases.size(), options.testcases);
  if (given != 0)
    testcases.resize(std::min(testcases.size(),
                              std::max<size_t>(options.testcases - given, options.testcases / 2)));
  testcases.insert(testcases.begin(), options.given_testcases.begin(),
                   options.given_testcases.begin() + static_cast<ptrdiff_t>(given));
  if (testcases.empty()) fail<Unsupported>("found no input on which it ends without a fault");
  if (problem.long_inputs.empty() || is_set(cancel)) return testcases;
  // Short runs never get into a vector loop.
  constexpr size_t kLongRuns = 6;
  constexpr uint32_t kRounds = 300;
  std::ranges::move(sandbox::generate_long_testcases(problem.target, problem.contract, kLongRuns,
                                                     ~options.seed, kRounds),
                    std::back_inserter(testcases));
  return testcases;
}

/// What a bounded proof leaves out, testcases must check. Long runs also spare proofs by induction.
std::vector<sandbox::Testcase> find_held_out(const Problem& problem,
                                             const std::atomic<bool>* cancel) {
  constexpr size_t kLongRuns = 24;
  constexpr unsigned kUsualBound = 128;
  const Options& options = problem.options;
  std::vector<sandbox::Testcase> held_out =
      proof::generate_admitted(problem.target, problem.contract, kHeldOut, ~options.seed, cancel)
          .testcases;
  const bool is_bounded = options.accept.bounded && x86::has_loop(problem.target.code);
  if (!is_bounded && (problem.long_inputs.empty() || is_set(cancel))) return held_out;
  const unsigned rounds = 4 * options.bound.value_or(kUsualBound);
  const std::vector<sandbox::Testcase> longer = sandbox::generate_long_testcases(
      problem.target, problem.contract, kLongRuns, options.seed, rounds);
  held_out.insert(held_out.end(), longer.begin(), longer.end());
  return held_out;
}

std::vector<cost::Example> to_examples(const Problem& problem,
                                       std::span<const sandbox::Testcase> testcases,
                                       const std::atomic<bool>* cancel) {
  constexpr size_t kFewest = 8;
  std::vector<cost::Example> examples;
  for (const sandbox::Testcase& testcase : testcases) {
    if (examples.size() >= kFewest && is_set(cancel)) break;
    if (auto example = problem.example(testcase)) examples.push_back(std::move(*example));
  }
  return examples;
}

std::vector<Move> weighted_moves(const Options& options, const TargetFeatures& features,
                                 bool approximates) {
  std::vector<Move> moves = random_moves(features.vector_fit() > 0, approximates);
  for (Move& move : moves) {
    const auto weight = options.move_weights.find(move.name);
    if (weight != options.move_weights.end()) move.weight = weight->second;
  }
  double total = 0;
  for (const Move& move : moves) total += move.weight;
  if (total == 0) fail<Unsupported>("none of the moves that have a weight suits its data");
  for (Move& move : moves) move.weight *= (1 - options.model_weight) / total;
  moves.push_back({"llm", options.model_weight});
  return moves;
}

std::optional<x86::SymbolId> find_in_target(const x86::Symbol& symbol, const x86::Program& target) {
  const auto found = std::ranges::find_if(target.symbols, [&](const x86::Symbol& known) {
    const bool is_constant = symbol.kind == x86::Symbol::Kind::constant;
    return is_constant
               ? known.bytes == symbol.bytes
               : known.name == symbol.name && (known.kind == x86::Symbol::Kind::got_entry) ==
                                                  (symbol.kind == x86::Symbol::Kind::got_entry);
  });
  if (found == target.symbols.end()) return std::nullopt;
  return static_cast<x86::SymbolId>(found - target.symbols.begin());
}

/// Under constant time, the prover would refuse whatever branches or slow instructions are new.
Options within_contract(Options options, const contract::Contract& contract,
                        const x86::Program& target) {
  if (contract.timing != contract::Timing::constant) return options;
  const bool has_branch = std::ranges::any_of(target.code, [](const x86::Instruction& instruction) {
    return instruction.form().flow == x86::Flow::branch;
  });
  x86::Mnemonic denied = ZYDIS_MNEMONIC_INVALID;
  for (const x86::Form& form : x86::all_forms()) {
    if (form.mnemonic == denied || !semantics::is_modelled(form) ||
        std::ranges::count(target.code, form.mnemonic, &x86::Instruction::mnemonic) != 0) {
      continue;
    }
    if (form.flow == x86::Flow::branch ? has_branch : !semantics::has_variable_latency(form))
      continue;
    denied = form.mnemonic;
    options.deny.emplace_back(x86::name(denied));
  }
  return options;
}

Options within_placement(Options options, const region::Placement& placement) {
  options.cpu.features = options.cpu.features - placement.excluded;
  return options;
}

}  // namespace

Problem::Problem(region::Region searched, const Options& asked, const TestSet* tests,
                 std::span<const sandbox::Testcase> long_runs, const std::atomic<bool>* cancel)
    : region(std::move(searched)),
      target(with_return(region.body.program, region)),
      contract(contract_at_return(region)),
      exits(live_at_jumps(region)),
      options(within_placement(asked, region.placement)),
      long_inputs(long_runs.begin(), long_runs.end()),
      testcases(tests != nullptr ? tests->testcases : find_testcases(*this, cancel)),
      examples(to_examples(*this, testcases, cancel)),
      held_out_testcases(tests != nullptr ? tests->held_out : find_held_out(*this, cancel)),
      held_out(to_examples(*this, held_out_testcases, cancel)),
      lines(to_rewrite(analysis::dissolve_calls(target))),
      restrictions(region.body.program, lines, region.contract),
      features(find_features(target, contract, exits, testcases, restrictions.keeps_all())),
      catalogue(features, within_contract(options, contract, region.body.program)),
      moves(weighted_moves(options, features, contract.numerics.mode == Mode::ulp)) {
  if (examples.empty()) fail<Unsupported>("found no input on which it ends without a fault");
  if (contract.numerics.mode == Mode::ulp &&
      std::ranges::none_of(held_out, &cost::Example::has_floats)) {
    sandbox::fail_for_want_of_floats();
  }
  if (catalogue.all().empty()) fail<Unsupported>("no allowed instruction suits its data");
}

Rewrite Problem::adopt(const x86::Program& program) const {
  if (program.code.size() > kMostLines)
    fail<Unsupported>("it has over {} instructions", kMostLines);
  Rewrite adopted = to_rewrite(with_return(program, region));
  for (Line& line : adopted) {
    if (line.is_label()) continue;
    if (line.is_plain() && !catalogue.permits(line.instruction.form_id)) {
      const std::vector<std::string> missing =
          (line.form().features - options.cpu.features).names();
      if (missing.empty())
        fail<Unsupported>("`{}` is not allowed", x86::name(line.form().mnemonic));
      fail<Unsupported>("`{}` needs {}, which the processor lacks", x86::name(line.form().mnemonic),
                        join(missing, " and "));
    }
    x86::SymbolId& symbol = line.instruction.address.symbol;
    if (symbol >= program.symbols.size()) continue;
    const std::optional<x86::SymbolId> known = find_in_target(program.symbols[symbol], target);
    if (!known)
      fail<Unsupported>("it refers to '{}', which the original does not",
                        program.symbols[symbol].name);
    symbol = *known;
  }
  Dataflow dataflow(contract.live_out(), restrictions.keeps_some(), exits);
  if (!dataflow.analyse(pointers_to(adopted))) return adopted;
  Rewrite live;
  for (size_t i = 0; i < adopted.size(); ++i) {
    if (dataflow.runs(i) || adopted[i].form().mnemonic == ZYDIS_MNEMONIC_VZEROUPPER)
      live.push_back(adopted[i]);
  }
  return live;
}

bool Problem::has_own_table(const x86::Program& program) const {
  return std::ranges::any_of(to_rewrite(program), [&](const Line& line) {
    const x86::SymbolId id = line.instruction.address.symbol;
    return id < program.symbols.size() && program.symbols[id].kind == x86::Symbol::Kind::constant &&
           !find_in_target(program.symbols[id], target);
  });
}

x86::Program Problem::finish(const Rewrite& rewrite) const {
  return with_exit_jump(polish(analysis::dissolve_calls(to_program(rewrite, target)), contract),
                        region);
}

bool Problem::survives_relocation(const Rewrite& rewrite) const {
  constexpr uint64_t kFarAway = 0x1555'5554'0000;
  constexpr size_t kEnoughRuns = 4;
  const auto takes_address = [](const x86::Instruction& instruction) {
    return instruction.address.symbol != x86::kNoSymbol && !leaves(instruction);
  };
  if (std::ranges::none_of(target.code, takes_address)) return true;
  const x86::Program program = to_program(rewrite, target);
  sandbox::ExecutionOptions moved{.max_backward_jumps = 10'000};
  for (size_t id = 0; id < program.symbols.size(); ++id) {
    moved.symbol_addresses.push_back(kFarAway +
                                     sandbox::usual_symbol_address(static_cast<x86::SymbolId>(id)));
  }
  return std::ranges::all_of(
      std::span(testcases).first(std::min(testcases.size(), kEnoughRuns)),
      [&](const sandbox::Testcase& testcase) {
        const sandbox::Execution wanted = sandbox::execute(target, testcase, moved);
        sandbox::Execution got = sandbox::execute(program, testcase, moved);
        for (const sandbox::Lane& lane : float_results(target, contract, testcase, wanted)) {
          lane.set(got, lane.get(testcase, wanted));
        }
        const auto agrees = [&](x86::Register output) {
          return std::ranges::equal(wanted.registers.bytes(output), got.registers.bytes(output));
        };
        const auto is_stored = [&](const auto& byte) {
          return byte.second == got.written.find(byte.first).value_or(testcase.byte_at(byte.first));
        };
        return wanted.ending != sandbox::Ending::returned ||
               (std::ranges::all_of(contract.outputs, agrees) &&
                std::ranges::all_of(stores_outside_frame(wanted), is_stored));
      });
}

std::optional<cost::Example> Problem::example(const sandbox::Testcase& testcase) const {
  std::optional<cost::Example> made = cost::make_example(target, contract, testcase);
  if (made && made->expected.destination < exits.size())
    made->passed = exits[made->expected.destination];
  return made;
}

}  // namespace supo::search
