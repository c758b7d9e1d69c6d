#include "driver/against.hpp"

#include <algorithm>

#include "analysis/callers.hpp"
#include "contract/build.hpp"
#include "contract/preconditions.hpp"
#include "contract/tighten.hpp"
#include "contract/windows.hpp"
#include "driver/calls.hpp"
#include "patch/calls.hpp"
#include "patch/window.hpp"
#include "semantics/effects.hpp"
#include "semantics/lift.hpp"
#include "support/error.hpp"

namespace supo::driver {
namespace {

using contract::Contract;
using ContractSource = Contract::Source;
using State = patch::Match::State;

/// Where the file does not know the prototype, the record's word stands. So does what the user
/// promised in a signature, which DWARF cannot confirm.
Contract demanded_by(const binary::File& file, const binary::Function& function,
                     const Contract& claimed) {
  Contract demanded = contract::build(file, function, {});
  if (demanded.signature.empty()) demanded = contract::build(file, function, {.live_out = "none"});
  if (demanded.signature.empty() || claimed.source == ContractSource::signature) {
    demanded.parameters = claimed.parameters;
  }
  return demanded;
}

/// The callers of an applied rewrite were compiled to rely on what the target leaves alone.
x86::RegisterSet allowed_clobbers(const binary::File& file, const binary::Function& function,
                                  const x86::Program& target) {
  analysis::CallerConstraints callers = analysis::analyse_callers(file, function);
  callers.clobbered = {};
  for (const x86::Instruction& instruction : target.code) {
    const bool is_transfer = instruction.form().specs[0].kind == x86::OperandKind::label;
    const bool is_tail_call =
        is_transfer && !instruction.jumps_within() && instruction.form().flow != x86::Flow::call;
    callers.clobbered |=
        is_tail_call ? x86::abi::kCallerSaved : semantics::effects(instruction).writes.widened();
  }
  return x86::abi::kCallerSaved - (x86::abi::kCallerSaved - callers.may_clobber()).widened();
}

void add_endbr(x86::MachineCode& code) {
  const Bytes endbr{0xf3, 0x0f, 0x1e, 0xfa};
  code.bytes.insert(code.bytes.begin(), endbr.begin(), endbr.end());
  for (x86::Relocation& relocation : code.relocations) relocation.offset += endbr.size();
}

/// An applied rewrite does what the callees did when it was proved. The file may have newer ones.
void refresh_callees(const binary::File& file, analysis::Callees& callees) {
  for (const auto& [name, recorded] : analysis::Callees(callees)) {
    const auto is_it = [&name = name](const binary::Function& function) {
      return patch::has_name(function, name);
    };
    if (!patch::is_given(name)) continue;
    std::vector<binary::Function> namesakes;
    std::ranges::copy_if(file.functions(), std::back_inserter(namesakes), is_it);
    const auto is_unchanged = [&, &code = recorded](const binary::Function& function) {
      return patch::has_code(file, function, code);
    };
    if (namesakes.empty() || std::ranges::any_of(namesakes, is_unchanged)) continue;
    const Body now = load_body(file, namesakes.front());
    callees[name] = now.code;
    callees.insert(now.callees.begin(), now.callees.end());
  }
}

record::Record claim_about_function(const binary::File& file, const patch::Match& found,
                                    record::Record record) {
  x86::MachineCode& target = record.target.machine_code;
  x86::MachineCode& rewrite = record.rewrite.machine_code;
  Contract demanded = demanded_by(file, found.function, record.contract);
  if (found.state == State::applied) {
    demanded.clobbers = allowed_clobbers(file, found.function,
                                         analysis::inline_calls(target, record.target.callees));
    refresh_callees(file, record.target.callees);
  }
  if (found.state == State::changed) {
    const x86::Program rewritten = semantics::decode_modelled(rewrite);
    const Body now = load_body(file, found.body(), {.exits = analysis::tail_calls(rewritten)});
    target = now.code;
    record.target.callees = now.callees;
    if (now.program.has_endbr && !rewritten.has_endbr) add_endbr(rewrite);
    if (record.contract.source == ContractSource::dwarf &&
        demanded.source == ContractSource::dwarf) {
      demanded.keep_accesses |= record.contract.keep_accesses;
      demanded.is_constant_time = record.contract.is_constant_time;
      demanded.preconditions = record.contract.preconditions;
      record.contract = demanded;
    }
  }
  tighten(record.contract, demanded);
  rebind_formulas(record.contract);
  return record;
}

record::Record claim_about_window(const binary::File& file, const patch::WindowMatch& found,
                                  record::Record record) {
  const contract::Window window =
      contract::window_at(file, found.function, found.place().offset, found.place().size);
  Contract& contract = record.contract;
  for (contract::Exit& exit : contract.exits) {
    const auto to = found.destinations.find(exit.symbol);
    if (to == found.destinations.end()) continue;
    const auto index = static_cast<size_t>(
        std::ranges::find(window.destinations,
                          static_cast<int64_t>(to->second.second - found.function.address)) -
        window.destinations.begin());
    exit.live |= index < window.destinations.size() ? window.contract.exits[index].live
                                                    : x86::RegisterSet::everything();
    contract.clobbers -= exit.live.widened();
  }
  contract.pinned |= window.contract.pinned;
  contract.clobbers -= contract.pinned;
  contract.keep_accesses |= window.contract.keep_accesses;
  return record;
}

}  // namespace

Build::Build(const binary::File& file, std::span<const std::filesystem::path> records)
    : file_(file), restored_(file) {
  for (const std::filesystem::path& path : records) {
    try {
      const record::Record record = record::read(path);
      if (!record.window) continue;
      const patch::WindowMatch found = patch::match_window(restored_, record);
      if (found.state != State::applied) continue;
      restored_ =
          binary::File::from_bytes(file.path(), patch::restore_window(restored_, record, found));
    } catch (const Error&) {
      continue;  // The check of that record will tell.
    }
  }
}

patch::WindowMatch Build::match(const record::Record& record) const {
  return record.window ? patch::match_window(file_, record)
                       : patch::WindowMatch{patch::match(file_, record)};
}

record::Record Build::claim_about(const patch::WindowMatch& found, record::Record record) const {
  if (!record.window) return claim_about_function(file_, found, std::move(record));
  if (found.state == State::changed) {
    const contract::Window window =
        contract::window_at(restored_, found.function, record.window->offset, record.window->size);
    record.target.machine_code = window.code;
    const bool is_constant_time = record.contract.is_constant_time;
    record.contract = window.contract;
    record.contract.is_constant_time = is_constant_time;
    return record;
  }
  record::Record at_place = record;
  at_place.window = found.place();
  const patch::WindowMatch original = patch::match_window(restored_, at_place);
  if (original.state == State::changed || original.extent != found.extent ||
      (original.state == State::applied && original.code.moved)) {
    fail<Unsupported>("the target cannot be put back, to see what is live");
  }
  return claim_about_window(restored_, original, std::move(record));
}

}  // namespace supo::driver
