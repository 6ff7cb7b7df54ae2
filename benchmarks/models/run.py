"""Times the xquant program on whole models beside ONNX Runtime, and prints each figure and its target as Markdown.

It needs the Python of the live tests. A wrong output gives exit status 1; a missed target does not.
"""

import argparse
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import peer
import torch_training
from long_chain import write_chain
from measure import Ended, Row, cpu_fact, duration, megabytes, process, race, seconds_of

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "tests/oracles"))
import fashion  # noqa: E402
import models  # noqa: E402

FLOAT_MODELS = [name for name in models.MODELS if not name.startswith("fashion")]
INTEGER_MODELS = ["resnet18_torchscript", "mobilenet_v2_dynamo"]
# Each with its network in PyTorch, a step's samples, the steps to time, and the target.
TRAINED_MODELS: dict[str, tuple[Callable[[], Any], int, int, float]] = {
    "fashion_lenet": (fashion.lenet, 32, 200, 1.0),
    "mobilenet_v2_dynamo": (partial(models.untrained, "mobilenet_v2"), 4, 4, 0.7),
}
REPEATS = 10
USE_OF_THE_GRAPH = """
int main() {
    xq::graph g;
    g.output("y", g.apply(xq::ops::relu{}, g.input<float>("x", {1})));
    return xq::optimize{}(g).ok() && xq::session::open(g).ok() ? 0 : 1;
}
"""


def require(holds: bool, what: str) -> None:
    if not holds:
        sys.exit(f"wrong: {what}")


@dataclass(frozen=True)
class Bench:
    program: Path
    compiler: str
    xsimd: Path
    rounds: int
    scratch: Path

    def xquant(self, *words: str | Path) -> Ended:
        return process(self.program, *words, "--json")

    def fresh(self, name: str) -> Path:
        """Replacing a file would add a wait for the disk."""
        (self.scratch / name).unlink(missing_ok=True)
        (self.scratch / f"{name}.data").unlink(missing_ok=True)
        return self.scratch / name

    def resized(self, data: Path, count: int) -> Path:
        """So many samples: the first ones, or all again and again."""
        arrays = {name: np.resize(array, (count, *array.shape[1:])) for name, array in peer.feed_of(data).items()}
        np.savez(self.scratch / f"{count}.npz", allow_pickle=False, **arrays)
        return self.scratch / f"{count}.npz"

    def run_seconds(self, model: Path, data: Path) -> float:
        options = ["--output", self.scratch / model.stem, "--threads", "1", "--repeat", str(REPEATS)]
        return float(self.xquant("run", model, "--input", data, *map(str, options)).report["seconds"])

    def output_of(self, model: Path) -> np.typing.NDArray[np.float32]:
        return np.asarray(np.load(self.scratch / model.stem / "output_0.npy"), np.float32)

    def float_inference(self, name: str) -> Iterator[Row]:
        model, data = models.model(name), self.resized(models.samples(name), 1)
        session = peer.Session(model, data)
        ours, other = race(self.rounds, partial(self.run_seconds, model, data), partial(session.best_seconds, REPEATS))
        expected = session.output()
        max_error = float(abs(self.output_of(model) - expected).max())
        require(max_error <= 1e-4 * float(abs(expected).max()), f"the output of {name}")
        yield Row("speed", duration(ours), f"ONNX Runtime {duration(other)}", other / ours, least=0.6)

    def optimize(self, name: str) -> Iterator[Row]:
        model = models.model(name)
        ours, other = race(
            self.rounds,
            lambda: self.xquant("optimize", model, self.fresh("ours.onnx"), "--threads", "1").seconds,
            lambda: seconds_of(partial(peer.optimize, model, self.fresh("theirs.onnx"))),
        )
        yield Row("speed", duration(ours), f"ONNX Runtime {duration(other)}", other / ours, least=1)

    def passes(self) -> Iterator[Row]:
        def seconds(count: int) -> float:
            report = self.xquant("optimize", self.scratch / f"{count}.onnx", self.fresh("ours.onnx")).report
            require(report["nodes_after"] < count / 2, "the passes left most of the chain")
            return float(report["seconds_in_passes"])

        for count in (10_000, 100_000):
            write_chain(self.scratch / f"{count}.onnx", count)
        short, long = race(self.rounds, partial(seconds, 10_000), partial(seconds, 100_000))
        # Linear is 10, and quadratic 100. The margin is for the caches, which hold only the smaller graph.
        yield Row("time for 100,000 nodes", duration(long), f"10,000 nodes {duration(short)}", long / short, most=15)

    def compile_time(self) -> Iterator[Row]:
        def seconds(code: str, *flags: str | Path) -> float:
            source = self.scratch / "unit.cpp"
            source.write_text("#include <xquant/graph.hpp>\n" + code)
            words = [self.compiler, "-std=c++23", f"-I{ROOT}/include", *flags, "-c", source, "-o", self.fresh("unit.o")]
            return process(*words).seconds

        for work, code, flag, most in [
            ("without xsimd", "", "-DXQUANT_NO_SIMD", 10),
            ("with xsimd", "", f"-I{self.xsimd}", 10),
            ("and a use of every operator and the float passes, at -O0", USE_OF_THE_GRAPH, "-DXQUANT_NO_SIMD", None),
        ]:
            taken = seconds(code, flag)
            yield Row(work, duration(taken), "", taken, most=most, unit=" s")

    def quantized(self, name: str, data: Path) -> Ended:
        """Without an accuracy floor, every layer gets 8 bits, as from the peer."""
        words = [models.model(name), self.fresh("ours.onnx"), "--input", data, "--observer", "minmax"]
        return self.xquant("quantize", *map(str, words), "--min-sqnr", "-100")

    def quantized_by_peer(self, name: str, data: Path) -> Ended:
        return process(sys.executable, "-B", peer.__file__, models.model(name), self.fresh("theirs.onnx"), data)

    def quantize(self, name: str) -> Iterator[Row]:
        data = models.calibration(name)
        turns = [(self.quantized(name, data), self.quantized_by_peer(name, data)) for _ in range(self.rounds)]
        ours = min((ended for ended, _ in turns), key=lambda ended: ended.seconds)
        other = min((ended for _, ended in turns), key=lambda ended: ended.report["seconds"])
        seconds, peak = other.report["seconds"], other.peak_bytes
        yield Row("time", duration(ours.seconds), f"ONNX Runtime {duration(seconds)}", ours.seconds / seconds, most=0.5)
        share = ours.peak_bytes / peak
        yield Row("peak memory", megabytes(ours.peak_bytes), f"ONNX Runtime {megabytes(peak)}", share, most=0.25)

    def more_samples(self, name: str) -> Iterator[Row]:
        few, many = (self.quantized(name, self.resized(models.calibration(name), n)).peak_bytes for n in (256, 2560))
        yield Row("peak memory on 2,560", megabytes(many), f"256 samples {megabytes(few)}", many / few, most=1.05)

    def integer_inference(self, name: str) -> Iterator[Row]:
        model, quantized = models.model(name), self.scratch / "ours.onnx"
        self.quantized(name, models.samples(name))
        self.quantized_by_peer(name, models.samples(name))
        data = self.resized(models.samples(name), 1)
        session = peer.Session(self.scratch / "theirs.onnx", data)
        ours, floats, other = race(
            self.rounds,
            partial(self.run_seconds, quantized, data),
            partial(self.run_seconds, model, data),
            partial(session.best_seconds, REPEATS),
        )
        errors = [np.linalg.norm(y - self.output_of(model)) for y in (self.output_of(quantized), session.output())]
        require(bool(errors[0] <= 2 * errors[1]), f"int8 {name} has over twice the error of ONNX Runtime's")
        yield Row("speed", duration(ours), f"our float {duration(floats)}", floats / ours, least=1)
        yield Row("speed", duration(ours), f"ONNX Runtime {peer.EXACT_INT8} {duration(other)}", other / ours, least=0.8)
        before = sum(file.stat().st_size for file in model.parent.glob(f"{model.name}*"))
        after = quantized.stat().st_size
        yield Row("times smaller", megabytes(after), f"float {megabytes(before)}", before / after, least=3.5)

    def training(self, name: str) -> Iterator[Row]:
        network, batch, steps, target = TRAINED_MODELS[name]
        data, labels = self.resized(models.calibration(name), batch), np.arange(batch) % 10
        np.save(self.scratch / "labels.npy", labels)

        def tuned(epochs: int) -> Ended:
            files = [
                models.model(name),
                self.fresh("ours.onnx"),
                "--input",
                data,
                "--labels",
                self.scratch / "labels.npy",
            ]
            options = ["--batch", batch, "--epochs", epochs, "--learning-rate", 1e-4, "--threads", 1]
            return self.xquant("finetune", *map(str, files + options), "--observer", "minmax")

        theirs = torch_training.Training(network(), peer.feed_of(data)["image"], labels)
        ours, other = race(
            self.rounds, lambda: float(tuned(steps).report["best_step_seconds"]), partial(theirs.best_seconds, steps)
        )
        against = f"PyTorch {torch_training.VERSION} {duration(other)}"
        yield Row(f"speed of a step of {batch}", duration(ours), against, other / ours, least=target)
        few, many = (tuned(count).peak_bytes for count in (steps, 5 * steps))
        against = f"{steps} steps {megabytes(few)}"
        yield Row(f"peak memory over {5 * steps} steps", megabytes(many), against, many / few, most=1.05)

    def jobs(self) -> dict[str, Callable[[], Iterator[Row]]]:
        return {
            **{f"float {name}": partial(self.float_inference, name) for name in FLOAT_MODELS},
            **{f"optimize {name}": partial(self.optimize, name) for name in FLOAT_MODELS},
            "passes": self.passes,
            "compile graph.hpp": self.compile_time,
            **{f"quantize {name}": partial(self.quantize, name) for name in [*INTEGER_MODELS, "minilm"]},
            **{f"samples {name}": partial(self.more_samples, name) for name in ["fashion_mobilenet", "minilm"]},
            **{f"int8 {name}": partial(self.integer_inference, name) for name in INTEGER_MODELS},
            **{f"finetune {name}": partial(self.training, name) for name in TRAINED_MODELS},
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path, help="an optimised build of xquant")
    parser.add_argument("--filter", type=re.compile, default="", metavar="REGEX", help="only jobs with a match")
    parser.add_argument("--rounds", type=int, default=3, help="turns for each contender")
    parser.add_argument("--list", action="store_true", help="print the jobs' names and time nothing")
    parser.add_argument("--compiler", default="c++")
    parser.add_argument("--xsimd", type=Path, default=ROOT / "build/downloads/libraries/include", metavar="FOLDER")
    asked = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(asked.program.resolve(), asked.compiler, asked.xsimd, asked.rounds, Path(scratch))
        jobs = {name: job for name, job in bench.jobs().items() if asked.filter.search(name)}
        if not jobs or asked.rounds < 1:
            parser.error("no job matches the filter" if asked.rounds >= 1 else "there must be a round")
        if asked.list:
            print(*jobs, sep="\n")
            return
        cores = len(os.sched_getaffinity(0))
        print(f"{cpu_fact('model name') or 'An unnamed CPU'}, ONNX Runtime {peer.VERSION}.")
        print(f"`quantize` and `samples` use all {cores} cores, and the rest one thread.\n\n{Row.HEADING}", flush=True)
        for name, job in jobs.items():
            for row in job():
                print(row.line(name), flush=True)


if __name__ == "__main__":
    main()
