#pragma once

#include "contract/build.hpp"
#include "helpers/assemble.hpp"
#include "search/search.hpp"
#include "search/seeds.hpp"
#include "semantics/lift.hpp"

namespace supo::test {

struct Subject {
  x86::Program program;
  contract::Contract contract;
};

/// From assemble_function()'s text, and a prototype.
inline Subject subject(std::string_view body, const std::string& signature) {
  const binary::File file = assemble_function(body);
  const binary::Function& function = file.find("f");
  return {semantics::decode_modelled(file.code(function)),
          contract::build(file, function, {.signature = signature})};
}

/// A whole function that lies in no file.
inline region::Region whole(const x86::Program& program, const contract::Contract& contract) {
  return {.body = {.program = program}, .contract = contract};
}

inline region::Region whole(std::string_view body, const std::string& signature) {
  const binary::File file = assemble_function(body);
  const binary::Function& function = file.find("f");
  return region::load(file, function, contract::build(file, function, {.signature = signature}));
}

struct Settings : search::Options {
  search::Budget budget;
};

/// The same search on every machine: processors differ in what is undefined, and the emulator does
/// not.
inline Settings repeatable(uint64_t iterations, std::string_view cpu = "znver3") {
  return {{.cpu = x86::find_cpu(cpu),
           .objective = cost::Objective::size,
           .engine = search::EngineChoice::emulated,
           .is_repeatable = true},
          {.iterations = iterations}};
}

}  // namespace supo::test

namespace supo::search {

struct Result {
  Candidate target;
  std::vector<Candidate> finalists;
  Statistics statistics;
};

inline Result search(const region::Region& region, const test::Settings& settings,
                     const Observer& observer = {}) {
  Verifier verifier(region, settings);
  for (const Proposal& seed : run_passes(region, settings)) verifier.add_seed(seed);
  const Statistics statistics = search(verifier, settings.budget, observer);
  return {verifier.target(), verifier.finalists(), statistics};
}

inline Result search(const x86::Program& target, const contract::Contract& contract,
                     const test::Settings& settings) {
  return search(test::whole(target, contract), settings);
}

}  // namespace supo::search
