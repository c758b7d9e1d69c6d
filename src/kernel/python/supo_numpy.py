"""Usage: supo_numpy.py ANSWER FILE.py FUNCTION [LENGTH ROWS]

Writes JSON to ANSWER: the traced function, or with LENGTH its time in numpy, or else an error. It
exits with 3 if there is no numpy.
"""

import importlib.util
import inspect
import json
import math
import os
import re
import runpy
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

if importlib.util.find_spec("numpy") is None:
    sys.exit(3)
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import numpy as np  # type: ignore[import-not-found]  # noqa: E402
import tracer  # noqa: E402
from graph import ROWS, Dim, Refusal, graph  # noqa: E402

TYPES = {
    "f32": "float32",
    "f64": "float64",
    "i8": "int8",
    "u8": "uint8",
    "i16": "int16",
    "i32": "int32",
}
SAMPLE_LENGTH = 3
MOST_SAMPLES = 500

Described = dict[str, Any]
"""A tensor::Array."""


def find_function(path: str, name: str) -> Callable[..., Any]:
    sys.path.append(str(Path(path).parent))
    functions = {
        key: value
        for key, value in runpy.run_path(path).items()
        if inspect.isfunction(value) and value.__code__.co_filename == path
    }
    annotated = [key for key, value in functions.items() if "return" in value.__annotations__]
    if not name and len(annotated) == 1:
        name = annotated[0]
    if name not in functions:
        problem = f"there is no function `{name}`" if name else "choose a function with --function"
        raise Refusal(f"{problem}; those with annotations are: {', '.join(annotated) or 'none'}")
    return functions[name]


def describe(name: str, annotation: Any) -> Described:
    found = re.fullmatch(r"(\w+)(?:\[([\w,]+)\])?", re.sub(r"[\s'\"]", "", str(annotation)))
    sizes = (found[2] or "").rstrip(",").split(",") if found and found[2] else []
    if (
        not found
        or found[1] not in TYPES
        or not all(it.isidentifier() or it.isdigit() and int(it) for it in sizes)
    ):
        raise Refusal(
            f'`{name}` needs an annotation such as "f32[16, n]", with a type of {", ".join(TYPES)}'
        )
    return {
        "name": name,
        "type": found[1],
        "shape": [int(it) if it.isdigit() else it for it in sizes],
    }


def lengths_of(arrays: list[Described]) -> list[str]:
    return list(dict.fromkeys(it for array in arrays for it in array["shape"] if type(it) is str))


def number_lengths(inputs: list[Described], results: list[Described]) -> Described:
    """The run-time length becomes 0. A second one becomes ROWS."""
    names = lengths_of(inputs)
    if missing := [it for it in lengths_of(results) if it not in names]:
        raise Refusal(f"no argument has the length `{missing[0]}`")
    leading = [
        name
        for name in names
        if all(it["shape"][:1] == [name] for it in results)
        and not any(name in it["shape"][1:] for it in inputs + results)
    ]
    if len(names) > 2 or len(names) == 2 and not leading:
        raise Refusal(
            f"it has the run-time lengths {' and '.join(names)}; there may be one, and a second "
            "that is the first axis of every result and of each argument that has it"
        )
    rows = leading[0] if len(names) == 2 else None
    for array in inputs + results:
        array["shape"] = [ROWS if it == rows else 0 if it in names else it for it in array["shape"]]
    more = {"rows": {"name": rows, "precedes_length": rows == names[0]}} if rows else {}
    return {"length": "".join(it for it in names if it != rows), **more}


def read_signature(function: Callable[..., Any]) -> Described:
    signature = inspect.signature(function)
    inputs = [describe(name, it.annotation) for name, it in signature.parameters.items()]
    returned = signature.return_annotation
    texts = re.findall(r"\b[fiu]\d+\b(?:\s*\[[^\]]*\])?", str(returned)) or [returned]
    names = ["out"] if len(texts) == 1 else [f"out{i}" for i in range(len(texts))]
    results = [describe("return", text) for text in texts]
    for result, name in zip(results, names):
        result["name"] = name
        while result["name"] in [*signature.parameters, *lengths_of(inputs)]:
            result["name"] += "_"
    lengths = number_lengths(inputs, results)
    return {"name": function.__name__, "inputs": inputs, "results": results, **lengths}


def call(function: Callable[..., Any], arguments: list[Any]) -> tuple[Any, ...]:
    returned = function(**dict(zip(inspect.signature(function).parameters, arguments)))
    return tuple(returned) if isinstance(returned, tuple | list) else (returned,)


def trace_result(value: Any, wanted: Described) -> Described:
    kind = wanted["type"]
    if kind not in ("f32", "f64", "i32"):
        raise Refusal("a result must be f32, f64 or i32")
    array = tracer.astype(value, TYPES[kind]) if isinstance(value, tracer.Array) else None
    shape = [dim.extent for dim in array.dims] if array is not None else None
    if array is None or shape != wanted["shape"]:
        sizes = (
            "a constant"
            if shape is None
            else f"of shape [{', '.join(str(it % ROWS or 'n') for it in shape)}]"
        )
        raise Refusal(f"the result is {sizes}, which is not what its annotation says")
    array = tracer.astype(value.unflattened, TYPES[kind])
    axes = graph.bind(array.dims, ())
    return {"array": wanted, "node": array.at(tracer.point_of(array.dims, axes)), "axes": axes}


def sample(number: int, array: Described, length: int, rows: int, real: str = "") -> Any:
    """The numbers of kernel/trace.cpp."""
    shape = [rows if it == ROWS else it or length for it in array["shape"]]
    steps = (np.arange(math.prod(shape), dtype=np.int64) * 7919 + number * 104729) % 251
    values = (steps - 100) / 256 if array["type"][0] == "f" else steps % 101
    return values.astype(
        real if real and array["type"][0] == "f" else TYPES[array["type"]]
    ).reshape(shape)[()]


def trace(function: Callable[..., Any]) -> Described:
    spec = read_signature(function)
    if any(it["type"] == "f64" for it in spec["inputs"] + spec["results"]):
        graph.real = "f64"
    arrays = [
        tracer.load(i, [Dim(size) for size in it["shape"]], TYPES[it["type"]])
        for i, it in enumerate(spec["inputs"])
    ]
    values = tracer.current(call(function, arrays))
    if len(values) != len(spec["results"]):
        raise Refusal(
            f"it returns {len(values)} results, and is annotated with {len(spec['results'])}"
        )
    spec["results"] = list(map(trace_result, values, spec["results"]))
    graph.replace_infinities([it["node"] for it in spec["results"]])
    spec.update(extents=graph.extents, nodes=graph.nodes)
    numbers = [sample(i, it, SAMPLE_LENGTH, 1, "float64") for i, it in enumerate(spec["inputs"])]
    with np.errstate(all="ignore"):
        flat = [np.ravel(it) for it in call(function, numbers)]
    samples = [[repr(float(x)) for x in it[:: it.size // MOST_SAMPLES + 1]] for it in flat]
    if "rows" in spec:
        graph.keep_one_row(spec)
    return {"spec": spec, "samples": samples}


def measure(function: Callable[..., Any], length: int, rows: int) -> Described:
    inputs = read_signature(function)["inputs"]
    numbers = [sample(i, it, length, rows) for i, it in enumerate(inputs)]
    least, end = math.inf, time.perf_counter() + 0.3
    with np.errstate(all="ignore"):
        arguments = dict(zip(inspect.signature(function).parameters, numbers))
        while (start := time.perf_counter()) < end:
            function(**arguments)
            least = min(least, time.perf_counter() - start)
    return {"seconds": repr(least), "version": np.__version__}


def explain(error: BaseException, path: str, line: int) -> str:
    frames = [it for it in traceback.extract_tb(error.__traceback__) if it.filename == path]
    if isinstance(error, SyntaxError):
        return f"{error.filename or path}:{error.lineno}: {error.msg}"
    what = str(error) if isinstance(error, Refusal) else f"{type(error).__name__}: {error}"
    if frames:
        return f"{path}:{frames[-1].lineno}: {what}, in `{frames[-1].line}`"
    return f"{path}:{line}: {what}" if line else f"{path}: {what}"


def main(answer: str, path: str, name: str, *sizes: str) -> None:
    line = 0
    try:
        function = find_function(path, name)
        line = function.__code__.co_firstlineno
        result = measure(function, *map(int, sizes)) if sizes else trace(function)
    except (Exception, SystemExit) as error:
        result = {"error": explain(error, path, line)}
    Path(answer).write_text(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
