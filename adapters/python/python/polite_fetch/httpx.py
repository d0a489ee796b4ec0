"""Polite clients for httpx, and the transports behind them."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from functools import partial
from queue import SimpleQueue
from typing import Any

import httpx

from ._gate import USER_AGENT, Gate, RobotsBody, fail
from ._httpx_streams import HeldStream, ReadAhead
from ._native import _Steps
from ._redirects import KEY, Hop, addresses, is_guarded
from ._steps import Refusal, take_steps, take_steps_blocking

__all__ = ["AsyncClient", "AsyncPoliteTransport", "Client", "PoliteTransport", "Refused"]

# The arguments of a client that are the polite transport's, and those that say how to reach a site.
_POLITE = ("delay", "attempts", "per_host", "max_wait", "purpose", "host_delays", "share_pace")
_NETWORK = ("verify", "cert", "http1", "http2", "limits", "proxy", "proxies", "mounts", "transport", "app")


class Refused(httpx.RequestError, Refusal):
    """The request may not be sent. `reason` is "blocked", "unreachable", "deferred" or "failed"."""


class PoliteTransport(httpx.BaseTransport):
    """Checks, paces and retries each request, and sends it through `transport`."""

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
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        if not (transport is None or isinstance(transport, httpx.BaseTransport)):
            raise TypeError("transport must be an httpx.BaseTransport")
        self._gate = Gate(
            user_agent, delay, attempts, per_host, max_wait, purpose, host_delays, share_pace=share_pace
        )
        self._transport = transport or _Routes(httpx.Client())

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        woken: SimpleQueue[None] = SimpleQueue()
        guarded = is_guarded(request.extensions.get(KEY))
        turn = _start(self._gate, request, partial(woken.put, None), guarded)
        response = take_steps_blocking(
            self._gate,
            turn,
            woken,
            fetch_robots=partial(self._fetch_robots, turn, request),
            send=partial(self._attempt, turn, request),
            discard=httpx.Response.close,
            refuse=lambda step, _: Refused(step.text, request=request),
        )
        _note_hop(request, response, guarded)
        return _hold(self._gate, turn, response)

    def _attempt(self, turn: _Steps, request: httpx.Request) -> httpx.Response | Exception:
        try:
            response = self._transport.handle_request(request)
            page = None
            if start := self._gate.page_start(response.status_code, response.headers):
                response.stream = ahead = ReadAhead(response.stream)
                page = ahead.fill(start)
        except httpx.RequestError as error:
            fail(turn, error, _kind(error))
            return error
        turn.answer(response.status_code, response.headers.raw, page, is_encoded=True)
        return response

    def _fetch_robots(self, turn: _Steps, page: httpx.Request, url: str, timeout: float) -> None:
        request = _robots_request(page, url, timeout)
        body = RobotsBody(timeout)
        try:
            with closing(self._transport.handle_request(request)) as response:
                peer = _peer(response)
                for chunk in response.iter_bytes() if response.is_success else ():
                    if not body.add(chunk):
                        break
        except (httpx.RequestError, TimeoutError) as error:
            fail(turn, error, _kind(error))
        else:
            turn.answer(response.status_code, response.headers.raw, bytes(body.content), peer=peer)

    def close(self) -> None:
        self._transport.close()


class AsyncPoliteTransport(httpx.AsyncBaseTransport):
    """`PoliteTransport` for asyncio. Cancelling a task frees its host."""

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
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        if not (transport is None or isinstance(transport, httpx.AsyncBaseTransport)):
            raise TypeError("transport must be an httpx.AsyncBaseTransport")
        self._gate = Gate(
            user_agent, delay, attempts, per_host, max_wait, purpose, host_delays, share_pace=share_pace
        )
        self._transport = transport or _AsyncRoutes(httpx.AsyncClient())

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        loop = asyncio.get_running_loop()
        woken = asyncio.Event()
        guarded = KEY in request.extensions and await asyncio.to_thread(is_guarded, request.extensions[KEY])
        turn = _start(self._gate, request, partial(loop.call_soon_threadsafe, woken.set), guarded)

        async def wait(seconds: float) -> None:
            timer = loop.call_later(seconds, woken.set)
            try:
                await woken.wait()
            finally:
                timer.cancel()
            woken.clear()

        response = await take_steps(
            self._gate,
            turn,
            wait=wait,
            resolve=lambda host: asyncio.to_thread(addresses, host),
            fetch_robots=partial(self._fetch_robots, turn, request),
            send=partial(self._attempt, turn, request),
            discard=httpx.Response.aclose,
            refuse=lambda step, _: Refused(step.text, request=request),
        )
        _note_hop(request, response, guarded)
        return _hold(self._gate, turn, response)

    async def _attempt(self, turn: _Steps, request: httpx.Request) -> httpx.Response | Exception:
        try:
            response = await self._transport.handle_async_request(request)
            page = None
            if start := self._gate.page_start(response.status_code, response.headers):
                response.stream = ahead = ReadAhead(response.stream)
                page = await ahead.afill(start)
        except httpx.RequestError as error:
            fail(turn, error, _kind(error))
            return error
        turn.answer(response.status_code, response.headers.raw, page, is_encoded=True)
        return response

    async def _fetch_robots(self, turn: _Steps, page: httpx.Request, url: str, timeout: float) -> None:
        request = _robots_request(page, url, timeout)
        body = RobotsBody(timeout)
        try:
            response = await self._transport.handle_async_request(request)
            try:
                peer = _peer(response)
                if response.is_success:
                    async for chunk in response.aiter_bytes():
                        if not body.add(chunk):
                            break
            finally:
                await response.aclose()
        except (httpx.RequestError, TimeoutError) as error:
            fail(turn, error, _kind(error))
        else:
            turn.answer(response.status_code, response.headers.raw, bytes(body.content), peer=peer)

    async def aclose(self) -> None:
        await self._transport.aclose()


class Client(httpx.Client):
    """An `httpx.Client` that no `proxy`, `mounts` or `transport` can bypass.

    It takes the arguments of both that class and `PoliteTransport`.
    """

    def __init__(self, user_agent: str | None = None, **options: Any) -> None:
        polite, network = _split(user_agent, options)
        super().__init__(
            transport=PoliteTransport(transport=_Routes(httpx.Client(**network)), **polite), **options
        )


class AsyncClient(httpx.AsyncClient):
    """`Client` for asyncio."""

    def __init__(self, user_agent: str | None = None, **options: Any) -> None:
        polite, network = _split(user_agent, options)
        routes = _AsyncRoutes(httpx.AsyncClient(**network))
        super().__init__(transport=AsyncPoliteTransport(transport=routes, **polite), **options)


def _split(user_agent: str | None, options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Takes the arguments for the polite transport, and for the client beneath it, out of `options`."""
    polite, network = (
        {name: options.pop(name) for name in names if name in options} for names in (_POLITE, _NETWORK)
    )
    polite["user_agent"] = user_agent or httpx.Headers(options.get("headers")).get("User-Agent", USER_AGENT)
    return polite, {**network, "trust_env": options.get("trust_env", True)}


class _Routes(httpx.BaseTransport):
    """Sends as a plain client would: through the proxy or the mount that it has for the URL."""

    def __init__(self, client: httpx.Client) -> None:
        self._client = client

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        return self._client._transport_for_url(request.url).handle_request(request)

    def close(self) -> None:
        self._client.close()


class _AsyncRoutes(httpx.AsyncBaseTransport):
    def __init__(self, client: httpx.AsyncClient) -> None:
        self._client = client

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        return await self._client._transport_for_url(request.url).handle_async_request(request)

    async def aclose(self) -> None:
        await self._client.aclose()


def _start(gate: Gate, request: httpx.Request, wake: Callable[[], object], guarded: bool) -> _Steps:
    request.headers["User-Agent"] = gate.user_agent
    if request.url.scheme not in ("http", "https"):
        raise httpx.UnsupportedProtocol("the URL must start with http:// or https://", request=request)
    try:
        return gate.turn(
            request.method, str(request.url), isinstance(request.stream, httpx.ByteStream), wake, guarded
        )
    except ValueError as error:
        raise httpx.InvalidURL(str(error)) from None


def _note_hop(request: httpx.Request, response: httpx.Response, guarded: bool) -> None:
    if response.has_redirect_location:
        request.extensions = {**request.extensions, KEY: Hop(str(request.url), _peer(response), guarded)}


def _hold(gate: Gate, turn: _Steps, response: httpx.Response) -> httpx.Response:
    if response.is_closed or (isinstance(response.stream, ReadAhead) and response.stream.is_whole):
        turn.close()
    else:
        response.stream = HeldStream(response.stream, gate.hold(turn))
    return response


def _robots_request(page: httpx.Request, url: str, timeout: float) -> httpx.Request:
    limits = page.extensions.get("timeout", {})
    limits = {phase: limits.get(phase) or timeout for phase in ("connect", "read", "write", "pool")}
    headers = {"User-Agent": page.headers["User-Agent"]}
    return httpx.Request("GET", url, headers=headers, extensions={"timeout": limits})


def _peer(response: httpx.Response) -> str | None:
    try:
        return str(response.extensions["network_stream"].get_extra_info("server_addr")[0])
    except (KeyError, OSError, TypeError):
        return None


def _kind(error: Exception) -> str:
    # A full pool is trouble on our own side, and no reason to back off from the site.
    if isinstance(error, httpx.PoolTimeout):
        return "other"
    if isinstance(error, (httpx.TimeoutException, TimeoutError)):
        return "timeout"
    if isinstance(error, httpx.ProxyError):
        return "proxy"
    if isinstance(error, (httpx.NetworkError, httpx.RemoteProtocolError)):
        return "connection"
    return "other"
