"""Arrays that record what numpy is asked to do, as the nodes of tensor/spec.hpp.

An array is a function from indices to a node. An index is an affine form in the axes, so slices and
transposes cost nothing, and `a @ b` at (i, j) is the sum over a new axis k of a(i, k) * b(k, j).
"""

from __future__ import annotations

import functools
import math
import string
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np  # type: ignore[import-not-found]
from graph import ROWS, Dim, Index, Point, Refusal, combine, graph

Range = tuple[float, float]
INT32: Range = (-(2**31), 2**31 - 1)


class RowCount:
    """The size of the second run-time axis, which is good only for shapes."""

    def refuse(self, *_: Any) -> Any:
        raise Refusal("the number of rows can be used only in a shape")

    __index__ = __float__ = __add__ = __radd__ = __sub__ = __mul__ = __rmul__ = __pow__ = refuse
    __eq__ = __lt__ = __gt__ = __rtruediv__ = refuse


def point_of(dims: Sequence[Dim], axes: Sequence[int]) -> Point:
    return tuple(() if dim.extent == 1 else ((axis, 1),) for dim, axis in zip(dims, axes))


def layout_of(dims: Sequence[Dim]) -> tuple[int, ...]:
    """The sizes before and after the run-time length."""
    sizes = [1]
    for dim in dims:
        sizes = [*sizes[:-1], sizes[-1] * dim.extent] if dim.extent else [*sizes, 1]
    return tuple(sizes)


class Array(np.lib.mixins.NDArrayOperatorsMixin):  # type: ignore[misc]
    def __init__(
        self,
        dims: Sequence[Dim],
        dtype: Any,
        kind: str,
        at: Callable[[Point], int],
        bounds: Range = INT32,
    ) -> None:
        if any(sum(dim.extent == size for dim in dims) > 1 for size in (0, ROWS)):
            raise Refusal("an array with two run-time axes of one length is not supported")
        self.dims = tuple(dims)
        self.dtype = np.dtype(dtype)
        self.kind = kind  # The type of its nodes: f32, f64 or i32.
        self.at = functools.cache(at)
        self.bounds = bounds
        self.input: int | None = None  # If it is all of an input, in order.
        self.unflattened: Array = self  # It has the same elements in the same order.
        self.is_length = False
        self.base = self  # Of which it is a view.
        self.is_overwritten = False

    def view(self, dims: Sequence[Dim], source: Callable[[Point], Point]) -> Array:
        result = Array(dims, self.dtype, self.kind, lambda it: self.at(source(it)), self.bounds)
        result.base = self.base
        return result

    @property
    def shape(self) -> tuple[Any, ...]:
        return tuple(
            RowCount() if dim.extent == ROWS else dim.extent or length() for dim in self.dims
        )

    @property
    def ndim(self) -> int:
        return len(self.dims)

    @property
    def size(self) -> Any:
        return math.prod(self.shape)

    @property
    def T(self) -> Array:
        return transpose(self)

    @property
    def mT(self) -> Array:
        return swapaxes(self, -1, -2)

    def __len__(self) -> int:
        if not self.dims or self.dims[0].extent in (0, ROWS):
            raise Refusal("len() and loops need a fixed size; use .shape for the run-time length")
        return self.dims[0].extent

    def __iter__(self) -> Any:
        return (self[i] for i in range(len(self)))

    def __bool__(self) -> bool:
        raise Refusal("a branch on data is not supported; use np.where")

    def __index__(self) -> int:
        raise Refusal("a Python number is needed here, and this is known only at run time")

    __float__ = __index__

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise Refusal("this numpy operation is not supported")

    def __setitem__(self, *_: Any) -> None:
        raise Refusal("assignment to elements is not supported")

    def __getitem__(self, key: Any) -> Array:
        return subscript(self, key if isinstance(key, tuple) else (key,))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in ("reshape", "transpose"):
            return lambda *sizes: FUNCTIONS[name](
                self, sizes[0] if len(sizes) == 1 else sizes or None
            )
        return functools.partial(find(FUNCTIONS, name), *current([self]))

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **options: Any) -> Any:
        name = ufunc.__name__
        if method == "reduce":
            reduction = find({"add": "sum", "maximum": "max", "minimum": "min"}, name)
            return FUNCTIONS[reduction](*current(args), **{"axis": 0, **options})
        out = options.pop("out", (None,))[0]
        if method != "__call__" or options or not (out is None or isinstance(out, Array)):
            raise Refusal(f"this form of `{name}` is not supported")
        result = find(UFUNCS, name)(*current(args))
        if out is None:
            return result
        # Python gives the name in `x += y` the new array, but any other name keeps the old one.
        out.base.is_overwritten = True
        return astype(broadcast_to(result, out.shape), out.dtype)

    def __array_function__(self, function: Any, _: Any, args: Any, options: Any) -> Any:
        return find(FUNCTIONS, function.__name__)(*current(args), **options)


class Condition(Array):
    """An array of booleans, as the choice that it makes between two values."""

    def __init__(self, choose: Callable[[Any, Any], Array]) -> None:
        ones = choose(1.0, 0.0)
        super().__init__(ones.dims, bool, ones.kind, ones.at)
        self.choose = choose


def current(values: Sequence[Any]) -> Sequence[Any]:
    if any(isinstance(it, Array) and it.base.is_overwritten for it in values):
        raise Refusal("an array that was changed in place is used under another name; assign it")
    return values


def find(table: dict[str, Any], name: str) -> Any:
    if name not in table:
        raise Refusal(f"`{name}` is not supported")
    return table[name]


def kind_of(dtype: Any) -> str:
    kind = {"float32": "f32", "float64": "f64"}.get(dtype.name, "i32" if dtype.kind in "iu" else "")
    if not kind:
        raise Refusal(f"the type {dtype} is not supported")
    return kind


def limits_of(dtype: Any) -> Range:
    return (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))


def is_within(inner: Range, outer: Range) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def load(number: int, dims: Sequence[Dim], dtype: Any) -> Array:
    kind = kind_of(np.dtype(dtype))
    split = next((i for i, dim in enumerate(dims) if dim.extent == 0), -1)

    def at(point: Point) -> int:
        outer = graph.offset(dims[: max(split, 0)], point)
        inner = graph.offset(dims[split + 1 :], point[split + 1 :])
        return graph.node("load", kind, input=number, outer=outer, inner=inner)

    array = Array(dims, dtype, kind, at, limits_of(dtype) if kind == "i32" else INT32)
    array.input = number
    return array


def length() -> Array:
    kind = graph.real
    array = Array((), np.int64, kind, lambda _: graph.node("length", kind))
    array.is_length = True
    return array


def as_kind(value: Any, kind: str) -> Array:
    if isinstance(value, Array):
        if value.kind == kind:
            return value
        dtype = "float" + kind[1:]
        return Array(value.dims, dtype, kind, lambda it: graph.node("cast", kind, value.at(it)))
    if np.size(value) != 1:
        raise Refusal("a constant array is not supported; pass it as an argument")
    number = float(np.asarray(value).item())
    if math.isnan(number):
        raise Refusal("a NaN is no real number")
    dims = [Dim(1) for _ in np.shape(value)]
    node = functools.partial(graph.node, "constant", kind, value=repr(number))
    return Array(dims, "float64", kind, lambda _: node(), (number, number))


def common_kind(values: Sequence[Any], needs_real: bool = False) -> str:
    """A Python or numpy scalar never widens a float."""
    kinds = {value.kind for value in values if isinstance(value, Array)}
    if kinds - {"i32"}:
        return "f64" if "f64" in kinds else "f32"
    are_whole = all(isinstance(it, Array) or np.asarray(it).dtype.kind in "iu" for it in values)
    return "i32" if kinds and are_whole and not needs_real else graph.real


def broadcast(arrays: Sequence[Array]) -> list[Dim]:
    dims = [Dim(1)] * max(array.ndim for array in arrays)
    for array in arrays:
        for i, dim in enumerate(array.dims, len(dims) - array.ndim):
            if dim.extent != 1:
                dims[i] = dim if dims[i].extent == 1 else dims[i].match(dim)
    return dims


def within(array: Array, point: Point) -> Point:
    """The point of a broadcast array."""
    own = point[len(point) - array.ndim :]
    return tuple(() if dim.extent == 1 else index for dim, index in zip(array.dims, own))


def checked(array: Array) -> Array:
    """Only int32 may wrap, since the nodes do as it does."""
    if array.dtype == np.int32 and not is_within(array.bounds, INT32):
        array.bounds = INT32
    if not is_within(array.bounds, INT32) or not is_within(array.bounds, limits_of(array.dtype)):
        raise Refusal(f"this may overflow {array.dtype}, or 32 bits; cast to int32 or float first")
    return array


def bounds_of(op: str, a: Range, b: Range) -> Range:
    corners: dict[str, Callable[[float, float], float]] = {
        "add": lambda x, y: x + y,
        "subtract": lambda x, y: x - y,
        "multiply": lambda x, y: x * y,
        "negate": lambda x, _: -x,
        "shift_right": lambda x, y: int(x) >> int(y),
    }
    if op == "low_bits":
        return (0, 2 ** b[0] - 1)
    if op not in corners:
        raise Refusal(f"`{op}` of integers is not supported; cast them to a float first")
    values = [corners[op](x, y) for x in a for y in b]
    return (min(values), max(values))


def refuse_narrow_integers(values: Sequence[Any]) -> None:
    """These are about to be traced as floats, which do not wrap."""
    dtypes = [it.dtype for it in values if hasattr(it, "dtype")]
    if not dtypes or any(isinstance(it, float) for it in values):
        return
    dtype = np.result_type(*dtypes)
    is_widened = dtype.kind == "b" and any(type(it) is int for it in values)
    if dtype.kind != "f" and dtype.itemsize < 8 and not is_widened:
        raise Refusal(
            f"this would be of type {dtype}, which is not supported here; cast to a float"
        )


def elementwise(op: str, *values: Any, needs_real: bool = False) -> Array:
    kind = common_kind(values, needs_real)
    arrays = [as_kind(value, kind) for value in values]

    def at(point: Point) -> int:
        return graph.node(op, kind, *(array.at(within(array, point)) for array in arrays))

    if kind != "i32":
        if op == "choose" or not needs_real:
            refuse_narrow_integers(values[2:] if op == "choose" else values)
        return Array(broadcast(arrays), "float" + kind[1:], kind, at)
    dtype = np.result_type(*(it.dtype for it in values if not isinstance(it, int)))
    bounds = bounds_of(op, arrays[0].bounds, arrays[-1].bounds)
    return checked(Array(broadcast(arrays), dtype, kind, at, bounds))


def real(op: str) -> Callable[..., Array]:
    return functools.partial(elementwise, op, needs_real=True)


def astype(array: Array, dtype: Any, copy: bool = True) -> Array:
    dtype = np.dtype(dtype)
    kind = kind_of(dtype)
    if kind == "i32" and array.kind != "i32":
        raise Refusal("a cast from a float or a boolean to an integer is not supported")
    result = Array(array.dims, dtype, kind, as_kind(array, kind).at, array.bounds)
    return checked(result) if kind == "i32" else result


def power(array: Any, exponent: Any) -> Any:
    if isinstance(exponent, Array) or 2 * exponent % 1 or abs(exponent) > 8 or exponent == 0:
        raise Refusal("only small whole powers and halves are supported")
    if exponent < 0:
        return 1 / power(array, -exponent)
    factors = [array] * int(exponent) + [real("sqrt")(array)] * (exponent % 1 != 0)
    return functools.reduce(functools.partial(elementwise, "multiply"), factors)


def by_bits(op: str, array: Any, bits: Any) -> Array:
    if common_kind([array]) != "i32" or isinstance(bits, Array) or bits not in range(1, 32):
        raise Refusal("only `x >> k` and `x & (2**k - 1)` with a constant k are supported")
    return elementwise(op, array, int(bits))


def bitwise_and(a: Any, b: Any) -> Array:
    if isinstance(a, Condition) or isinstance(b, Condition):
        return Condition(lambda x, y: where(a, where(b, x, y), y))
    return by_bits("low_bits", a, 0 if isinstance(b, Array) or b < 0 else math.log2(int(b) + 1))


def comparison(orders: str) -> Callable[[Any, Any], Condition]:
    """`orders` are those of <, = and > in which it holds."""

    def compare(a: Any, b: Any) -> Condition:
        if common_kind([a, b]) == "i32" and not all(
            is_within(as_kind(it, "i32").bounds, (-(2**24), 2**24)) for it in (a, b)
        ):
            raise Refusal("a comparison of integers of over 24 bits is not supported")
        return Condition(
            lambda x, y: real("choose")(a, b, *(x if it in orders else y for it in "<=>"))
        )

    return compare


def where(condition: Any, x: Any, y: Any) -> Array:
    if not isinstance(condition, Array):
        raise Refusal("a constant condition is not supported")
    return (
        condition if isinstance(condition, Condition) else comparison("<>")(condition, 0)
    ).choose(x, y)


def subscript(array: Array, key: tuple[Any, ...]) -> Array:
    missing = [slice(None)] * (array.ndim - sum(it is not None and it is not ... for it in key))
    place = next((i for i, it in enumerate(key) if it is ...), len(key))
    dims: list[Dim] = []
    sources: list[tuple[int, int, int]] = []  # The start, the step, and the place in `dims`.
    for part in [*key[:place], *missing, *key[place + 1 :]]:
        if part is None:
            dims.append(Dim(1))
            continue
        dim = array.dims[len(sources)]
        if isinstance(part, slice) and part == slice(None):
            sources.append((0, 1, len(dims)))
            dims.append(dim)
            continue
        if dim.extent in (0, ROWS) or not isinstance(part, int | np.integer | slice):
            raise Refusal("only fixed axes can be indexed, with constant numbers and slices")
        chosen = range(dim.extent)[part]
        if isinstance(chosen, int):
            sources.append((chosen, 0, -1))
        elif not chosen:
            raise Refusal("an empty slice is not supported")
        else:
            sources.append((chosen.start, chosen.step, len(dims)))
            dims.append(Dim(len(chosen)))
    return array.view(
        dims,
        lambda it: tuple(
            combine((start, ((-1, 1),)), (step, (*it, ())[i])) for start, step, i in sources
        ),
    )


def axes_of(axis: Any, count: int) -> list[int]:
    return list(range(count)) if axis is None else [range(count)[it] for it in np.ravel(axis)]


def transpose(array: Array, axes: Any = None) -> Array:
    order = axes_of(axes, array.ndim)[:: -1 if axes is None else 1]
    return array.view(
        [array.dims[i] for i in order],
        lambda it: tuple(it[order.index(i)] for i in range(array.ndim)),
    )


def swapaxes(array: Array, axis1: int, axis2: int) -> Array:
    order = list(range(array.ndim))
    order[axis1], order[axis2] = order[axis2], order[axis1]
    return transpose(array, order)


def moveaxis(array: Array, source: int, destination: int) -> Array:
    order = list(range(array.ndim))
    order.insert(destination % array.ndim, order.pop(source))
    return transpose(array, order)


def dims_of(shape: Any, like: Sequence[Dim] = ()) -> list[Dim]:
    """A size of -1 takes up what is left of `like`."""
    sizes = list(shape) if isinstance(shape, tuple | list) else [shape]
    sizes = [ROWS if isinstance(it, RowCount) else it for it in sizes]
    extents = [0 if isinstance(it, Array) and it.is_length else int(it) for it in sizes]
    if -1 in extents:
        rest = math.prod(layout_of(like)) // -math.prod(it for it in extents if it)
        lacks_length = 0 not in extents and len(layout_of(like)) == 2
        extents[extents.index(-1)] = 0 if lacks_length else rest
    return [Dim(extent) for extent in extents]


def split_indices(old: Sequence[Dim], new: Sequence[Dim]) -> list[list[int]] | None:
    """For each old dimension, the new ones that it is split into, unless some are merged."""
    places = (i for i, dim in enumerate(new) if dim.extent != 1)
    groups: list[list[int]] = []
    for dim in old:
        groups.append([next(places)] if dim.extent == 0 else [])
        while (size := math.prod(new[i].extent for i in groups[-1])) < dim.extent:
            groups[-1].append(next(places))
        if size != dim.extent:
            return None
    return groups


def reshape(array: Array, shape: Any) -> Array:
    result = reshaped(array, shape)
    result.base = array.base
    return result


def reshaped(array: Array, shape: Any) -> Array:
    dims = dims_of(shape, array.dims)
    if layout_of(dims) != layout_of(array.dims):
        raise Refusal("a reshape must keep the sizes before and after the run-time length")
    if array.input is not None:
        return load(array.input, dims, array.dtype)
    if (groups := split_indices(array.dims, dims)) is not None:
        for old, group in zip(array.dims, groups):
            if len(group) == 1:
                old.match(dims[group[0]])

        def merged(point: Point, group: list[int]) -> Index:
            return functools.reduce(
                lambda flat, i: combine((dims[i].extent, flat), (1, point[i])), group, combine()
            )

        return array.view(dims, lambda it: tuple(merged(it, group) for group in groups))

    def at(point: Point) -> int:
        axes = graph.bind(array.dims, ())
        fixed = [i for i, dim in enumerate(dims) if dim.extent]
        offset = graph.offset([dims[i] for i in fixed], tuple(point[i] for i in fixed))
        whole = array.at(point_of(array.dims, axes))
        return graph.node(
            "flatten", array.kind, whole, axes=[it for it in axes if it], inner=offset
        )

    result = Array(dims, array.dtype, array.kind, at, array.bounds)
    result.unflattened = array.unflattened
    return result


def expand_dims(array: Array, axis: Any) -> Array:
    count = array.ndim + np.size(axis)
    return array[tuple(None if i in axes_of(axis, count) else slice(None) for i in range(count))]


def squeeze(array: Array, axis: Any = None) -> Array:
    axes = axes_of(axis, array.ndim)
    return array[
        tuple(0 if i in axes and it.extent == 1 else slice(None) for i, it in enumerate(array.dims))
    ]


def broadcast_to(array: Array, shape: Any) -> Array:
    frame = Array(dims_of(shape), array.dtype, array.kind, array.at)
    return array.view(broadcast([frame, array]), lambda it: within(array, it))


def split(array: Array, sections: Any, axis: int = 0) -> list[Array]:
    parts = np.split(np.arange(len(moveaxis(array, axis, 0))), sections)
    before = [slice(None)] * (axis % array.ndim)
    return [array[(*before, slice(it[0], it[-1] + 1))] for it in parts]


def reduce(
    op: str, array: Array, axis: Any = None, dtype: Any = None, keepdims: bool = False
) -> Array:
    array = array if dtype is None else astype(array, dtype)
    axes = sorted(axes_of(axis, array.ndim))
    count = math.prod(array.dims[i].extent or 2**36 for i in axes)
    bounds = (count * min(array.bounds[0], 0), count * max(array.bounds[1], 0))
    is_widened = array.dtype.kind != "f" and dtype is None and op == "sum"
    if array.kind == "i32" and op != "sum":
        raise Refusal(f"`{op}` of integers is not supported; cast them to a float first")
    # numpy sums in 64 bits. A float holds that, to its own precision.
    is_large = is_widened and array.kind == "i32" and not is_within(bounds, INT32)
    source = as_kind(array, graph.real) if is_large else array
    bound = [i for i in axes if array.dims[i].extent != 1]

    def at(point: Point) -> int:
        names = dict(zip(bound, graph.bind([source.dims[i] for i in bound], point)))
        outside = iter(point)
        inside = tuple(
            ((names[i], 1),) if i in names else () if i in axes else next(outside)
            for i in range(source.ndim)
        )
        body = source.at(inside)
        return graph.node(op, source.kind, body, axes=list(names.values())) if names else body

    dims = [dim for i, dim in enumerate(array.dims) if i not in axes]
    result = Array(dims, np.int64 if is_widened else array.dtype, source.kind, at, bounds)
    result = checked(result) if result.kind == "i32" else result
    return expand_dims(result, axes) if keepdims and axes else result


def count_of(array: Array, axis: Any) -> Any:
    return functools.reduce(lambda a, b: a * b, [array.shape[i] for i in axes_of(axis, array.ndim)])


def mean(array: Array, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Any:
    return reduce("sum", array, axis, dtype, keepdims) / count_of(array, axis)


def variance(array: Array, axis: Any = None, ddof: int = 0, keepdims: bool = False) -> Any:
    squares = power(array - mean(array, axis, keepdims=True), 2)
    count = count_of(array, axis)
    return reduce("sum", squares, axis, keepdims=keepdims) / (count - ddof if ddof else count)


def norm(array: Array, ord: int | None = None, axis: Any = None, keepdims: bool = False) -> Array:
    if ord is not None and (ord != 2 or len(axes_of(axis, array.ndim)) != 1):
        raise Refusal("only the Euclidean norm is supported")
    squares = power(as_kind(array, common_kind([array], needs_real=True)), 2)
    return real("sqrt")(reduce("sum", squares, axis, keepdims=keepdims))


def aligned(array: Array, letters: str, wanted: str) -> Array:
    """With one dimension for each wanted letter. A letter that it has twice takes the diagonal."""
    dims = [array.dims[letters.index(it)] if it in letters else Dim(1) for it in wanted]
    return array.view(dims, lambda point: tuple(point[wanted.index(it)] for it in letters))


def einsum(formula: str, *arrays: Array, optimize: Any = False) -> Array:
    given, has_arrow, wanted = formula.replace(" ", "").partition("->")
    if not has_arrow:
        wanted = "..." + "".join(
            it for it in sorted(given) if it.isalpha() and given.count(it) == 1
        )
    spare = [array.ndim - len(it.replace("...", "")) for it, array in zip(given.split(","), arrays)]
    batch = string.digits[: max(spare)]
    names = [
        it.replace("...", batch[len(batch) - count :]) for it, count in zip(given.split(","), spare)
    ]
    wanted = wanted.replace("...", batch)
    total, letters = arrays[0], names[0]
    for step, (array, own) in enumerate(zip(arrays, names)):
        both = "".join(dict.fromkeys(letters + own))
        total = aligned(total, letters, both)
        total = total * aligned(array, own, both) if step else total
        letters = "".join(it for it in both if it in wanted + "".join(names[step + 1 :]))
        summed = [i for i, it in enumerate(both) if it not in letters]
        total = reduce("sum", total, summed, total.dtype if total.kind == "i32" else None)
    return aligned(total, letters, wanted)


def matmul(a: Any, b: Any) -> Array:
    a, b = (as_kind(it, it.kind if isinstance(it, Array) else graph.real) for it in (a, b))
    left, right = "...ik" if a.ndim > 1 else "k", "...kj" if b.ndim > 1 else "k"
    return einsum(f"{left},{right}->...{'i' * (a.ndim > 1)}{'j' * (b.ndim > 1)}", a, b)


def tensordot(a: Array, b: Array, axes: Any = 2) -> Array:
    pairs = (range(-axes, 0), range(axes)) if isinstance(axes, int) else map(np.ravel, axes)
    left, right = string.ascii_lowercase[: a.ndim], list(string.ascii_uppercase[: b.ndim])
    for i, j in zip(*pairs):
        right[j] = left[i]
    kept = (it for it in [*left, *right] if not (it in left and it in right))
    return einsum(f"{left},{''.join(right)}->{''.join(kept)}", a, b)


def clip(array: Array, a_min: Any = None, a_max: Any = None) -> Array:
    array = array if a_min is None else elementwise("maximum", array, a_min)
    return array if a_max is None else elementwise("minimum", array, a_max)


def log1p(x: Any) -> Any:
    """The quotient is 1 over the reals, and makes up for the rounding of 1 + x."""
    rounded = 1.0 + x
    return where(rounded == 1, x, real("log")(rounded) * (x / (rounded - 1)))


def full_like(array: Array, fill_value: Any) -> Array:
    return as_kind(fill_value, array.kind).view(array.dims, lambda _: ())


UFUNCS: dict[str, Callable[..., Any]] = {
    **{
        it: functools.partial(elementwise, it)
        for it in ("add", "subtract", "multiply", "maximum", "minimum", "absolute")
    },
    **{it: real(it) for it in ("divide", "sqrt", "exp", "log", "tanh")},
    "true_divide": real("divide"),
    "fabs": real("absolute"),
    "negative": functools.partial(elementwise, "negate"),
    "positive": lambda x: astype(x, x.dtype),
    "square": lambda x: power(x, 2),
    "reciprocal": lambda x: 1 / x,
    "power": power,
    "exp2": lambda x: real("exp")(x * math.log(2)),
    "expm1": lambda x: real("tanh")(x / 2) * (real("exp")(x) + 1),
    "log1p": log1p,
    "logaddexp": lambda a, b: np.maximum(a, b) + log1p(real("exp")(-abs(a - b))),
    "log2": lambda x: real("log")(x) / math.log(2),
    "log10": lambda x: real("log")(x) / math.log(10),
    "sign": lambda x: where(x < 0, -1.0, where(x > 0, 1.0, 0.0)),
    "matmul": matmul,
    "less": comparison("<"),
    "less_equal": comparison("<="),
    "greater": comparison(">"),
    "greater_equal": comparison(">="),
    "equal": comparison("="),
    "not_equal": comparison("<>"),
    "right_shift": functools.partial(by_bits, "shift_right"),
    "bitwise_and": bitwise_and,
    "logical_and": lambda a, b: Condition(lambda x, y: where(a, where(b, x, y), y)),
    "logical_or": lambda a, b: Condition(lambda x, y: where(a, x, where(b, x, y))),
    "logical_not": lambda a: Condition(lambda x, y: where(a, y, x)),
}


def on_conditions(name: str, *args: Any) -> Any:
    if not all(isinstance(it, Condition) for it in args):
        raise Refusal("`|` and `~` are supported only on booleans")
    return UFUNCS[name](*args)


UFUNCS["bitwise_or"] = functools.partial(on_conditions, "logical_or")
UFUNCS["invert"] = functools.partial(on_conditions, "logical_not")

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{it: functools.partial(reduce, it) for it in ("sum", "max", "min")},
    **{
        it.__name__: it
        for it in (astype, broadcast_to, clip, einsum, expand_dims, full_like, mean, moveaxis, norm)
    },
    **{it.__name__: it for it in (reshape, split, squeeze, swapaxes, tensordot, transpose, where)},
    "amax": functools.partial(reduce, "max"),
    "amin": functools.partial(reduce, "min"),
    "var": variance,
    "std": lambda *args, **options: real("sqrt")(variance(*args, **options)),
    "dot": lambda a, b: tensordot(a, b, (-1, -2 if b.ndim > 1 else -1)),
    "outer": lambda a, b: einsum("i,j->ij", reshape(a, -1), reshape(b, -1)),
    "ravel": lambda x: reshape(x, -1),
    "flatten": lambda x: reshape(x, -1),
    "copy": lambda x: astype(x, x.dtype),
    "shape": lambda x: x.shape,
    "zeros_like": lambda x: full_like(x, 0),
    "ones_like": lambda x: full_like(x, 1),
}
