#include "source/source.hpp"

#include <algorithm>

#include "binary/assembler.hpp"
#include "binary/dwarf.hpp"
#include "source/preprocessed.hpp"
#include "source/prototype.hpp"
#include "support/error.hpp"

namespace supo::source {
namespace {

/// Keeping a helper would change how it is inlined, so it is kept only if it is asked for.
Words functions_to_keep(const Unit& unit, std::string_view wanted) {
  const Definition* const named = unit.find(wanted);
  Words kept;
  for (const Definition& function : unit.functions) {
    const bool is_wanted = named != nullptr ? named == &function : function.is_entry_point();
    if (is_wanted && function.is_internal) kept.push_back(function.name);
  }
  return kept;
}

/// With an epilogue the source is an included file, which `__INCLUDE_LEVEL__` can tell. Strings may
/// differ, since `__TIME__` is one.
bool begins_with_same_code(std::string_view longer, std::string_view shorter) {
  const Preprocessed all(longer);
  const Preprocessed start(shorter);
  const auto is_same = [](const Token& a, const Token& b) {
    return a.text == b.text || (a.text.starts_with('"') && b.text.starts_with('"'));
  };
  return all.size() >= start.size() &&
         std::ranges::equal(all.tokens().first(start.size()), start.tokens(), is_same);
}

void forget_facts(Unit& unit, const std::string& obstacle) {
  for (Definition& function : unit.functions) {
    function.facts = {.obstacle = obstacle};
    function.parameters.reset();
    function.assertion.clear();
  }
}

void drop_extents_with_premises(Unit& unit) {
  for (Definition& function : unit.functions) {
    function.assertion.clear();
    if (!function.parameters) continue;
    for (DeclaredParameter& parameter : *function.parameters) {
      if (parameter.extent && !parameter.extent->premises.empty()) parameter.extent.reset();
    }
  }
}

std::string assertions_of(const Unit& unit) {
  std::string text;
  for (const Definition& function : unit.functions) text += function.assertion;
  return text;
}

/// Leaves in the unit only what holds of the object that is returned.
std::string compile_and_confirm(Source& source, const Compiler& compiler,
                                std::string_view preprocessed) {
  const bool has_epilogue = !source.kept.empty() || !assertions_of(source.unit).empty();
  if (has_epilogue &&
      !begins_with_same_code(compiler.preprocess(source.path, "\n"), preprocessed)) {
    if (source.kept.empty()) {
      drop_extents_with_premises(source.unit);
    } else {
      forget_facts(source.unit, "it is other code when the file is included");
    }
  }
  if (const std::string assertions = assertions_of(source.unit); !assertions.empty()) {
    try {
      return compiler.compile(source.path, assertions + source.epilogue());
    } catch (const Error&) {
      drop_extents_with_premises(source.unit);
    }
  }
  return compiler.compile(source.path, source.epilogue());
}

void add_prototypes(Unit& unit, const binary::File& object) {
  for (const binary::Function& function : object.functions()) {
    const auto definition = std::ranges::find(unit.functions, function.name, &Definition::name);
    if (definition == unit.functions.end() || !definition->parameters) continue;
    const std::optional<binary::Prototype> compiled =
        binary::read_debug_info(object, function).prototype;
    if (compiled && compiled->name == definition->name) {
      definition->prototype = merge_prototype(*definition->parameters, *compiled);
    }
  }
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

Compilation compile(const std::filesystem::path& path, const Compiler& compiler,
                    std::string_view wanted) {
  Compiler with_dwarf = compiler.with_dwarf();
  const std::string preprocessed = with_dwarf.preprocess(path, "");
  Source source{path, compiler, read_unit(preprocessed, compiler)};
  source.includes = binary::marked_files(preprocessed);
  source.kept = functions_to_keep(source.unit, wanted);
  // gcc, which spells this marker so, merges equal functions, and all but one lose their DWARF.
  if (preprocessed.find("\"<command-line>\"") != std::string::npos) {
    with_dwarf.flags.emplace_back("-fno-ipa-icf");
  }
  const std::string image = compile_and_confirm(source, with_dwarf, preprocessed);
  binary::File object = binary::File::from_bytes(path, {image.begin(), image.end()});
  add_prototypes(source.unit, object);
  return {std::move(source), std::move(object)};
}

}  // namespace supo::source
