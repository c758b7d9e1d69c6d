#include "kernel/bindings.hpp"

#include <fmt/format.h>

#include "kernel/spec_text.hpp"

namespace supo::kernel {
namespace {

constexpr std::array kNumpyTypes{"float32", "float64", "int8", "uint8", "int16", "int32"};
constexpr std::array kCtypes{"float", "double", "int8", "uint8", "int16", "int32"};

// Every name of its own begins with an underscore, so that no argument hides one.
constexpr std::string_view kModule = R"({mark} {version}.
"""{name}, proved against its specification."""

import builtins as _builtins
import ctypes as _ctypes
import pathlib as _pathlib
import typing as _typing

import numpy as _np
import numpy.typing as _npt

_FEATURES = "{features}".split()
_flags = _pathlib.Path("/proc/cpuinfo").read_text().replace("_", "").split()
if _lacking := [it for it in _FEATURES if it.replace(".", "") not in _flags]:
    raise ImportError(f"{name} needs {{' '.join(_lacking)}}, which this processor lacks")
_kernel = _ctypes.CDLL(str(_pathlib.Path(__file__).resolve().with_name("{library}")))["{name}"]
_kernel.argtypes = [{argtypes}]
_kernel.restype = None


def _checked(
    name: str, array: _typing.Any, dtype: str, shape: tuple[int | str, ...], lengths: dict[str, int]
) -> _typing.Any:
    """A size with a name is a run-time length, which the first array to have it sets."""
    if not _builtins.isinstance(array, _np.ndarray) or array.dtype != dtype:
        given = _builtins.getattr(array, "dtype", _builtins.type(array).__name__)
        raise TypeError(f"{{name}} must be a numpy array of {{dtype}}, not {{given}}")
    wanted = _builtins.list(shape)
    for axis, size in _builtins.enumerate(shape):
        if _builtins.isinstance(size, _builtins.str) and array.ndim == _builtins.len(shape):
            wanted[axis] = lengths.setdefault(size, array.shape[axis])
    if _builtins.list(array.shape) != wanted:
        raise ValueError(f"{{name}} must have the shape {{(*wanted,)}}, not {{array.shape}}")
    if array.size == 0:
        raise ValueError(f"{{name}} is empty, and each length must be at least 1")
    return _np.require(array, requirements="CA")


def {name}(
{parameters}) -> {returned}:
    _lengths: dict[str, int] = {{}}
{body})";

/// `form` is how a length's name is written.
std::string shape_of(const tensor::Spec& spec, const tensor::Array& array,
                     fmt::format_string<const std::string&> form) {
  std::vector<std::string> sizes;
  if (spec.rows && array.is_per_row) sizes.push_back(fmt::format(form, spec.rows->name));
  for (const int64_t size : array.shape)
    sizes.push_back(size == 0 ? fmt::format(form, spec.length) : std::to_string(size));
  return fmt::format("({}{})", fmt::join(sizes, ", "), sizes.size() == 1 ? "," : "");
}

/// Those that Linux lists under the same names, less their underscores.
std::string vector_features(const Record& record) {
  std::vector<std::string> features = record.features;
  std::erase_if(features, [](const std::string& it) {
    return !it.starts_with("avx") && !it.starts_with("fma");
  });
  return fmt::format("{}", fmt::join(features, " "));
}

}  // namespace

std::string c_header(const Record& record) {
  const tensor::Spec& spec = record.spec;
  std::string text = fmt::format(
      "/* Written by supo {}, and proved against its specification.\n *\n", record.supo_version);
  for (const std::string& line : annotations(spec, tensor::Scope::whole))
    text += fmt::format(" * {}\n", line);
  text += fmt::format(
      " *\n * Arrays are dense and row-major. It needs {} bytes of stack, and {}.\n * The proof "
      "assumes that\n",
      record.stack_bytes,
      record.features.empty() ? "any x86-64" : fmt::format("{}", fmt::join(record.features, " ")));
  for (const std::string& assumption : record.assumptions)
    text += fmt::format(" * - {}\n", assumption);
  return text + fmt::format(
                    " */\n#pragma once\n\n#include <stddef.h>\n#include <stdint.h>\n\n#ifdef "
                    "__cplusplus\nextern \"C\"\n#endif\n{};\n",
                    prototype(spec, tensor::Scope::whole, false));
}

std::string python_module(const Record& record, const std::string& library) {
  using Kind = tensor::Parameter::Kind;
  const tensor::Spec& spec = record.spec;
  std::string parameters;
  std::string checks;
  std::string allocations;
  std::vector<std::string> argtypes;
  std::vector<std::string> arguments;
  std::vector<std::string> results;
  std::vector<std::string> result_types;
  for (const tensor::Parameter& parameter : parameters_of(spec, tensor::Scope::whole)) {
    if (parameter.kind >= Kind::length) {
      argtypes.emplace_back("_ctypes.c_size_t");
      arguments.push_back(fmt::format("_lengths[\"{}\"]", parameter.kind == Kind::rows && spec.rows
                                                              ? spec.rows->name
                                                              : spec.length));
      continue;
    }
    const tensor::Array& array = parameter.kind == Kind::result
                                     ? spec.results[parameter.index].array
                                     : spec.inputs[parameter.index];
    const std::string_view dtype = kNumpyTypes.at(static_cast<size_t>(array.type));
    const bool is_scalar = parameter.kind == Kind::scalar;
    const std::string type = !is_scalar             ? fmt::format("_npt.NDArray[_np.{}]", dtype)
                             : is_float(array.type) ? "float"
                                                    : "int";
    argtypes.push_back(fmt::format(
        "_ctypes.c_{}", is_scalar ? kCtypes.at(static_cast<size_t>(array.type)) : "void_p"));
    arguments.push_back(array.name + (is_scalar ? "" : ".ctypes.data"));
    if (parameter.kind == Kind::result) {
      allocations += fmt::format("    {} = _np.empty({}, _np.{})\n", array.name,
                                 shape_of(spec, array, "_lengths[\"{}\"]"), dtype);
      results.push_back(array.name);
      result_types.push_back(type);
      continue;
    }
    parameters += fmt::format("    {}: {},\n", array.name, type);
    if (!is_scalar)
      checks += fmt::format("    {0} = _checked(\"{0}\", {0}, \"{1}\", {2}, _lengths)\n",
                            array.name, dtype, shape_of(spec, array, "\"{}\""));
  }
  using fmt::literals::operator""_a;
  return fmt::format(
      kModule, "mark"_a = kModuleMark, "version"_a = record.supo_version, "name"_a = spec.name,
      "features"_a = vector_features(record), "library"_a = library,
      "argtypes"_a = fmt::format("{}", fmt::join(argtypes, ", ")), "parameters"_a = parameters,
      "returned"_a = results.size() == 1 ? result_types[0]
                                         : fmt::format("tuple[{}]", fmt::join(result_types, ", ")),
      "body"_a = fmt::format("{}{}    _kernel({})\n    return {}\n", checks, allocations,
                             fmt::join(arguments, ", "), fmt::join(results, ", ")));
}

}  // namespace supo::kernel
