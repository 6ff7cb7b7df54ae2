"""Builds a program for one of QEMU's Cortex-M boards, runs it, and weighs its code."""

import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL, text=True).stdout


@cache
def settings() -> dict[str, list[str]]:
    """The tools and flags that the firmware example and the device tests are built with."""
    lines = output_of("cmake", "-P", ROOT / "examples/firmware/boards.cmake").splitlines()
    pairs = (line.removeprefix("-- ").split("=", 1) for line in lines)
    return {name: values.split(";") for name, values in pairs}


def tool(name: str, *arguments: str | Path) -> str:
    return output_of(settings()["arm_tools"][0] + name, *arguments)


def symbols_of(file: Path) -> list[tuple[int, int, str, str]]:
    """The address, size, type and name of each symbol that has a size."""
    rows = (line.split() for line in tool("nm", "-S", "--defined-only", file).splitlines())
    return [(int(row[0], 16), int(row[1], 16), row[2], row[3]) for row in rows if len(row) == 4]


@dataclass(frozen=True)
class Board:
    name: str

    def gcc(self, *arguments: str | Path) -> None:
        tool("gcc", *settings()[f"{self.name}_flags"], *arguments)

    def compile(self, source: Path, folder: Path, *flags: str) -> Path:
        target = folder / f"{source.stem}-{self.name}.o"
        usual = [*settings()["cross_flags"], *settings()["cross_cxx_flags"], "-Wno-psabi"]
        includes = [f"-I{ROOT / 'include'}", f"-I{settings()['board_folder'][0]}"]
        self.gcc(*usual, *includes, *flags, "-c", source, "-o", target)
        return target

    def run(self, objects: list[Path]) -> str:
        """What the program prints."""
        program = objects[0].with_suffix(".elf")
        start_up = self.compile(Path(settings()["board_folder"][0], "startup.cpp"), program.parent)
        layout = [*settings()[f"{self.name}_link_flags"], *settings()["cross_link_flags"]]
        self.gcc(start_up, *objects, *layout, "-o", program)
        return output_of(*settings()[f"{self.name}_run_counting"], program)

    def code_bytes(self, objects: list[Path], entry: str) -> int:
        """The functions that `entry` needs, with the compiler's helpers and without the C library's mem*."""
        program = objects[0].with_suffix(".part")
        alone = ["-nostdlib", f"-Wl,--gc-sections,--entry={entry},--unresolved-symbols=ignore-all"]
        self.gcc(*objects, *alone, "-lgcc", "-o", program)
        sections = (line.split() for line in tool("size", "-A", program).splitlines())
        return next(int(row[1]) for row in sections if row[:1] == [".text"])


BOARDS = [Board("m4"), Board("m55")]
