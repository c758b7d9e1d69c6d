#include "record/cache_entry.hpp"

#include "record/code_json.hpp"
#include "record/document.hpp"
#include "record/json.hpp"
#include "support/error.hpp"

namespace supo::record {
namespace {

constexpr Format kCacheFormat{"supo cache entry", 1};

}  // namespace

std::string cache_key(const x86::MachineCode& code, const contract::Contract& contract,
                      std::string_view goal) {
  uint64_t hash = 0;
  for (const unsigned char letter :
       pretty(boost::json::array{write_code({code}), to_json(contract), goal})) {
    hash = mix(hash + letter + 1);
  }
  return fmt::format("{:016x}.v{}.json", hash, kCacheFormat.version);
}

std::string to_text(const CacheEntry& entry) {
  boost::json::object document = new_document(kCacheFormat);
  document["searcher"] = entry.searcher;
  document["milliseconds"] = entry.milliseconds;
  document["proposals"] = entry.proposals;
  if (entry.rewrite) document["rewrite"] = write_code({*entry.rewrite});
  return pretty(std::move(document));
}

CacheEntry parse_cache_entry(std::string_view text) {
  const boost::json::value document = parse_document(text, kCacheFormat);
  const Field field(document);
  CacheEntry entry{.searcher = field["searcher"].text(),
                   .milliseconds = field["milliseconds"].integer<uint64_t>(),
                   .proposals = field["proposals"].integer<uint64_t>()};
  if (const auto rewrite = field.find("rewrite")) entry.rewrite = read_code(*rewrite).machine_code;
  return entry;
}

}  // namespace supo::record
