"""An ONNX file with RTMPose's inputs and outputs, whose right answer is known.

Point k lies on the reddest pixel, k heatmap cells to its right. It undoes the normalisation
itself, so a crop in the wrong colour order or on the wrong scale gives another answer.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

MEAN, DEVIATION = np.array([(123.675, 116.28, 103.53), (58.395, 57.12, 57.375)])
REDNESS = np.array([1, -0.5, -0.5]) / 255


def write_red_finder(path, points=17, size=(192, 256)):
    width, height = size
    twice = np.kron(np.eye(width), [1, 0])  # two cells to a pixel
    constants = {
        "weights": (REDNESS * DEVIATION).reshape(1, 3, 1, 1),
        "bias": np.array([REDNESS @ MEAN]),
        "to_x": np.stack([np.roll(twice, point, axis=1) for point in range(points)]),
        "to_y": np.stack([np.kron(np.eye(height), [1, 0])] * points),
    }
    nodes = [helper.make_node("Conv", ["input", "weights", "bias"], ["red"])]
    for axis, other in (("x", 2), ("y", 3)):
        nodes += [
            helper.make_node("ReduceMax", ["red"], [f"line_{axis}"], axes=[other], keepdims=0),
            helper.make_node(
                "Einsum", [f"line_{axis}", f"to_{axis}"], [f"simcc_{axis}"], equation="nci,kij->nkj"
            ),
        ]

    def tensor(name, *shape):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", *shape])

    graph = helper.make_graph(
        nodes,
        "red finder",
        [tensor("input", 3, height, width)],
        [tensor("simcc_x", points, 2 * width), tensor("simcc_y", points, 2 * height)],
        [
            numpy_helper.from_array(value.astype(np.float32), name)
            for name, value in constants.items()
        ],
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path
    )
    return path
