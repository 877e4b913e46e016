"""What every subject shares: running commands, shuffled rounds, and figures with targets."""

import os
import random
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

BUILD = Path(__file__).resolve().parents[2] / os.environ.get("PHASESCOPE_BUILD", "build")
PHASESCOPE = BUILD / "phasescope"

Command = Sequence[str | Path]
Sample = TypeVar("Sample")


class Failure(Exception):
    """A measurement could not be made."""


@dataclass(frozen=True)
class Peer:
    name: str
    value: float


@dataclass(frozen=True)
class Figure:
    """A measurement where less is better. `max_ratio` bounds it as a share of the peer's."""

    name: str
    value: float
    show: Callable[[float], str]
    peer: Peer | None = None
    max_ratio: float | None = None
    max_value: float | None = None

    @property
    def ratio(self) -> float | None:
        """None where noise has swallowed the peer's figure."""
        return self.value / self.peer.value if self.peer and self.peer.value > 0 else None

    @property
    def met(self) -> bool:
        if self.max_ratio is not None and (self.ratio is None or self.ratio > self.max_ratio):
            return False
        return self.max_value is None or self.value <= self.max_value


def scaled(value: float, units: Sequence[str]) -> str:
    step = 0
    while abs(value) >= 999.5 and step + 1 < len(units):
        value /= 1000
        step += 1
    return f"{value:.3g} {units[step]}"


def duration(seconds: float) -> str:
    return scaled(seconds * 1e9, ["ns", "us", "ms", "s"])


def size(byte_count: float) -> str:
    return scaled(byte_count, ["B", "kB", "MB", "GB"])


def count(number: float) -> str:
    return f"{number:,.0f}"


@dataclass(frozen=True)
class Bench:
    scratch: Path  # an empty folder, removed after the subject
    forced_rounds: int | None

    def rounds(
        self, usual: int, cases: Mapping[str, Callable[[], Sample]]
    ) -> dict[str, list[Sample]]:
        """Runs every case once a round, in a new order, so that drift favours none."""
        samples: dict[str, list[Sample]] = {name: [] for name in cases}
        for _ in range(self.forced_rounds or usual):
            for name in random.sample(list(cases), len(cases)):
                samples[name].append(cases[name]())
        return samples


@dataclass(frozen=True)
class Run:
    seconds: float
    output: str


def need(program: str, package: str) -> None:
    if not shutil.which(program):
        raise Failure(f"{program} is not installed; install the package {package}")


def run(command: Command) -> Run:
    words = [str(word) for word in command]
    start = time.perf_counter()
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    seconds = time.perf_counter() - start
    if done.returncode != 0:
        reason = done.stderr.decode(errors="replace").strip()
        raise Failure(f"{shlex.join(words)} exited with {done.returncode}: {reason}")
    return Run(seconds, done.stdout.decode(errors="replace"))


def run_with_peak_memory(command: Command) -> tuple[Run, int]:
    """Also gives the peak resident bytes. A direct child's peak would start from Python's own."""
    need("time", package="time")
    with tempfile.NamedTemporaryFile("r") as report:
        result = run(["time", "-f", "%M", "-o", report.name, *command])
        return result, int(report.read()) * 1024
