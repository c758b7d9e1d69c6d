#include "driver/input.hpp"

#include <algorithm>
#include <iterator>
#include <tuple>

#include "binary/dwarf.hpp"
#include "contract/build.hpp"
#include "contract/signature.hpp"
#include "driver/source/prototype.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "support/text_file.hpp"

namespace supo::driver {
namespace {

/// It is there for its own sake, not as another's helper.
bool is_entry_point(const Unit& unit, const Definition& function) {
  return function.is_in_main_file && (!function.is_internal || !unit.is_used(function.name));
}

/// Keeping a helper would change how it is inlined, so it is kept only if it is asked for.
Words functions_to_keep(const Unit& unit, const Target& target) {
  const Definition* named = unit.find(target.function);
  if (target.function.empty() && !target.signature.empty()) {
    named = unit.find(contract::parse_signature(target.signature).prototype.name);
  }
  Words kept;
  for (const Definition& function : unit.functions()) {
    const bool is_wanted = named != nullptr ? named == &function : is_entry_point(unit, function);
    if (is_wanted && function.is_internal) kept.push_back(function.name);
  }
  return kept;
}

Words chosen_compiler(const std::string& option) {
  std::error_code ignored;
  if (std::filesystem::is_regular_file(option, ignored)) return {option};
  const Words words = split_words(option, "--cc");
  return words.empty() ? Words{"cc"} : words;
}

bool have_same_places(const contract::Contract& a, const contract::Contract& b) {
  const auto place = [](const contract::Parameter& each) {
    return std::tie(each.name, each.reg, each.stack_offset, each.bytes, each.is_pointer,
                    each.points_to_const);
  };
  return a.outputs == b.outputs && std::ranges::equal(a.parameters, b.parameters, {}, place, place);
}

/// A signature has no name for a vector of bytes, but DWARF knows its lanes.
bool is_better(const contract::Contract& declared, const contract::Contract& compiled) {
  using contract::Parameter;
  return std::ranges::equal(declared.parameters, compiled.parameters, {}, &Parameter::element,
                            &Parameter::element) ||
         std::ranges::any_of(declared.parameters, [](const Parameter& parameter) {
           return parameter.declared_bytes != 0 || parameter.declared_size;
         });
}

}  // namespace

std::string Source::epilogue() const {
  std::string text;
  for (const std::string& name : kept) {
    // The declaration makes an inline definition external.
    text += fmt::format(
        "extern __typeof__({0}) {0};\n"
        "static __typeof__({0}) *const supo_keep_{0} __attribute__((used)) = {0};\n",
        name);
  }
  return text;
}

bool is_c_source(const std::filesystem::path& path) { return path.extension() == ".c"; }

Input open_input(const Target& target, const x86::Cpu& cpu) {
  if (!is_c_source(target.file)) return {binary::File::open(target.file, target.function)};
  if (const std::string bytes = read_file(target.file); bytes.find('\0') != std::string::npos) {
    if (is_utf16(bytes))
      fail("{}: compilers read no UTF-16; save it as UTF-8", target.file.string());
    fail("{}: not C source; if it is an object file, name it .o", target.file.string());
  }
  const Compiler compiler{chosen_compiler(target.cc), cpu, split_words(target.cflags, "--cflags")};
  const std::string text = compiler.preprocess(target.file);
  auto source = std::make_shared<Source>(Source{target.file, compiler, Unit(text)});
  source->kept = functions_to_keep(source->unit, target);
  Words flags{"-g", "-gno-split-dwarf"};
  // gcc, which spells this marker so, merges equal functions, and all but one lose their DWARF.
  if (text.find("\"<command-line>\"") != std::string::npos) flags.emplace_back("-fno-ipa-icf");
  const std::string image = compiler.with(flags).compile(target.file, source->epilogue());
  return {binary::File::from_bytes(target.file, {image.begin(), image.end()}), source};
}

std::vector<binary::Function> select_functions(const Input& input, const Target& target) {
  std::vector<binary::Function> all = select_functions(input.file, target);
  if (!input.source || all.size() == 1) return all;
  const Unit& unit = input.source->unit;
  std::vector<binary::Function> entries;
  std::ranges::copy_if(all, std::back_inserter(entries), [&](const binary::Function& function) {
    const Definition* const definition = unit.find(function.name);
    return !function.is_local || (definition != nullptr && is_entry_point(unit, *definition));
  });
  return entries.empty() ? all : entries;
}

binary::Function select_function(const Input& input, const Target& target) {
  const std::vector<binary::Function> functions = select_functions(input, target);
  return functions.size() == 1 ? functions.front() : select_function(input.file, target);
}

contract::Contract build_contract(const Input& input, const binary::Function& function,
                                  const Target& target) {
  if (!input.source) return build_contract(input.file, function, target);
  binary::Function standard = function;
  standard.is_local &= std::ranges::count(input.source->kept, function.name) == 0;
  contract::Contract compiled = build_contract(input.file, standard, target);
  if (standard.is_local || compiled.source != contract::Contract::Source::dwarf) return compiled;

  const binary::DebugInfo debug = binary::read_debug_info(input.file, standard);
  const auto signature =
      debug.prototype ? signature_of(*input.source, *debug.prototype) : std::nullopt;
  if (!signature) return compiled;
  Target signed_target = target;
  signed_target.signature = *signature;
  try {
    const contract::Contract declared = build_contract(input.file, standard, signed_target);
    return have_same_places(declared, compiled) && is_better(declared, compiled) ? declared
                                                                                 : compiled;
  } catch (const Error&) {
    return compiled;  // It has another calling convention, or an extent that is no formula.
  }
}

}  // namespace supo::driver
