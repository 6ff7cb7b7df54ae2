"""Trains the demo's network and picks its images. It needs the Python of the live tests, whose recipes it shares."""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

HERE = Path(__file__).parent
sys.path.append(str(HERE.parents[1] / "tests/oracles"))
import fashion  # noqa: E402
import models  # noqa: E402

CALIBRATION_IMAGES = 128
TEST_IMAGES = 400


def write_model() -> None:
    """The network is trained on pixels from 0 to 1. With smaller first weights it takes them as they are stored."""
    model = onnx.load(models.model("fashion_mobilenet"))
    (first,) = (node for node in model.graph.node if "image" in node.input)
    (weight,) = (constant for constant in model.graph.initializer if constant.name == first.input[1])
    weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight) / 255, weight.name))
    model.doc_string = "Trained on Fashion-MNIST, copyright 2017 Zalando SE, MIT licence. Pixels are from 0 to 255."
    onnx.save(model, HERE / "mobilenet.onnx")


def first_of(split: str, count: int) -> tuple[np.typing.NDArray[np.uint8], np.typing.NDArray[np.uint8]]:
    images = fashion.read_idx(fashion.FOLDER / f"{split}-images-idx3-ubyte.gz").unsqueeze(1)
    labels = fashion.read_idx(fashion.FOLDER / f"{split}-labels-idx1-ubyte.gz")
    return images[:count].numpy(), labels[:count].numpy()


def main() -> None:
    write_model()
    np.savez_compressed(HERE / "calibration.npz", image=first_of("train", CALIBRATION_IMAGES)[0])
    images, labels = first_of("t10k", TEST_IMAGES)
    np.savez_compressed(HERE / "test.npz", image=images, labels=labels)


if __name__ == "__main__":
    main()
