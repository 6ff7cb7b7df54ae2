"""Writes recorded/ggml.txt, in the form that record.py describes and with two more kinds of record.

decompress SCHEME    shape, bytes -> y
approximate SCHEME   shape, x, and the bytes of another encoder, whose squared error xquant's must not exceed
"""

from collections.abc import Iterator

import ggml_oracle as ggml
import numpy as np
import samples
from record import record, write


def ggml_records() -> Iterator[str]:
    for blocks in ggml.EXACT:
        x = np.concatenate([ggml.near_ties(blocks, 12), ggml.corners(32)])
        data = ggml.compress(blocks, x)
        yield record(f"compress {blocks.name}", shape=x.shape, x=x, bytes=data, y=ggml.decompress(blocks, data))
    for blocks in ggml.SEARCHED:
        x = samples.generator(blocks.name).normal(0, 0.02, (6, 256)).astype(np.float32)
        yield record(f"approximate {blocks.name}", shape=x.shape, x=x, bytes=ggml.compress(blocks, x))
    for blocks in ggml.EXACT + ggml.SEARCHED:
        data = ggml.any_bytes(blocks, 2)
        y = ggml.decompress(blocks, data)
        yield record(f"decompress {blocks.name}", shape=y.shape, bytes=data, y=y)


if __name__ == "__main__":
    write("ggml", ggml.VERSION, ggml_records(), script="record_ggml.py")
