// Draws many more testcases than are wanted, breeds from the unusual ones and the near misses, and
// selects. docs/testcases.md has the whole story.
#include "sandbox/generate.hpp"

#include <algorithm>

#include "sandbox/generate/drafter.hpp"
#include "sandbox/generate/pool.hpp"

namespace supo::sandbox {
namespace {

using generate::Draft;
using generate::Drafter;
using generate::Pool;

constexpr size_t kSpareDrafts = 800;
constexpr size_t kStepBudget = 100'000;

Draft::Kind kind_to_draw(size_t attempt) {
  if (attempt % 8 == 7) return Draft::Kind::overlapping;
  return attempt % 4 == 0 ? Draft::Kind::uniform : Draft::Kind::mixed;
}

Draft breed(Drafter& drafter, const Pool& pool, Random& random) {
  const std::optional<Pool::NearMiss> miss =
      random.one_in(2) ? pool.pick_near_miss(random) : std::nullopt;
  return miss ? drafter.steer(*miss->draft, miss->comparison)
              : drafter.mutate(pool.pick_unusual(random));
}

Pool fill_pool(Drafter& drafter, Random& random, size_t count) {
  Pool pool;
  const size_t first_step = drafter.steps();
  for (size_t attempt = 0; attempt < kSpareDrafts + 4 * count; ++attempt) {
    const size_t budget = pool.size() >= 3 * count ? kStepBudget : 20 * kStepBudget;
    if (drafter.steps() - first_step > budget) break;
    if (pool.size() == 0 && attempt % 32 == 31) drafter.add_fuel();
    const bool breeds = pool.size() > 0 && attempt >= 64 && random.one_in(2);
    pool.add(breeds ? breed(drafter, pool, random) : drafter.draw(kind_to_draw(attempt)));
  }
  return pool;
}

std::vector<Lane> data_of(const Draft& draft) {
  using Kind = contract::Element::Kind;
  std::vector<Lane> lanes;
  for (const generate::Field& field : draft.fields) {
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
                             size_t count, uint64_t seed, std::span<const Testcase> witnesses) {
  Random random(seed);
  generate::Subject subject(target, contract);
  subject.witnesses = witnesses;
  Drafter drafter(subject, random);
  const Pool pool = fill_pool(drafter, random, count);
  const std::vector<const Draft*> chosen = pool.select(count);

  Generated generated;
  for (const Draft* draft : chosen) {
    generated.testcases.push_back(draft->testcase);
    generated.data.push_back(data_of(*draft));
  }
  for (uint32_t i = 0; i < target.code.size(); ++i) {
    if (std::ranges::none_of(chosen, [&](const Draft* draft) { return draft->visits[i] != 0; })) {
      generated.unreached.push_back(i);
    }
  }
  return generated;
}

std::vector<Testcase> generate_long_testcases(const x86::Program& target,
                                              const contract::Contract& contract, size_t count,
                                              uint64_t seed, uint32_t rounds) {
  Random random(seed);
  generate::Subject subject(target, contract);
  Drafter drafter(subject, random);
  drafter.stretch(rounds);
  Pool pool;
  for (size_t attempt = 0; pool.size() < count && attempt < 4 * count; ++attempt) {
    pool.add(drafter.draw(kind_to_draw(attempt)));
    if (drafter.steps() > 20 * kStepBudget) break;
  }
  std::vector<Testcase> testcases;
  for (const Draft* draft : pool.select(count)) testcases.push_back(draft->testcase);
  return testcases;
}

}  // namespace supo::sandbox
