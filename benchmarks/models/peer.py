"""ONNX Runtime's side of the model benchmark.

    python peer.py MODEL OUT DATA

runs its quantizer in a process of its own, whose memory can be measured, and prints the time without the imports.
"""

import json
import logging
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from measure import cpu_fact, seconds_of
from numpy.typing import NDArray

Feed = dict[str, NDArray[Any]]

# On x86 without VNNI its u8 x s8 kernels saturate, and only u8 x u8 is exact.
FLAGS = set(cpu_fact("flags").split())
SIGNED_IS_EXACT = "avx2" not in FLAGS or bool(FLAGS & {"avx512_vnni", "avx_vnni"})
EXACT_INT8 = "u8 x s8" if SIGNED_IS_EXACT else "u8 x u8"
VERSION: str = onnxruntime.__version__


def feed_of(data: Path) -> Feed:
    return dict(np.load(data)) if data.suffix == ".npz" else {"image": np.load(data)}


def one_by_one(data: Path) -> Iterator[Feed]:
    """A large file is mapped anew for each sample, so that what has been read does not count as the tool's memory."""
    if data.suffix == ".npz":
        arrays = feed_of(data)
        for i in range(len(next(iter(arrays.values())))):
            yield {name: array[i : i + 1] for name, array in arrays.items()}
    else:
        for i in range(len(np.load(data, mmap_mode="r"))):
            yield {"image": np.array(np.load(data, mmap_mode="r")[i : i + 1])}


class Session:
    def __init__(self, model: Path, data: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self.session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self.feed = feed_of(data)

    def output(self) -> NDArray[np.float32]:
        return np.asarray(self.session.run(None, self.feed)[0], np.float32)

    def best_seconds(self, repeats: int) -> float:
        return min(seconds_of(self.output) for _ in range(repeats))


def optimize(model: Path, out: Path) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(out)
    options.add_session_config_entry("session.disable_prepacking", "1")  # That is for running, not for saving.
    if Path(f"{model}.data").exists():  # Otherwise it saves a model without its weights, which does not load.
        options.add_session_config_entry("session.optimized_model_external_initializers_file_name", f"{out.name}.data")
    onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class Samples:
    def __init__(self, data: Path) -> None:
        self.feeds = one_by_one(data)

    def get_next(self) -> Feed | None:
        return next(self.feeds, None)


def quantize(model: Path, out: Path, data: Path) -> float:
    from onnxruntime import quantization

    logging.disable(logging.WARNING)
    return seconds_of(
        lambda: quantization.quantize_static(
            model,
            out,
            Samples(data),
            quant_format=quantization.QuantFormat.QDQ,
            calibrate_method=quantization.CalibrationMethod.MinMax,
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8 if SIGNED_IS_EXACT else quantization.QuantType.QUInt8,
            extra_options={"WeightSymmetric": True},
        )
    )


if __name__ == "__main__":
    print(json.dumps({"seconds": quantize(*map(Path, sys.argv[1:]))}))
