"""Runs of float32 that a kernel can hold in SIMD registers.

Numba vectorises loops, but keeps an array's running sums in memory, at a third of the speed.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from vine_ray.arrays import Array, inner_kernel, kernel

_WIDTH, _REGISTERS = 16 if binding.get_host_cpu_features().get("avx512f") else 8, 3
_REGISTER = ir.VectorType(ir.FloatType(), _WIDTH)
_FLOATS = ir.ArrayType(_REGISTER, _REGISTERS)
LANES = _WIDTH * _REGISTERS
RUN = 8
_CACHE_LINE = 64
_intrinsic: Callable[..., Callable[..., Any]] = intrinsic


class _Lanes(types.Type):
    pass


_LANES = _Lanes(f"lanes{LANES}")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    matrix = context.make_array(kind)(context, builder, arguments[0])
    first = cgutils.get_item_pointer(context, builder, kind, matrix, arguments[1:3])
    return builder.bitcast(first, _FLOATS.as_pointer())


@_intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + LANES]`, which must all be there."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _LANES(matrix, types.intp, types.intp), generate


@_intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=4)

    return types.void(matrix, types.intp, types.intp, lanes), generate


@_intrinsic
def prefetch(_: Any, matrix: Any, row: Any) -> Any:
    """Start to bring a row into the cache, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = *arguments, context.get_constant(types.intp, 0)
        address = builder.bitcast(_address(context, builder, signature, place), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, keep_long, is_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [address, for_reading, keep_long, is_data])

    return types.void(matrix, types.intp), generate


@_intrinsic
def add_scaled(_: Any, total: Any, scale: Any, lanes: Any) -> Any:
    """`total + scale * lanes`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, scale, lanes = arguments
        alone = builder.insert_element(_REGISTER(None), scale, ir.IntType(32)(0))
        scales = builder.shuffle_vector(alone, alone, ir.VectorType(ir.IntType(32), _WIDTH)(None))
        for register in range(_REGISTERS):
            before, run = (builder.extract_value(each, register) for each in (total, lanes))
            product = builder.fmul(scales, run, flags=["contract"])
            after = builder.fadd(before, product, flags=["contract"])
            total = builder.insert_value(total, after, register)
        return total

    return _LANES(total, types.float32, lanes), generate


@_intrinsic
def _sum_run(_: Any, matrix: Any, rows: Any, count: Any, column: Any, totals: Any) -> Any:
    """`sum_rows` for the RUN columns from `column`. Bytes are added as integers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        weights, chosen, out = (
            context.make_array(signature.args[n])(context, builder, arguments[n]) for n in (0, 1, 4)
        )
        is_float = matrix.dtype == types.float32
        stored = ir.VectorType(context.get_value_type(matrix.dtype), RUN)
        floats = ir.VectorType(ir.FloatType(), RUN)
        summed = floats if is_float else ir.VectorType(ir.IntType(32), RUN)
        total = cgutils.alloca_once(builder, summed)
        builder.store(summed(None), total)
        with cgutils.for_range(builder, arguments[2]) as loop:
            row = builder.sext(
                builder.load(builder.gep(chosen.data, [loop.index])), loop.index.type
            )
            first = cgutils.get_item_pointer(context, builder, matrix, weights, [row, arguments[3]])
            run = builder.load(builder.bitcast(first, stored.as_pointer()), align=1)
            if is_float:
                builder.store(builder.fadd(builder.load(total), run), total)
            else:
                builder.store(builder.add(builder.load(total), builder.sext(run, summed)), total)
        result = builder.load(total) if is_float else builder.sitofp(builder.load(total), floats)
        place = builder.bitcast(builder.gep(out.data, [arguments[3]]), floats.as_pointer())
        builder.store(result, place, align=4)

    return types.void(matrix, rows, types.intp, types.intp, totals), generate


@inner_kernel
def sum_rows(matrix: Array, rows: Array, count: int, totals: Array) -> None:
    """`totals[:] = matrix[rows[:count]].sum(0)`, for float32 or int8 in whole runs of RUN."""
    for column in range(0, matrix.shape[1], RUN):
        _sum_run(matrix, rows, count, column, totals)


@kernel
def aligned_zeros(rows: int, columns: int) -> Array:
    """A matrix of whole runs, none of which straddles two cache lines needlessly."""
    width = columns + -columns % LANES
    spare = np.zeros(rows * width + _CACHE_LINE // 4, np.float32)
    start = (_CACHE_LINE - np.int64(spare.ctypes.data) % _CACHE_LINE) % _CACHE_LINE // 4
    return spare[start : start + rows * width].reshape(rows, width)


@kernel
def linear(inputs: Array, count: int, weight: Array, outputs: Array) -> None:
    """`outputs[:count] = inputs[:count] @ weight[:-1] + weight[-1]`.

    Unlike in BLAS, a row's rounding never depends on the other rows.
    """
    for top in range(0, count, 4):
        rows = top, min(top + 1, count - 1), min(top + 2, count - 1), min(top + 3, count - 1)
        for column in range(0, weight.shape[1], LANES):
            first = second = third = fourth = load(weight, len(weight) - 1, column)
            for unit in range(len(weight) - 1):
                run = load(weight, unit, column)
                first = add_scaled(first, inputs[rows[0], unit], run)
                second = add_scaled(second, inputs[rows[1], unit], run)
                third = add_scaled(third, inputs[rows[2], unit], run)
                fourth = add_scaled(fourth, inputs[rows[3], unit], run)
            store(outputs, rows[0], column, first)
            store(outputs, rows[1], column, second)
            store(outputs, rows[2], column, third)
            store(outputs, rows[3], column, fourth)
