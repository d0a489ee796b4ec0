"""Drives `scrapekit mcp` with the official Python client. SCRAPEKIT names the binary."""

import asyncio
import os
import re
import socketserver
import subprocess
import threading
from http.server import BaseHTTPRequestHandler

import pytest
from mcp import Client, StdioServerParameters

WORDS = " ".join(f"word{number}" for number in range(2000))
PAGES = {
    "/robots.txt": "User-agent: *\nDisallow: /private",
    "/": f"<title>Kettles</title><nav><a href=/private>Staff</a></nav><main><p>{WORDS}",
}


@pytest.fixture
def site():
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self)
            self.wfile.write(f"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n{PAGES[self.path]}".encode())

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}/", requests
        server.shutdown()


def run(folder, work, *flags):
    async def main():
        arguments = ["mcp", "--proxy", "", "--delay", "0", "--pace-dir", str(folder), *flags]
        async with Client(StdioServerParameters(command=os.environ["SCRAPEKIT"], args=arguments)) as client:
            return await work(client)

    return asyncio.run(asyncio.wait_for(main(), 60))


def test_a_model_reads_a_long_page(site, tmp_path):
    url, requests = site
    settings = tmp_path / "settings.toml"
    settings.write_text('allow-private-ips = true\n[host."127.0.0.1"]\nheader = "X-Key: 1"')

    async def work(client):
        assert [tool.name for tool in (await client.list_tools()).tools] == ["fetch", "links"]
        text, start = "", 0
        while start is not None:
            result = await client.call_tool("fetch", {"url": url, "start_index": start})
            head, part, *more = result.content[0].text.split("\n\n")
            assert head == f"Title: Kettles\nURL: {url}"
            text += part
            start = int(re.search(r"start_index=(\d+)", more[0])[1]) if more else None
        assert (text.strip(), len(requests)) == (WORDS, 2)
        assert f"{url}private Staff" in (await client.call_tool("links", {"url": url})).content[0].text
        refusal = await client.call_tool("fetch", {"url": url + "private"})
        assert refusal.is_error and "Disallow: /private" in refusal.content[0].text

    run(tmp_path, work, "--config", str(settings))
    assert all("MCP" in it.headers["User-Agent"] and it.headers["X-Key"] == "1" for it in requests)


def test_this_machine_is_out_of_reach(site, tmp_path):
    url, requests = site
    result = run(tmp_path, lambda client: client.call_tool("fetch", {"url": url}))
    assert result.is_error and "--allow-private-ips" in result.content[0].text and not requests


def test_a_bare_header_is_refused():
    done = subprocess.run([os.environ["SCRAPEKIT"], "mcp", "-H", "X-Key: 1"], input=b"", capture_output=True)
    assert (done.returncode, done.stdout) == (2, b"") and b"[host." in done.stderr
