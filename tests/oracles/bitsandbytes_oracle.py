"""bitsandbytes' NF4 on the CPU."""

import importlib
import sys

import numpy as np
import torch
from schemes import Array, Scheme, Table

# On import, bitsandbytes would have `kernels` download a compiled matrix product from the Hugging Face Hub.
sys.modules["kernels"] = None  # type: ignore[assignment]
functional = importlib.import_module("bitsandbytes.functional")

VERSION = f"bitsandbytes {sys.modules['bitsandbytes'].__version__}"
NF4 = Table(4, False, "nf4", tuple(functional.get_4bit_type("nf4", device="cpu").tolist()))


def compress(scheme: Scheme, x: Array) -> tuple[bytes, Array]:
    """Its codes, with each byte's nibbles swapped into xquant's order, then its scales; and the values restored."""
    codes, state = functional.quantize_4bit(torch.from_numpy(x), blocksize=scheme.granularity.size, quant_type="nf4")
    values = functional.dequantize_4bit(codes, state)
    return bytes((codes << 4 | codes >> 4).numpy().tobytes() + state.absmax.numpy().tobytes()), np.asarray(values)
