"""Runs a model in ONNX Runtime or OpenVINO with their default optimizations, on the CPU that is hardest on int8 models.

That is x86 without VNNI, whose uint8 x int8 products saturate. Where the host has VNNI, or XQUANT_EMULATE_HASWELL is
set, the runtimes run in a worker process under qemu-x86_64.
"""

import atexit
import functools
import io
import os
import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Runtime = Literal["onnxruntime", "openvino"]
Feed = dict[str, NDArray[Any]]
RUNTIMES: tuple[Runtime, ...] = ("onnxruntime", "openvino")


def run_on_host(runtime: Runtime, model: Path, feeds: list[Feed]) -> NDArray[Any]:
    """Returns the first output of each feed, concatenated."""
    if runtime == "openvino":
        import openvino

        compiled = openvino.Core().compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": 1})
        return np.concatenate([compiled(feed)[0] for feed in feeds])

    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return np.concatenate([session.run(None, feed)[0] for feed in feeds])


@functools.cache
def start_worker() -> subprocess.Popen[bytes]:
    command = ["qemu-x86_64", "-cpu", "Haswell", sys.executable, __file__]
    worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    atexit.register(worker.communicate)
    return worker


def run_with_defaults(runtime: Runtime, model: Path, feeds: list[Feed]) -> NDArray[Any]:
    if "vnni" not in Path("/proc/cpuinfo").read_text() and "XQUANT_EMULATE_HASWELL" not in os.environ:
        return run_on_host(runtime, model, feeds)
    worker = start_worker()
    assert worker.stdin is not None and worker.stdout is not None
    pickle.dump((runtime, model, feeds), worker.stdin)
    worker.stdin.flush()
    result = pickle.load(worker.stdout)
    if isinstance(result, str):
        raise RuntimeError(result)
    return np.asarray(result)


def serve_requests() -> None:
    requests = io.BufferedReader(io.FileIO(sys.stdin.fileno()))
    while requests.peek(1):
        request = pickle.load(requests)
        try:
            pickle.dump(run_on_host(*request), sys.stdout.buffer)
        except Exception as error:  # The runtimes' exceptions have no narrower common base class.
            pickle.dump(str(error), sys.stdout.buffer)
        sys.stdout.buffer.flush()


def compute_sqnr(expected: NDArray[Any], actual: NDArray[Any]) -> float:
    assert actual.shape == expected.shape and np.isfinite(actual).all()
    signal = expected.astype(np.float64)
    return float(10 * np.log10(np.sum(signal**2) / max(np.sum((actual - signal) ** 2), 1e-30)))


if __name__ == "__main__":
    serve_requests()
