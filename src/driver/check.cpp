// Only a record's bytes and its contract are taken as given, and only if the rest of it agrees with
// them. Everything else in it is derived again and compared.

#include "driver/check.hpp"

#include <algorithm>

#include "analysis/inlining.hpp"
#include "driver/against.hpp"
#include "driver/policy.hpp"
#include "driver/replace.hpp"
#include "driver/verify.hpp"
#include "kernel/commands.hpp"
#include "output/artifact.hpp"
#include "output/purposes.hpp"
#include "output/result_files.hpp"
#include "record/audit.hpp"
#include "record/record.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"
#include "x86/print.hpp"

namespace supo::driver {
namespace {

namespace fs = std::filesystem;
using record::Record;
using State = patch::Match::State;

/// The first field that says something other than what was derived.
std::optional<std::string> find_misstatement(const Record& stored, const Record& derived) {
  if (stored.target.listing != derived.target.listing) {
    return "the target's listing does not match its bytes";
  }
  if (stored.rewrite.listing != derived.rewrite.listing) {
    return "the rewrite's listing does not match its bytes";
  }
  if (!std::ranges::is_permutation(stored.features, derived.features)) {
    return fmt::format("the features are wrong: the rewrite needs {}",
                       derived.features.empty() ? "none" : join(derived.features, " "));
  }
  // The other fields are prose, whose wording differs between releases.
  if (stored.version != record::kFormatVersion) return std::nullopt;
  if (stored.relation != derived.relation) return "the record's relation does not hold";
  if (stored.invariants != derived.invariants)
    return "the invariants are not those of the relation";
  if (!stored.covers.empty() && stored.covers != derived.covers) {
    return fmt::format("the record says that it covers {}, but it is {}", stored.covers,
                       output::verdict_label(derived));
  }
  for (const std::string& assumption : derived.assumptions) {
    if (std::ranges::count(stored.assumptions, assumption) == 0) {
      return fmt::format("the record leaves out the assumption '{}'", assumption);
    }
  }
  for (const std::string& assumption : stored.assumptions) {
    if (std::ranges::count(derived.assumptions, assumption) == 0) {
      return fmt::format("the proof does not make the assumption '{}'", assumption);
    }
  }
  return std::nullopt;
}

class RecordCheck {
 public:
  RecordCheck(const CheckOptions& options, const std::optional<Against>& against,
              const fs::path& path, fs::path emit_smt)
      : options_(options), against_(against), emit_smt_(std::move(emit_smt)), check_{path} {}

  Check run() && {
    try {
      record::is_of_kernel(check_.path) ? examine(kernel::read_record(check_.path))
                                        : examine(record::read(check_.path));
      check_.status = Check::Status::holds;
    } catch (const Error& error) {
      check_.status = is_read_ ? Check::Status::failed : Check::Status::damaged;
      check_.reason = context_ + error.what();
    }
    return std::move(check_);
  }

 private:
  void examine(const kernel::Record& stored) {
    is_read_ = true;
    check_.function = stored.spec.name;
    check_.reason = kernel::check(stored, options_);
    check_.verdict = proof::Proved{};
  }

  void examine(const Record& stored) {
    is_read_ = true;
    check_.function = stored.function;
    check_.window = stored.window;
    if (const auto contradiction = find_contradiction(stored)) fail("{}", *contradiction);
    Record current = prove(stored, options_.update);
    enforce(options_.policy, stored);
    check_.reason = output::verdict_label(current);
    const auto misstatement = find_misstatement(stored, current);
    if (misstatement && !options_.update) fail("{}; --update would correct it", *misstatement);
    current.contract.options = with_policy(stored.contract.options, options_.policy);
    if (against_) {
      for (const CheckedFile* file : against_->files_for(current)) compare(*file, current);
    } else {
      prove_under_policy(current);
    }
    if (options_.update &&
        (misstatement || check_.state == State::changed || current.window != stored.window ||
         current.contract.options != stored.contract.options)) {
      update(stored, current);
    }
  }

  /// Without a file, a policy can only add to the record's own contract.
  void prove_under_policy(Record& record) {
    Record strict = record;
    const Policy& policy = options_.policy;
    if (policy.keep_accesses) strict.contract.accesses = contract::Accesses::kept;
    if (policy.constant_time) strict.contract.timing = contract::Timing::constant;
    if (policy.no_red_zone && !strict.window) strict.contract.has_red_zone = false;
    if (strict == record) return;
    context_ = "under the options that were given, ";
    record = prove(strict);
    context_.clear();
  }

  /// The record with all that can be derived made anew. Throws Error unless it holds. A claim
  /// other than the stored one may need a relation of its own.
  Record prove(Record record, bool guesses_relation = true) {
    const x86::Program target = decode("target", record.target);
    const x86::Program rewrite = decode("rewrite", record.rewrite);
    if (target.has_endbr && !rewrite.has_endbr) fail("the rewrite lacks the target's endbr64");
    const proof::Result proof = proof::prove(target, rewrite, record.contract,
                                             {.effort = options_.effort,
                                              .bound = record.bound,
                                              .emit_smt = emit_smt_,
                                              .relation = record.relation,
                                              .guesses_relation = guesses_relation});
    check_.seconds += proof.seconds;
    check_.verdict = proof.verdict;
    judge(proof.verdict, record.verdict);
    output::record_proof(record, proof, target, rewrite);
    record.target.listing = x86::listing(target);
    record.rewrite.listing = x86::listing(rewrite);
    return record;
  }

  x86::Program decode(std::string_view side, const record::Code& code) {
    try {
      return analysis::inline_calls(code.machine_code, code.callees);
    } catch (const Unsupported& unsupported) {
      check_.verdict = proof::Unknown{fmt::format("in the {}, {}", side, unsupported.what())};
      fail("unknown: {}", reason(*check_.verdict));
    }
  }

  void judge(const proof::Verdict& verdict, std::string_view claimed) const {
    const proof::Acceptance accept{.bounded = std::ranges::count(options_.accept, "bounded") != 0,
                                   .tested = std::ranges::count(options_.accept, "tested") != 0};
    if (const auto objection = output::why_not_accepted(verdict, claimed, accept))
      fail("{}", *objection);
    if (!accept.admits(verdict)) fail("{}: {}", name(verdict), reason(verdict));
  }

  /// If the code has changed or moved, `record` becomes one about the code that is there.
  void compare(const CheckedFile& build, Record& record) {
    const std::string name = build.file().path().filename();
    const std::string_view subject = record.window ? "window" : "function";
    const patch::WindowMatch found = build.match(record);
    check_.state = found.state;
    if (found.state == State::missing) {
      fail("missing from {}: {}", options_.against.filename().string(), found.reason);
    }
    if (found.state == State::changed && found.dispatch) {
      fail("{} has a patch that is not this record's: {}", name, found.reason);
    }
    if (options_.applied && found.state != State::applied)
      fail("not applied: {} has {}", name,
           found.state == State::target ? "the target" : "other code");
    const Record stored = record;
    if (found.state == State::changed) {
      context_ =
          fmt::format("stale: the {} has changed in {}; against the new code, ", subject, name);
      if (!options_.update) drop_declarations(record);
      record = prove(build.claim_about(found, record));
      check_.reason = fmt::format("the {} has changed in {}, and the rewrite is still {}{}",
                                  subject, name, output::verdict_label(record),
                                  options_.update ? "" : "; --update would refresh the record");
    } else {
      context_ = fmt::format("under the stricter contract that {} requires, ", name);
      const Record claim = build.claim_about(found, record);
      if (claim.target.callees != record.target.callees) {
        context_ = fmt::format("stale: a callee has changed in {}; against the new code, ", name);
      }
      const std::string verdict = output::verdict_label(claim == record ? record : prove(claim));
      check_.reason = fmt::format("{}; {} has the {}", verdict, name,
                                  found.state == State::applied ? "rewrite" : "target");
      if (found.dispatch) check_.reason += ", and the target for processors that cannot run it";
      if (record.window && record.window != found.place()) {
        record.window = found.place();
        check_.reason += fmt::format(", now at offset {:#x}", found.place().offset);
      }
    }
    context_.clear();
    if (found.state == State::applied) return;
    if (const auto refusal = find_refusal(build.file(), stored, options_))
      fail("it is proved, but cannot be applied to {}: {}", name, *refusal);
  }

  void update(const Record& stored, Record record) {
    record.supo_version = version();
    if (is_stream(check_.path)) fail("--update needs a file, and this is a stream");
    const FolderLock lock(check_.path.parent_path());
    if (record::read(check_.path) != stored) fail("another run has changed it; check it again");
    OutputFile(check_.path, output::for_document(record::kRecordFormat))
        .write(record::to_text(record));
    check_.is_updated = true;
    check_.reason += "; the record is updated";
  }

  const CheckOptions& options_;
  const std::optional<Against>& against_;
  fs::path emit_smt_;
  Check check_;
  bool is_read_ = false;
  std::string context_;  ///< Goes before the reason for a failure.
};

void validate(const CheckOptions& options) {
  for (const std::string& verdict : options.accept) {
    if (verdict != "proved" && verdict != "bounded" && verdict != "tested") {
      fail("cannot accept '{}'; choose bounded or tested", verdict);
    }
  }
  driver::validate(options.policy);
  if (options.applied && options.against.empty()) fail("--applied needs --against");
  if (options.records.empty()) fail("no records to check; name some, or a folder of them");
  if (!(options.effort > 0)) fail("the effort must be more than 0");
}

/// Records in different folders may share a name, so each gets its number too.
fs::path query_folder(const fs::path& emit_smt, size_t index, const fs::path& record) {
  if (emit_smt.empty()) return {};
  return emit_smt /
         fmt::format("{}-{}", index + 1, output::safe_file_name(record.stem().stem().string()));
}

}  // namespace

std::vector<Check> run_check(const CheckOptions& options, const fs::path& emit_smt) {
  validate(options);
  const std::vector<fs::path> paths =
      record::find_records(options.records, record::Kernels::include);
  std::optional<Against> against;
  if (!options.against.empty()) against.emplace(options.against, paths);
  std::error_code error;
  if (!emit_smt.empty()) fs::create_directories(emit_smt, error);
  if (error) fail("cannot create {}: {}", emit_smt.string(), error.message());

  std::vector<Check> checks(paths.size());
  parallel_for(paths.size(), options.threads.value_or(usable_cores()), [&](size_t i) {
    checks[i] = RecordCheck(options, against, paths[i], query_folder(emit_smt, i, paths[i])).run();
  });
  return checks;
}

}  // namespace supo::driver
