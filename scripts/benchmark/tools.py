"""The commands that several subjects run."""

import json
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, PHASESCOPE, Command, Failure, run


def pingpong(switches: int, pairs: int = 1, yielding: bool = False) -> Command:
    mode = ["yield"] if yielding else []
    return [BUILD / "workloads/pingpong", str(switches), str(pairs), *mode]


@dataclass(frozen=True)
class Rally:
    """What the ping-pong says of itself, which leaves out a tracer's start and finish."""

    seconds: float
    switches: int


def play(command: Command) -> Rally:
    report = json.loads(run(command).output)
    return Rally(report["ns"] / 1e9, report["switches"])


def record(trace: Path, command: Command, with_stacks: bool = False) -> Command:
    """Removes an earlier trace now, so that doing so is not timed."""
    trace.unlink(missing_ok=True)
    flags = [] if with_stacks else ["--no-stacks"]
    return [PHASESCOPE, "record", *flags, "-o", trace, "--", *command]


def perf_sched_record(data: Path, command: Command) -> Command:
    """As `record`. perf's cache of binaries goes beside `data`, not in the home folder."""
    data.unlink(missing_ok=True)
    cache = data.parent / "perf-cache"
    return ["perf", "--buildid-dir", cache, "sched", "record", "-o", data, "--", *command]


@dataclass(frozen=True)
class Contents:
    switches: int
    lost_events: int


def contents(trace: Path) -> Contents:
    summary = json.loads(run([PHASESCOPE, "summary", "--json", trace]).output)
    if not summary["complete"]:
        raise Failure("the trace is cut short or damaged")
    switches = sum(thread["switches"] for thread in summary["threads"])
    return Contents(switches, summary["lost_events"])


def check_whole(trace: Path, rally: Rally) -> None:
    """A recorder that drops switches must not pass for a fast or a frugal one."""
    held = contents(trace)
    if held.lost_events or held.switches < rally.switches:
        raise Failure(
            f"the trace has {held.switches} of {rally.switches} switches, "
            f"and {held.lost_events} lost events"
        )
