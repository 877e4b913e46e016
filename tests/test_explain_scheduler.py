"""What `explain` says of the scheduler, on the real kernel."""

import os

import pytest
from harness import in_guest, need, unavailable

CROWD = "timeout 0.5 yes >/dev/null & timeout 0.5 yes >/dev/null; wait"


def neighbour_cpus(trace):
    return {int(row["cpu"]) for row in trace.csv() if row["name"] == "neighbour"}


@pytest.mark.bpf
def test_a_neighbour_outside_the_affinity_is_not_recorded(record, spawn, private_copy):
    need("taskset")
    if len(os.sched_getaffinity(0)) < 2:
        unavailable("needs two CPUs")
    ours, theirs = sorted(os.sched_getaffinity(0))[:2]
    shell = private_copy("dash").path
    neighbour = shell.rename(shell.with_name("neighbour"))
    spawn("taskset", "-c", theirs, neighbour, "-c", "echo ready; while :; do :; done")
    everywhere = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {ours})
    try:
        trace = record("--no-stacks", "--", "sh", "-c", CROWD)
    finally:
        os.sched_setaffinity(0, everywhere)
    assert neighbour_cpus(trace) == set()


@in_guest(
    """
    printf '#!/bin/sh\\nwhile :; do :; done\\n' > neighbour; chmod +x neighbour
    taskset -c 1 ./neighbour & near=$!
    taskset -c 5 ./neighbour & far=$!
    taskset -c 0,1 phasescope record --no-stacks -o crowd.pscope -- \\
        sh -c 'timeout 2 yes >/dev/null & timeout 2 yes >/dev/null; wait'
    kill $near $far
    """
)
def test_only_neighbours_on_usable_cpus_are_recorded(guest):
    assert neighbour_cpus(guest.trace("crowd.pscope")) == {1}
