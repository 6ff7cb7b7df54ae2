"""Writes recorded/*.txt from the oracles alone. tests/codec/recorded_test.cpp replays them.

A record is a paragraph: a line with its kind and its scheme or type, then a line for each array, with the array's name
and its elements. Elements are hexadecimal: the bits of a float, a byte, or an integer with its sign.

    quantize SCHEME    shape, x, scales, zero_points -> codes, and y, which is those codes dequantized
    compress SCHEME    shape, x -> bytes, and y, which is those bytes decompressed
    convert f16|bf16   x -> bits, and y, which is those bits as float32

Under Paddle's conventions `scales` are thresholds. Under OpenVINO's, `scales` and `zero_points` are the two limits.

SCHEME is any text that xq::parse_scheme takes, and every file in the folder is replayed. So another framework, format
or convention needs only more records.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import bitsandbytes_oracle
import litert_oracle
import ml_dtypes
import ml_dtypes_oracle
import numpy as np
import onnxruntime_oracle
import openvino_oracle
import paddle_oracle
import pytorch_oracle
import samples
from schemes import Array, Format, Granularity, Levels, Narrow, Oracle, Params, Scheme, Shape

INT8 = Format(8, signed=True)
UINT8 = Format(8, signed=False)
TENSOR = Granularity("tensor")
ROWS = Granularity("channel", 0)
COLUMNS = Granularity("channel", -1)
GROUPS = Granularity("group", -1, 32)
GROUPS_DOWN = Granularity("group", 0, 4)
BLOCKS = Granularity("block", size=24, rows=2)
EVERY_GRANULARITY = [TENSOR, GROUPS, ROWS, COLUMNS, GROUPS_DOWN, BLOCKS]


def shape_for(scheme: Scheme) -> Shape:
    """Rows longer than the widest vector step, ending in a short group and in a byte that is not full."""
    return (5 if scheme.granularity == GROUPS_DOWN else 3, 71)


def record(heading: str, **arrays: Array | Shape | bytes) -> str:
    lines = [heading]
    for name, given in arrays.items():
        array = np.frombuffer(given, np.uint8) if isinstance(given, bytes) else np.asarray(given)
        integers = array if array.dtype.kind in "iu" else array.view(f"u{array.itemsize}")
        lines.append(" ".join([name, *(f"{int(element):x}" for element in integers.flat)]))
    return "\n".join(lines)


def tells_rules_apart(oracle: Oracle, scheme: Scheme, x: Array, params: Params) -> bool:
    codes = oracle.quantize(scheme, x, params)
    return all((wrong != codes).any() for wrong in samples.wrong_codes(scheme, x, params).values())


def given_params(oracle: Oracle, scheme: Scheme) -> str:
    tries = (samples.with_given_params(scheme, shape_for(scheme), seed) for seed in range(1000))
    x, params = next(sample for sample in tries if tells_rules_apart(oracle, scheme, *sample))
    codes = oracle.quantize(scheme, x, params)
    y = oracle.dequantize(scheme, codes, params)
    return record(
        f"quantize {scheme}", shape=x.shape, x=x, scales=params.scales, zero_points=params.zero_points, codes=codes, y=y
    )


def chosen_params(oracle: Oracle, scheme: Scheme, compress: Callable[[Array, Params], bytes] | None = None) -> str:
    """`compress` is for an oracle that packs as xquant does."""
    tries = (samples.with_chosen_params(scheme, shape_for(scheme), seed, oracle.choose_params) for seed in range(1000))
    x = next(x for x in tries if tells_rules_apart(oracle, scheme, x, oracle.choose_params(scheme, x)))
    params = oracle.choose_params(scheme, x)
    codes = oracle.quantize(scheme, x, params)
    data = compress(x, params) if compress else scheme.stored(codes, params)
    return record(f"compress {scheme}", shape=x.shape, x=x, bytes=data, y=oracle.dequantize(scheme, codes, params))


def onnxruntime_records() -> Iterator[str]:
    oracle = onnxruntime_oracle
    others = itertools.cycle([ROWS, COLUMNS, GROUPS_DOWN])
    for codes in oracle.FORMATS:
        every = codes in (Format(8, signed=True), Format(4, signed=False))
        for granularity in EVERY_GRANULARITY if every else [TENSOR, next(others)]:
            yield given_params(oracle, Scheme(codes, granularity))
        for granularity in EVERY_GRANULARITY if every else [GROUPS]:
            scheme = Scheme(codes, granularity, asymmetric=not codes.signed)
            yield chosen_params(oracle, scheme, partial(oracle.compress, scheme))
    yield chosen_params(oracle, oracle.DYNAMIC_SCHEME, lambda x, _: oracle.dynamic_quantize(x))
    for floats in (ml_dtypes_oracle.E4M3, ml_dtypes_oracle.E5M2):
        yield given_params(oracle, Scheme(floats, ROWS, asymmetric=False))


def records(oracle: Oracle, given: Iterable[Scheme], chosen: Iterable[Scheme]) -> Iterator[str]:
    yield from (given_params(oracle, scheme) for scheme in given)
    yield from (chosen_params(oracle, scheme) for scheme in chosen)


def pytorch_records() -> Iterator[str]:
    scheme = partial(Scheme, convention="pytorch")
    given = [scheme(INT8, TENSOR), scheme(UINT8, ROWS), scheme(Format(4, signed=True), COLUMNS)]
    return records(pytorch_oracle, given, [scheme(UINT8, ROWS), scheme(INT8, ROWS, asymmetric=False)])


def litert_records() -> Iterator[str]:
    scheme = partial(Scheme, convention="tflite")
    chosen = [scheme(INT8, COLUMNS), scheme(Narrow(8, signed=True), ROWS, asymmetric=False)]
    return records(litert_oracle, [scheme(UINT8, TENSOR), scheme(INT8, ROWS)], chosen)


def paddle_records() -> Iterator[str]:
    for convention in ("paddle", "paddle_linear"):
        scheme = partial(Scheme, asymmetric=False, convention=convention)
        given = [scheme(INT8, TENSOR), scheme(Format(4, signed=True), Granularity("channel", 1))]
        yield from records(paddle_oracle, given, [scheme(INT8, ROWS)])


def openvino_records() -> Iterator[str]:
    scheme = partial(Scheme, convention="openvino")
    given = [scheme(UINT8, TENSOR), scheme(Levels.of(23), COLUMNS)]
    return records(openvino_oracle, given, [scheme(UINT8, ROWS), scheme(INT8, ROWS, asymmetric=False)])


def ml_dtypes_records() -> Iterator[str]:
    oracle = ml_dtypes_oracle
    for floats in oracle.FORMATS:
        options = ("non_saturating",) if floats.bits == 8 else ()  # ONNX Runtime's records saturate
        yield given_params(oracle, Scheme(floats, ROWS, asymmetric=False, options=options))
    yield chosen_params(oracle, Scheme(oracle.E4M3, ROWS, asymmetric=False))
    for elements in oracle.MX_ELEMENTS:
        x = samples.microscaled(elements, (2, 71))
        data, y = oracle.microscale(elements, x)
        yield record(f"compress mx{elements}", shape=x.shape, x=x, bytes=data, y=y)


def bitsandbytes_records() -> Iterator[str]:
    scheme = Scheme(bitsandbytes_oracle.NF4, Granularity("group", -1, 64), asymmetric=False)
    x = samples.with_chosen_params(scheme, (3, 128))
    x[1, :64] = 0
    data, y = bitsandbytes_oracle.compress(scheme, x)
    yield record(f"compress {scheme}", shape=x.shape, x=x, bytes=data, y=y)


def half_float_records() -> Iterator[str]:
    for name, half in (("f16", np.float16), ("bf16", ml_dtypes.bfloat16)):
        sizes = np.split(samples.around_half_floats(half), 2)[0]
        first_normal = int(np.searchsorted(sizes, np.float32(ml_dtypes.finfo(half).tiny)))
        x = np.concatenate([sizes[:24], sizes[first_normal - 12 : first_normal + 12], sizes[-24:], sizes[::1499]])
        x = np.concatenate([x, -x[::3]])
        with np.errstate(over="ignore"):
            narrow = x.astype(half)
        yield record(f"convert {name}", x=x, bits=narrow, y=narrow.astype(np.float32))


def write(name: str, source: str, paragraphs: Iterable[str], script: str = "record.py") -> None:
    path = Path(__file__).parent / "recorded" / f"{name}.txt"
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n\n".join([f"# Recorded from {source} by {script}.", *paragraphs]) + "\n")


if __name__ == "__main__":
    write("onnxruntime", onnxruntime_oracle.VERSION, onnxruntime_records())
    write("pytorch", pytorch_oracle.VERSION, pytorch_records())
    write("litert", litert_oracle.VERSION, litert_records())
    write("paddle", paddle_oracle.VERSION, paddle_records())
    write("openvino", openvino_oracle.VERSION, openvino_records())
    write("ml_dtypes", ml_dtypes_oracle.VERSION, ml_dtypes_records())
    write("bitsandbytes", bitsandbytes_oracle.VERSION, bitsandbytes_records())
    write("half_floats", f"NumPy {np.__version__} and ml_dtypes {ml_dtypes.__version__}", half_float_records())
