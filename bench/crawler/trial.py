"""The folder and the processes of one measurement."""

from __future__ import annotations

import contextlib
import socket
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from process import Process

MAX_HOSTS = 256 * 250


class Trial:
    def __init__(self, folder: Path, cleanup: contextlib.ExitStack) -> None:
        self.folder = folder
        self.output = folder / "crawl"
        self._cleanup = cleanup
        self._count = 0

    def start(self, *command: object, env: dict[str, str] | None = None, fds: Sequence[int] = ()) -> Process:
        self._count += 1
        log = self.folder / f"process-{self._count}.log"
        process = Process([str(word) for word in command], log, env or {}, fds)
        self._cleanup.callback(process.kill)
        return process

    def write(self, name: str, lines: Iterable[str]) -> Path:
        path = self.folder / name
        with path.open("w") as file:
            file.writelines(f"{line}\n" for line in lines)
        return path

    def output_bytes(self, pattern: str) -> int:
        return sum(path.stat().st_size for path in self.output.rglob(pattern) if path.is_file())


@contextlib.contextmanager
def new_trial() -> Iterator[Trial]:
    """Leaves no process and no file behind, however it ends."""
    with tempfile.TemporaryDirectory(prefix="scrapekit-bench-") as folder, contextlib.ExitStack() as cleanup:
        yield Trial(Path(folder), cleanup)


def loopback_addresses(count: int) -> list[str]:
    """Linux routes all of 127.0.0.0/8 to itself, and a crawler takes each address for a host."""
    return [f"127.5.{number // 250}.{number % 250 + 1}" for number in range(count)]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
