"""The fetcher for asyncio."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncGenerator, AsyncIterable, Iterable, Mapping

from ._native import AsyncCore, FetchResult, RetryPolicy, Settings, Task, Throttle
from ._wakeups import take

# How many URLs are read before the loop's other tasks get a turn.
_READ_AT_ONCE = 1024
# Waking the loop costs more than a quick request does. So after a small batch of results, the next are
# left to gather for so many seconds. The fetching goes on meanwhile.
_GATHER = 0.002
# The most results that the native task gives at once.
_FULL_BATCH = 64


class AsyncFetcher:
    """Fetches pages within robots.txt, paces each host, and retries.

    Tasks, threads and event loops may share one. `concurrency` limits the requests in flight in all,
    and `share_pace` or `redis` shares the pace with other processes.
    """

    def __init__(
        self,
        *,
        user_agent: str | None = None,
        policy: RetryPolicy | None = None,
        throttle: Throttle | None = None,
        delay: float | None = None,
        per_host: int = 1,
        concurrency: int = 64,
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
        self._core = AsyncCore(settings, concurrency)

    async def get(self, url: str) -> FetchResult:
        """Fetches a URL. A refusal or a failure is part of the result. Cancelling frees the host."""
        task = self._core.get(url)
        try:
            return (await take(task))[0]
        finally:
            task.cancel()

    def fetch_all(
        self, urls: Iterable[str] | AsyncIterable[str], *, look_ahead: int = 100_000
    ) -> AsyncGenerator[FetchResult, None]:
        """Yields one result for each URL as it ends, as fast as the hosts allow.

        At most `look_ahead` URLs are read and not yet yielded, so `urls` may be endless.
        """
        if isinstance(urls, (str, bytes)) or not isinstance(urls, (Iterable, AsyncIterable)):
            raise TypeError(f"urls must be an iterable of str, not {type(urls).__name__}")
        if not isinstance(look_ahead, int):
            raise TypeError(f"look_ahead must be an int, not {type(look_ahead).__name__}")
        if look_ahead < 1:
            raise ValueError("look_ahead must be at least 1")
        return self._results(urls, look_ahead)

    async def _results(
        self, urls: Iterable[str] | AsyncIterable[str], look_ahead: int
    ) -> AsyncGenerator[FetchResult, None]:
        task = self._core.fetch_all()
        room = asyncio.Semaphore(look_ahead)
        feeder = asyncio.ensure_future(_feed(task, urls, room))
        try:
            while results := await take(task):
                for result in results:
                    room.release()
                    yield result
                if len(results) < _FULL_BATCH < look_ahead:
                    await asyncio.sleep(_GATHER)
            # An exception from `urls` comes after the results of the URLs before it.
            await feeder
        finally:
            feeder.cancel()
            task.cancel()


async def _feed(task: Task, urls: Iterable[str] | AsyncIterable[str], room: asyncio.Semaphore) -> None:
    try:
        count = 0
        await room.acquire()
        async for url in urls if isinstance(urls, AsyncIterable) else _as_async(urls):
            task.add(url)
            await room.acquire()
            count += 1
            if count % _READ_AT_ONCE == 0:
                await asyncio.sleep(0)
    finally:
        task.end_input()


async def _as_async(urls: Iterable[str]) -> AsyncGenerator[str, None]:
    for url in urls:
        yield url
