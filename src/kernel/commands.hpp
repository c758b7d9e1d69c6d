// `search`, `verify` and `check` under --fp real, as lists of steps.
#pragma once

#include <functional>

#include "binary/prototype.hpp"
#include "cluster/leader.hpp"
#include "kernel/judge.hpp"
#include "kernel/record.hpp"
#include "kernel/roofline.hpp"
#include "kernel/trace.hpp"
#include "llm/chat.hpp"
#include "supo/supo.hpp"
#include "support/output_file.hpp"

namespace supo::kernel {

/// A function that was compiled from C.
struct CTarget {
  binary::Prototype prototype;
  x86::MachineCode code;      ///< With each loop as it is written.
  x86::MachineCode as_built;  ///< With the usual flags, to be timed.
  Paths files;                ///< That were read.
};

struct Job {
  std::filesystem::path file;
  std::string function;
  std::optional<CTarget> c;  ///< Otherwise the file is numpy.
  x86::Cpu cpu;
  std::map<std::string, int64_t> sizes;  ///< The length to time at, by its name.
  std::filesystem::path out;             ///< For `verify`, it may be empty.
  std::optional<Seconds> time;           ///< For everything.
  std::optional<uint64_t> iterations;
  uint64_t seed = 1;
  unsigned threads = 1;
  bool resumes = false;
  Seconds checkpoint_interval{30};
  const std::atomic<bool>* cancel = nullptr;
  cluster::Leader* leader = nullptr;  ///< If other ranks search too.
  llm::Chat* model = nullptr;
  std::string hint;  ///< For the model.
  std::function<void(std::string_view)> on_progress = [](std::string_view) {};
};

/// On one core of this host.
struct Timing {
  int64_t length = 0;
  int64_t rows = 0;
  double seconds = 0;
  Baseline baseline;
  std::optional<Roofline> roofline;
};

struct Outcome {
  tensor::Spec spec;
  Judgement judgement;
  std::vector<std::string> features;
  std::vector<std::string> schedule;  ///< In words.
  std::optional<Timing> timing;
  uint64_t schedules = 0;   ///< That were tried on this rank.
  uint64_t from_ranks = 0;  ///< Schedules that other ranks found.
  bool is_slower = false;   ///< Than the C function, so nothing is written.
  double seconds = 0;
  bool keeps_earlier = false;  ///< The result in `out` is no slower, and was proved again.
  Paths files;
  std::filesystem::path set_aside;
};

/// That of a C function has been proved to be its own. Throws Error.
tensor::Spec specification_of(const Job& job);

/// If nothing is proved, nothing is written. Throws Error.
Outcome search(const Job& job);

/// `load` gives the code of the function with that name.
Outcome verify(const Job& job, bool measures,
               const std::function<x86::MachineCode(const std::string&)>& load);

/// Proves the record again, without Python and without running it. Throws Error unless it holds,
/// and otherwise says what does.
std::string check(const Record& record, const CheckOptions& options);

}  // namespace supo::kernel
