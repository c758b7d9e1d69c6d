// A result changes in four steps, under the folder's lock. Here a whole function gives way to one
// window:
//
//   1. The new files are written under temporary names.    .supo-71-0.tmp ...
//   2. Another run's files are copied aside.               .earlier/f.1/f.s, f.proof.json.old ...
//   3. What the new result lacks or changes is removed,    f.proof.json, f.evidence.json
//      the records first.
//   4. The new files take their names, the records last.   f.s, f.o, f@0x1c.proof.json
//
// So wherever it is cut short, no record stands beside the files of another rewrite.

#include "output/result_files.hpp"

#include <algorithm>
#include <cctype>
#include <deque>

#include "output/purposes.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/random.hpp"

namespace supo::output {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kEvidenceEnding = ".evidence.json";

bool is_record(const fs::path& path) { return path.native().ends_with(record::kExtension); }
bool is_evidence(const fs::path& path) { return path.native().ends_with(kEvidenceEnding); }

/// Such as "@0x1c.proof.json".
bool is_window_ending(std::string_view ending) {
  constexpr std::string_view kStart = "@0x";
  if (!ending.starts_with(kStart)) return false;
  ending.remove_prefix(
      std::min(ending.find_first_not_of("0123456789abcdef", kStart.size()), ending.size()));
  return ending == record::kExtension || ending == kEvidenceEnding;
}

bool holds(const std::map<fs::path, std::string>& files, const fs::path& path,
           const std::string& bytes) {
  const auto found = files.find(path);
  return found != files.end() && found->second == bytes;
}

}  // namespace

std::string safe_file_name(std::string_view symbol) {
  constexpr size_t kLongest = 200;
  std::string name;
  uint64_t hash = 0;
  for (const unsigned char letter : symbol) {
    const bool is_plain = std::isalnum(letter) != 0 || (letter == '.' && !name.empty());
    if (name.size() < kLongest) name += is_plain ? static_cast<char>(letter) : '_';
    hash = mix(hash + letter);
  }
  return name == symbol ? name : fmt::format("{}-{:08x}", name, hash >> 32);
}

std::string record_ending(const std::optional<record::Place>& window) {
  return fmt::format("{}{}", window ? fmt::format("@{:#x}", window->offset) : "",
                     record::kExtension);
}

ResultFiles::ResultFiles(fs::path folder, std::string_view symbol, Paths in_use)
    : folder_(std::move(folder)), stem_(safe_file_name(symbol)), in_use_(std::move(in_use)) {}

fs::path ResultFiles::named(std::string_view ending) const {
  return folder_ / (stem_ + std::string(ending));
}

Files ResultFiles::files_of(const Result& result) const {
  const bool is_whole = !result.records.empty() && !result.records[0].window;
  return {result.assembly.empty() ? "" : assembly(), result.object.empty() ? "" : object(),
          result.header.empty() ? "" : header(), is_whole ? record() : ""};
}

OutputFile ResultFiles::output(const fs::path& path) const {
  return {path,
          is_record(path)     ? for_document(record::kRecordFormat)
          : is_evidence(path) ? for_document(record::kEvidenceFormat)
          : path == header()  ? for_header()
          : path == object()  ? for_object(assembly())
                              : for_assembly(),
          in_use_};
}

/// All the files with this function's names, whoever wrote them.
Paths ResultFiles::existing() const {
  Paths paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder_ / ".", error); !error && entry != end(entry);
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with(stem_)) continue;
    const std::string ending = name.substr(stem_.size());
    if (ending == ".s" || ending == ".o" || ending == ".h" || ending == record::kExtension ||
        ending == kEvidenceEnding || is_window_ending(ending)) {
      paths.push_back(named(ending));
    }
  }
  return paths;
}

void ResultFiles::check(bool has_header) const {
  Paths paths = existing();
  paths.insert(paths.begin(), {assembly(), object(), header(), record(), named(kEvidenceEnding)});
  for (const fs::path& path : paths) {
    if (has_header || path != header()) output(path).check("--out");
  }
}

ResultFiles::Contents ResultFiles::read_own() const {
  Contents own;
  for (const fs::path& path : existing()) {
    std::error_code ignored;
    if (fs::is_regular_file(path, ignored) && !is_stream(path) && !output(path).obstacle()) {
      own[path] = read_file(path);
    }
  }
  return own;
}

std::vector<record::Record> ResultFiles::read_records() const {
  if (existing().empty()) return {};
  const FolderLock lock(folder_);
  std::vector<record::Record> records;
  for (const auto& [path, text] : read_own()) {
    try {
      if (is_record(path)) records.push_back(record::parse(text, path.string()));
    } catch (const Error&) {
      continue;  // It is copied aside when a result takes its place.
    }
  }
  return records;
}

ResultFiles::Contents ResultFiles::contents_of(const Result& result) const {
  Contents contents{{assembly(), result.assembly},
                    {object(), std::string(result.object.begin(), result.object.end())},
                    {header(), result.header}};
  std::erase_if(contents, [](const auto& file) { return file.second.empty(); });
  for (const record::Record& each : result.records) contents[record(each.window)] = to_text(each);
  return contents;
}

Files ResultFiles::write(const Result& result) {
  if (result.records.empty() && existing().empty()) return {};
  const FolderLock lock(folder_);
  const Contents old = read_own();
  if (!first_) first_ = old;
  Contents wanted = contents_of(result);
  for (const auto& [path, bytes] : wanted) {
    if (auto obstacle = output(path).obstacle()) {
      obstacle_ = std::move(obstacle);
      const fs::path elsewhere = unused_name(named(""));
      const fs::path usual = std::exchange(folder_, elsewhere);
      replace({}, contents_of(result));
      folder_ = usual;
      replace(old, {});
      folder_ = elsewhere;
      first_.emplace();
      return files_of(result);
    }
  }
  for (const record::Record& each : result.records) {
    const auto evidence = old.find(record::evidence_beside(record(each.window)));
    if (evidence != old.end() && evidence->second.find(fingerprint(each)) != std::string::npos) {
      wanted.insert(*evidence);
    }
  }
  replace(old, wanted);
  return files_of(result);
}

void ResultFiles::write_evidence(const std::optional<record::Place>& place,
                                 const record::Evidence& evidence) const {
  output(record::evidence_beside(record(place))).write(to_text(evidence));
}

void ResultFiles::restore() {
  if (!first_) return;
  const FolderLock lock(folder_);
  Contents wanted = *first_;
  std::erase_if(wanted,
                [&](const auto& file) { return output(file.first).obstacle().has_value(); });
  replace(read_own(), wanted);
}

void ResultFiles::replace(const Contents& old, const Contents& wanted) {
  for (const auto& [path, bytes] : old) {
    std::error_code error;
    const fs::perms own = fs::status(path, error).permissions() & fs::perms::all;
    permissions_[path] = error ? fs::perms::owner_read | fs::perms::owner_write : own;
  }
  std::deque<StagedFile> records;
  std::deque<StagedFile> others;
  for (const auto& [path, bytes] : wanted) {
    if (holds(old, path, bytes)) continue;
    (is_record(path) ? records : others).emplace_back(path, bytes, permissions_[path]);
  }
  if (std::ranges::any_of(old, [&](const auto& file) {
        const auto& [path, bytes] = file;
        return !is_evidence(path) && !holds(wanted, path, bytes) &&
               !holds(expendable_, path, bytes);
      })) {
    copy_aside(old);
  }
  for (const StagedFile& file : records) {
    if (!others.empty()) file.remove_old();
  }
  for (const bool of_records : {true, false}) {
    for (const auto& [path, bytes] : old) {
      std::error_code error;
      if (is_record(path) == of_records && !wanted.contains(path)) fs::remove(path, error);
      if (error) fail("cannot remove {}: {}", path.string(), error.message());
    }
  }
  for (StagedFile& file : others) file.commit();
  for (StagedFile& file : records) file.commit();
  for (const auto& [path, bytes] : wanted) {
    if (!holds(old, path, bytes)) expendable_[path] = bytes;
  }
}

/// A record gets another ending there, so that no search of the folder for records finds it.
void ResultFiles::copy_aside(const Contents& old) {
  set_aside_ = unused_name(folder_ / ".earlier" / stem_);
  for (const auto& [path, bytes] : old) {
    write_file(set_aside_ / (path.filename() += is_record(path) ? ".old" : ""), bytes,
               permissions_[path]);
    expendable_[path] = bytes;
  }
}

}  // namespace supo::output
