#include "cli/common_options.hpp"

#include <fmt/core.h>

namespace supo::cli {

OptionGroup target_options() {
  return {
      "The function and its contract",
      {{"target", "FILE", "An x86-64 ELF file, assembly in either syntax, or C source"},
       {"function", "NAME", "A symbol, or a C++ name with or without its parameters"},
       {"signature", "PROTOTYPE", "Its C prototype; not needed if it was compiled with -g"},
       {"live-out", "REGS", "Its outputs, such as 'eax, zf'"},
       {"keep-accesses", "", "Keep the order, count and width of memory accesses"},
       {"constant-time", "", "Admit no new branch, variable latency or data-dependent address"},
       {"assume", "EXPR", "A precondition in C, such as 'n < 64' or 'p % 32 == 0'", true},
       {"fp", "MODE", "How floating point must agree: exact (default), reassociate or ulp:N"},
       {"cc", "PROGRAM", "The compiler for C source (default: cc)"},
       {"cflags", "FLAGS", "Its options, after -O2 -ffp-contract=off and the -march of --cpu"}}};
}

Target read_target(const Arguments& arguments) {
  return {.file = arguments.required("target"),
          .function = arguments.text("function").value_or(""),
          .signature = arguments.text("signature").value_or(""),
          .live_out = arguments.text("live-out").value_or(""),
          .keep_accesses = arguments.has("keep-accesses"),
          .assume = arguments.all("assume"),
          .fp = arguments.text("fp").value_or("exact"),
          .cc = arguments.text("cc").value_or(""),
          .cflags = arguments.text("cflags").value_or(""),
          .constant_time = arguments.has("constant-time")};
}

Option cpu_option(std::string_view purpose) {
  std::string help = fmt::format("{}: native (default)", purpose);
  for (const x86::Cpu& cpu : x86::known_cpus()) help += ", " + cpu.name;
  return {"cpu", "NAME", help};
}

const x86::Cpu& read_cpu(const Arguments& arguments) {
  return x86::find_cpu(arguments.text("cpu").value_or("native"));
}

OptionGroup general_options() {
  return {"General",
          {{"config", "FILE", "Read options from lines of `name = value`; the command line wins"},
           {"json", "", "Print one JSON document and nothing else"},
           {"quiet", "", "Show no progress"},
           {"help", "", "Show this help"}}};
}

}  // namespace supo::cli
