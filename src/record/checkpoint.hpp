#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "record/testcases.hpp"
#include "x86/program.hpp"

namespace supo::record {

/// How far a run has come. Nothing in it is trusted. docs/formats.md describes the format.
struct Checkpoint {
  struct Finalist {
    x86::MachineCode code;
    std::string origin;
    bool is_from_model = false;
    std::vector<std::string> relation;  ///< If it was proved by induction.
  };

  /// How a kind of prompt has fared.
  struct Arm {
    std::string name;
    double pulls = 0;
    double reward = 0;
  };

  /// Of one region.
  struct Search {
    uint64_t milliseconds = 0;
    uint64_t proposals = 0;
    bool is_done = false;
    std::vector<Finalist> finalists;
    std::vector<sandbox::Testcase> counterexamples;
    std::vector<Arm> prompts;
  };

  std::map<std::string, std::string> job;  ///< What a run must share with it to carry on.
  unsigned resumptions = 0;
  std::map<region::Key, Search> searches;
};

std::string to_text(const Checkpoint& checkpoint);

/// Throws Error, naming the field at fault.
Checkpoint parse_checkpoint(std::string_view text);

}  // namespace supo::record
