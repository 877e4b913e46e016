"""how much recording with stacks slows xz, pigz and a compile, and the size of the file"""

import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from harness import Bench, Command, Figure, Peer, duration, need, run, size
from tools import record

FREQUENCY = 199
SOURCE = Path(__file__).resolve().parents[2] / "tests/workloads/generics.rs"


def timed(script: str) -> Command:
    """It times itself, which leaves out a tracer's start and finish."""
    return ["sh", "-ec", f"date +%s%N; {script} >/dev/null; date +%s%N"]


def seconds(command: Command) -> float:
    start, end = map(int, run(command).output.split())
    return (end - start) / 1e9


def compare(bench: Bench, name: str, workload: Command) -> Iterator[Figure]:
    trace, data = bench.scratch / "trace.pscope", bench.scratch / "perf.data"
    times = bench.rounds(
        15,
        {
            "untraced": lambda: seconds(workload),
            "ours": lambda: seconds(record(trace, workload, with_stacks=True)),
        },
    )
    untraced = Peer("untraced", median(times["untraced"]))
    yield Figure(f"{name}: time", median(times["ours"]), duration, untraced, max_ratio=1.02)

    dwarf = ["-N", "-B", "-e", "cpu-clock", "-F", str(FREQUENCY), "--call-graph", "dwarf"]
    run(["perf", "record", *dwarf, "-o", data, "--", *workload])
    perf = Peer("perf dwarf", data.stat().st_size)
    data.unlink()
    yield Figure(f"{name}: file size", trace.stat().st_size, size, perf, max_ratio=1 / 20)


def measure(bench: Bench) -> Iterator[Figure]:
    for program, package in ("xz", "xz-utils"), ("pigz", "pigz"), ("rustc", "rustc"):
        need(program, package)
    content = Path(sys.executable).read_bytes()
    small, large = bench.scratch / "small", bench.scratch / "large"
    small.write_bytes((content * (1 + (12 << 20) // len(content)))[: 12 << 20])
    large.write_bytes(small.read_bytes() * 7)
    yield from compare(bench, "xz", timed(f"xz -T2 --block-size=2M -c '{small}'"))
    yield from compare(bench, "pigz", timed(f"pigz -p2 -c '{large}'"))
    yield from compare(bench, "rustc", timed(f"rustc -O --out-dir '{bench.scratch}' '{SOURCE}'"))
