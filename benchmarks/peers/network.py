"""The network in OpenVINO and ONNX Runtime, on 8-bit integers.

They get the form that suits them best: a fixed shape, one scale for each map, plain ReLU, and no
shrinking, normalising or confidence.
"""

import numpy as np
import onnx
import onnxruntime
import openvino
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization

from lesionfast.network.quantisation import fold


def float_model(layers, arrays, shape):
    """From `x`, of this shape, to the head."""
    nodes, source = [], "x"
    constants = {"double": np.float32([1, 1, 2, 2])}

    def add(kind, inputs, output, **attributes):
        nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    for layer in layers:
        name = layer.name
        names = [f"{name}.weights", f"{name}.biases"]
        constants |= zip(names, map(np.float32, fold(layer, arrays)), strict=True)
        geometry = {"strides": [layer.stride] * 2, "pads": [layer.size // 2] * 4}
        source = add("Conv", [source, *names], f"{name}.sums", **geometry)
        if layer.skip:
            nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
            source = add("Resize", [source, "", "double"], f"{name}.doubled", **nearest)
            source = add("Add", [source, layer.skip], f"{name}.joined")
        if layer is not layers[-1]:
            source = add("Relu", [source], name)
    graph = helper.make_graph(
        nodes,
        "network",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(source, TensorProto.FLOAT, None)],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return onnx.shape_inference.infer_shapes(model)


class Examples(quantization.CalibrationDataReader):
    def __init__(self, inputs):
        self.inputs = iter(inputs)

    def get_next(self):
        return next(({"x": image[None]} for image in self.inputs), None)


def write_quantised(layers, arrays, examples, path):
    model = float_model(layers, arrays, (1, *examples[0].shape))
    quantization.quantize_static(
        model,
        path,
        Examples(examples),
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
    )


def in_onnx_runtime(path):
    """A function from an input to its head."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    return lambda inputs: session.run(None, {"x": inputs[None]})[0][0]


def in_openvino(path):
    """The same. It reads and writes the request's own tensors, which is the quickest way."""
    settings = {
        "INFERENCE_NUM_THREADS": 1,
        "NUM_STREAMS": 1,
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",
    }
    request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
    source, head = request.get_input_tensor().data, request.get_output_tensor().data[0]

    def run(inputs):
        source[:] = inputs
        request.infer(share_outputs=True)
        return head

    return run
