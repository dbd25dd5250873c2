"""Planting errors in the fast code, one at a time, to see whether `verify` notices.

Nothing here lists the code. The steps are found by watching `segment` run, so a new kernel or
function gets its errors without a change to this file.
"""

import copy
import dataclasses
import faulthandler
import gc
import inspect
import multiprocessing
import sys
import types
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import lesionfast
from lesionfast.core.outline import Outline
from lesionfast_kernels.compiler import Kernel

resource = pytest.importorskip("resource", reason="errors are planted in forked processes")

PACKAGE = str(Path(lesionfast.__file__).parent)
#: What makes the inputs of both sides, so that no reference can tell an error in it.
INPUTS = ("methods/catalogue.py", "methods/parameters.py", "network/weights.py")
CPU_SECONDS_UNTIL_HUNG = 3


class Plant(NamedTuple):
    """A kernel or a function, and the attributes and indices that lead to a part of its result."""

    step: object
    path: tuple

    def __str__(self):
        return f"{self.step.__module__}.{self.step.__qualname__}{list(self.path)}"


def find_plants(image, method):
    """Every part of the result of every kernel and function that makes this mask."""
    lesionfast.segment(image, method)  # Imports all that it needs.
    _forget_caches()
    functions = {
        each.__code__: each
        for each in gc.get_objects()
        if type(each) is types.FunctionType and _is_step(each)
    }
    plants = {}

    def watch(frame, event, result):
        if event != "return":
            return
        if frame.f_code is Kernel.__call__.__code__:
            step = frame.f_locals["self"]
            result = _outputs(step, frame.f_locals["args"], result)
        else:
            step = functions.get(frame.f_code)
        if step:
            plants.update(dict.fromkeys(Plant(step, path) for path in _paths(result)))

    sys.setprofile(watch)
    try:
        lesionfast.segment(image, method).mask  # noqa: B018
    finally:
        sys.setprofile(None)
    return list(plants)


def outcome(plant, image, method):
    """What an error comes to: "harmless", "crashes", "caught" or "missed".

    It is planted in a forked process, since a wrong index may end or hang one.
    """
    intact = lesionfast.segment(image, method).mask
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def run():
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS_UNTIL_HUNG,) * 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        faulthandler.disable()
        warnings.simplefilter("ignore")
        _plant(plant)
        _forget_caches()
        try:
            if np.array_equal(lesionfast.segment(image, method).mask, intact):
                sender.send("harmless")
            else:
                sender.send("missed" if lesionfast.verify(image, method).agrees else "caught")
        except Exception:
            sender.send("crashes")

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    process.join()
    return receiver.recv() if receiver.poll() else "crashes"


def _forget_caches():
    """Tables and rounded weights are steps too, though they are computed only once."""
    modules = [module for name, module in sys.modules.items() if name.startswith("lesionfast.")]
    for module in modules:
        for value in vars(module).values():
            if hasattr(type(value), "cache_clear"):
                value.cache_clear()


def _is_step(function):
    file = function.__code__.co_filename
    is_nested = "<" in function.__code__.co_qualname
    is_lazy = inspect.isgeneratorfunction(function)
    return file.startswith(PACKAGE) and not (file.endswith(INPUTS) or is_nested or is_lazy)


def _outputs(kernel, arguments, returned):
    """What a kernel returned, and then the arrays that it may write to."""
    kinds = zip(arguments, kernel.signature, strict=True)
    return returned, *(array for array, kind in kinds if getattr(kind, "mutable", False))


def _parts(value):
    if isinstance(value, tuple | list):
        return dict(enumerate(value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return {}


def _paths(value):
    if isinstance(value, Outline | np.ndarray | np.number | np.bool_ | int | float):
        yield ()
        return
    for key, part in _parts(value).items():
        yield from ((key, *path) for path in _paths(part))


def _spoiled(value, path):
    """A copy, with the part at the end of the path wrong."""
    if not path:
        return _wrong(value)
    key, *rest = path
    parts = _parts(value)
    if key not in parts:
        return value
    parts[key] = _spoiled(parts[key], rest)
    if isinstance(value, tuple | list):
        return getattr(value, "_make", type(value))(parts.values())
    changed = copy.copy(value)
    object.__setattr__(changed, key, parts[key])
    return changed


def _wrong(value):
    """Slightly wrong, and of the same type and range, as a bug's result would be."""
    if isinstance(value, Outline):
        return Outline(value.shape, value.runs[1:])
    if isinstance(value, bool | np.bool_):
        return not value
    if isinstance(value, int | np.integer):
        return value - 1
    if isinstance(value, float | np.floating):
        return value * 1.05
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype.kind in "fc" and value.size < 100:
        return value * value.dtype.type(1.05)
    wrong = value.copy()
    if value.ndim == 2 and value.shape[1] <= 4:  # A list of points or runs loses its first.
        wrong[:1] = value[1:2] if len(value) > 1 else 0
    else:  # An index is off by one.
        wrong.flat[1:] = value.flat[:-1]
    return wrong


def _plant(plant):
    step, path = plant
    if isinstance(step, Kernel):
        _plant_in_kernel(step, *path)
    else:
        _plant_in_function(step, path)


def _plant_in_kernel(kernel, output, *path):
    sound = kernel.compiled

    def faulty(*arguments):
        outputs = _outputs(kernel, arguments, sound(*arguments))
        if output == 0:
            return _spoiled(outputs[0], path)
        outputs[output][...] = _wrong(outputs[output])
        return outputs[0]

    kernel.compiled = faulty


def _plant_in_function(function, path):
    """Swaps the function's code, so that every reference to it gets the error, `verify`'s too."""
    sound = types.FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    sound.__kwdefaults__ = function.__kwdefaults__

    def faulty(*arguments, **options):
        return _spoiled(sound(*arguments, **options), path)

    def relay(*arguments, _faulty, **options):
        return _faulty(*arguments, **options)

    def relay_with_closure(*arguments, _faulty, **options):
        _ = path  # A method that calls super() has one free variable, and so must its new code.
        return _faulty(*arguments, **options)

    function.__code__ = (relay_with_closure if function.__closure__ else relay).__code__
    function.__defaults__ = None
    function.__kwdefaults__ = {"_faulty": faulty}
