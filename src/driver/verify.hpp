#pragma once

#include <string>

#include "cost/timer.hpp"
#include "output/result_files.hpp"
#include "prover/prove.hpp"
#include "region/region.hpp"
#include "sandbox/generate.hpp"
#include "supo/supo.hpp"

namespace supo::driver {

struct Verification {
  binary::Function function;           ///< The target's.
  std::optional<region::Place> place;  ///< Unset for the whole function.
  contract::Contract contract;
  proof::Result proof;
  std::string covers;                  ///< In words, if the proof is bounded.
  x86::Features features;              ///< What the rewrite needs.
  std::optional<output::Files> files;  ///< If they were asked for, and the verdict is accepted.
  std::filesystem::path kept;          ///< Instead, the record of a better result that was there.
  std::optional<cost::Measurement> timing;  ///< If it was asked for, and this host runs both.
};

/// The folders that a verification writes to. An empty path is unset.
struct VerifyOutput {
  std::filesystem::path queries;
  std::filesystem::path result;  ///< For an accepted rewrite's files, as a search writes them.
  std::optional<x86::Cpu> cpu;   ///< What the record says that the rewrite is tuned for.
  proof::Acceptance accept;
  bool measures = false;
  std::filesystem::path config;  ///< The file that the options came from.
  sandbox::InputSize size;       ///< Of the inputs on which it measures.
};

/// Something that is not modelled gives the verdict `unknown`. Throws Error.
Verification run_verify(const VerifyOptions& options, const VerifyOutput& output = {});

}  // namespace supo::driver
