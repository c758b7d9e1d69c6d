#include "cli/common_options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "driver/input.hpp"
#include "driver/policy.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace supo::cli {

namespace {

std::vector<Option> rule_options() {
  return {
      {"keep-accesses", "",
       "Keep the order, count and width of all memory accesses, in arrays too"},
      {"no-keep-accesses", "", "No other thread or device uses the memory, so accesses may change"},
      {"constant-time", "", "Admit no new branch, variable latency or data-dependent address"},
      {"variable-time", "", "A rewrite may reveal more through its timing than its target does"},
      {"no-red-zone", "", "A rewrite may use no stack below rsp"}};
}

Policy read_rules(const Arguments& arguments) {
  return {.keep_accesses = arguments.has("keep-accesses"),
          .no_keep_accesses = arguments.has("no-keep-accesses"),
          .constant_time = arguments.has("constant-time"),
          .variable_time = arguments.has("variable-time"),
          .no_red_zone = arguments.has("no-red-zone")};
}

}  // namespace

OptionGroup policy_options() {
  OptionGroup group{
      "What is asked of every record",
      {{"cpu", "NAME",
        "The file runs only on this processor or better, so no old code is kept for others"},
       {"fp", "MODE", "The loosest floating point allowed: exact, reassociate or ulp:N"},
       {"deny", "LIST", "No rewrite may bring in these mnemonics", true}}};
  std::ranges::copy(rule_options(), std::back_inserter(group.options));
  return group;
}

Policy read_policy(const Arguments& arguments) {
  Policy policy = read_rules(arguments);
  policy.cpu = arguments.text("cpu").value_or("");
  policy.fp = arguments.text("fp").value_or("");
  policy.deny = arguments.list("deny");
  return policy;
}

OptionGroup target_options() {
  OptionGroup group{
      "The function and its contract",
      {{"target", "FILE",
        "An x86-64 ELF file, assembly in either syntax, C or C++ source, or numpy in a .py file"},
       {"function", "NAME",
        "A symbol, or a C++ or Rust name with or without its path and parameters"},
       {"signature", "PROTOTYPE", "Its C prototype; not needed if it was compiled with -g"},
       {"live-out", "REGS", "Its outputs, such as 'eax, zf'"},
       {"assume", "EXPR", "A precondition in C, such as 'n < 64' or 'p % 32 == 0'", true},
       {"fp", "MODE", "How floating point must agree: exact (default), reassociate, ulp:N or real"},
       {"cc", "PROGRAM", "The compiler for source (default: cc or c++)"},
       {"cflags", "FLAGS",
        "Its options, after -O2 -ffp-contract=off. An -march is the default of --cpu"},
       {"compile-commands", "FILE",
        "Take the source's flags from this compile_commands.json, or none (default: the "
        "nearest)"}}};
  std::ranges::copy(rule_options(), std::back_inserter(group.options));
  return group;
}

Target read_target(const Arguments& arguments) {
  const Policy policy = read_rules(arguments);
  driver::validate(policy);
  return {.file = arguments.required("target"),
          .function = arguments.text("function").value_or(""),
          .signature = arguments.text("signature").value_or(""),
          .live_out = arguments.text("live-out").value_or(""),
          .keep_accesses = policy.keep_accesses,
          .assume = arguments.all("assume"),
          .fp = arguments.text("fp").value_or("exact"),
          .cc = arguments.text("cc").value_or(""),
          .cflags = arguments.text("cflags").value_or(""),
          .constant_time = policy.constant_time,
          .no_keep_accesses = policy.no_keep_accesses,
          .variable_time = policy.variable_time,
          .no_red_zone = policy.no_red_zone,
          .region = arguments.offset("region"),
          .compile_commands = arguments.text("compile-commands").value_or("")};
}

OptionGroup region_options() {
  OptionGroup group = target_options();
  group.options.insert(
      group.options.begin() + 2,
      {"region", "OFFSET", "Only the loop or window that starts there, as `supo scan` lists it"});
  return group;
}

Option cpu_option(std::string_view purpose) {
  std::string help = fmt::format("{}: native (default)", purpose);
  for (const x86::Cpu& cpu : x86::known_cpus()) help += ", " + cpu.name;
  return {"cpu", "NAME", help};
}

x86::Cpu read_cpu(const Arguments& arguments) {
  return driver::choose_cpu(arguments.text("cpu").value_or(""),
                            {.file = arguments.text("target").value_or(""),
                             .cc = arguments.text("cc").value_or(""),
                             .cflags = arguments.text("cflags").value_or(""),
                             .compile_commands = arguments.text("compile-commands").value_or("")});
}

Option size_option() {
  return {"size", "NAME=N",
          "The value of a length or an integer argument to time at (default 1024)", true};
}

sandbox::InputSize read_size(const Arguments& arguments) {
  sandbox::InputSize size;
  for (const std::string& entry : arguments.list("size")) {
    const std::vector<std::string> parts = split(entry, "=");
    const double value = parts.size() == 2 ? parse_real("size", parts[1]) : -1;
    if (value < 0 || value > INT32_MAX || value != std::floor(value))
      fail("--size takes NAME=N with a whole number, such as n=4096, not '{}'", entry);
    size.values[parts[0]] = static_cast<int64_t>(value);
  }
  return size;
}

Detail read_detail(const Arguments& arguments) {
  return arguments.has("verbose") ? Detail::full : Detail::brief;
}

OptionGroup general_options() {
  return {"General",
          {{"config", "FILE", "Read options from lines of `name = value`; the command line wins"},
           {"json", "", "Print one JSON document and nothing else"},
           {"verbose", "", "Also list registers, invariants and the counts of moves"},
           {"quiet", "", "Show no progress"},
           {"help", "", "Show this help"}}};
}

}  // namespace supo::cli
