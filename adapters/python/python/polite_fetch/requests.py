"""A polite `requests.Session`, and the transport adapter behind it."""

from __future__ import annotations

import time
from collections.abc import Generator, Iterable, Mapping
from functools import partial
from queue import SimpleQueue
from typing import Any

import requests
import urllib3
from requests import exceptions
from requests.adapters import BaseAdapter, HTTPAdapter

from ._gate import USER_AGENT, Gate, Hold, RobotsBody, fail
from ._native import _Steps
from ._redirects import KEY, Hop, is_guarded
from ._steps import Refusal, take_steps_blocking

__all__ = ["PoliteAdapter", "Refused", "Session"]


class Refused(requests.RequestException, Refusal):
    """The request may not be sent. `reason` is "blocked", "unreachable", "deferred" or "failed"."""


class PoliteAdapter(HTTPAdapter):
    """Checks, paces and retries each request. Mount one adapter for both `http://` and `https://`.

    Other keyword arguments, such as `pool_maxsize`, go to `HTTPAdapter`.
    """

    __attrs__ = [*HTTPAdapter.__attrs__, "_gate"]

    def __init__(
        self,
        user_agent: str = USER_AGENT,
        *,
        delay: float = 1.0,
        attempts: int = 4,
        per_host: int = 1,
        max_wait: float = 300.0,
        purpose: str | Iterable[str] | None = None,
        host_delays: Mapping[str, float] | None = None,
        **options: Any,
    ) -> None:
        if "max_retries" in options:
            raise TypeError("urllib3's retries are not paced: use attempts in place of max_retries")
        self._gate = Gate(user_agent, delay, attempts, per_host, max_wait, purpose, host_delays)
        super().__init__(**options)

    def send(
        self,
        request: requests.PreparedRequest,
        stream: bool = False,
        timeout: Any = None,
        verify: Any = True,
        cert: Any = None,
        proxies: Any = None,
    ) -> requests.Response:
        request.headers["User-Agent"] = self._gate.user_agent
        options = {"timeout": timeout, "verify": verify, "cert": cert, "proxies": proxies}
        may_repeat = request.body is None or isinstance(request.body, (bytes, str))
        woken: SimpleQueue[None] = SimpleQueue()
        wake = partial(woken.put, None)
        # Of all that a request has, only its hooks go on to the next of a redirect unchanged.
        hooks: dict[str, Any] = request.hooks
        guarded = is_guarded(hooks.get(KEY))
        try:
            turn = self._gate.turn(request.method or "GET", request.url or "", may_repeat, wake, guarded)
        except ValueError as error:
            raise exceptions.InvalidURL(error, request=request) from None
        response = take_steps_blocking(
            self._gate,
            turn,
            woken,
            fetch_robots=partial(self._fetch_robots, turn, options=options),
            send=partial(self._attempt, turn, request, stream, options),
            discard=requests.Response.close,
            refuse=lambda step, answer: Refused(step.text, request=request, response=answer),
        )
        if response.is_redirect:
            hooks = {**hooks, KEY: Hop(request.url or "", _peer(response), guarded)}
            request.hooks = hooks
        self._hold(turn, response)
        return response

    def _attempt(
        self, turn: _Steps, request: requests.PreparedRequest, stream: bool, options: dict[str, Any]
    ) -> requests.Response | Exception:
        began = time.monotonic()
        try:
            response = super().send(request, stream=True, **options)
            latency = time.monotonic() - began
            # A body that breaks off here can still be retried. Any other head is reported first,
            # since it may ask for a pause.
            needs_page = self._gate.needs_page(response.status_code, response.headers.get("Content-Type", ""))
            if needs_page or (not stream and response.status_code < 300):
                _ = response.content
        except requests.RequestException as error:
            fail(turn, error, _kind(error))
            return error
        turn.answer(
            response.status_code,
            _headers(response),
            response.content if needs_page else None,
            latency=latency,
        )
        return response

    def _fetch_robots(self, turn: _Steps, url: str, timeout: float, options: dict[str, Any]) -> None:
        options = {**options, "timeout": options["timeout"] or timeout}
        body = RobotsBody(timeout)
        try:
            request = requests.Request("GET", url, {"User-Agent": self._gate.user_agent}).prepare()
            with super().send(request, stream=True, **options) as response:
                peer = _peer(response)
                for chunk in response.iter_content(16384) if response.status_code < 300 else ():
                    if not body.add(chunk):
                        break
        except (OSError, urllib3.exceptions.HTTPError) as error:
            fail(turn, error, _kind(error))
        else:
            turn.answer(response.status_code, _headers(response), bytes(body.content), peer=peer)

    def _hold(self, turn: _Steps, response: requests.Response) -> None:
        raw: Any = response.raw
        if type(raw) is urllib3.HTTPResponse and not raw.isclosed() and raw.length_remaining != 0:
            # requests reads private fields of this object, so it is changed and not wrapped.
            held: Any = raw
            held.hold = self._gate.hold(turn)
            held.__class__ = _HeldBody
        else:
            turn.close()


class Session(requests.Session):
    """A session that sends nothing impolitely. It takes the arguments of `PoliteAdapter`."""

    def __init__(self, user_agent: str = USER_AGENT, **settings: Any) -> None:
        super().__init__()
        adapter = PoliteAdapter(user_agent, **settings)
        self.mount("http://", adapter)
        self.mount("https://", adapter)

    def get_adapter(self, url: str) -> BaseAdapter:
        adapter = super().get_adapter(url)
        if url.lower().startswith(("http://", "https://")) and not isinstance(adapter, PoliteAdapter):
            raise TypeError(f"{type(adapter).__name__} was mounted on a polite session, and would bypass it")
        return adapter


class _HeldBody(urllib3.HTTPResponse):
    """Frees the host when urllib3 gives up the connection: at the end, on an error, or on `close`."""

    hold: Hold

    def read(self, *arguments: Any, **options: Any) -> bytes:
        with self.hold.reading():
            return super().read(*arguments, **options)

    def read1(self, *arguments: Any, **options: Any) -> bytes:
        with self.hold.reading():
            return super().read1(*arguments, **options)

    def read_chunked(self, *arguments: Any, **options: Any) -> Generator[bytes, None, None]:
        chunks = super().read_chunked(*arguments, **options)
        while True:
            with self.hold.reading():
                chunk = next(chunks, None)
            if chunk is None:
                return
            yield chunk

    def release_conn(self) -> None:
        super().release_conn()
        self.hold.release()

    def close(self) -> None:
        super().close()
        self.hold.release()


def _headers(response: requests.Response) -> list[tuple[bytes, bytes]]:
    # `response.headers` joins repeated headers with commas, which also occur in dates.
    pairs = getattr(response.raw, "headers", response.headers).items()
    return [(name.encode("latin-1", "replace"), value.encode("latin-1", "replace")) for name, value in pairs]


def _peer(response: requests.Response) -> str | None:
    raw: Any = response.raw
    try:
        return str(raw.connection.sock.getpeername()[0])
    except (AttributeError, OSError):
        return None


def _kind(error: Exception) -> str:
    # While it reads a body, requests wraps urllib3's time-out in a connection error.
    timed_out = any(isinstance(cause, urllib3.exceptions.ReadTimeoutError) for cause in error.args)
    if timed_out or isinstance(error, (requests.Timeout, TimeoutError)):
        return "timeout"
    if isinstance(error, exceptions.ProxyError):
        return "proxy"
    if isinstance(error, (requests.ConnectionError, exceptions.ChunkedEncodingError)):
        return "connection"
    return "other"
