"""A fleet's speed: python3 measure.py SCRAPEKIT. Needs redis-server and Linux."""

import asyncio
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time

site = {"pages": 0, "latency": 0}


async def serve(reader, writer):
    try:
        while True:
            path = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
            await asyncio.sleep(site["latency"])
            if path == "/robots.txt":
                body = "User-agent: *\nDisallow: /admin/\nAllow: /admin/ajax\n"
            else:
                n = int(path[1:])
                targets = [*range(10), *range(n * 10 + 1, n * 10 + 11)]
                body = "".join(f'<a href="/{to % site["pages"]}">x</a>' for to in targets)
            head = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: {len(body)}\r\n\r\n"
            writer.write((head + body).encode())
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


def crawl(hosts, pages, latency, workers, concurrency):
    site.update(pages=pages, latency=latency)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])

    def ask(*words):
        return subprocess.run(["redis-cli", "-p", port, *words], capture_output=True, text=True).stdout

    with tempfile.TemporaryDirectory() as folder:
        redis = subprocess.Popen(
            ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""],
            cwd=folder,
            stdout=subprocess.DEVNULL,
        )
        try:
            while "PONG" not in ask("PING"):
                time.sleep(0.05)
            flags = [
                "--redis",
                f"redis://127.0.0.1:{port}",
                "--proxy",
                "",
                "--delay",
                "0",
                "--concurrency",
                str(concurrency),
            ]
            started = time.time()

            def command(n):
                return [sys.argv[1], "crawl", *seeds[:hosts], "--dir", f"{folder}/{n}", *flags]

            for worker in [subprocess.Popen(command(n), stderr=subprocess.DEVNULL) for n in range(workers)]:
                assert worker.wait() == 0
            took, total = time.time() - started, hosts * pages
            scripts = sum(
                map(
                    int, re.findall(r"cmdstat_eval(?:sha)?:calls=\d+,usec=(\d+)", ask("INFO", "commandstats"))
                )
            )
            cpu = sum(map(float, re.findall(r"used_cpu_(?:sys|user):([\d.]+)", ask("INFO", "cpu"))))
            record = ask(
                "EVAL", "return #redis.call('HVALS', KEYS[1])[1]", "1", ask("KEYS", "*:hosts").split()[0]
            )
            print(
                f"{workers} workers, {total} pages, latency {latency}: {took:.2f} s;"
                f" a page took {scripts / total:.0f} us of scripts,"
                f" {cpu * 1e6 / total:.0f} us of Redis CPU; host record {record.strip()} bytes",
                flush=True,
            )
        finally:
            redis.kill()


loop, seeds = asyncio.new_event_loop(), []
for last in range(1, 65):
    server = loop.run_until_complete(asyncio.start_server(serve, f"127.0.0.{last}", 0))
    seeds.append("http://{}:{}/0".format(*server.sockets[0].getsockname()))
threading.Thread(target=loop.run_forever, daemon=True).start()
crawl(64, 500, 0, 1, 64)
crawl(64, 11, 0.25, 4, 4)
crawl(64, 11, 0.25, 1, 4)
