// What is stored of a kernel. docs/formats.md describes the fields.
#pragma once

#include <filesystem>

#include "kernel/schedule.hpp"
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
};

/// The best schedule of a search that has not ended.
struct Checkpoint {
  tensor::Spec spec;
  Schedule schedule;
};

std::string to_text(const Record& record);
std::string to_text(const Checkpoint& checkpoint);
std::string to_text(const Schedule& schedule);
/// Throws Error.
Schedule read_schedule(std::string_view text);

// These throw Error, naming the file.
Record read_record(const std::filesystem::path& path);
Checkpoint read_checkpoint(const std::filesystem::path& path);

}  // namespace supo::kernel
