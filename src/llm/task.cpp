#include "llm/task.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "contract/describe.hpp"
#include "dag/liveness.hpp"
#include "decompiler/decompile.hpp"
#include "llm/listing.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace supo::llm {
namespace {

using Lines = std::vector<std::string>;

constexpr std::string_view kBriefSystem =
    "You optimize x86-64 functions (System V ABI). Your version must give exactly the same results "
    "for every input, and call nothing. Answer with one code block and no explanation.";

constexpr std::string_view kFullSystem =
    R"(You optimize x86-64 code (System V ABI) for a superoptimizer. Each answer is tested, proved equivalent to the original, and timed, and you are told the outcome. A wrong answer does no harm, so be bold: work out what the code computes, and find the algorithm and the instructions that suit the processor best.

Answer with one code block that holds the whole function, in C or in assembly. It must call nothing.
- C is built as C11 by gcc and by clang, at -O3, and the faster build counts. It may use <immintrin.h>, builtins, static helper functions, constant tables, macros without ##, loop pragmas, and extended asm of plain instructions in AT&T syntax.
- Assembly may be in Intel or AT&T syntax, with constants as labelled data that is addressed from rip.

The prover handles straight-line code and loops with a fixed count. It proves a loop of any length by induction, if yours goes through memory in the same order as the original: you may unroll, vectorize, use several accumulators, leave early, test for overlap, and add a scalar, masked or overlapping tail. One main loop and one tail are the easiest to prove. It cannot follow a loop that is split into a nest, interchanged or tiled.)";

std::string show_parameter(const contract::Parameter& parameter) {
  const std::string place = parameter.reg ? "in " + x86::name(*parameter.reg)
                                          : fmt::format("at [rsp+{}]", parameter.stack_offset);
  const std::string size = contract::describe_size(parameter);
  return fmt::format("{}{} is {}{}",
                     parameter.is_restrict  ? "the restrict pointer "
                     : parameter.is_pointer ? "the pointer "
                                            : "",
                     parameter.name, place,
                     size.empty() ? ""
                                  : fmt::format(" (all its {} bytes may be {})", size,
                                                parameter.points_to_const ? "read" : "accessed"));
}

std::string show_function(const contract::Contract& contract) {
  Lines inputs;
  for (const auto& parameter : contract.parameters) inputs.push_back(show_parameter(parameter));
  Lines outputs;
  for (const x86::Register output : contract.outputs) outputs.push_back(x86::name(output));
  std::string text;
  if (!contract.signature.empty()) text += fmt::format("Signature: {}\n", contract.signature);
  text +=
      fmt::format("On entry: {}.\n", inputs.empty() ? "inputs are in " + to_string(contract.inputs)
                                                    : join(inputs, ", "));
  if (!outputs.empty()) text += fmt::format("The result is in {}.\n", join(outputs, ", "));
  const x86::RegisterSet unusual =
      (x86::abi::kCallerSaved & contract.live_out()) - dag::outputs_of(contract).widened();
  if (!unusual.empty()) text += fmt::format("Also preserve {}.\n", to_string(unusual));
  return text + (contract.has_red_zone ? "" : "Use no stack below rsp.\n");
}

std::string show_part(const region::Region& region) {
  std::string text = fmt::format(
      "Only a {} in it is to be replaced. That has no `ret` and no stack of its own, and must not "
      "change rsp. It leaves by a jump to one of these, where the named registers must be as the "
      "original leaves them, and all others are free:\n",
      region.has_loop() ? "loop" : "stretch of code");
  for (const contract::Exit& exit : region.contract.exits) {
    text +=
        fmt::format("  {}{}: {}\n", exit.symbol,
                    exit.repeats ? ", which leads back to its start" : "", to_string(exit.live));
  }
  if (!region.contract.pinned.empty())
    text += fmt::format("Never write {}.\n", to_string(region.contract.pinned));
  return text;
}

std::string show_rules(const contract::Contract& contract) {
  using contract::Accesses;
  std::string text;
  for (const contract::Formula& precondition : contract.preconditions)
    text += fmt::format("You may assume that {}.\n", precondition.text);
  text +=
      "Touch no other memory than the original does, and assume no alignment. Pointers may "
      "overlap unless restrict.\n";
  if (contract.accesses != Accesses::free) {
    text += fmt::format("Keep the order, count and width of memory accesses{}.\n",
                        contract.accesses == Accesses::kept ? "" : ", except in arrays");
  }
  if (contract.timing != contract::Timing::variable) {
    text +=
        "Add no branch, memory address or division that depends on data, beyond what the "
        "original's "
        "own reveal. Lengths, pointers and shuffles in registers are fine.\n";
  }
  if (contract.numerics.mode == contract::Numerics::Mode::reassociate)
    text += "Floating-point sums and products may be reordered and fused.\n";
  if (contract.numerics.mode == contract::Numerics::Mode::ulp)
    text += fmt::format("Floating-point results may differ: the tolerance is {}.\n",
                        to_string(contract.numerics));
  return text;
}

/// The target's slowest instructions, since models guess their latencies worst.
std::string show_latencies(const x86::Program& target, const x86::Cpu& cpu) {
  constexpr size_t kMaxShown = 5;
  std::vector<std::pair<float, std::string_view>> slow;
  for (const x86::Instruction& instruction : target.code) {
    if (instruction.form().flow != x86::Flow::next) continue;
    if (instruction.form().accesses_memory_operand()) continue;
    const x86::Program alone{{instruction, target.code.back()}, target.symbols};
    const float latency = cost::Model::of(cpu).estimate(alone).latency;
    const std::string_view mnemonic = x86::name(instruction.mnemonic());
    const auto is_same = [&](const auto& entry) { return entry.second == mnemonic; };
    if (latency >= 2 && std::ranges::none_of(slow, is_same)) slow.emplace_back(latency, mnemonic);
  }
  std::ranges::sort(slow, std::greater());
  slow.resize(std::min(slow.size(), kMaxShown));
  Lines costs;
  for (const auto& [latency, mnemonic] : slow) {
    costs.push_back(fmt::format("{} {:.0f}", mnemonic, latency));
  }
  return costs.empty() ? "" : fmt::format("Latencies in cycles: {}.\n", join(costs, ", "));
}

std::string show_processor(const x86::Cpu& cpu) {
  Lines features = cpu.features.names();
  const bool has_avx = cpu.features.contains({x86::Feature::avx});
  std::erase_if(features, [&](const std::string& feature) {
    return feature == "sahf" || (has_avx && feature.starts_with("ss"));
  });
  features.insert(features.begin(), has_avx ? "sse4.2" : "sse2");
  return fmt::format("CPU: {}, with only {}.\n", cpu.name, join(features, " "));
}

std::string show_limits(const search::Options& options) {
  Lines denied = options.deny;
  for (const x86::Mnemonic mnemonic : options.avoided) denied.emplace_back(x86::name(mnemonic));
  std::string text = denied.empty() ? "" : fmt::format("Do not use {}.\n", join(denied, ", "));
  return text +
         (options.allow.empty() ? "" : fmt::format("Use only {}.\n", join(options.allow, ", ")));
}

std::string show_timing(const search::Options& options) {
  Lines sizes;
  for (const auto& [name, value] : options.size.values)
    sizes.push_back(fmt::format("{} = {}", name, value));
  return fmt::format("It is timed on data in the cache, with {}.\n",
                     sizes.empty() ? "lengths of 1024" : join(sizes, ", "));
}

/// Empty if it cannot be lifted.
std::string show_lifted(const region::Region& region, size_t characters) try {
  const std::string code = decompiler::decompile(region);
  std::string text = "Lifted to C. Its macros are predefined for you too";
  if (!decompiler::has_plain_prototype(region))
    text += ", and C code must take and give its registers in the same way";
  const std::vector<x86::Symbol> symbols = shown_symbols(region.body.program);
  for (size_t id = 0; id < symbols.size(); ++id) {
    const std::string name = fmt::format("{}{}", decompiler::kSymbolPrefix, id);
    if (code.find(name + "[]") != std::string::npos)
      text += fmt::format("; {} is {}", name, symbols[id].name);
  }
  return fmt::format("{}:\n```c\n{}```\n", text, abridge(code, characters));
} catch (const Unsupported&) {
  return "";
}

}  // namespace

std::string_view system_prompt(size_t characters) {
  return characters < 4 * kFullSystem.size() ? kBriefSystem : kFullSystem;
}

Task describe_task(search::Verifier& verifier, const Background& background, size_t characters) {
  const region::Region& region = verifier.region();
  const search::Options& options = verifier.problem().options;
  const search::Candidate& target = verifier.target();
  std::string text = show_processor(options.cpu) + show_latencies(target.program, options.cpu) +
                     show_limits(options) + fmt::format("Function: {}\n", region.function.name) +
                     (region.is_whole() ? show_function(region.contract) : show_part(region)) +
                     show_rules(region.contract);
  if (!verifier.problem().long_inputs.empty()) text += show_timing(options);
  if (!background.hint.empty())
    text += fmt::format("Hint: {}\n", abridge(background.hint, characters / 4));

  const auto room = [&] { return characters - std::min(characters, text.size()); };
  if (!background.source.empty()) {
    text += fmt::format("{}:\n```c\n{}\n```\n",
                        region.is_whole() ? "Source" : "The source of the whole function",
                        abridge(background.source, room() / (region.is_whole() ? 2 : 4)));
  }
  const bool is_source_enough = region.is_whole() && !background.source.empty();
  const std::string lifted = is_source_enough ? "" : show_lifted(region, room() / 2);
  text += lifted;
  text += fmt::format("The original ({}):\n", show_cost(target, options));
  text += show_program(target.program, room()) + "\n";
  return {abridge(text, characters), region.is_whole() || !lifted.empty()};
}

}  // namespace supo::llm
