"""The nodes of tensor/spec.hpp, and the axes that they range over."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

# Pairs of an axis and its factor. Axis 0 is the run-time length, and -1 marks the constant.
Index = tuple[tuple[int, int], ...]
Point = tuple[Index, ...]
MASK = 2.0**110
ROWS = 1_000_003  # The extent that stands for a second run-time length.
KEEP_A_MASK = ("constant", "choose", "add", "subtract", "max", "maximum", "exp")


class Refusal(Exception):
    """What the specification does cannot be traced."""


def combine(*parts: tuple[int, Index]) -> Index:
    factors: dict[int, int] = {}
    for scale, index in parts:
        for axis, factor in index:
            factors[axis] = factors.get(axis, 0) + scale * factor
    return tuple(sorted((axis, factor) for axis, factor in factors.items() if factor))


class Dim:
    """An array's dimension. Those that are matched up share an axis, so that equal work is equal."""

    def __init__(self, extent: int) -> None:
        self.extent = extent  # 0 for the run-time length.
        self.parent = self

    def root(self) -> Dim:
        return self if self.parent is self else self.parent.root()

    def match(self, other: Dim) -> Dim:
        if self.extent != other.extent:
            sizes = (str(dim.extent % ROWS or "a run-time length") for dim in (self, other))
            raise Refusal("sizes {} and {} do not match".format(*sizes))
        other.root().parent = self.root()
        return self


class Graph:
    def __init__(self) -> None:
        self.nodes: list[dict[str, Any]] = []
        self.extents = [0]
        self.real = "f32"  # What integers become in arithmetic with floats.
        self.ids: dict[str, int] = {}
        self.axes: dict[Dim, list[int]] = {}

    def node(self, op: str, kind: str, *args: int, **more: Any) -> int:
        node = {"op": op, "type": kind, "args": args, **more}
        if (key := repr(node)) not in self.ids:
            self.ids[key] = len(self.nodes)
            self.nodes.append(node)
        return self.ids[key]

    def replace_infinities(self, results: Sequence[int]) -> None:
        """A mask of minus infinity is a very low number, where only an exponential sees it."""
        masked: set[int] = set()
        for number, node in enumerate(self.nodes):
            is_infinite = math.isinf(value := float(node.get("value", 0)))
            if is_infinite:
                node["value"] = repr(math.copysign(MASK, value))
            if is_infinite or masked.intersection(node["args"]):
                masked.add(number)
            if value > 0 and is_infinite or number in masked and node["op"] not in KEEP_A_MASK:
                raise Refusal(
                    "infinity is no real number; only -inf, as a mask for exp, is supported"
                )
            if node["op"] == "exp":
                masked.discard(number)
        if masked.intersection(results):
            raise Refusal("a result may be infinite, which is no real number")

    def bind(self, dims: Sequence[Dim], outside: Point) -> list[int]:
        """An axis for each, which the indices outside do not use."""
        taken = {axis for index in outside for axis, _ in index}
        bound = []
        for dim in dims:
            known = self.axes.setdefault(dim.root(), []) if dim.extent else [0]
            if dim.extent and taken.issuperset(known):
                known.append(len(self.extents))
                self.extents.append(dim.extent)
            bound.append(next((axis for axis in known if axis not in taken), 0))
            taken.add(bound[-1])
        return bound

    def offset(self, dims: Sequence[Dim], point: Point) -> list[int]:
        """Row-major, in the form of tensor::Offset."""
        flat: Index = ()
        for dim, index in zip(dims, point):
            flat = combine((dim.extent, flat), (1, index))
        factors = dict(flat)
        return [factors.get(axis or -1, 0) for axis in range(max([0, *factors]) + 1)]

    def keep_one_row(self, spec: dict[str, Any]) -> None:
        """Makes the nodes those of one row, once it is clear that each reads only its own."""
        rows = {axis for axis, extent in enumerate(self.extents) if extent == ROWS}
        mixed = Refusal(f"the rows along `{spec['rows']['name']}` must not depend on each other")

        def drop(offset: list[int], stride: int) -> None:
            own = [axis for axis in rows if axis < len(offset) and offset[axis]]
            if [offset[axis] for axis in own] != ([stride] if stride else []):
                raise mixed
            for axis in own:
                offset[axis] = 0

        for array in [*spec["inputs"], *(it["array"] for it in spec["results"])]:
            if ROWS in array["shape"]:
                array.update(per_row=True, shape=array["shape"][1:])
        for node in self.nodes:
            if node["op"] == "load":
                array = spec["inputs"][node["input"]]
                shape, is_own = array["shape"], "per_row" in array
                before = math.prod(shape[: shape.index(0)]) if 0 in shape else 0
                drop(node["outer"], before * is_own)
                drop(node["inner"], math.prod(shape) * is_own)
            elif node["op"] == "flatten" and node["axes"][0] in rows:
                node["axes"] = node["axes"][1:]
                drop(node["inner"], math.prod(self.extents[it] for it in node["axes"]))
            if rows.intersection(node.get("axes", [])):
                raise mixed
        for result in spec["results"]:
            if result["axes"].pop(0) not in rows:
                raise mixed
        self.extents[:] = [1 if extent == ROWS else extent for extent in self.extents]


graph = Graph()
