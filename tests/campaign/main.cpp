// campaign FIRST_SEED SEEDS [--lie]
//
// Each seed gives 250 pairs. Offenders go to standard output, in the format of tests/pairs, and the
// counts to standard error. With --lie, proofs and refutations change places, and the judge must
// notice.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <map>
#include <new>

#include "campaign/campaign.hpp"
#include "contract/build.hpp"
#include "proof/prover.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "x86/print.hpp"

namespace supo::campaign {
namespace {

constexpr size_t kPairsPerSeed = 250;
constexpr double kEffort = 0.02;
constexpr std::array<std::string_view, 9> kColumns{"pairs",   "proved",       "identical",
                                                   "refuted", "unobservable", "bounded",
                                                   "unknown", "false-proof",  "false-refutation"};

using Counts = std::map<std::string, std::map<std::string, size_t>>;  ///< By kind and column.

proof::Verdict verdict_on(const Pair& pair, const contract::Contract& contract, bool lies) {
  proof::Verdict verdict = proof::Unknown{};
  try {
    verdict = proof::prove_here(pair.target, pair.rewrite, contract, {.effort = kEffort}).verdict;
  } catch (const Unsupported& error) {
    return proof::Unknown{error.what()};
  } catch (const std::bad_alloc&) {
    return proof::Unknown{"Z3 ran out of memory"};
  }
  if (lies && std::holds_alternative<proof::Refuted>(verdict)) return proof::Proved{};
  if (lies && std::holds_alternative<proof::Proved>(verdict))
    verdict.emplace<proof::Refuted>().counterexample.differences.emplace_back();
  return verdict;
}

std::string one_line(const x86::Program& program) {
  std::string text;
  for (const std::string& line : x86::listing(program)) text += (text.empty() ? "" : "; ") + line;
  return text;
}

/// A line "+ KIND COLUMN..." and, for an offender, the pair.
std::string try_pair(const Pair& pair, const std::string& name, bool lies, Random& random) {
  const contract::Contract contract = contract::build({.live_out = pair.live_out});
  const proof::Verdict verdict = verdict_on(pair, contract, lies);
  const bool is_proved = std::holds_alternative<proof::Proved>(verdict);
  Finding finding = Finding::confirmed;
  if (is_proved) finding = judge_proof(pair, contract, random);
  if (const auto* refuted = std::get_if<proof::Refuted>(&verdict))
    finding = judge_refutation(pair, contract, refuted->counterexample);

  std::string text = fmt::format("+ {} pairs {}", pair.kind, proof::name(verdict));
  if (is_proved && pair.target.code == pair.rewrite.code) text += " identical";
  if (finding == Finding::unobservable) text += " unobservable";
  if (finding != Finding::contradicted) return text + "\n";
  return text + fmt::format(" {}\n[{}] {}\noptions: --live-out {}\ntarget: {}\nrewrite: {}\n",
                            is_proved ? "false-proof" : "false-refutation", name,
                            is_proved ? "refuted" : "proved", pair.live_out, one_line(pair.target),
                            one_line(pair.rewrite));
}

std::string try_seed(uint64_t seed, bool lies) {
  Random random(seed);
  std::string text;
  size_t count = 0;
  for (const Pair& pair : make_pairs(random, lies ? kPairsPerSeed / 2 : kPairsPerSeed))
    text += try_pair(pair, fmt::format("seed_{}_{}", seed, count++), lies, random);
  return text;
}

void tally(const std::string& report, Counts& counts) {
  for (const std::string& line : split(report, "\n")) {
    if (!line.starts_with('+')) {
      fmt::print("{}\n", line);
      continue;
    }
    const std::vector<std::string> words = split(line, "+ ");
    for (const std::string& column : std::span(words).subspan(1)) {
      ++counts[words[0]][column];
      ++counts["all"][column];
    }
  }
  std::fflush(stdout);
}

void print_table(Counts& counts) {
  std::string text = fmt::format("{:9}", "");
  for (const std::string_view column : kColumns) text += fmt::format("  {:>6}", column);
  for (auto& [kind, row] : counts) {
    text += fmt::format("\n{:9}", kind);
    for (const std::string_view column : kColumns) {
      text += fmt::format("  {:>{}}", row[std::string(column)], std::max<size_t>(column.size(), 6));
    }
  }
  fmt::print(stderr, "{}\n", text);
}

bool run(uint64_t first, uint64_t seeds, bool lies) {
  Random warm_up(0);
  make_pairs(warm_up, 8);  // Builds the tables that each child needs.
  Counts counts;
  size_t failures = 0;
  for (uint64_t seed = first; seed < first + seeds; ++seed) {
    const ProcessResult child =
        run_isolated([&] { return try_seed(seed, lies); }, {.time = Seconds(300)});
    if (child.succeeded()) {
      tally(child.output, counts);
    } else {
      ++failures;
      fmt::print(stderr, "seed {} did not finish: {}\n", seed, child.output);
    }
    if ((seed - first) % 10 == 9 || seed + 1 == first + seeds) print_table(counts);
  }
  auto& all = counts["all"];
  if (failures > 0 || all["proved"] == 0 || all["refuted"] == 0) return false;
  if (!lies) return all["false-proof"] + all["false-refutation"] == 0;
  return 2 * all["false-proof"] > all["proved"] && 2 * all["false-refutation"] > all["refuted"];
}

}  // namespace
}  // namespace supo::campaign

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const bool lies = words.size() == 3 && words[2] == "--lie";
  if (words.size() != 2 && !lies) supo::fail("usage: campaign FIRST_SEED SEEDS [--lie]");
  return supo::campaign::run(std::stoull(words[0]), std::stoull(words[1]), lies) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "campaign: %s\n", error.what());
  return 2;
}
