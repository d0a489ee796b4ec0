"""Starts, measures and ends child processes."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

_interrupted = threading.Event()


class Failure(Exception):
    """A measurement could not be made. The message says why."""


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    peak_mb: float


def defer_interrupts() -> None:
    """From now on a signal takes effect only while we wait, so it cannot cut a cleanup short."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: _interrupted.set())


def _pause(seconds: float) -> None:
    time.sleep(seconds)
    if _interrupted.is_set():
        raise KeyboardInterrupt


class Process:
    """A child that runs in the folder of `log`, where its standard error goes."""

    def __init__(self, command: Sequence[str], log: Path, env: dict[str, str], fds: Sequence[int]) -> None:
        self._name = shlex.join(command)
        self._log = log
        # A proxy would carry requests off this machine.
        inherited = {key: value for key, value in os.environ.items() if not key.lower().endswith("_proxy")}
        # No turn shares its pace with another, or with the user's own commands.
        inherited["XDG_STATE_HOME"] = str(log.parent)
        self._started = time.monotonic()
        with log.open("wb") as errors:
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                cwd=log.parent,
                env=inherited | env,
                pass_fds=fds,
                start_new_session=True,
            )

    def wait_until(self, is_ready: Callable[[], bool]) -> None:
        while not is_ready():
            if self._child.poll() is not None or time.monotonic() - self._started > 30:
                raise self._failure("did not start")
            _pause(0.005)

    def finish(self, good_statuses: Sequence[int] = (0,)) -> Usage:
        peak_kb = 0
        while True:
            pid, status, used = os.wait4(self._child.pid, os.WNOHANG)
            seconds = time.monotonic() - self._started
            if pid:
                break
            if seconds > 1800:
                raise self._failure("was still running after half an hour")
            peak_kb = max(peak_kb, self._peak_kb())
            _pause(min(0.01, 0.0005 + seconds / 10))
        self._child.returncode = os.waitstatus_to_exitcode(status)
        if self._child.returncode not in good_statuses:
            raise self._failure(f"ended with status {self._child.returncode}")
        return Usage(seconds, used.ru_utime + used.ru_stime, peak_kb / 1024)

    def signal(self, number: int) -> None:
        if self._child.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._child.pid, number)

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        self._child.wait()

    def _peak_kb(self) -> int:
        # The peak that wait4 reports starts at the size of this interpreter, from before exec.
        with contextlib.suppress(OSError):
            for line in Path(f"/proc/{self._child.pid}/status").read_text().splitlines():
                if line.startswith("VmHWM:"):
                    return int(line.split()[1])
        return 0

    def _failure(self, what: str) -> Failure:
        return Failure(f"`{self._name}` {what}.\n{self._log.read_text(errors='replace')[-500:]}".strip())
