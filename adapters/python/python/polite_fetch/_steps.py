"""The loop that carries out a request's steps. Each adapter says how its client waits and sends."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TypeVar, cast

from ._gate import Gate
from ._native import _Step, _Steps
from ._redirects import addresses

Response = TypeVar("Response")

# A waiting request looks up this often, for idle responses and for a shutdown.
TICK = 0.5


class Refusal(Exception):
    """What each adapter's `Refused` has."""

    reason: str
    cause: str


async def take_steps(
    gate: Gate,
    turn: _Steps,
    *,
    wait: Callable[[float], Awaitable[None]],
    resolve: Callable[[str], Awaitable[list[str]]],
    fetch_robots: Callable[[str, float], Awaitable[None]],
    send: Callable[[], Awaitable[Response | Exception]],
    discard: Callable[[Response], Awaitable[None]] | None,
    refuse: Callable[[_Step, Response | None], Refusal],
) -> Response:
    """Returns the final response, with its host still held. `send` and `fetch_robots` report to `turn`."""
    result: Response | Exception | None = None
    try:
        while (step := turn.poll()).kind != "done":
            error, response = (result, None) if isinstance(result, Exception) else (None, result)
            if response is not None and discard is not None:
                await discard(response)
            if step.kind == "wait":
                await wait(min(step.seconds, TICK))
                gate.release_idle()
            elif step.guarded_host and not turn.allows(await resolve(step.guarded_host)):
                continue
            elif step.kind == "robots":
                await fetch_robots(step.text, step.seconds)
            elif step.kind == "send":
                result = await send()
            else:
                # The body of an answer that refuses a purpose must not reach the caller.
                refusal = refuse(step, None if step.kind == "blocked" else response)
                refusal.reason, refusal.cause = step.kind, step.cause
                raise refusal from error
        if isinstance(result, Exception):
            raise result
        assert result is not None
        return result
    except BaseException:
        turn.close()
        raise


def take_steps_blocking(
    gate: Gate,
    turn: _Steps,
    woken: SimpleQueue[None],
    *,
    fetch_robots: Callable[[str, float], None],
    send: Callable[[], Response | Exception],
    discard: Callable[[Response], None],
    refuse: Callable[[_Step, Response | None], Refusal],
) -> Response:
    """`take_steps` for a client that blocks. Unlike an event, `woken` is safe in the garbage collector."""

    def wait(seconds: float) -> None:
        with suppress(Empty):
            woken.get(timeout=seconds)

    steps = take_steps(
        gate,
        turn,
        wait=_at_once(wait),
        resolve=_at_once(addresses),
        fetch_robots=_at_once(fetch_robots),
        send=_at_once(send),
        discard=_at_once(discard),
        refuse=refuse,
    )
    try:
        steps.send(None)
    except StopIteration as end:
        return cast(Response, end.value)
    raise AssertionError("a blocking step never suspends")


def _at_once(function: Callable[..., Response]) -> Callable[..., Awaitable[Response]]:
    async def call(*arguments: object) -> Response:
        return function(*arguments)

    return call
