#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "output/result.hpp"
#include "record/evidence.hpp"
#include "support/output_file.hpp"

namespace supo::output {

/// A symbol may hold any byte and have any length. One that is not a plain file name is made into
/// one, and gets a hash so that it stays distinct.
std::string safe_file_name(std::string_view symbol);

/// ".proof.json", or such as "@0x1c.proof.json".
std::string record_ending(const std::optional<record::Place>& window);

/// The files of one function in --out, which always belong to one result.
class ResultFiles {
 public:
  ResultFiles(std::filesystem::path folder, std::string_view symbol, Paths in_use);

  /// For use before the work. Throws Error if a name is taken, or the folder cannot be written.
  void check(bool has_header) const;

  [[nodiscard]] std::filesystem::path record(
      const std::optional<record::Place>& window = {}) const {
    return named(record_ending(window));
  }

  /// Those that are there and can be read. They are not trusted.
  [[nodiscard]] std::vector<record::Record> read_records() const;

  /// Makes this the function's only result; an empty one leaves none. If a file cannot be written,
  /// none changes, and it throws Error. What another run wrote is copied aside first. If a name has
  /// been taken since the check, the result goes to a new folder, and all the paths change.
  Files write(const Result& result);
  /// Beside the record of the region in this place. Throws Error.
  void write_evidence(const std::optional<record::Place>& place,
                      const record::Evidence& evidence) const;

  /// Puts back what was there before the first write().
  void restore();

  /// Where the last result of another run was copied, if one was.
  [[nodiscard]] const std::filesystem::path& set_aside() const { return set_aside_; }
  /// What took a name, if something did.
  [[nodiscard]] const std::optional<std::string>& obstacle() const { return obstacle_; }

 private:
  using Contents = std::map<std::filesystem::path, std::string>;

  [[nodiscard]] std::filesystem::path named(std::string_view ending) const;
  [[nodiscard]] std::filesystem::path assembly() const { return named(".s"); }
  [[nodiscard]] std::filesystem::path object() const { return named(".o"); }
  [[nodiscard]] std::filesystem::path header() const { return named(".h"); }
  [[nodiscard]] Files files_of(const Result& result) const;
  [[nodiscard]] OutputFile output(const std::filesystem::path& path) const;
  [[nodiscard]] Paths existing() const;
  [[nodiscard]] Contents read_own() const;
  [[nodiscard]] Contents contents_of(const Result& result) const;
  void replace(const Contents& old, const Contents& wanted);
  void copy_aside(const Contents& old);

  std::filesystem::path folder_;
  std::string stem_;
  Paths in_use_;
  std::optional<Contents> first_;  ///< What the first write() found.
  Contents expendable_;            ///< What this run wrote, or has copied aside.
  /// What each file last had. A copy gets the same, as does the file if it is removed and put back.
  std::map<std::filesystem::path, std::optional<std::filesystem::perms>> permissions_;
  std::filesystem::path set_aside_;
  std::optional<std::string> obstacle_;
};

}  // namespace supo::output
