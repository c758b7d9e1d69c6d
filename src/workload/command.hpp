// The user's command, run with a copy of the target that supo can change.
#pragma once

#include <atomic>

#include "binary/profile.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/shell.hpp"

namespace supo::workload {

class OutputDiffers : public Error {
 public:
  using Error::Error;
};

class Command {
 public:
  /// In `text`, {} is the file. Otherwise the file is found through PATH or the library path.
  /// It runs once with the original. Throws Error if that fails.
  Command(const std::string& text, const binary::File& target, const std::atomic<bool>* cancel);

  /// The copy. It is the original, but during a run().
  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  /// For a shell. It prints nothing.
  [[nodiscard]] std::string quiet_script() const;
  [[nodiscard]] double first_seconds() const { return first_seconds_; }
  /// Whether the original prints the same each time.
  [[nodiscard]] bool is_repeatable() const { return is_repeatable_; }

  /// The seconds of a run with this image in the file. Throws OutputDiffers if it fails or, when it
  /// `compares`, prints something else than the original.
  double run(const Bytes& image, bool compares);
  /// Nothing if perf does not work here.
  [[nodiscard]] std::optional<binary::Profile> profile_with_perf() const;

 private:
  void install(const Bytes& image) const;
  /// Gives the seconds, or nothing if it fails.
  std::optional<double> run_to(const std::filesystem::path& output);
  [[nodiscard]] uint64_t hash_of_output() const;

  const binary::File& target_;
  const std::atomic<bool>* cancel_;
  TemporaryFolder folder_;
  std::filesystem::path file_;
  std::optional<PlainPath> plain_;
  std::string script_;
  std::string complaint_;  ///< The last line of the latest run's standard error.
  double first_seconds_ = 0;
  uint64_t output_ = 0;
  bool is_repeatable_ = false;
};

}  // namespace supo::workload
