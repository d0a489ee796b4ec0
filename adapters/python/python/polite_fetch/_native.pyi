import os
from collections.abc import Callable, Iterable, Mapping
from typing import ClassVar, Final, final

from ._headers import Headers

__all__ = [
    "AsyncCore",
    "BlockingCore",
    "Call",
    "FetchResult",
    "RetryPolicy",
    "Robots",
    "Settings",
    "Task",
    "Throttle",
    "TransportResponse",
    "_Hosts",
    "_Step",
    "_Steps",
    "__version__",
    "wait_for_tokens",
]

__version__: str

@final
class Robots:
    @staticmethod
    def parse(text: str | bytes | bytearray | memoryview) -> Robots: ...
    def allowed(self, path: str, user_agent: str | None = None) -> bool: ...
    def crawl_delay(self, user_agent: str | None = None) -> float | None: ...
    sitemaps: Final[list[str]]

@final
class Throttle:
    def __new__(
        cls,
        default_interval: float = 1.0,
        *,
        clock: Callable[[], float] | None = None,
        sleep: Callable[[float], object] | None = None,
    ) -> Throttle: ...
    def wait(self, host: str, interval: float | None = None) -> float: ...
    default_interval: Final[float]

@final
class RetryPolicy:
    def __new__(
        cls,
        attempts: int = 4,
        base: float = 1.0,
        cap: float = 60.0,
        jitter: float = 0.2,
        *,
        max_wait: float = 300.0,
        statuses: Iterable[int] | None = None,
    ) -> RetryPolicy: ...
    statuses: Final[list[int] | None]
    attempts: Final[int]
    base: Final[float]
    cap: Final[float]
    jitter: Final[float]
    max_wait: Final[float]

@final
class TransportResponse:
    def __new__(
        cls,
        status: int,
        body: str | bytes | bytearray | memoryview | None = None,
        headers: Mapping[str, str] | Iterable[tuple[str, str]] | None = None,
    ) -> TransportResponse: ...
    status: Final[int]
    body: Final[str | bytes]
    headers: Final[Headers]

@final
class FetchResult:
    url: Final[str]
    final_url: Final[str]
    status: Final[int | None]
    body: Final[str]
    content: Final[bytes]
    headers: Final[Headers]
    attempts: Final[int]
    blocked: Final[bool]
    transient_failure: Final[bool]
    error: Final[str | None]
    cause: Final[str | None]

@final
class Settings:
    def __new__(
        cls,
        user_agent: str | None,
        policy: RetryPolicy | None,
        throttle: Throttle | None,
        delay: float | None,
        per_host: int,
        timeout: float,
        max_body: int,
        headers: Mapping[str, str] | None,
        proxy: str | None,
        redis: str | None,
        redis_name: str | None,
        purpose: str | Iterable[str] | None,
        host_delays: Mapping[str, float] | None,
        share_pace: bool | str | os.PathLike[str],
    ) -> Settings: ...

@final
class BlockingCore:
    def __new__(cls, settings: Settings, has_transport: bool, sleep: object) -> BlockingCore: ...
    def get(self, url: str) -> Call: ...

@final
class Call:
    def advance(self) -> FetchResult | tuple[str, dict[str, str], float]: ...
    def answer(self, response: TransportResponse) -> None: ...
    def fail(self, cause: str, timed_out: bool) -> None: ...
    def cancel(self) -> None: ...

@final
class AsyncCore:
    def __new__(cls, settings: Settings, concurrency: int) -> AsyncCore: ...
    def get(self, url: str) -> Task: ...
    def fetch_all(self) -> Task: ...

@final
class Task:
    def add(self, url: str) -> None: ...
    def end_input(self) -> None: ...
    def take(self, token: int) -> list[FetchResult] | None: ...
    def cancel(self) -> None: ...

def wait_for_tokens() -> list[int]: ...

@final
class _Hosts:
    ROBOTS_LIMIT: ClassVar[int]
    def __new__(
        cls,
        user_agent: str,
        delay: float,
        attempts: int,
        per_host: int,
        max_wait: float,
        purpose: str | Iterable[str] | None,
        host_delays: Mapping[str, float] | None,
        statuses: Iterable[int] | None,
        share_pace: bool | str | os.PathLike[str],
    ) -> _Hosts: ...
    purposes: Final[list[str]]
    reads_tags: Final[bool]
    @staticmethod
    def is_private(address: str) -> bool: ...
    def turn(
        self,
        method: str,
        url: str,
        may_repeat: bool,
        wake: Callable[[], object],
        is_guarded: bool,
        user_agent: str | None,
    ) -> _Steps: ...
    def is_nofollow(
        self, url: str, headers: list[tuple[bytes, bytes]], body: bytes, user_agent: str | None
    ) -> bool: ...

@final
class _Step:
    kind: Final[str]
    text: Final[str]
    seconds: Final[float]
    cause: Final[str]
    is_by_robots: Final[bool]
    guarded_host: Final[str | None]
    lasts: Final[float | None]

@final
class _Steps:
    def poll(self) -> _Step: ...
    def answer(
        self,
        status: int,
        headers: list[tuple[bytes, bytes]],
        body: bytes | None = None,
        *,
        is_encoded: bool = False,
        peer: str | None = None,
        latency: float | None = None,
    ) -> None: ...
    def allows(self, addresses: list[str]) -> bool: ...
    def fail(self, kind: str, message: str) -> None: ...
    def close(self) -> None: ...
