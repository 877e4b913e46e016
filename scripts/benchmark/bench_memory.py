"""the recorder's resident memory"""

import re
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from harness import Bench, Command, Failure, Figure, size
from tools import pingpong, record

WORKLOADS: dict[str, Command] = {
    "ping-pong": pingpong(3_000_000),
    "short processes": ["sh", "-c", "for i in $(seq 10000); do /bin/true; done"],
}


@dataclass(frozen=True)
class Peaks:
    early: int  # a third of the way through
    final: int


def watch(command: Command) -> Peaks:
    peaks: list[int] = []
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as recorder:
        status = Path(f"/proc/{recorder.pid}/status")
        # The line goes when the recorder exits; its PID stays ours until we wait for it.
        while peak := re.search(r"^VmHWM:\s*(\d+) kB", status.read_text(), re.MULTILINE):
            peaks.append(int(peak[1]) * 1024)
            time.sleep(0.02)
        _, errors = recorder.communicate()
    if recorder.returncode != 0 or not peaks:
        raise Failure(f"record exited with {recorder.returncode}: {errors.decode().strip()}")
    return Peaks(peaks[len(peaks) // 3], max(peaks))


def measure(bench: Bench) -> Iterator[Figure]:
    def watch_recording(workload: Command) -> Peaks:
        return watch(record(bench.scratch / "trace.pscope", workload))

    cases = {name: partial(watch_recording, workload) for name, workload in WORKLOADS.items()}
    for name, samples in bench.rounds(3, cases).items():
        final = median(sample.final for sample in samples)
        early = median(sample.early for sample in samples)
        yield Figure(f"{name}: peak", final, size, max_value=100e6)
        yield Figure(f"{name}: growth", final - early, size, max_value=1e6)
