#include "contract/convention.hpp"

#include <elf.h>

#include <algorithm>

#include "analysis/file_analysis.hpp"
#include "binary/object.hpp"
#include "binary/symbol_names.hpp"
#include "contract/classify.hpp"

namespace supo::contract {
namespace {

using analysis::FunctionTraits;
using binary::DebugInfo;
using binary::Producer;
using x86::RegisterFile;
using x86::RegisterSet;

constexpr RegisterSet kFirstTwoArguments = RegisterSet::of({x86::rdi, x86::rsi});

std::vector<Parameter> declared_parameters(const DebugInfo& debug) {
  if (!debug.prototype || !debug.parameters_are_exact) return {};
  return place_parameters(*debug.prototype).value_or(std::vector<Parameter>{});
}

bool arrives_in_first_two(const DebugInfo& debug) {
  return std::ranges::any_of(debug.arrivals, [](const DebugInfo::Arrival& arrival) {
    return arrival.reg && kFirstTwoArguments.overlaps(*arrival.reg);
  });
}

/// A parameter arrives where System V would not put it, while none arrives in rdi or rsi.
bool has_misplaced_parameter(const DebugInfo& debug) {
  const std::vector<Parameter> parameters = declared_parameters(debug);
  const auto is_misplaced = [&](const DebugInfo::Arrival& arrival) {
    const auto expected = std::ranges::find(parameters, arrival.name, &Parameter::name);
    if (expected == parameters.end() || !expected->reg || expected->bytes > 16) return false;
    return !arrival.reg || !RegisterSet(*arrival.reg).overlaps(*expected->reg);
  };
  return !arrives_in_first_two(debug) && std::ranges::any_of(debug.arrivals, is_misplaced);
}

/// Microsoft's convention passes only a float or a double in a vector register, and the nth
/// argument only in the nth.
bool reads_system_v_vector(const DebugInfo& debug, const FunctionTraits& traits) {
  RegisterSet unexplained = traits.inputs & RegisterSet::of({x86::rcx, x86::rdx, x86::r8, x86::r9});
  bool reads_one = false;
  for (const Parameter& parameter : declared_parameters(debug)) {
    if (!parameter.reg) continue;
    unexplained -= RegisterSet(*parameter.reg).widened();
    if (parameter.reg->file != RegisterFile::vector || !traits.inputs.overlaps(*parameter.reg))
      continue;
    const auto& declared = debug.prototype->parameters;
    const size_t position = parameter.reg->index;
    reads_one |= position >= std::min<size_t>(declared.size(), 4) ||
                 declared[position].type.kind != binary::CType::Kind::floating;
  }
  return reads_one && unexplained.empty();
}

bool is_not_microsoft(const DebugInfo& debug, const FunctionTraits& traits) {
  RegisterSet kept = kFirstTwoArguments;
  for (unsigned i = 6; i < 16; ++i) kept |= x86::vector(i, 128);
  kept -= traits.reloaded;
  const bool would_be_recorded = debug.producer.tool == Producer::Tool::clang && debug.prototype &&
                                 !debug.producer.defaults_to_microsoft;
  return would_be_recorded || arrives_in_first_two(debug) || traits.written.overlaps(kept) ||
         traits.inputs.overlaps(kept & kFirstTwoArguments) ||
         traits.used_at_entry.overlaps(kFirstTwoArguments) || reads_system_v_vector(debug, traits);
}

/// Under `no_caller_saved_registers`, gcc saves even the arguments that it only reads, and clang
/// what it writes. A function that has nothing to save looks the same with and without it.
bool may_hide_saving(const binary::File& file, const Producer& producer,
                     const FunctionTraits& traits) {
  if (!file.object().is_linked() && !producer.is_compiler()) return false;
  const RegisterSet written = traits.written - RegisterSet::status_flags();
  // Under clang's `preserve_most`, r11 is the one scratch register. Otherwise rax is taken first.
  if (written.overlaps(x86::gpr(x86::r11)) && !written.overlaps(x86::gpr(x86::rax))) return true;
  if (!traits.inputs.overlaps(x86::abi::kArguments)) return x86::abi::kResults.contains(written);
  return producer.tool != Producer::Tool::gcc && written.empty();
}

/// A cold part whose function was not found may expect values in any register, and a frame.
bool is_entered_as_function(const binary::File& file, const binary::Function& function) {
  const auto analysis = analysis::FileAnalysis::of(file);
  const analysis::RoutineId id = analysis->graph.routine_at({function.section, function.address});
  const analysis::Routine& routine = analysis->graph.routines[id];
  return routine.is_function ||
         (routine.is_frameless_fragment && !analysis->liveness().after_calls(id).empty());
}

/// The variants of a constructor have one name once they are demangled. So have the instances of
/// a generic Rust function, which are not alike.
std::string source_name(std::string_view symbol) {
  symbol = symbol.substr(0, std::min(symbol.find_first_of("#@"), symbol.find(".localalias")));
  return binary::is_rust_symbol(symbol) ? std::string(symbol) : binary::demangle(symbol);
}

/// Without the labels of hand-written assembly, which nothing calls.
std::vector<std::string> other_names(const binary::File& file, const binary::Function& function) {
  std::vector<std::string> names;
  if (function.aliases.empty()) return names;
  const binary::Object& object = file.object();
  for (const uint32_t index : object.sections[function.section].symbols) {
    const binary::ElfSymbol& symbol = object.symbols[index];
    if (symbol.address != function.address || (symbol.is_local && symbol.type != STT_FUNC))
      continue;
    if (source_name(symbol.name) != source_name(function.name)) {
      names.push_back(source_name(symbol.name));
    } else if (symbol.is_local && symbol.name != function.name && function.is_local &&
               binary::original_name(symbol.name) == binary::original_name(function.name)) {
      names.push_back(symbol.name);  // A static function of the same name, from another file.
    }
  }
  return names;
}

}  // namespace

Convention find_convention(const binary::File& file, const binary::Function& function,
                           const DebugInfo& debug, const FunctionTraits& traits,
                           bool is_said_to_be_plain) {
  const Producer& producer = debug.producer;
  if (producer.tool == Producer::Tool::foreign ||
      debug.convention == DebugInfo::Convention::other || !is_entered_as_function(file, function)) {
    return {.keeps_unwritten = true};
  }
  if (debug.convention == DebugInfo::Convention::microsoft || has_misplaced_parameter(debug)) {
    return {.may_be_microsoft = true, .keeps_unwritten = !traits.saved.empty()};
  }
  const bool is_plain = is_said_to_be_plain && !producer.defaults_to_microsoft;
  return {.may_be_system_v = true,
          .may_be_microsoft = !is_plain && !is_not_microsoft(debug, traits),
          .keeps_unwritten = !traits.saved.empty() || producer.has_unknown_option ||
                             (!is_plain && may_hide_saving(file, producer, traits))};
}

bool has_unrelated_alias(const binary::File& file, const binary::Function& function) {
  return !other_names(file, function).empty();
}

bool may_be_folded(const binary::File& file, const binary::Function& function) {
  const auto stem = [](std::string_view name) {
    if (name.starts_with("__GI_")) name.remove_prefix(4);
    return name.substr(std::min(name.find_first_not_of('_'), name.size()));
  };
  const std::string own = source_name(function.name);
  return file.object().is_linked() &&
         std::ranges::any_of(other_names(file, function),
                             [&](const std::string& name) { return stem(name) != stem(own); });
}

}  // namespace supo::contract
