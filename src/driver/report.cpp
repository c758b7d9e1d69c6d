#include "driver/report.hpp"

#include <algorithm>
#include <set>

#include "driver/find_records.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace supo::driver {
namespace {

void add_evidence(Exhibit& exhibit, const record::Record& record) {
  constexpr size_t kMostBytes = 1 << 20;
  const std::filesystem::path path = record::evidence_beside(exhibit.path);
  std::error_code error;
  if (!exists(path, error)) return;
  try {
    if (!is_regular_file(path, error)) fail("it is not a plain file");
    if (file_size(path, error) > kMostBytes) fail("it is larger than the limit of 1 MiB");
    record::Evidence evidence = record::parse_evidence(read_file(path));
    if (evidence.record == record::fingerprint(record)) {
      exhibit.backing = Exhibit::Backing::current;
      exhibit.evidence = std::move(evidence);
    } else {
      exhibit.backing = Exhibit::Backing::stale;
      exhibit.problem = fmt::format("{} is left out: it belongs to another rewrite", path.string());
    }
  } catch (const Error& damage) {
    exhibit.backing = Exhibit::Backing::damaged;
    exhibit.problem = fmt::format("{} is left out: {}", path.string(), damage.what());
  }
}

Exhibit read_exhibit(const std::filesystem::path& path) {
  Exhibit exhibit{.path = path};
  try {
    add_evidence(exhibit, exhibit.record.emplace(record::read(path)));
  } catch (const Error& damage) {
    exhibit.problem = damage.what();
  }
  return exhibit;
}

}  // namespace

std::vector<Exhibit> gather_exhibits(std::span<const std::string> paths) {
  if (paths.empty()) fail("no records; name the folder that a search wrote, such as supo-out");
  std::vector<Exhibit> exhibits;
  std::set<std::filesystem::path> seen;
  for (const std::string& given : paths) {
    for (const std::filesystem::path& path : records_in(given)) {
      if (seen.insert(absolute(path).lexically_normal()).second) {
        exhibits.push_back(read_exhibit(path));
      }
    }
  }
  if (std::ranges::none_of(exhibits, [](const Exhibit& each) { return each.record.has_value(); })) {
    fail("{}", exhibits.front().problem);
  }
  return exhibits;
}

}  // namespace supo::driver
