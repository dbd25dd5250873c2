"""Building an ONNX graph with arithmetic, so that the formulas that take `xp` can write it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lesionfast.core.extras import require

onnx = require("onnx", "onnx")

# Those of ONNX 1.13, which every current runtime reads.
_OPERATOR_SET = 18
_FILE_VERSION = 8


def _operator(kind: str, is_reflected: bool = False) -> Callable[["Value", Any], "Value"]:
    def apply(value: "Value", other: Any) -> "Value":
        operands = (other, value) if is_reflected else (value, other)
        return value.graph.add(kind, *operands)

    return apply


@dataclass(frozen=True)
class Value:
    """A tensor of a graph. What is done with it adds nodes to that graph."""

    graph: "Graph"
    name: str

    __add__ = __radd__ = _operator("Add")
    __mul__ = __rmul__ = _operator("Mul")
    __sub__ = _operator("Sub")
    __rsub__ = _operator("Sub", is_reflected=True)
    __truediv__ = _operator("Div")
    __gt__ = _operator("Greater")

    def __abs__(self) -> "Value":
        return self.graph.add("Abs", self)

    def clip(self, least: Any, most: Any) -> "Value":
        return self.graph.add("Clip", self, least, most)

    def sum(self, axis: tuple[int, ...]) -> "Value":
        return self.graph.add("ReduceSum", self, list(axis), keepdims=0)

    def mean(self, axis: tuple[int, ...]) -> "Value":
        return self.graph.add("ReduceMean", self, list(axis), keepdims=0)

    def reshape(self, *shape: int) -> "Value":
        """A size of 0 keeps that axis as it is."""
        return self.graph.add("Reshape", self, list(shape))

    def transpose(self, *axes: int) -> "Value":
        return self.graph.add("Transpose", self, perm=axes)

    def take(self, indices: "int | Value", axis: int = 0) -> "Value":
        places = indices if isinstance(indices, Value) else np.int64(indices)
        return self.graph.add("Gather", self, places, axis=axis)


class Graph:
    """The nodes so far. It also serves as the array library `xp` of its values."""

    float32 = np.float32

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []

    def add(self, kind: str, *operands: Any, **attributes: Any) -> Value:
        """A new node's first output. Plain numbers become float32 constants, and lists int64."""
        names = [self._name_of(operand) for operand in operands]
        output = f"{kind.lower()}_{len(self._nodes)}"
        outputs = [output, f"{output}_indices"] if kind == "TopK" else [output]
        self._nodes.append(onnx.helper.make_node(kind, names, outputs, **attributes))
        return Value(self, output)

    def input(self, name: str, dtype: type, shape: list[int | str]) -> Value:
        self._inputs.append(onnx.helper.make_tensor_value_info(name, _element(dtype), shape))
        return Value(self, name)

    def output(self, name: str, value: Value, shape: list[int | str]) -> None:
        self._nodes.append(onnx.helper.make_node("Identity", [value.name], [name]))
        self._outputs.append(onnx.helper.make_tensor_value_info(name, _element(np.float32), shape))

    def model(self, name: str, **fields: str) -> Any:
        graph = onnx.helper.make_graph(
            self._nodes, name, self._inputs, self._outputs, self._constants
        )
        operators = [onnx.helper.make_opsetid("", _OPERATOR_SET)]
        model = onnx.helper.make_model(
            graph, opset_imports=operators, ir_version=_FILE_VERSION, **fields
        )
        onnx.checker.check_model(model, full_check=True)
        return model

    def asarray(self, value: Value, dtype: type) -> Value:
        return self.add("Cast", value, to=_element(dtype))

    def clip(self, value: Value, least: Any, most: Any) -> Value:
        return value.clip(least, most)

    def log(self, value: Value) -> Value:
        return self.add("Log", value)

    def tanh(self, value: Value) -> Value:
        return self.add("Tanh", value)

    def maximum(self, one: Any, other: Any) -> Value:
        return self.add("Max", one, other)

    def minimum(self, one: Any, other: Any) -> Value:
        return self.add("Min", one, other)

    def _name_of(self, operand: Any) -> str:
        if isinstance(operand, Value):
            return operand.name
        if operand is None:  # An optional input that is left out.
            return ""
        is_whole = isinstance(operand, list | np.int64)
        array = np.asarray(operand, np.int64 if is_whole else np.float32)
        name = f"constant_{len(self._constants)}"
        self._constants.append(onnx.numpy_helper.from_array(array, name))
        return name


def _element(dtype: type) -> int:
    return int(onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
