"""the flight recorder's resident memory"""

from collections.abc import Iterator
from functools import partial
from statistics import median

from bench_memory import WORKLOADS, Memory, watch
from harness import PHASESCOPE, Bench, Command, Figure, size


def measure(bench: Bench) -> Iterator[Figure]:
    def watch_flight(workload: Command) -> Memory:
        output = bench.scratch / "flight.pscope"
        return watch([PHASESCOPE, "record", "--keep", "500ms", "-o", output, "--", *workload])

    cases = {name: partial(watch_flight, workload) for name, workload in WORKLOADS.items()}
    for name, samples in bench.rounds(1, cases).items():
        yield Figure(f"{name}: peak", median(s.peak for s in samples), size, max_value=100e6)
        yield Figure(f"{name}: growth", median(s.growth for s in samples), size)
