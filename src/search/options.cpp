#include "search/options.hpp"

#include <fnmatch.h>

#include <cmath>

#include "search/moves/moves.hpp"
#include "semantics/lift.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace supo::search {
namespace {

bool matches(const std::string& pattern, x86::Mnemonic mnemonic) {
  return fnmatch(pattern.c_str(), std::string(x86::name(mnemonic)).c_str(), FNM_CASEFOLD) == 0;
}

void require_between(std::string_view what, double value, double least, double most) {
  if (!(value >= least && value <= most)) {
    fail("{} must be between {} and {}, not {}", what, least, most, value);
  }
}

void validate_moves(const Options& options) {
  const std::vector<std::string> names = move_names();
  for (const auto& [name, weight] : options.move_weights) {
    if (std::ranges::count(names, name) == 0) {
      fail("there is no move '{}' among {}{}", name, join(names, ", "), suggestion(name, names));
    }
    require_between("the weight of a move", weight, 0, 1e6);
  }
  const auto is_off = [&](const std::string& name) {
    return options.move_weights.contains(name) && options.move_weights.at(name) == 0;
  };
  if (std::ranges::all_of(names, is_off)) fail("at least one move must have a weight");
}

void validate_pattern(const std::string& pattern) {
  std::vector<std::string> names;
  for (const x86::Form& form : x86::all_forms()) {
    if (!semantics::is_modelled(form)) continue;
    if (matches(pattern, form.mnemonic)) return;
    const std::string_view name = x86::name(form.mnemonic);
    if (names.empty() || names.back() != name) names.emplace_back(name);
  }
  fail("'{}' matches no instruction that `supo isa` lists{}", pattern, suggestion(pattern, names));
}

}  // namespace

bool Options::allows(x86::Mnemonic mnemonic) const {
  const auto is_it = [&](const std::string& pattern) { return matches(pattern, mnemonic); };
  return (allow.empty() ? std::ranges::count(avoided, mnemonic) == 0
                        : std::ranges::any_of(allow, is_it)) &&
         std::ranges::none_of(deny, is_it);
}

std::vector<x86::Mnemonic> slow_on_a_member(const Options& options) {
  constexpr float kSlowCycles = 15;
  constexpr float kSlowFactor = 4;
  std::vector<x86::Mnemonic> slow;
  if (!options.is_generic() || options.objective == cost::Objective::size) return slow;
  x86::Mnemonic last = ZYDIS_MNEMONIC_INVALID;
  for (const x86::Form& form : x86::all_forms()) {
    if (form.mnemonic == last || form.flow != x86::Flow::next ||
        form.address_operand() != nullptr || !options.cpu.features.contains(form.features) ||
        !semantics::is_modelled(form)) {
      continue;
    }
    last = form.mnemonic;
    const std::array code{x86::example(form)};
    const std::array effects{semantics::quick_effects(code[0])};
    const auto latency = [&](const x86::Cpu& cpu) {
      return cost::Model::of(cpu).estimate(code, effects).latency;
    };
    const auto is_slow = [&](const x86::Cpu& member) {
      return member.features.contains(options.cpu.features) &&
             latency(member) >= std::max(kSlowCycles, kSlowFactor * latency(options.cpu));
    };
    if (std::ranges::any_of(x86::known_cpus(), is_slow)) slow.push_back(form.mnemonic);
  }
  return slow;
}

std::vector<std::string> move_names() {
  std::vector<std::string> names;
  for (const Move& move : random_moves(true, true)) names.push_back(move.name);
  return names;
}

void validate(const Options& options) {
  require_between("the number of threads", options.threads, 1, 1024);
  require_between("the number of testcases", options.testcases, 1, 4096);
  require_between("the number of slots", options.slots.value_or(1), 1, 4096);
  require_between("beta", options.beta.value_or(1), 1e-6, 1e6);
  require_between("the correctness weight", options.correctness_weight, 1e-6, 1e6);
  require_between("the performance weight", options.performance_weight, 0, 1e6);
  require_between("the misplacement penalty", options.misplacement_penalty, 0, 1e5);
  require_between("the fault penalty", options.fault_penalty, 1, 1e5);
  require_between("the number of retries", options.retries, 0, 1000);
  require_between("the weight of the model", options.model_weight, 0, 1);
  validate_moves(options);
  for (const std::string& name : options.without) find_choice("proposer", name, kProposers);
  std::ranges::for_each(options.allow, validate_pattern);
  std::ranges::for_each(options.deny, validate_pattern);
}

}  // namespace supo::search
