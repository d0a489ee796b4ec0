"""Lets a coroutine wait for a native task, on any event loop."""

from __future__ import annotations

import asyncio
import contextlib
import os
import threading

from ._native import FetchResult, Task, wait_for_tokens

_Waiting = dict[int, "asyncio.Future[None]"]

# By process, since a forked child has its parent's table but not the thread that serves it.
_waiting: dict[int, _Waiting] = {}


async def take(task: Task) -> list[FetchResult]:
    """Waits for the task's next results. The list is empty after the last."""
    waiting = _waiting.get(os.getpid())
    if waiting is None:
        waiting = _start()
    while True:
        future = asyncio.get_running_loop().create_future()
        waiting[id(future)] = future
        try:
            results = task.take(id(future))
            if results is None or results:
                return results or []
            await future
        finally:
            del waiting[id(future)]


def _start() -> _Waiting:
    ours: _Waiting = {}
    waiting = _waiting.setdefault(os.getpid(), ours)
    if waiting is ours:
        threading.Thread(target=_serve, args=(waiting,), name="polite-fetch", daemon=True).start()
    return waiting


def _serve(waiting: _Waiting) -> None:
    while True:
        _wake(waiting, wait_for_tokens())


def _wake(waiting: _Waiting, tokens: list[int]) -> None:
    by_loop: dict[asyncio.AbstractEventLoop, list[asyncio.Future[None]]] = {}
    for token in tokens:
        future = waiting.get(token)
        if future is not None:
            by_loop.setdefault(future.get_loop(), []).append(future)
    for loop, futures in by_loop.items():
        # The loop may have been closed meanwhile.
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(_resolve, futures)


def _resolve(futures: list[asyncio.Future[None]]) -> None:
    for future in futures:
        if not future.done():
            future.set_result(None)
