"""Measures layers and emitted networks on the emulated Cortex-M4 and M55, beside CMSIS-NN's recorded figures."""

import argparse
import csv
import re
from dataclasses import dataclass
from pathlib import Path

from boards import BOARDS, ROOT, Board, output_of, symbols_of

HERE = Path(__file__).resolve().parent
DEMO = ROOT / "examples/demo"
NETWORKS = ["keywords", "residual", "demo"]


@dataclass(frozen=True)
class Figures:
    instructions: int
    code: int
    stack: int
    checksum: str = ""


def figures_of_layers(board: Board, objects: list[Path]) -> dict[str, Figures]:
    entries = [name for _, _, _, name in symbols_of(objects[0]) if name.startswith("_ZN5bench9run_layer")]
    figures = {}
    for line in board.run(objects).splitlines():
        index, name, instructions, stack, checksum = line.split()
        entry = next(entry for entry in entries if f"ILj{index}E" in entry)
        figures[name] = Figures(int(instructions), board.code_bytes(objects, entry), int(stack), checksum)
    return figures


def measure_layers(board: Board, pattern: str, folder: Path) -> dict[str, Figures]:
    names = re.findall(r'\{"(\w+/\w+)"', (HERE / "layers.hpp").read_text())
    wanted = ",".join(str(index) for index, name in enumerate(names) if re.search(pattern, name))
    return figures_of_layers(board, [board.compile(HERE / "layers.cpp", folder, f"-DONLY={wanted}")]) if wanted else {}


def build_tools(folder: Path) -> tuple[Path, Path]:
    """The program, and a folder with the float networks of the device tests."""
    build = ROOT / "build/test"
    if not (build / "CMakeCache.txt").exists():
        output_of("cmake", "-S", ROOT, "--preset", "test")
    output_of("cmake", "--build", build, "--target", "xquant_program", "make_networks")
    output_of(build / "tests/firmware/make_networks", DEMO, folder)
    return build / "xquant", folder


def emit(name: str, program: Path, floats: Path, folder: Path) -> Path:
    model, samples = floats / f"{name}.onnx", floats / f"{name}.npy"
    if name == "demo":
        model, samples = DEMO / "mobilenet.onnx", DEMO / "calibration.npz"
    quantized = folder / f"{name}-int8.onnx"
    output_of(
        program, "quantize", model, quantized, "--input", samples, "--target", "firmware", "--activations", "int8"
    )
    output_of(program, "emit", quantized, folder / name, "--name", "net")
    return folder / name


def measure_network(board: Board, source: Path) -> Figures:
    network = board.compile(source / "net.cpp", source)
    instructions, stack = board.run([board.compile(HERE / "network.cpp", source, f"-I{source}"), network]).split()
    return Figures(int(instructions), board.code_bytes([network], "net_run"), int(stack))


def report(board: Board, figures: dict[str, Figures]) -> bool:
    """Prints a table, and says whether every output is the same as CMSIS-NN's where it should be."""
    with (HERE / "cmsis_nn.csv").open() as file:
        recorded = {row["name"]: row for row in csv.DictReader(file) if row["board"] == board.name}
    print(f"\n{board.name.upper():24} instructions  CMSIS-NN ratio  by Clang    code CMSIS-NN  stack CMSIS-NN  output")
    agree = True
    for name, ours in figures.items():
        theirs = recorded[name]
        verdict = "" if not theirs["checksum"] else "same" if theirs["checksum"] == ours.checksum else "DIFFERS"
        agree &= verdict != "DIFFERS"
        ratio = ours.instructions / int(theirs["instructions"])
        print(
            f"{name:26} {ours.instructions:10} {theirs['instructions']:>9} {ratio:5.2f} {theirs['by_clang']:>9}"
            f" {ours.code:7} {theirs['code']:>8} {ours.stack:6} {theirs['stack']:>8}  {verdict}"
        )
    return agree


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the rows' names")
    parser.add_argument("--board", choices=[board.name for board in BOARDS])
    parser.add_argument("--tools", nargs=2, type=Path, metavar=("XQUANT", "NETWORKS"), help="in place of building them")
    options = parser.parse_args()
    folder = ROOT / "build/firmware-benchmarks"
    folder.mkdir(parents=True, exist_ok=True)
    names = [name for name in NETWORKS if re.search(options.pattern, f"network/{name}")]
    sources = []
    if names:
        program, floats = options.tools or build_tools(folder)
        sources = [emit(name, program, floats, folder) for name in names]
    agree = True
    for board in BOARDS:
        if options.board in (None, board.name):
            figures = {f"network/{source.name}": measure_network(board, source) for source in sources}
            agree &= report(board, figures | measure_layers(board, options.pattern, folder))
    return 0 if agree else 1


if __name__ == "__main__":
    raise SystemExit(main())
