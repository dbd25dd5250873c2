import io

import numpy as np
import onnxruntime
import pytest
import torch

from lesionfast.core.photo import Photo
from lesionfast.network.confidence import sigmoid
from lesionfast.network.unet import INPUT_SHAPE, normalise
from lesionfast.network.weights import load_weights
from lesionfast.tensors.model import UNet
from lesionfast.verification.auto import ROUNDING


@pytest.fixture(scope="module")
def session():
    example, file = (torch.zeros(1, 4, *INPUT_SHAPE),), io.BytesIO()
    torch.onnx.export(
        UNet(arrays=load_weights().arrays).eval(), example, file, input_names=["x"], dynamo=False
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(file.getvalue(), options)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("contender", ["lesionfast", "ONNX Runtime"])
def test_network(race, session, standard, contender):
    inputs = normalise(Photo.from_array(standard).resized(INPUT_SHAPE)[0])[None]
    inputs = np.pad(inputs, [(0, 0), (0, 1), (0, 0), (0, 0)])
    network = load_weights().network
    if contender == "lesionfast":
        logits = race(network.logits, inputs, rounds=201)
    else:
        logits = race(session.run, None, {"x": inputs}, rounds=201)[0][0]
    assert np.abs(sigmoid(logits) - sigmoid(network.logits(inputs))).mean() < ROUNDING
