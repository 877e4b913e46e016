"""A private PostgreSQL server, on a socket in its own folder. The tests use it too."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PORT = "5432"  # only names the socket
# The server refuses to run as root.
AS_OWNER: dict[str, Any] = (
    {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
)


def find(build: Path) -> Path | None:
    """The server that `make postgresql` unpacked, or else an installed one."""
    for root in (build / "postgresql", Path("/")):
        for program in root.glob("usr/lib/postgresql/*/bin/postgres"):
            return program
    return None


class Server:
    """It runs from a copy, which its owner can read and a probe can have to itself.

    The user `test` needs no password, and every other does.
    """

    def __init__(self, program: Path, folder: Path) -> None:
        root, version = program.parents[5], program.parents[1].name
        for part in (f"usr/lib/postgresql/{version}", f"usr/share/postgresql/{version}"):
            ignore = shutil.ignore_patterns("bitcode", "man")
            shutil.copytree(root / part, folder / part, symlinks=True, ignore=ignore)
        self.folder = folder
        self.bin = folder / program.parent.relative_to(root)
        self.data = folder / "data"
        self.env = {key: value for key, value in os.environ.items() if not key.startswith("PG")}
        self.process: subprocess.Popen[bytes] | None = None
        self.as_owner("initdb", "-N", "-U", "test", "--no-locale", "-E", "UTF8", str(self.data))
        (self.data / "pg_hba.conf").write_text("local all test trust\nlocal all all md5\n")

    def as_owner(self, program: str, *args: str) -> str:
        argv = [str(self.bin / program), *args]
        done = subprocess.run(argv, cwd=self.folder, env=self.env, capture_output=True, text=True,
                              stdin=subprocess.DEVNULL, check=False, **AS_OWNER)
        if done.returncode != 0:
            raise RuntimeError(f"{program} failed: {done.stderr}")
        return str(done.stdout)

    def start(self, *options: str) -> None:
        log = self.folder / "log"
        argv = [str(self.bin / "postgres"), "-D", str(self.data), "-k", str(self.folder),
                "-h", "", "-p", PORT, "-F", *options]
        with log.open("w") as out:
            self.process = subprocess.Popen(argv, cwd=self.folder, env=self.env, stdout=out,
                                            stderr=out, stdin=subprocess.DEVNULL, **AS_OWNER)
        while "ready to accept" not in log.read_text():
            if self.process.poll() is not None:
                raise RuntimeError(f"PostgreSQL did not start: {log.read_text()}")
            time.sleep(0.01)

    def stop(self, how: int = signal.SIGINT) -> int:
        """SIGQUIT stops it as a crash would. Returns its exit status."""
        process, self.process = self.process, None
        if not process:
            return 0
        process.send_signal(how)
        return process.wait()

    def url(self, database: str, user: str = "test") -> str:
        return f"postgresql://{user}@/{database}?host={self.folder}&port={PORT}"

    def sql(self, statement: str, database: str = "postgres") -> str:
        return self.as_owner("psql", "-XqAt", "-c", statement, self.url(database)).strip()


@contextmanager
def running(program: Path) -> Iterator[Server]:
    with tempfile.TemporaryDirectory(prefix="phasescope-pg-") as folder:
        os.chmod(folder, 0o777)
        server = Server(program, Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop()
