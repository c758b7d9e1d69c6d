#include "search/seeds.hpp"

#include "prover/transport.hpp"
#include "search/straighten.hpp"
#include "search/vectoriser/vectorise.hpp"
#include "support/parallel.hpp"

namespace supo::search {

std::vector<Proposal> run_passes(const region::Region& region, const Options& options,
                                 const std::atomic<bool>* cancel) {
  std::vector<Proposal> all;
  if (!options.uses("sums")) return all;
  for (auto& program : vectorise(region.body.program, region.contract, options.cpu))
    all.push_back({program, {Provenance::Kind::seed, "vectoriser"}});
  if (auto straight = straighten(region.body.program, region.contract))
    all.push_back(
        {*straight, {Provenance::Kind::seed, "the target, unrolled and without branches"}});
  (void)cancel;
  return all;
}

}  // namespace supo::search
