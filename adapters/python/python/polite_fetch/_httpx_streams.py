"""The bodies that a polite transport hands to httpx."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator

import httpx

from ._gate import Hold, PageStart


class HeldStream(httpx.SyncByteStream, httpx.AsyncByteStream):
    """Frees the host when the body ends, breaks off or is closed."""

    def __init__(self, stream: httpx.SyncByteStream | httpx.AsyncByteStream, hold: Hold) -> None:
        self._stream = stream
        self._hold = hold

    def __iter__(self) -> Iterator[bytes]:
        assert isinstance(self._stream, httpx.SyncByteStream)
        chunks = iter(self._stream)
        try:
            while True:
                with self._hold.reading():
                    chunk = next(chunks, None)
                if chunk is None:
                    return
                yield chunk
        finally:
            self._hold.release()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        assert isinstance(self._stream, httpx.AsyncByteStream)
        chunks = self._stream.__aiter__()
        try:
            while True:
                with self._hold.reading():
                    chunk = await chunks.__anext__()
                yield chunk
        except StopAsyncIteration:
            pass
        finally:
            self._hold.release()

    def close(self) -> None:
        assert isinstance(self._stream, httpx.SyncByteStream)
        try:
            self._stream.close()
        finally:
            self._hold.release()

    async def aclose(self) -> None:
        assert isinstance(self._stream, httpx.AsyncByteStream)
        try:
            await self._stream.aclose()
        finally:
            self._hold.release()


class ReadAhead(httpx.SyncByteStream, httpx.AsyncByteStream):
    """A body whose start is read for its meta tags, and then read again by the caller."""

    def __init__(self, stream: httpx.SyncByteStream | httpx.AsyncByteStream) -> None:
        self._stream = stream
        self._start = b""
        self.is_whole = False

    def fill(self, start: PageStart) -> bytes:
        assert isinstance(self._stream, httpx.SyncByteStream)
        self._rest = iter(self._stream)
        self.is_whole = all(map(start.add, self._rest))
        if self.is_whole:
            self.close()
        self._start = bytes(start.content)
        return self._start

    async def afill(self, start: PageStart) -> bytes:
        assert isinstance(self._stream, httpx.AsyncByteStream)
        self._async_rest = self._stream.__aiter__()
        async for chunk in self._async_rest:
            if not start.add(chunk):
                break
        else:
            self.is_whole = True
            await self.aclose()
        self._start = bytes(start.content)
        return self._start

    def __iter__(self) -> Iterator[bytes]:
        yield self._start
        yield from self._rest

    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield self._start
        async for chunk in self._async_rest:
            yield chunk

    def close(self) -> None:
        assert isinstance(self._stream, httpx.SyncByteStream)
        self._stream.close()

    async def aclose(self) -> None:
        assert isinstance(self._stream, httpx.AsyncByteStream)
        await self._stream.aclose()
