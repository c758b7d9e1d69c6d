#include "kernel/spec_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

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
}

std::string annotation(const tensor::Spec& spec, const tensor::Array& array) {
  std::vector<std::string> sizes;
  for (const int64_t size : array.shape)
    sizes.push_back(size == 0 ? spec.length : std::to_string(size));
  return fmt::format("{}{}", tensor::kTypeNames.at(static_cast<size_t>(array.type)),
                     sizes.empty() ? "" : "[" + join(sizes, ", ") + "]");
}

std::string prototype(const tensor::Spec& spec, bool names_parameters) {
  using Kind = tensor::Parameter::Kind;
  constexpr std::array kCTypes{"float", "double", "int8_t", "uint8_t", "int16_t", "int32_t"};
  std::vector<std::string> parameters;
  const auto named = [&](const std::string& type, const std::string& name) {
    parameters.push_back(names_parameters ? type + " " + name
                                          : fmt::format("{} /* {} */", type, name));
  };
  for (const tensor::Parameter& parameter : parameters_of(spec)) {
    if (parameter.kind == Kind::length) {
      named("size_t", spec.length);
      continue;
    }
    const tensor::Array& array = parameter.kind == Kind::result
                                     ? spec.results[parameter.index].array
                                     : spec.inputs[parameter.index];
    named(fmt::format("{}{}{}", parameter.kind == Kind::array ? "const " : "",
                      kCTypes.at(static_cast<size_t>(array.type)),
                      parameter.kind == Kind::scalar ? ""
                      : names_parameters             ? " *restrict"
                                                     : " *"),
          array.name);
  }
  return fmt::format("void {}({})", spec.name, join(parameters, ", "));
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
