"""A polite `requests.Session`, and the transport adapter behind it."""

from __future__ import annotations

import io
import os
import time
from collections.abc import Generator, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from queue import SimpleQueue
from typing import Any

import requests
import urllib3
from requests import exceptions
from requests.adapters import BaseAdapter, HTTPAdapter

from ._gate import USER_AGENT, Gate, Hold, PageStart, RobotsBody, fail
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
        share_pace: bool | str | os.PathLike[str] = False,
        **options: Any,
    ) -> None:
        if "max_retries" in options:
            raise TypeError("urllib3's retries are not paced: use attempts in place of max_retries")
        self._gate = Gate(
            user_agent, delay, attempts, per_host, max_wait, purpose, host_delays, share_pace=share_pace
        )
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
            start = self._gate.page_start(response.status_code, response.headers)
            page = None
            if not stream and response.status_code < 300:
                content = response.content
                page = content[: start.LIMIT] if start else None
            elif start:
                page = _read_ahead(response, start)
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            failure = (
                error if isinstance(error, requests.RequestException) else requests.ConnectionError(error)
            )
            fail(turn, failure, _kind(failure))
            return failure
        turn.answer(response.status_code, _headers(response), page, is_encoded=stream, latency=latency)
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
        raw: Any = response.raw.source if isinstance(response.raw, _ReadAhead) else response.raw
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


class _ReadAhead(urllib3.HTTPResponse):
    """Gives `chunks` in place of the body of `source`, whose start has been read."""

    def __init__(self, source: Any, chunks: Iterator[bytes]) -> None:
        super().__init__(
            io.BufferedReader(_Chunks(chunks)),
            source.headers,
            source.status,
            source.version,
            preload_content=False,
            decode_content=False,
            # requests takes the cookies from there.
            original_response=source._original_response,
        )
        self.source = source
        self.enforce_content_length = False

    def close(self) -> None:
        super().close()
        self.source.close()
        self.source.release_conn()


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._chunk = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._chunk.readinto(buffer):
            return size
        self._chunk = io.BytesIO(next(self._chunks, b""))
        return self._chunk.readinto(buffer)


def _read_ahead(response: requests.Response, start: PageStart) -> bytes:
    """Reads the start of a streamed body as it was sent, and leaves the whole for the caller."""
    rest = response.raw.stream(16384, decode_content=False)
    all(map(start.add, rest))
    page = bytes(start.content)
    response.raw = _ReadAhead(response.raw, chain([page], rest))
    return page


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
