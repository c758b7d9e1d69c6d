// Coverage-guided fuzzing: draw many more testcases than are wanted, mutate the unusual ones and
// those that nearly satisfy a comparison, and keep the few that cover most. For `x + y == 77`, a
// sample whose sum is 80 has 3 taken from x.
#include "sandbox/generate.hpp"

#include <algorithm>

#include "sandbox/generate/corpus.hpp"
#include "sandbox/generate/sampler.hpp"

namespace supo::sandbox {
namespace {

using generate::Corpus;
using generate::Sample;
using generate::Sampler;

constexpr size_t kSpareSamples = 800;
constexpr size_t kStepBudget = 100'000;

Sample::Kind kind_to_draw(size_t attempt) {
  if (attempt % 8 == 7) return Sample::Kind::overlapping;
  return attempt % 4 == 0 ? Sample::Kind::uniform : Sample::Kind::mixed;
}

Sample mutant(Sampler& sampler, const Corpus& corpus, Random& random) {
  const std::optional<Corpus::NearMiss> miss =
      random.one_in(2) ? corpus.pick_near_miss(random) : std::nullopt;
  return miss ? sampler.mutate_towards(*miss->sample, miss->comparison)
              : sampler.mutate(corpus.pick_unusual(random));
}

Corpus build_corpus(Sampler& sampler, Random& random, size_t count,
                    const std::atomic<bool>* cancel) {
  Corpus corpus;
  const size_t first_step = sampler.steps();
  for (size_t attempt = 0; attempt < kSpareSamples + 4 * count; ++attempt) {
    const size_t budget = corpus.size() >= 3 * count ? kStepBudget : 20 * kStepBudget;
    if (sampler.steps() - first_step > budget) break;
    if (cancel != nullptr && *cancel && corpus.size() > 0) break;
    if (corpus.size() == 0 && attempt % 32 == 31) sampler.add_fuel();
    const bool mutates = corpus.size() > 0 && attempt >= 64 && random.one_in(2);
    corpus.add(mutates ? mutant(sampler, corpus, random) : sampler.draw(kind_to_draw(attempt)));
  }
  return corpus;
}

std::vector<Lane> data_of(const Sample& sample) {
  using Kind = contract::Element::Kind;
  std::vector<Lane> lanes;
  for (const generate::Field& field : sample.fields) {
    if (field.role != generate::Role::data || field.element.kind == Kind::boolean) continue;
    for (uint64_t offset = 0; offset < field.bytes; offset += field.element.bytes) {
      lanes.push_back({field.reg, offset + (field.reg ? 0 : field.address), field.element.bytes,
                       field.element.kind == Kind::floating});
    }
  }
  return lanes;
}

}  // namespace

Generated generate_testcases(const x86::Program& target, const contract::Contract& contract,
                             size_t count, uint64_t seed, std::span<const Testcase> witnesses,
                             const std::atomic<bool>* cancel) {
  Random random(seed);
  generate::TargetInfo info(target, contract);
  info.witnesses = witnesses;
  Sampler sampler(info, random);
  const Corpus corpus = build_corpus(sampler, random, count, cancel);
  const std::vector<const Sample*> chosen = corpus.select(count);

  Generated generated;
  for (const Sample* sample : chosen) {
    generated.testcases.push_back(sample->testcase);
    generated.data.push_back(data_of(*sample));
  }
  for (uint32_t i = 0; i < target.code.size(); ++i) {
    if (std::ranges::none_of(chosen,
                             [&](const Sample* sample) { return sample->visits[i] != 0; })) {
      generated.unreached.push_back(i);
    }
  }
  return generated;
}

std::vector<Testcase> generate_long_testcases(const x86::Program& target,
                                              const contract::Contract& contract, size_t count,
                                              uint64_t seed, uint32_t rounds) {
  Random random(seed);
  generate::TargetInfo info(target, contract);
  Sampler sampler(info, random);
  sampler.set_max_length(rounds);
  Corpus corpus;
  for (size_t attempt = 0; corpus.size() < count && attempt < 4 * count; ++attempt) {
    corpus.add(sampler.draw(kind_to_draw(attempt)));
    if (sampler.steps() > 20 * kStepBudget) break;
  }
  std::vector<Testcase> testcases;
  for (const Sample* sample : corpus.select(count)) testcases.push_back(sample->testcase);
  return testcases;
}

x86::Program close_loop(x86::Program region, const contract::Contract& contract) {
  for (x86::Instruction& instruction : region.code) {
    const x86::SymbolId symbol = instruction.address.symbol;
    if (instruction.form().flow == x86::Flow::next || symbol == x86::kNoSymbol) continue;
    const contract::Exit* const exit = contract.exit_to(region.symbols[symbol].name);
    if (exit != nullptr && exit->repeats) instruction = {.form_id = instruction.form_id};
  }
  return region;
}

}  // namespace supo::sandbox
