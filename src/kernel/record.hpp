// What is stored of a kernel. docs/formats.md describes the fields.
#pragma once

#include <filesystem>

#include "kernel/moves.hpp"
#include "record/document.hpp"
#include "x86/program.hpp"

namespace supo::kernel {

inline constexpr record::Format kCheckpointFormat{"supo kernel checkpoint", 1,
                                                  "a kernel's checkpoint"};

struct Record {
  tensor::Spec spec;
  x86::MachineCode code;
  std::string cpu;
  std::vector<std::string> features;
  std::vector<std::string> assumptions;
  int64_t stack_bytes = 0;
  std::optional<Schedule> schedule;  ///< That a search found. It is not trusted.
  std::string supo_version;
  std::optional<x86::MachineCode> target;  ///< The C function, if the specification is of one.
  bool is_guarded = false;                 ///< The whole function falls back on the target.
};

/// The best schedule of a search that has not ended.
struct Checkpoint {
  tensor::Spec spec;
  Schedule schedule;
};

struct TuningRequest {
  Checkpoint from;
  std::string cpu;
  ScheduleSpace space;
  uint64_t seed = 0;
};

std::string to_text(const Record& record);
std::string to_text(const TuningRequest& request);
std::string to_text(const Checkpoint& checkpoint);
std::string to_text(const Schedule& schedule);
// These throw Error.
Schedule read_schedule(std::string_view text);
TuningRequest read_request(std::string_view text);

// These throw Error, naming the file.
Record read_record(const std::filesystem::path& path);
Checkpoint read_checkpoint(const std::filesystem::path& path);

}  // namespace supo::kernel
