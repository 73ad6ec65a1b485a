"""Google's DeepLabV3 weights, read from the published .tflite file."""

import struct
from pathlib import Path

import numpy as np
from tensorflow.lite.python import schema_py_generated as schema

from harrec.core.errors import HarrecError
from harrec.core.settings import Settings
from harrec.core.tensorfile import Arrays
from harrec.networks.deeplab import empty_network
from harrec.networks.sources import DEEPLAB_URL, deeplab_file
from harrec.networks.tensors import checked

CONVOLUTIONS = (schema.BuiltinOperator.CONV_2D, schema.BuiltinOperator.DEPTHWISE_CONV_2D)


def load(settings: Settings) -> Arrays:
    """Reads what --segmenter names."""
    path, source = deeplab_file(settings), f"--segmenter={settings.segmenter}"
    network = empty_network()
    try:
        arrays = dict(zip(network.tensors(), _convolutions(path.read_bytes()), strict=True))
    except (ValueError, TypeError, AttributeError, IndexError, struct.error) as error:
        raise HarrecError(
            f"{source} is not Google's {Path(DEEPLAB_URL).name}, or is damaged. Fetch it from {DEEPLAB_URL}"
        ) from error
    return checked(network, arrays, source)


def _convolutions(content: bytes) -> list[np.ndarray]:
    """Each convolution's kernel and bias, in the order in which the file runs them."""
    if not schema.Model.ModelBufferHasIdentifier(content, 0):
        raise ValueError("not a TFLite file")
    model = schema.Model.GetRootAs(content)
    graph = model.Subgraphs(0)

    def values(index: int) -> np.ndarray:
        tensor = graph.Tensors(index)
        return model.Buffers(tensor.Buffer()).DataAsNumpy().view("<f4").reshape(tensor.ShapeAsNumpy())

    arrays = []
    for operator in map(graph.Operators, range(graph.OperatorsLength())):
        if model.OperatorCodes(operator.OpcodeIndex()).DeprecatedBuiltinCode() in CONVOLUTIONS:
            arrays += [values(operator.Inputs(1)).transpose(1, 2, 3, 0), values(operator.Inputs(2))]
    return arrays
