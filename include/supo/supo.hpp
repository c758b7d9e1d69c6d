// supo as a library. Later versions only add: fields at the end of a struct, values at the end of
// an enumeration, and functions. docs/commands.md explains the options, under the same names.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "supo/error.hpp"

namespace supo {

/// Such as "1.2.3".
std::string version();

/// The code to improve or to compare against, and what is known about it. Empty strings are unset.
struct Target {
  std::filesystem::path file;
  std::string function;
  std::string signature;  ///< A C prototype.
  std::string live_out;   ///< Registers and flags, such as "eax, zf".
  bool keep_accesses = false;
  std::vector<std::string> assume;  ///< Preconditions, such as "n < 64".
  std::string fp = "exact";
  std::string cc;  ///< The compiler, if `file` is C or C++ source.
  std::string cflags;
  bool constant_time = false;
  bool no_keep_accesses = false;  ///< No other thread or device uses the memory.
  bool variable_time = false;     ///< A search may reveal more through timing than the target does.
  bool no_red_zone = false;
  /// One loop or window of the function, by its offset, as `supo scan` lists it.
  std::optional<uint64_t> region;
  /// For source: a compile_commands.json, or "none". By default, the nearest that has the file.
  std::filesystem::path compile_commands;
};

/// What `replace` and `check` ask of every record, or allow it, besides what it says itself.
struct Policy {
  bool keep_accesses = false;
  bool no_keep_accesses = false;
  bool constant_time = false;
  bool variable_time = false;
  bool no_red_zone = false;
  /// The file runs only on this processor or better. No record may need more, and no old code is
  /// kept for lesser ones. Empty if it may run anywhere.
  std::string cpu;
  std::string fp;  ///< The loosest floating point that a record may have; empty for any.
  std::vector<std::string> deny;  ///< Mnemonics that no rewrite may add to those of its target.
};

/// A language model that proposes programs; see docs/llm.md. With neither `url` nor `replay` there
/// is none. Only the key comes from the environment, as SUPO_LLM_API_KEY.
struct ModelOptions {
  std::string url;
  std::string model;
  std::string api = "auto";
  std::optional<double> weight;
  std::string hint;
  bool no_source = false;
  unsigned parallel = 4;
  double timeout_seconds = 900;
  std::optional<uint64_t> max_requests;  ///< For the whole run, as is max_tokens.
  std::optional<uint64_t> max_tokens;
  unsigned reply_tokens = 32768;  ///< With the model's reasoning.
  unsigned context = 32000;
  std::filesystem::path log;
  std::filesystem::path replay;
  std::string command;  ///< In place of a server: a shell command, from the prompt to the reply.
  std::string effort = "medium";  ///< Of the model's reasoning: "none", "low", "medium" or "high".
};

struct SearchOptions {
  Target target;  ///< Without a function, each one in the file is searched in turn.
  std::filesystem::path out = "supo-out";
  std::string cpu = "native";
  std::string objective = "speed";
  std::optional<double> seconds;  ///< For each function. With neither limit, ten seconds.
  std::optional<uint64_t> iterations;
  std::optional<unsigned> threads;  ///< If unset, one for each core.
  uint64_t seed = 1;
  const std::atomic<bool>* cancel = nullptr;  ///< Once true, the search keeps what it has and ends.
  ModelOptions llm;
  std::vector<std::string> accept;   ///< Verdicts that pass besides "proved".
  std::optional<unsigned> bound;     ///< On the rounds of each loop.
  bool resume = false;               ///< Carry on from the checkpoint in `out`, if there is one.
  std::filesystem::path start_from;  ///< A rewrite to begin at: assembly, an object or C.
  std::string preset = "supo";       ///< Or "stoke": the 2013 paper's algorithm, as a baseline.
};

/// An improved function has the verdict `verdict`, and its files have been written.
struct SearchResult {
  enum class Status : uint8_t { improved, unchanged, skipped };

  std::string function;
  Status status = Status::skipped;
  std::string reason;
  double speedup = 1;
  bool speedup_is_measured = false;  ///< If not, it is estimated.
  std::filesystem::path assembly;
  std::filesystem::path object;
  std::filesystem::path record;
  std::vector<std::string> warnings;  ///< About the model's server or log.
  /// If it was improved piece by piece, these take the place of `record`.
  std::vector<std::filesystem::path> window_records;
  std::string verdict;           ///< "proved", unless a weaker one was accepted.
  std::string origin;            ///< Where the search that found it began.
  std::filesystem::path header;  ///< With the prototype, if the target was C source.
};

/// What `supo search` does. Throws Error.
std::vector<SearchResult> search_file(const SearchOptions& options);

struct VerifyOptions {
  Target target;
  std::filesystem::path rewrite;
  std::optional<unsigned> bound;  ///< On the rounds of each loop.
  double timeout_seconds = 60;
};

struct VerifyResult {
  enum class Verdict : uint8_t { proved, refuted, bounded, unknown, tested };

  Verdict verdict = Verdict::unknown;
  std::string reason;
  std::vector<std::string> assumptions;
  std::string reveals;  ///< What the rewrite's timing shows, and the target's does not.
};

/// What `supo verify` does. Throws Error.
VerifyResult verify_file(const VerifyOptions& options);

struct CheckOptions {
  std::vector<std::filesystem::path> records;  ///< Records, and folders of them.
  std::filesystem::path against;
  std::vector<std::string> accept;  ///< Verdicts that pass besides "proved".
  bool update = false;
  std::optional<unsigned> threads;
  double effort = 60;
  Policy policy;
  bool applied = false;  ///< `against` must have each rewrite, and not its target.
  bool force = false;    ///< A record holds if `replace --force` would apply it.
};

struct CheckResult {
  enum class Status : uint8_t { holds, failed, damaged };

  std::filesystem::path record;
  std::string function;
  Status status = Status::failed;
  std::string reason;
  bool is_updated = false;
};

/// What `supo check` does. Throws Error, also if it finds no records.
std::vector<CheckResult> check_records(const CheckOptions& options);

struct ReplaceOptions {
  std::filesystem::path target;
  std::vector<std::filesystem::path> records;
  std::filesystem::path output;
  bool accept_bounded = false;
  bool force = false;
  bool dry_run = false;
  bool accept_tested = false;
  Policy policy;
  bool skip_stale = false;  ///< Leave out the records that no longer fit, and apply the others.
};

struct ReplaceResult {
  enum class Status : uint8_t { replaced, already_applied, refused, skipped };

  std::filesystem::path record;
  std::string function;
  Status status = Status::refused;
  std::string reason;
  std::vector<std::string> warnings;
};

/// What `supo replace` does: if any record is refused, nothing is written. Throws Error.
std::vector<ReplaceResult> replace_file(const ReplaceOptions& options);

}  // namespace supo
