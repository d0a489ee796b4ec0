"""The blocking fetcher."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Mapping

from ._native import BlockingCore, Call, FetchResult, RetryPolicy, Settings, Throttle, TransportResponse

# The network errors that are no OSError, by module and class.
_NETWORK_ERRORS = {
    "http.client": "HTTPException",
    "httpx": "TransportError",
    "urllib3.exceptions": "HTTPError",
}


class Fetcher:
    """Fetches pages within robots.txt, paces each host, and retries. Threads may share one.

    `transport` is any `(url, headers, timeout) -> TransportResponse`. `sleep` waits before a retry, and
    the throttle's own `sleep` for a host's turn. `purpose` is "search", "ai-input" or "ai-train", or
    several of them, and what a site reserves against one is blocked.
    """

    def __init__(
        self,
        transport: Callable[[str, dict[str, str], float], TransportResponse] | None = None,
        *,
        user_agent: str | None = None,
        policy: RetryPolicy | None = None,
        throttle: Throttle | None = None,
        sleep: Callable[[float], object] | None = None,
        delay: float | None = None,
        per_host: int = 1,
        timeout: float = 30.0,
        max_body: int = 10 << 20,
        headers: Mapping[str, str] | None = None,
        proxy: str | None = None,
        redis: str | None = None,
        redis_name: str | None = None,
        purpose: str | Iterable[str] | None = None,
        host_delays: Mapping[str, float] | None = None,
        share_pace: bool | str | os.PathLike[str] = False,
    ) -> None:
        if transport is not None and not callable(transport):
            raise TypeError(f"transport must be callable, not {type(transport).__name__}")
        if transport is not None and proxy is not None:
            raise ValueError("a transport of your own chooses its proxy itself")
        self._transport = transport
        settings = Settings(
            user_agent=user_agent,
            policy=policy,
            throttle=throttle,
            delay=delay,
            per_host=per_host,
            timeout=timeout,
            max_body=max_body,
            headers=headers,
            proxy=proxy,
            redis=redis,
            redis_name=redis_name,
            purpose=purpose,
            host_delays=host_delays,
            share_pace=share_pace,
        )
        self._core = BlockingCore(settings, transport is not None, sleep)

    def get(self, url: str) -> FetchResult:
        """Fetches a URL. A refusal or a failure is part of the result, and is not raised."""
        call = self._core.get(url)
        try:
            while not isinstance(step := call.advance(), FetchResult):
                self._send(call, *step)
            return step
        finally:
            call.cancel()

    def _send(self, call: Call, url: str, headers: dict[str, str], timeout: float) -> None:
        assert self._transport is not None
        try:
            response = self._transport(url, headers, timeout)
        except _network_errors() as error:
            timed_out = any("timeout" in kind.__name__.lower() for kind in type(error).__mro__)
            call.fail(f"{type(error).__name__}: {error}".removesuffix(": "), timed_out)
        else:
            call.answer(response)


def _network_errors() -> tuple[type[Exception], ...]:
    """A library that is not imported has raised nothing, so none is imported here."""
    return (OSError, *(getattr(sys.modules.get(at), name, OSError) for at, name in _NETWORK_ERRORS.items()))
