"""The ceiling of `pace`: a client that is told the paths, and only waits and asks.

Usage: bare.py SEEDS_FILE DELAY PATH...
"""

import asyncio
import sys
from pathlib import Path
from urllib.parse import urlsplit


async def visit(seed: str, delay: float, paths: list[str]) -> None:
    url = urlsplit(seed)
    reader, writer = await asyncio.open_connection(url.hostname, url.port)

    async def get(path: str) -> None:
        writer.write(f"GET {path} HTTP/1.1\r\nHost: {url.netloc}\r\n\r\n".encode())
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(head.partition(b"Content-Length:")[2].split()[0]))

    await get("/robots.txt")
    await get(paths[0])
    for path in paths[1:]:
        await asyncio.sleep(delay)
        await get(path)
    writer.close()


async def main() -> None:
    seeds, delay, *paths = sys.argv[1:]
    await asyncio.gather(*(visit(seed, float(delay), paths) for seed in Path(seeds).read_text().split()))


if __name__ == "__main__":
    asyncio.run(main())
