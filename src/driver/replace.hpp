#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "driver/measure.hpp"
#include "prover/prove.hpp"
#include "record/record.hpp"
#include "region/region.hpp"
#include "supo/supo.hpp"

namespace supo::driver {

struct ReplaceJob {
  std::filesystem::path target;
  std::vector<std::filesystem::path> records;  ///< Or folders of them.
  std::filesystem::path output;                ///< May be empty in a dry run.
  proof::Acceptance accept;
  bool is_forced = false;  ///< Apply a rewrite that its jump makes slower.
  bool is_dry_run = false;
  bool skips_stale = false;
  bool keeps_declarations = false;  ///< --signature and the like hold of code that has changed.
  std::optional<MeasureJob> measure;
  Policy policy;
  std::filesystem::path config;  ///< The file that the options came from, if there is one.
};

/// What became of one record.
struct Replacement {
  using Status = supo::ReplaceResult::Status;

  std::filesystem::path record;
  std::string function;
  std::optional<record::Place> window;  ///< Where it was found, or else expected.
  Status status = Status::refused;
  std::string reason;     ///< If it was refused or skipped.
  bool is_stale = false;  ///< The record was made for another build of the file.
  std::vector<std::string> warnings;

  // The rest is set as far as the work went.
  std::optional<uint64_t> address;   ///< In a linked file.
  std::optional<uint64_t> moved_to;  ///< If the rewrite is behind a jump.
  x86::Features tested;              ///< The old code runs where a test does not find these.
  region::Body before;
  region::Body after;  ///< As it was read back from the patched file.
  contract::Contract contract;
  std::optional<proof::Result> proof;
  std::string covers;  ///< In words, if the proof is bounded.
  std::string member;  ///< If the target is an archive.
};

struct ReplaceResult {
  std::vector<Replacement> replacements;
  x86::Features features;  ///< What the rewrites need.
  x86::Features tested;    ///< Those for which there is old code to fall back on.
  x86::Features demanded;  ///< Those that the file now needs, and did not before.
  bool is_written = false;
  std::optional<Timing> timing;
  Bytes image;  ///< Of the patched file.

  [[nodiscard]] bool holds() const;
};

/// Applies records to one ELF file, in memory. They have been read from the job's, in order.
ReplaceResult patch_file(const ReplaceJob& job, const binary::File& file,
                         std::span<const record::Record> records);

/// Why patch_file() would refuse a record whose claim about the file is known to hold.
std::optional<std::string> find_refusal(const binary::File& file, const record::Record& record,
                                        const CheckOptions& options);

/// Applies every record or, if one is refused, writes nothing. Throws Error for bad input.
ReplaceResult run_replace(ReplaceJob job);

}  // namespace supo::driver
