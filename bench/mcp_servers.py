"""Reads ten long pages of a manual whole, through `scrapekit mcp` and through the reference server."""

from __future__ import annotations

import argparse
import asyncio
import re
import socketserver
import statistics
import sys
import tempfile
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.types import TextContent

# The pages are those nearest to this size.
SIZE = 60_000
NEXT = re.compile(r"start_index(?:=| of )(\d+)\D*$")


class Site(SimpleHTTPRequestHandler):
    requests: int = 0

    def log_request(self, code: object = "", size: object = "") -> None:
        Site.requests += 1

    def log_message(self, format: str, *arguments: object) -> None:
        pass


async def read_all(command: list[str], urls: list[str]) -> tuple[float, int, int, int]:
    """Returns the seconds after the server's start, the requests, the calls and the characters."""
    async with Client(StdioServerParameters(command=command[0], args=command[1:])) as client:
        Site.requests, calls, characters, began = 0, 0, 0, time.monotonic()
        for url in urls:
            start: int | None = 0
            while start is not None:
                result = await client.call_tool("fetch", {"url": url, "start_index": start})
                [part] = result.content
                if result.is_error or not isinstance(part, TextContent):
                    sys.exit(f"{command[0]} fails for {url}: {part}")
                calls, characters = calls + 1, characters + len(part.text)
                start = int(more[1]) if (more := NEXT.search(part.text)) else None
        return time.monotonic() - began, Site.requests, calls, characters


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the scrapekit binary")
    parser.add_argument("manual", type=Path, help="a folder of HTML files")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    pages = sorted(arguments.manual.glob("*.html"), key=lambda page: abs(page.stat().st_size - SIZE))[:10]
    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), partial(Site, directory=arguments.manual))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    urls = [f"http://127.0.0.1:{server.server_address[1]}/{page.name}" for page in pages]
    with tempfile.TemporaryDirectory() as pace:
        commands = {
            "scrapekit": [arguments.binary, "mcp", "--allow-private-ips", "--delay=0", f"--pace-dir={pace}"],
            "reference": [sys.executable, "-m", "mcp_server_fetch", "--allow-private-ips"],
        }
        rounds = [
            {name: asyncio.run(read_all(it, urls)) for name, it in commands.items()}
            for _ in range(arguments.rounds)
        ]
    for name in commands:
        seconds, *counts = map(statistics.median, zip(*(turns[name] for turns in rounds)))
        print("{}: {:.2f} s, {} requests, {} calls, {} characters".format(name, seconds, *counts))


if __name__ == "__main__":
    main()
