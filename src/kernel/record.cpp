#include "kernel/record.hpp"

#include "kernel/spec_text.hpp"
#include "record/json.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text_file.hpp"

namespace supo::kernel {
namespace {

void describe_nest(record::Codec& json, std::pair<tensor::NodeId, NestSchedule>& entry) {
  auto& [node, nest] = entry;
  json.member("node", node);
  json.optional("vector_axis", nest.vector_axis);
  json.member("vectors", nest.vectors);
  json.member("rows", nest.rows);
  json.optional("row_axis", nest.row_axis);
  json.member("unroll", nest.unroll);
  json.optional("interchanged", nest.is_interchanged);
  json.optional("transposed", nest.is_transposed);
  json.require(std::min({nest.vectors, nest.rows, nest.unroll}) > 0 && nest.unroll <= 64 &&
                   nest.vector_axis < 64U,
               "node", "has no valid schedule");
}

void describe_schedule(record::Codec& json, Schedule& schedule) {
  std::vector toggled(schedule.toggled.begin(), schedule.toggled.end());
  json.member("vector_bits", schedule.vector_bits);
  json.member("block", schedule.block);
  json.member("short_block", schedule.short_block);
  json.optional("batch_axis", schedule.batch_axis);
  json.member("batch", schedule.batch);
  json.member("online", schedule.is_online);
  json.member("reuses_result", schedule.reuses_result);
  json.optional("toggled", toggled);
  json.optional("nests", schedule.nests, describe_nest);
  schedule.toggled = {toggled.begin(), toggled.end()};
  json.require(schedule.vector_bits == 256 || schedule.vector_bits == 512, "vector_bits",
               "is neither 256 nor 512");
  json.require(std::min(schedule.short_block, schedule.batch) > 0 &&
                   schedule.short_block <= schedule.block && schedule.block <= 1024,
               "block", "is out of range");
}

void describe_record(record::Codec& json, Record& record) {
  json.member("specification", record.spec, describe_spec);
  json.member("code", record.code, record::describe_bare_code);
  json.member("cpu", record.cpu);
  json.member("features", record.features);
  json.member("assumptions", record.assumptions);
  json.member("stack_bytes", record.stack_bytes);
  json.optional("schedule", record.schedule, describe_schedule);
  json.member("supo_version", record.supo_version);
  json.optional("target", record.target, record::describe_bare_code);
  json.optional("guarded", record.is_guarded);
  json.require(record.target.has_value() == record.spec.c.has_value() &&
                   (record.target || !record.is_guarded),
               "specification", "does not go with the target");
}

void describe_checkpoint(record::Codec& json, Checkpoint& checkpoint) {
  json.member("specification", checkpoint.spec, describe_spec);
  json.member("schedule", checkpoint.schedule, describe_schedule);
}

void describe_request(record::Codec& json, TuningRequest& request) {
  json.member("from", request.from, describe_checkpoint);
  json.member("cpu", request.cpu);
  json.member("widest_vectors", request.space.widest_vectors);
  json.member("longest_block", request.space.longest_block);
  json.member("timed_length", request.space.timed_length);
  json.member("seed", request.seed, record::Quoted());
}

template <typename T>
T read_stored(const std::filesystem::path& path, const record::Format& format,
              void (*describe)(record::Codec&, T&)) {
  const std::string text = plain_text(read_file(path));
  try {
    T stored = record::read_document(record::parse_document(text, format), describe);
    validate(stored.spec);
    return stored;
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

}  // namespace

std::string to_text(const Record& record) {
  return record::pretty(record::write_document(record::kKernelFormat, record, describe_record));
}

std::string to_text(const Checkpoint& checkpoint) {
  return record::pretty(record::write_document(kCheckpointFormat, checkpoint, describe_checkpoint));
}

std::string to_text(const Schedule& schedule) {
  return record::pretty(record::Codec::write(schedule, describe_schedule));
}

std::string to_text(const TuningRequest& request) {
  return record::pretty(record::Codec::write(request, describe_request));
}

TuningRequest read_request(std::string_view text) {
  const boost::json::value json = record::parse_json(text);
  TuningRequest request;
  record::Codec::read(record::Field(json, "the request"), request, describe_request);
  validate(request.from.spec);
  return request;
}

Schedule read_schedule(std::string_view text) {
  const boost::json::value json = record::parse_json(text);
  Schedule schedule;
  record::Codec::read(record::Field(json, "the schedule"), schedule, describe_schedule);
  return schedule;
}

Record read_record(const std::filesystem::path& path) {
  return read_stored(path, record::kKernelFormat, describe_record);
}

Checkpoint read_checkpoint(const std::filesystem::path& path) {
  return read_stored(path, kCheckpointFormat, describe_checkpoint);
}

}  // namespace supo::kernel
