#include "kernel/commands.hpp"

#include <algorithm>

#include "binary/file.hpp"
#include "kernel/files.hpp"
#include "kernel/lift.hpp"
#include "kernel/outcome.hpp"
#include "kernel/wrapper.hpp"
#include "output/purposes.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"
#include "tensor_proof/code.hpp"

namespace supo::kernel {
namespace {

/// Linking renames constants.
bool is_same_kernel(const x86::MachineCode& a, const x86::MachineCode& b) {
  const tensor_proof::Code first(a);
  const tensor_proof::Code second(b);
  const auto operand = [](const x86::Program& program, x86::Instruction& instruction) {
    const x86::Address address = instruction.address;
    if (address.symbol == x86::kNoSymbol) return Bytes();
    const x86::Symbol& symbol = program.symbols[address.symbol];
    instruction.address.symbol = 0;
    return symbol.kind == x86::Symbol::Kind::constant
               ? symbol.bytes
               : Bytes(symbol.name.begin(), symbol.name.end());
  };
  return first.fills == second.fills &&
         std::ranges::equal(
             first.program.code, second.program.code, [&](x86::Instruction x, x86::Instruction y) {
               return operand(first.program, x) == operand(second.program, y) && x == y;
             });
}

void prove_target(const tensor::Spec& spec, const x86::MachineCode& target, unsigned threads) {
  const Judgement judgement = judge(
      spec, target, {.threads = threads, .tests = Tests::none, .role = tensor_proof::Role::target});
  if (!judgement.is_proved()) fail<Unsupported>("{}", judgement.reason);
}

x86::MachineCode whole_of(const Record& record) {
  if (!record.is_guarded && !record.spec.rows) return record.code;
  return assemble(record.spec, wrap(record.spec, record.code, record.target)).code;
}

}  // namespace

tensor::Spec specification_of(const Job& job) {
  if (!job.c) return trace(job.file, job.function);
  try {
    tensor::Spec spec = lift(job.c->prototype, job.c->code);
    prove_target(spec, job.c->code, job.threads);
    return spec;
  } catch (const Error& error) {
    fail(
        "{}: --fp real cannot read `{}` as maps and reductions over arrays: {}; try --fp "
        "reassociate",
        job.file.string(), job.c->prototype.name, error.what());
  }
}

Outcome verify(const Job& job, bool measures,
               const std::function<x86::MachineCode(const std::string&)>& load) {
  Outcome outcome{specification_of(job)};
  if (outcome.spec.rows)
    fail("`verify` takes one run-time length; give `{}` a fixed size", outcome.spec.rows->name);
  const x86::MachineCode code = load(outcome.spec.name);
  outcome.judgement = judge(outcome.spec, code, {job.time, job.threads, job.cancel});
  outcome.seconds = outcome.judgement.seconds;
  if (outcome.judgement.is_proved()) outcome.features = features_of(code);
  if (measures) outcome.timing = measure(outcome, code, job);
  if (job.out.empty() || !outcome.judgement.is_proved()) return outcome;
  // The kernel is the user's own file, so only the record is written.
  const OutputFile file(job.out / (outcome.spec.name + ".verified.proof.json"),
                        output::for_document(record::kKernelFormat), {job.file});
  file.write(to_text(record_of(outcome, code, job)));
  outcome.files = {file.path()};
  return outcome;
}

std::string check(const Record& record, const CheckOptions& options) {
  const std::optional<x86::MachineCode> fallback = record.is_guarded ? record.target : std::nullopt;
  if (record.features != features_of(record.code, fallback)) fail("the features are wrong");
  const Policy& policy = options.policy;
  if (policy.keep_accesses || policy.constant_time || policy.no_red_zone || !policy.deny.empty() ||
      (!policy.fp.empty() && policy.fp != "real"))
    fail("it is a kernel, which is proved only under --fp real and with no other rule");
  if (!policy.cpu.empty() &&
      !x86::find_cpu(policy.cpu).features.contains(required_features(record.code, fallback)))
    fail("it needs more than {} has", policy.cpu);
  if (!options.against.empty()) {
    const binary::File file = binary::File::open(options.against, record.spec.name);
    if (!is_same_kernel(file.code(file.find(record.spec.name)), whole_of(record)))
      fail("{} has other code under its name", options.against.string());
  }
  const unsigned threads = options.threads.value_or(usable_cores());
  if (record.target) prove_target(record.spec, *record.target, threads);
  Judgement judgement = judge(record.spec, record.code, {.threads = threads, .tests = Tests::none});
  account_for_wrapper(judgement, record.spec, record.code, record.is_guarded);
  if (!judgement.is_proved()) fail("{}: {}", judgement.name(), judgement.reason);
  if (record.stack_bytes < judgement.stack_bytes)
    fail("it needs {} bytes of stack, which is more than the record says", judgement.stack_bytes);
  if (record.assumptions != judgement.assumptions)
    fail("the assumptions are not those of the proof");
  return options.against.empty()
             ? "proved"
             : fmt::format("proved; {} has the kernel", options.against.filename().string());
}

}  // namespace supo::kernel
