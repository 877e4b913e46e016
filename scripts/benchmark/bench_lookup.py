"""finding functions in rustc's driver library"""

from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from harness import PHASESCOPE, Bench, Failure, Figure, Peer, duration, need, run

WANTED = "rustc_interface::passes::analysis"
LOOKUPS = {
    "an exact name": ([WANTED], 1 / 4),
    "a glob": (["rustc_interface::*"], 1),
    # No word is sure to be in a match, so every name has to be demangled.
    "a regular expression": (["--regex", "::(analysis|parse)$"], 1),
}


def driver_library() -> Path:
    need("rustc", package="rustc")
    root = Path(run(["rustc", "--print", "sysroot"]).output.strip())
    for library in [*root.glob("lib/librustc_driver-*.so"), *root.glob("lib/*/librustc_driver-*")]:
        return library
    raise Failure(f"there is no librustc_driver under {root}")


def lookup(library: Path, words: list[str]) -> Callable[[], float]:
    def timed() -> float:
        result = run([PHASESCOPE, "functions", library, *words])
        if f" {WANTED}\n" not in result.output:
            raise Failure(f"{' '.join(words)} did not find {WANTED} in {library}")
        return result.seconds

    return timed


def measure(bench: Bench) -> Iterator[Figure]:
    need("nm", package="binutils")
    library = driver_library()
    if f"{WANTED}\n" not in run(["nm", "-C", library]).output:
        raise Failure(f"{library} is stripped; install Rust with rustup")
    cases = {name: lookup(library, words) for name, (words, _) in LOOKUPS.items()}
    cases["nm"] = lambda: run(["sh", "-c", 'exec nm -C "$0" >/dev/null', library]).seconds
    seconds = bench.rounds(7, cases)
    peer = Peer("nm -C", median(seconds["nm"]))
    for name, (_, max_ratio) in LOOKUPS.items():
        yield Figure(f"look up {name}", median(seconds[name]), duration, peer, max_ratio)
