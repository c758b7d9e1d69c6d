#include "kernel/spec_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "binary/prototype.hpp"
#include "support/text.hpp"

namespace supo::kernel {
namespace {

using record::Codec;
using record::Names;

/// Names go into C, Python and assembly as they are.
void describe_name(Codec& json, std::string_view key, std::string& name) {
  json.member(key, name);
  const auto is_letter = [](unsigned char it) {
    return std::isalnum(it) != 0 || it == '_' || it >= 0x80;
  };
  json.require(std::ranges::all_of(name, is_letter), key, "is not an identifier");
}

void describe_array(Codec& json, tensor::Array& array) {
  describe_name(json, "name", array.name);
  json.member("type", array.type, Names(tensor::kTypeNames));
  json.member("shape", array.shape);
  json.optional("per_row", array.is_per_row);
}

void describe_node(Codec& json, tensor::Node& node) {
  json.member("op", node.op, Names(tensor::kOpNames));
  json.member("type", node.type, Names(tensor::kTypeNames));
  json.optional("args", node.args);
  json.optional("axes", node.axes);
  json.optional("value", node.value, record::Quoted());
  json.optional("input", node.input);
  json.optional("outer", node.outer);
  json.optional("inner", node.inner);
}

void describe_result(Codec& json, tensor::Result& result) {
  json.member("array", result.array, describe_array);
  json.member("node", result.node);
  json.member("axes", result.axes);
  json.optional("overwrites", result.overwrites);
}

void describe_rows(Codec& json, tensor::Rows& rows) {
  describe_name(json, "name", rows.name);
  json.member("precedes_length", rows.precedes_length);
}

void describe_c(Codec& json, tensor::CFunction& function) {
  json.member("length_place", function.length_place);
  json.member("length_type", function.length_type, Names(tensor::CFunction::kLengthTypes));
}

std::string offset_text(const tensor::Offset& offset) {
  std::vector<std::string> terms;
  for (size_t axis = 1; axis < offset.size(); ++axis) {
    if (offset[axis] != 0)
      terms.push_back(
          fmt::format("{}i{}", offset[axis] == 1 ? "" : fmt::format("{}*", offset[axis]), axis));
  }
  if (terms.empty() || offset[0] != 0)
    terms.push_back(std::to_string(tensor::coefficient(offset, 0)));
  return join(terms, " + ");
}

}  // namespace

void describe_spec(Codec& json, tensor::Spec& spec) {
  describe_name(json, "name", spec.name);
  describe_name(json, "length", spec.length);
  json.member("extents", spec.extents);
  json.member("inputs", spec.inputs, describe_array);
  json.member("nodes", spec.nodes, describe_node);
  json.member("results", spec.results, describe_result);
  json.optional("rows", spec.rows, describe_rows);
  json.optional("c", spec.c, describe_c);
}

std::vector<std::string> annotations(const tensor::Spec& spec, tensor::Scope scope) {
  std::vector<std::string> lines;
  const auto add = [&](const tensor::Array& array, std::string_view remark) {
    std::vector<std::string> sizes;
    if (spec.rows && array.is_per_row && scope == tensor::Scope::whole)
      sizes.push_back(spec.rows->name);
    for (const int64_t size : array.shape)
      sizes.push_back(size == 0 ? spec.length : std::to_string(size));
    lines.push_back(fmt::format("{}: {}{}{}", array.name,
                                tensor::kTypeNames.at(static_cast<size_t>(array.type)),
                                sizes.empty() ? "" : "[" + join(sizes, ", ") + "]", remark));
  };
  for (const tensor::Result& result : spec.results) {
    if (!spec.c) add(result.array, ", a result");
  }
  for (unsigned i = 0; i < spec.inputs.size(); ++i)
    add(spec.inputs[i], spec.result_over(i) ? ", overwritten" : "");
  return lines;
}

std::string prototype(const tensor::Spec& spec, tensor::Scope scope, bool names_parameters) {
  using Kind = tensor::Parameter::Kind;
  const auto type_of = [](const tensor::Array& array) {
    constexpr std::array kCTypes{"float", "double", "int8_t", "uint8_t", "int16_t", "int32_t"};
    return kCTypes.at(static_cast<size_t>(array.type));
  };
  std::vector<std::string> parameters;
  const auto named = [&](std::string_view type, const std::string& name) {
    parameters.push_back(names_parameters ? binary::append_word(std::string(type), name)
                                          : fmt::format("{} /* {} */", type, name));
  };
  for (const tensor::Parameter& parameter : parameters_of(spec, scope)) {
    if (parameter.kind >= Kind::length) {
      named(
          tensor::CFunction::kLengthTypes.at(spec.c ? static_cast<size_t>(spec.c->length_type) : 0),
          parameter.kind == Kind::rows && spec.rows ? spec.rows->name : spec.length);
      continue;
    }
    const tensor::Array& array = parameter.kind == Kind::result
                                     ? spec.results[parameter.index].array
                                     : spec.inputs[parameter.index];
    const bool is_const = parameter.kind == Kind::array && !spec.result_over(parameter.index);
    named(fmt::format("{}{}{}", is_const ? "const " : "", type_of(array),
                      parameter.kind == Kind::scalar ? ""
                      : names_parameters && !spec.c  ? " *restrict"
                                                     : " *"),
          array.name);
  }
  const tensor::Result& last = spec.results.back();
  return fmt::format("{} {}({})", spec.c && !last.overwrites ? type_of(last.array) : "void",
                     spec.name, join(parameters, ", "));
}

std::vector<std::string> listing(const tensor::Spec& spec) {
  std::vector<std::string> lines;
  for (const tensor::Node& node : spec.nodes) {
    std::string line =
        fmt::format("%{} = {}", lines.size(), tensor::kOpNames.at(static_cast<size_t>(node.op)));
    for (const tensor::NodeId arg : node.args) line += fmt::format(" %{}", arg);
    if (node.op == tensor::Op::constant) line += fmt::format(" {}", node.value);
    if (node.op == tensor::Op::load) {
      const tensor::Array& input = spec.inputs[node.input];
      line += fmt::format(" {}[{}{}]", input.name,
                          input.has_length() ? offset_text(node.outer) + ", i0, " : "",
                          offset_text(node.inner));
    }
    if (!node.axes.empty()) line += fmt::format(" over i{}", fmt::join(node.axes, ", i"));
    if (node.op == tensor::Op::flatten) line += " at " + offset_text(node.inner);
    lines.push_back(line);
  }
  for (const tensor::Result& result : spec.results) {
    lines.push_back(fmt::format("{}[{}{}] = %{}", result.array.name, result.axes.empty() ? "" : "i",
                                fmt::join(result.axes, ", i"), result.node));
  }
  std::vector<std::string> axes;
  for (size_t axis = spec.length.empty() ? 1 : 0; axis < spec.extents.size(); ++axis)
    axes.push_back(fmt::format("i{} < {}", axis,
                               axis == 0 ? spec.length : std::to_string(spec.extents[axis])));
  if (!axes.empty()) lines.push_back("for " + join(axes, ", "));
  return lines;
}

}  // namespace supo::kernel
