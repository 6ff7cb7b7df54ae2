"""Runs the xquant program."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

PROGRAM = os.environ["XQUANT_PROGRAM"]


def xquant(*words: str | Path) -> dict[str, Any]:
    """The report of a call that must succeed."""
    ended = subprocess.run([PROGRAM, *words, "--json"], stdout=subprocess.PIPE, check=True)
    report: dict[str, Any] = json.loads(ended.stdout)
    return report


def xquant_within(memory: int, *words: str | Path) -> dict[str, Any]:
    """The same, with the heap and the threads' stacks limited to that many bytes by the operating system."""
    limits = f'ulimit -s 1024 && ulimit -d {memory // 1024} && exec "$@"'
    ended = subprocess.run(["sh", "-c", limits, "sh", PROGRAM, *words, "--json"], stdout=subprocess.PIPE, check=True)
    report: dict[str, Any] = json.loads(ended.stdout)
    return report
