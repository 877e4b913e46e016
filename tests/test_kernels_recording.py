"""More kinds of recording on Linux 6.1 with 8 CPUs: CPU hot-plug, unwinding, flight, explain."""

import json

from harness import in_guest
from test_kernels import ATTACHING, check_invariants, running_by_cpu

# CPU 7 is offline at the start, and CPU 6 goes and comes back. Two recorders watch: one has perf
# events that follow threads, and the other has them on each CPU.
HOT_PLUG = in_guest(
    ATTACHING
    + """
    plug() { echo $2 >/sys/devices/system/cpu/cpu$1/online; }
    trap 'plug 6 1; plug 7 1; cat record.err >&2' EXIT
    plug 7 0
    attach -a -o system
    phasescope record -o command -- sh -ec '
        cd /sys/devices/system/cpu
        crew 8 40 &
        echo 0 >cpu6/online
        echo 1 >cpu6/online
        echo 1 >cpu7/online
        wait
        await() { until "$@"; do sleep 0.1; done; }
        has_all_cpus() { [ $(grep -c perf_event /proc/$0/maps) = 8 ]; }
        sleep 1.5
        await has_all_cpus
        PIN=1 crew 8 300' $recorder
    kill $recorder
    wait $recorder
    """,
    "crew",
)


def check_hot_plug(trace):
    running, threads = running_by_cpu(trace), trace.summary()["threads"]
    for cpu in 6, 7:
        assert f"crew-{cpu}" in {span["name"] for span in running[cpu]}
        namesakes = [thread for thread in threads if thread["name"] == f"crew-{cpu}"]
        pinned = max(namesakes, key=lambda thread: thread["start_ns"])
        assert "crew_step" in str(trace.json("hotspots", "--tid", pinned["tid"])), pinned


@HOT_PLUG
def test_a_command_is_followed_onto_cpus_that_come_online(guest):
    check_invariants(guest.trace("command"))
    check_hot_plug(guest.trace("command"))


@HOT_PLUG
def test_the_whole_system_is_sampled_on_cpus_that_come_online(guest):
    # Some time of the kernel's threads that stop each CPU for the change is unknown.
    check_invariants(guest.trace("system"), may_be_unknown="migration/")
    check_hot_plug(guest.trace("system"))


KINDS = in_guest(
    """
    phasescope record --no-stacks -o throw --phase passes_on --phase fail -- unwinding throw ||
        [ $? = 7 ]
    phasescope record --no-stacks -o longjmp --phase leap -- unwinding longjmp ||
        [ $? = 7 ]
    mkdir flight
    PIN=1 phasescope record --keep 100s -o flight/crew.pscope --phase crew_step -- crew 8 20
    mv flight/*.pscope kept
    phasescope explain --json kept >explained
    """,
    "unwinding",
    "crew",
)


@KINDS
def test_exceptions_and_longjmp_end_their_calls(guest):
    for file, phase in ("throw", "passes_on"), ("throw", "fail"), ("longjmp", "leap"):
        rows = guest.trace(file).csv("--table", "phases")
        endings = [row["ending"] for row in rows if row["phase"].startswith(phase)]
        assert endings == ["returned", "unwound"] * 2


@KINDS
def test_the_flight_recorder_saves_every_call(guest):
    trace = guest.trace("kept")
    check_invariants(trace)
    assert trace.phase("crew_step")["calls"] == 8 * 20


@KINDS
def test_explain_accounts_for_eight_cpus(guest):
    report = json.loads(guest.text("explained"))
    assert report == guest.trace("kept").json("explain")
    assert report["cpus"] == 8 and report["complete"] and report["critical_path_complete"]
    assert 0 < sum(finding["lost_ns"] for finding in report["findings"]) <= 8 * report["wall_ns"]
