// A perf.data file is a header, a table of events, the kernel's records as <linux/perf_event.h>
// describes them, and a table of "features", one of which lists build ids.

#include "binary/perf_data.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <map>

#include "binary/compression.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace supo::binary::perf {
namespace {

constexpr std::string_view kMagic = "PERFILE2";
constexpr uint64_t kPipeHeaderBytes = 16;
constexpr uint64_t kTracingFeature = 1 << 1;
constexpr uint64_t kBuildIdFeature = 1 << 2;
constexpr uint32_t kTraceRecord = 71;  // Its data follows it.
constexpr uint32_t kCompressedRecord = 81;
constexpr uint32_t kPaddedCompressedRecord = 83;  // It begins with its size.
constexpr size_t kBuildIdBytes = 20;
constexpr uint16_t kHasBuildIdSize = 1 << 15;

struct Region {
  uint64_t offset;
  uint64_t size;
};

/// Reads fields in turn. Throws Error past the end.
class Fields {
 public:
  Fields(std::string_view name, std::string_view bytes) : name_(name), rest_(bytes) {}

  [[nodiscard]] size_t size() const { return rest_.size(); }
  void require(bool condition) const {
    if (!condition) fail("{}: the profile is damaged or cut short; record it again", name_);
  }

  Fields take(uint64_t size) {
    require(size <= rest_.size());
    const Fields taken(name_, rest_.substr(0, size));
    rest_.remove_prefix(size);
    return taken;
  }
  [[nodiscard]] Fields at(Region region) const {
    Fields copy = *this;
    copy.take(region.offset);
    return copy.take(region.size);
  }
  [[nodiscard]] Fields last(uint64_t bytes) const { return at({size() - bytes, bytes}); }

  template <typename T>
  T next() {
    return load_unaligned<T>(take(sizeof(T)).rest_.data());
  }
  [[nodiscard]] std::string text() const { return std::string(rest_.substr(0, rest_.find('\0'))); }
  [[nodiscard]] std::string_view bytes() const { return rest_; }
  [[nodiscard]] std::string hex() const { return to_hex(Bytes(rest_.begin(), rest_.end())); }

  /// The header and the body of a record.
  std::pair<perf_event_header, Fields> record() {
    const auto header = next<perf_event_header>();
    require(header.size >= sizeof header);
    return {header, take(header.size - sizeof header)};
  }

 private:
  std::string_view name_;
  std::string_view rest_;
};

struct Event {
  uint64_t fields = 0;      ///< PERF_SAMPLE_IP and the like.
  bool stamps_all = false;  ///< Records other than samples end with some of those fields.
  size_t counted = 0;       ///< The first event that counts the same thing.

  [[nodiscard]] bool has(uint64_t field) const { return (fields & field) != 0; }
  [[nodiscard]] uint64_t bytes_of(uint64_t some) const {
    return sizeof(uint64_t) * std::popcount(fields & some);
  }
};

class Reader {
 public:
  Reader(std::string_view name, std::string_view image) : name_(name), file_(name, image) {}

  Recording read() && {
    Fields header = file_;
    header.take(kMagic.size());
    if (header.next<uint64_t>() == kPipeHeaderBytes) {
      fail("{}: the profile was written to a pipe; record it with `perf record -o FILE`", name_);
    }
    const auto event_bytes = header.next<uint64_t>();
    const auto events = header.next<Region>();
    const auto data = header.next<Region>();
    header.next<Region>();
    const auto features = header.next<uint64_t>();
    for (Fields rest = file_.at(events); rest.size() > 0;) read_event(rest.take(event_bytes));
    // perf fills in the size only when it ends properly.
    file_.require(!events_.empty() && data.size != 0);
    const Fields records = file_.at(data);
    if ((features & kBuildIdFeature) != 0) {
      const uint64_t before = (features & kTracingFeature) != 0 ? sizeof(Region) : 0;
      Fields entry = file_.at({data.offset + data.size + before, sizeof(Region)});
      read_build_ids(file_.at(entry.next<Region>()));
    }
    read_records(records);
    if (!compressed_.empty()) read_compressed();
    recording_.events = events_.size();
    std::ranges::stable_sort(recording_.records, {}, &Record::time);
    return std::move(recording_);
  }

 private:
  void read_event(Fields entry) {
    constexpr uint64_t kSampleIdAll = 1 << 18;
    for (Fields ids = file_.at(entry.last(sizeof(Region)).next<Region>()); ids.size() > 0;) {
      event_by_id_[ids.next<uint64_t>()] = events_.size();
    }
    // A hybrid processor has an event for each kind of core, named in the top half of `config`.
    const auto attributes =
        entry.take(offsetof(perf_event_attr, sample_type)).next<std::array<uint32_t, 4>>();
    const size_t counted =
        attributes[0] == PERF_TYPE_HARDWARE && attributes[3] != 0
            ? hardware_events_.try_emplace(attributes[2], events_.size()).first->second
            : events_.size();
    const auto fields = entry.next<uint64_t>();
    entry.next<uint64_t>();
    events_.push_back({fields, (entry.next<uint64_t>() & kSampleIdAll) != 0, counted});
  }

  void read_build_ids(Fields table) {
    while (table.size() > 0) {
      auto [header, body] = table.record();
      body.next<uint32_t>();
      Fields id = body.take(kBuildIdBytes);
      const uint8_t size = body.take(sizeof(uint32_t)).next<uint8_t>();
      build_ids_[body.text()] = ((header.misc & kHasBuildIdSize) != 0 ? id.take(size) : id).hex();
    }
  }

  void read_records(Fields rest) {
    while (rest.size() > 0) {
      auto [header, body] = rest.record();
      switch (header.type) {
        case PERF_RECORD_SAMPLE: read_sample(body); break;
        case PERF_RECORD_MMAP:
        case PERF_RECORD_MMAP2: read_mapping(header, body); break;
        case PERF_RECORD_FORK: add(body, Fork{body.at({4, 4}).next<uint32_t>()}); break;
        case PERF_RECORD_COMM:
          if ((header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) add(body, Exec{});
          break;
        case kPaddedCompressedRecord: body = body.take(body.next<uint64_t>()); [[fallthrough]];
        case kCompressedRecord:
          std::ranges::copy(body.bytes(), std::back_inserter(compressed_));
          break;
        case kTraceRecord: rest.take(body.next<uint64_t>()); break;
        default: break;
      }
    }
  }

  /// They are one stream of records, cut anywhere.
  void read_compressed() try {
    const Bytes plain = decompress_zstd(compressed_);
    read_records(Fields(name_, {reinterpret_cast<const char*>(plain.data()), plain.size()}));
  } catch (const Unsupported& problem) {
    fail("{}: {}; record it again", name_, problem.what());
  }

  /// The records that perf makes up itself belong to the first.
  [[nodiscard]] size_t event_with(Fields id) const {
    const auto found = event_by_id_.find(id.next<uint64_t>());
    return found == event_by_id_.end() ? 0 : found->second;
  }

  /// Events whose samples differ in layout all begin them with an identifier.
  [[nodiscard]] size_t event_of_sample(const Fields& body) const {
    const Event& first = events_.front();
    if (first.has(PERF_SAMPLE_IDENTIFIER)) return event_with(body);
    if (!first.has(PERF_SAMPLE_ID)) return 0;
    const uint64_t offset =
        first.bytes_of(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR);
    return event_with(body.at({offset, sizeof(uint64_t)}));
  }

  void read_sample(Fields body) {
    const size_t index = event_of_sample(body);
    const Event& event = events_[index];
    if (!event.has(PERF_SAMPLE_IP)) return;
    body.take(event.bytes_of(PERF_SAMPLE_IDENTIFIER));
    Record record{.what = Sample{body.next<uint64_t>(), event.counted}};
    if (event.has(PERF_SAMPLE_TID)) record.process = static_cast<uint32_t>(body.next<uint64_t>());
    if (event.has(PERF_SAMPLE_TIME)) record.time = body.next<uint64_t>();
    recording_.records.push_back(record);
  }

  void read_mapping(const perf_event_header& header, const Fields& body) {
    Fields rest = body;
    rest.next<uint64_t>();
    Mapping mapping{rest.next<uint64_t>(), rest.next<uint64_t>(), rest.next<uint64_t>()};
    LoadedFile file;
    if (header.type == PERF_RECORD_MMAP2) {
      const uint8_t size = rest.take(sizeof(uint32_t)).next<uint8_t>();
      Fields id = rest.take(kBuildIdBytes);
      if ((header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) != 0) file.build_id = id.take(size).hex();
      rest.next<uint64_t>();
    }
    file.path = rest.text();
    if (file.build_id.empty()) file.build_id = build_ids_[file.path];
    const auto [known, is_new] = files_.try_emplace({file.path, file.build_id}, files_.size());
    if (is_new) recording_.files.push_back(std::move(file));
    mapping.file = known->second;
    add(body, mapping);
  }

  /// `body` begins with the process, and ends with the fields of a sample that tell when it was.
  void add(Fields body, const decltype(Record::what)& what) {
    const Event& first = events_.front();
    const bool is_identified = first.stamps_all && first.has(PERF_SAMPLE_IDENTIFIER);
    const Event& event = events_[is_identified ? event_with(body.last(sizeof(uint64_t))) : 0];
    Record record{.what = what};
    if (event.stamps_all && event.has(PERF_SAMPLE_TIME)) {
      constexpr uint64_t kFromTimeOn = PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                                       PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
      record.time = body.last(event.bytes_of(kFromTimeOn)).next<uint64_t>();
    }
    if (event.has(PERF_SAMPLE_TID)) record.process = body.next<uint32_t>();
    if (event.has(PERF_SAMPLE_TID) || std::holds_alternative<Mapping>(what)) {
      recording_.records.push_back(record);
    }
  }

  std::string_view name_;
  Fields file_;
  std::vector<Event> events_;
  std::map<uint64_t, size_t> event_by_id_;
  std::map<std::string, std::string> build_ids_;  ///< By path.
  std::map<std::pair<std::string, std::string>, size_t> files_;
  std::map<uint64_t, size_t> hardware_events_;  ///< The first that counts each thing.
  Bytes compressed_;
  Recording recording_;
};

}  // namespace

Recording read_recording(std::string_view name, std::string_view image) {
  if (!image.starts_with(kMagic)) fail("{} is not a profile that `perf record` wrote", name);
  return Reader(name, image).read();
}

}  // namespace supo::binary::perf
