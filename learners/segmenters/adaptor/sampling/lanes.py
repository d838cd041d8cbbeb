"""Eight floats that a kernel keeps in registers and works on at once.

A row of the chart is too short for the compiler's own vector loops to pay. Each operation here is stated in NumPy,
and compiled from the LLVM beside it. None sums across lanes, so every processor gives the same bits.
"""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, TypeVar, cast

import numpy as np

from learners.data.ragged import Array

LANES = 8
Lanes = Array
Function = TypeVar("Function", bound=Callable[..., Any])


def aligned_floats(count: int) -> Array:
    """Uninitialised, and such that no block of lanes straddles two lines of the cache."""
    floats = np.empty(count + LANES)
    return floats[-floats.ctypes.data // floats.itemsize % LANES :][:count]


@cache
def _lanes_type() -> Any:
    from llvmlite import ir
    from numba.extending import models, register_model, types

    class LanesType(types.Type):
        def __reduce__(self) -> Any:
            return _lanes_type, ()

    @register_model(LanesType)
    class LanesModel(models.PrimitiveModel):
        def __init__(self, manager: Any, numba_type: Any) -> None:
            super().__init__(manager, numba_type, ir.VectorType(ir.DoubleType(), LANES))

    return LanesType("lanes")


class _Writer:
    """Writes LLVM. An array is the pointer to its first element."""

    def __init__(self, builder: Any) -> None:
        from llvmlite import ir

        self.ir, self.builder = ir, builder
        self.floats = ir.VectorType(ir.DoubleType(), LANES)

    def number(self, value: int) -> Any:
        return self.ir.IntType(32)(value)

    def pointer(self, array: Any, index: Any, target: Any) -> Any:
        return self.builder.bitcast(self.builder.gep(array, [index]), target.as_pointer())

    def picked(self, vector: Any, lanes: list[int]) -> Any:
        return self.builder.shuffle_vector(vector, vector, self.ir.VectorType(self.ir.IntType(32), LANES)(lanes))

    def load(self, array: Any, index: Any) -> Any:
        return self.builder.load(self.pointer(array, index, self.floats), align=8)

    def store(self, array: Any, index: Any, lanes: Any) -> Any:
        self.builder.store(lanes, self.pointer(array, index, self.floats), align=8)
        return lanes

    def zeros(self) -> Any:
        return self.floats(None)

    def scaled(self, lanes: Any, factor: Any) -> Any:
        first = self.builder.insert_element(self.zeros(), factor, self.number(0))
        return self.builder.fmul(lanes, self.picked(first, [0] * LANES))

    def plus_scaled(self, sums: Any, lanes: Any, factor: Any) -> Any:
        return self.builder.fadd(sums, self.scaled(lanes, factor))

    def where_positive(self, test: Any, lanes: Any) -> Any:
        return self.builder.select(self.builder.fcmp_ordered(">", test, self.zeros()), lanes, self.zeros())

    def old_table_weights(self, dishes: Any, first_dish: Any, strings: Any, last: Any, discount: Any) -> Any:
        builder, pair = self.builder, self.ir.IntType(64)
        pairs = self.ir.VectorType(pair, LANES)(None)
        dishes, strings = builder.gep(dishes, [first_dish]), builder.gep(strings, [last])
        for lane in range(LANES):
            string = builder.zext(builder.load(builder.gep(strings, [self.number(-lane)])), pair)
            dish = builder.load(self.pointer(dishes, string, pair), align=4)
            pairs = builder.insert_element(pairs, dish, self.number(lane))
        counts = builder.bitcast(pairs, self.ir.VectorType(self.ir.IntType(32), 2 * LANES))
        customers, tables = (
            builder.sitofp(self.picked(counts, list(range(field, 2 * LANES, 2))), self.floats) for field in (0, 1)
        )
        return builder.fsub(customers, self.scaled(tables, discount))


class _Operation:
    """Like the decorators of kernels, it leaves Numba unimported until a kernel is compiled."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)

    @cached_property
    def _numba_type_(self) -> Any:
        from numba.core.registry import cpu_target
        from numba.extending import intrinsic, types

        def write(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            values = []
            for position, kind in enumerate(signature.args[0]):
                value = builder.extract_value(packed[0], position)
                if isinstance(kind, types.Array):
                    value = context.make_array(kind)(context, builder, value).data
                elif isinstance(kind, types.Integer):
                    value = context.cast(builder, value, kind, types.int64)
                values.append(value)
            return getattr(_Writer(builder), self._function.__name__)(*values)

        def typed(context: Any, *kinds: Any) -> Any:
            return _lanes_type()(types.StarArgTuple.from_types(kinds)), write

        operation = intrinsic(typed)
        cpu_target.typing_context.refresh()
        return cpu_target.typing_context.resolve_value_type(operation)


def _operation(function: Function) -> Function:
    return cast(Function, _Operation(function))


@_operation
def load(array: Array, index: int) -> Lanes:
    return array[index : index + LANES].copy()


@_operation
def store(array: Array, index: int, lanes: Lanes) -> Lanes:
    array[index : index + LANES] = lanes
    return lanes


@_operation
def zeros() -> Lanes:
    return np.zeros(LANES)


@_operation
def scaled(lanes: Lanes, factor: float) -> Lanes:
    return lanes * factor


@_operation
def plus_scaled(sums: Lanes, lanes: Lanes, factor: float) -> Lanes:
    return sums + lanes * factor


@_operation
def where_positive(test: Lanes, lanes: Lanes) -> Lanes:
    return np.where(test > 0, lanes, 0)


@_operation
def old_table_weights(dishes: Array, first_dish: int, strings: Array, last: int, discount: float) -> Lanes:
    """Those of the strings from strings[last] backwards."""
    found = dishes[first_dish + strings[last - np.arange(LANES)]]
    return found["customers"] - found["tables"] * discount
