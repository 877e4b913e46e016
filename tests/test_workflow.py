"""The workflow of the CI guide: actionlint's view of it, and its shell steps on a repository."""

import json
import os
import shutil
from pathlib import Path

import pytest
import yaml

from harness import BUILD, ROOT, need, run

WORKFLOW = ROOT / "docs/benchmark.yml"
PROGRAM = """#include <unistd.h>
__attribute__((noipa)) void parse(void) {}
__attribute__((noipa)) void compile(void) { usleep(%d); }
int main(void) { parse(); compile(); return %d; }
"""
# Like the real one, it cannot edit a comment that isn't there.
GH = """#!/bin/sh
case "$*" in
"pr comment 7 --body-file comment.md") cp comment.md posted.md ;;
*) exit 1 ;;
esac
"""
CONTEXT = {"${{ github.event.pull_request.number }}": "7"}


def test_actionlint_accepts_it():
    actionlint = shutil.which("actionlint", path=BUILD / "actionlint/bin")
    if not actionlint:
        pytest.skip("actionlint is missing: install micromamba, and run `make actionlint`")
    run(actionlint, WORKFLOW)
    Path("wrong.yml").write_text(WORKFLOW.read_text().replace("github.token", "github.tokn"))
    assert "tokn" in run(actionlint, "wrong.yml", status=1).stdout


def check_out_pull_request(base, head):
    """What the two checkout steps and the build of phasescope leave."""
    def git(*args):
        run("git", "-C", "origin", "-c", "user.name=Test", "-c", "user.email=t@example.com", *args)

    Path("origin/benchmarks").mkdir(parents=True)
    Path("origin/benchmarks/a b.txt").touch()
    Path("origin/Makefile").write_text("build/app: app.c\n\tmkdir -p build; cc -o $@ $<\n")
    Path("origin/app.c").write_text(PROGRAM % base)
    git("init", "-b", "main")
    git("add", ".")
    git("commit", "-m", "Start")
    git("checkout", "-b", "change")
    Path("origin/app.c").write_text(PROGRAM % head)
    git("commit", "--allow-empty", "-am", "Change")
    git("checkout", "main")
    git("merge", "--no-ff", "-m", "Merge", "change")
    run("git", "clone", "--depth=2", Path("origin").resolve().as_uri(), "head")
    Path("phasescope").mkdir()
    Path("phasescope/build").symlink_to(BUILD)


def run_steps():
    """Each shell step's exit status, by name, as GitHub would run them."""
    workflow = yaml.safe_load(WORKFLOW.read_text())
    Path("bin").mkdir()
    Path("bin/gh").write_text(GH)
    Path("bin/gh").chmod(0o755)
    env = {name: str(value) for name, value in workflow["env"].items()} | {
        "RUNS": "10",
        "PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}",
        "GITHUB_REF": "refs/pull/7/merge",
        "GITHUB_STEP_SUMMARY": str(Path("page.md").resolve()),
    }
    statuses = {}
    for step in workflow["jobs"]["benchmark"]["steps"]:
        if "run" not in step or step["name"] == "Build phasescope":
            continue
        if any(statuses.values()) and "!cancelled()" not in step.get("if", ""):
            continue
        own = {name: CONTEXT.get(value, "") for name, value in step.get("env", {}).items()}
        done = run("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"],
                   cwd=step.get("working-directory"), env=env | own, status=None)
        print(done.stdout, done.stderr)
        statuses[step["name"]] = done.returncode
    return statuses


@pytest.mark.bpf
@pytest.mark.root
@pytest.mark.parametrize("base, head, status, words", [
    ((30_000, 0), (1000, 0), 0, ["No regression past 3%", "`compile`"]),
    ((1000, 0), (150_000, 0), 3, ["past 3%: ", "`compile`", "**A is"]),
    ((1000, 0), (1000, 1), 1, ["no result"]),
], ids=["faster", "slower", "broken"])
def test_the_steps_gate_a_pull_request(base, head, status, words):
    need("git", "sudo")
    check_out_pull_request(base, head)
    assert run_steps() == {"Build base and head": 0, "Benchmark": status, "Write the summary": 0,
                           "Comment on the pull request": 0}
    summary = Path("page.md").read_text()
    assert all(word in summary for word in words), summary
    assert Path("posted.md").read_text() == summary
    assert json.loads(Path("results.json").read_text())["git"]["pull_request"] == "7"
