"""What no timer tells: the most that a core can multiply, and how long the GIL is held."""

import ctypes
import signal
import time
import timeit

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from lesionfast_kernels import lowering_dots, processors

WAY = lowering_dots.best_for(processors.target_features())
_DOT = lowering_dots.DOT_PRODUCTS[WAY]
#: More independent sums than any core has dot products under way.
_SUMS = 12


@intrinsic
def _only_multiply(context, count):
    def generate(context, builder, signature, arguments):
        words = ir.VectorType(lowering_dots.INT, _DOT.lanes)
        factor = ir.VectorType(lowering_dots.BYTE, 4 * _DOT.lanes)([1] * 4 * _DOT.lanes)
        sums = [cgutils.alloca_once_value(builder, words([n] * _DOT.lanes)) for n in range(_SUMS)]
        with cgutils.for_range(builder, arguments[0]):
            for each in sums:
                builder.store(_DOT.add(builder, builder.load(each), factor, factor, 0), each)
        total = words(None)
        for each in sums:
            total = builder.xor(total, builder.load(each))
        return builder.extract_element(total, lowering_dots.INT(0))

    return numba.int32(numba.int64), generate


def peak_multiply_adds():
    """A second, from a loop of nothing but this processor's dot-product instruction."""
    rounds = 20_000
    loop = numba.njit(lambda count: _only_multiply(count))
    seconds = min(timeit.repeat(lambda: loop(rounds), number=1, repeat=200))
    return rounds * _SUMS * 4 * _DOT.lanes / seconds


def gil_share(call, seconds=2):
    """A timer interrupts the calls, and a handler in machine code asks if they hold the GIL."""
    counts = np.zeros(2, np.int64)
    address = counts.ctypes.data
    holds_gil = ctypes.CFUNCTYPE(ctypes.c_int)(("PyGILState_Check", ctypes.pythonapi))

    @intrinsic
    def pointer(context):
        kind = numba.types.CPointer(numba.int64)
        return kind(), lambda *_: ir.IntType(64)(address).inttoptr(ir.IntType(64).as_pointer())

    @numba.cfunc("void(intc)")
    def count(_):
        pointer()[holds_gil()] += 1

    ctypes.CDLL(None).signal(signal.SIGALRM, ctypes.c_void_p(count.address))
    signal.setitimer(signal.ITIMER_REAL, 1e-3, 0.37e-3)
    try:
        deadline = time.thread_time() + seconds
        while time.thread_time() < deadline:
            for _ in range(100):
                call()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
    return counts[1] / counts.sum()
