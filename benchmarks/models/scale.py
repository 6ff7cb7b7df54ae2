"""Measures the xquant program on large files, and checks what it writes. It needs 16 GB of disk.

A wrong output gives exit status 1.
"""

import argparse
import json
import struct
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import Ended, megabytes, process
from numpy.typing import NDArray
from onnx import StringStringEntryProto, TensorProto, helper, load

WIDTH = 4096
NOISE = np.random.default_rng(0).normal(size=(1024, WIDTH)).astype(np.float32)
SCHEME = "int4,group=32"


def require(holds: bool, what: str) -> None:
    if not holds:
        sys.exit(f"wrong: {what}")


def write_bands(path: Path, start: bytes, count: int, dtype: type[np.floating]) -> None:
    """Bands of 1024 rows. Their scales differ, so that one in another's place shows, and no two are equal."""
    bands = [(NOISE * scale).astype(dtype) for scale in range(1, 8)]
    with path.open("wb") as file:
        file.write(start)
        for index in range(count):
            bands[index % 7][0, 0] = index / count
            file.write(bands[index % 7].data)


def write_checkpoint(path: Path, tensors: int, bands: int, dtype: type[np.floating]) -> None:
    width = np.dtype(dtype).itemsize
    size = bands * NOISE.size * width
    entry = {"dtype": f"F{8 * width}", "shape": [bands * len(NOISE), WIDTH]}
    header = json.dumps({f"w{i}": entry | {"data_offsets": [i * size, (i + 1) * size]} for i in range(tensors)})
    write_bands(path, struct.pack("<Q", len(header)) + header.encode(), tensors * bands, dtype)


def write_model(path: Path, layers: int) -> None:
    size = 4 * NOISE.nbytes
    weights = [TensorProto(name=f"w{i}", data_type=TensorProto.FLOAT, dims=[WIDTH, WIDTH]) for i in range(layers)]
    for i, weight in enumerate(weights):
        weight.data_location = TensorProto.EXTERNAL
        place = {"location": "weights", "offset": i * size, "length": size}
        weight.external_data.extend(StringStringEntryProto(key=key, value=str(value)) for key, value in place.items())
    nodes = [helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"x{i + 1}"]) for i in range(layers)]
    ends = [[helper.make_tensor_value_info(f"x{i}", TensorProto.FLOAT, [1, WIDTH])] for i in (0, layers)]
    graph = helper.make_graph(nodes, "chain", ends[0], ends[1], weights)
    path.write_bytes(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]).SerializeToString())
    write_bands(path.parent / "weights", b"", 4 * layers, np.float32)


def last_band(path: Path, dtype: type[np.floating]) -> NDArray[np.float32]:
    offset = path.stat().st_size - NOISE.size * np.dtype(dtype).itemsize
    return np.fromfile(path, dtype, offset=offset).reshape(NOISE.shape).astype(np.float32)


def timed(program: Path, what: str, command: str, *words: str | Path) -> Ended:
    ended = process(program, command, *words, "--threads", "1", "--json")
    print(f"| {what} | `{command}` | {ended.cpu_seconds:.2f} | {megabytes(ended.peak_bytes)} |", flush=True)
    return ended


def checkpoint(program: Path, folder: Path, tensors: int, bands: int, dtype: type[np.floating]) -> None:
    source, small, back = (folder / f"{name}.safetensors" for name in "abc")
    write_checkpoint(source, tensors, bands, dtype)
    what = f"{tensors} x {np.dtype(dtype)}[{bands * len(NOISE)}, {WIDTH}], {megabytes(source.stat().st_size)}"
    said = timed(program, what, "compress", source, small, "--scheme", SCHEME).report["total"]["sqnr_db"]
    timed(program, what, "decompress", small, back, "--dtype", "original")
    found = timed(program, what, "compare", source, back).report["total"]["sqnr_db"]
    timed(program, what, "inspect", small)
    x, y = last_band(source, dtype), last_band(back, dtype)
    at_the_end = 10 * np.log10((x**2).sum() / ((x - y) ** 2).sum())
    require(said > 19 and abs(said - found) < 0.05 and abs(said - at_the_end) < 0.05, f"the error of {what}")


def model(program: Path, folder: Path, layers: int) -> None:
    source, same, small = (folder / f"{name}.onnx" for name in "abc")
    write_model(source, layers)
    what = f"ONNX, {layers} layers, {megabytes((folder / 'weights').stat().st_size)}"
    timed(program, what, "optimize", source, same, "--external-data")
    before, after = (last_band(folder / name, np.float32) for name in ("weights", "b.onnx.data"))
    require(np.array_equal(before, after), what)
    timed(program, what, "inspect", same)
    said = timed(program, what, "compress", same, small, "--scheme", "int8").report["total"]["sqnr_db"]
    require(said > 30 and len(load(small).graph.node) == 2 * layers + 1, f"compressed {what}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path, help="an optimised build of xquant")
    parser.add_argument("--only", choices=["checkpoints", "models"])
    asked = parser.parse_args()
    print("| File | Command | CPU seconds | Peak memory |\n|---|---|---|---|")
    cases: list[tuple[int, int, type[np.floating]]] = [(6, 4, np.float32), (60, 4, np.float32), (1, 513, np.float16)]
    for sizes in cases * (asked.only != "models"):
        with tempfile.TemporaryDirectory() as folder:
            checkpoint(asked.program.resolve(), Path(folder), *sizes)
    for layers in [4, 40] * (asked.only != "checkpoints"):
        with tempfile.TemporaryDirectory() as folder:
            model(asked.program.resolve(), Path(folder), layers)


if __name__ == "__main__":
    main()
