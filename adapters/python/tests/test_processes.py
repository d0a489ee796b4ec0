"""Ctrl-C, the GIL, forks, exits and Redis, each in an interpreter of its own."""

import socket
import subprocess
import sys
import textwrap
import threading

import pytest

from polite_fetch import AsyncFetcher

PRELUDE = """
import asyncio, os, signal, sys, threading, time
from polite_fetch import *
signal.signal(signal.SIGINT, signal.default_int_handler)
url = sys.argv[1]
"""


def python(script, *arguments):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", PRELUDE + textwrap.dedent(script)]
    done = subprocess.run([*command, *arguments], capture_output=True, text=True, timeout=25)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize(
    "wait",
    [
        "throttle.wait('a'); throttle.wait('a')",
        "fetcher.get(url); fetcher.get(url)",
        "fetcher.get(url + 'stuck')",
        "fetcher.get(url); in_background(fetcher.get, url); time.sleep(0.1); fetcher.get(url)",
        "asyncio.run(AsyncFetcher(proxy='').get(url + 'stuck'))",
    ],
)
def test_ctrl_c_ends_any_wait(serve, wait):
    site, release = serve(), threading.Event()
    site.route("/stuck", lambda: release.wait() and (200, {}, b""))
    # The signal comes from a Python thread, which runs only if the wait has released the GIL.
    script = f"""
        def in_background(work, *arguments):
            threading.Thread(target=work, args=arguments, daemon=True).start()
        def interrupt():
            time.sleep(0.5)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        throttle, fetcher = Throttle(100), Fetcher(delay=100, proxy="")
        try:
            in_background(interrupt)
            {wait}
        except KeyboardInterrupt:
            print("interrupted")
    """
    try:
        assert python(script, site.url()) == "interrupted\n"
    finally:
        release.set()


def test_the_interpreter_exits_while_daemon_threads_fetch(serve):
    script = """
        def forever(get):
            while True:
                get(url)
        def transport(url, headers, timeout):
            time.sleep(0.001)
            return TransportResponse(200)
        quick = AsyncFetcher(delay=0, proxy="")
        for get in (
            Throttle(0.001, sleep=time.sleep).wait,
            Fetcher(delay=0.001, proxy="").get,
            Fetcher(transport, delay=0).get,
            lambda url: asyncio.run(quick.get(url)),
        ):
            threading.Thread(target=forever, args=(get,), daemon=True).start()
        time.sleep(0.3)
    """
    python(script, serve().url())


@pytest.mark.parametrize(
    "make",
    [
        "Fetcher(delay=0, proxy='').get",
        "lambda url, fetcher=AsyncFetcher(delay=0, proxy=''): asyncio.run(fetcher.get(url))",
    ],
)
def test_a_child_has_connections_of_its_own(serve, make):
    site = serve()
    script = f"""
        get = {make}
        assert get(url + "before").status == 200
        if os.fork() == 0:
            sys.exit(get(url + "child").body != "/child")
        assert os.wait()[1] == 0 and get(url + "after").body == "/after"
    """
    python(script, site.url())
    ports = dict(zip(site.paths(), site.ports))
    assert ports["/child"] not in (ports["/before"], ports["/after"])


def test_children_do_not_repeat_each_others_jitter():
    script = """
        def down(url, headers, timeout):
            return TransportResponse(404 if "robots" in url else 502)
        throttle = Throttle(0, clock=lambda: 0)
        fetcher = Fetcher(down, throttle=throttle, policy=RetryPolicy(2, 60, 100, 1.0), sleep=print)
        for _ in range(3):
            if os.fork() == 0:
                fetcher.get(url)
                sys.exit()
            os.wait()
    """
    assert len(set(python(script, "http://site.test/").split())) > 1


@pytest.fixture
def redis(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("Ready to accept" in line for line in server.stdout)
            yield f"redis://127.0.0.1:{port}"
        finally:
            server.kill()


def test_forked_processes_share_one_pace_through_redis(serve, redis):
    site = serve("User-agent: *\nCrawl-delay: 0.1")
    script = """
        settings = dict(delay=0, proxy="", redis=sys.argv[2])
        blocking, fetcher = Fetcher(**settings), AsyncFetcher(**settings)
        def work():
            assert asyncio.run(fetcher.get(url)).status == blocking.get(url).status == 200
        work()
        for _ in range(2):
            if os.fork() == 0:
                sys.exit(work())
        work()
        assert os.wait()[1] == os.wait()[1] == 0
    """
    python(script, site.url(), redis)
    assert len(site.gaps()) == 7 and min(site.gaps()) >= 0.095 and site.paths().count("/robots.txt") == 1


def test_a_redis_that_is_down_is_reported_at_once():
    with socket.socket() as closed, pytest.raises(ConnectionError):
        closed.bind(("127.0.0.1", 0))
        AsyncFetcher(redis=f"redis://127.0.0.1:{closed.getsockname()[1]}")


def test_processes_and_clients_share_one_pace(serve, tmp_path):
    site = serve("User-agent: *\nCrawl-delay: 0.3")
    script = """
        from polite_fetch import httpx, requests
        options = dict(delay=0, share_pace=sys.argv[2])
        fetcher = Fetcher(proxy="", **options)
        fetcher.get(url)
        child = os.fork()
        fetcher.get(url)
        if not child:
            sys.exit()
        asyncio.run(AsyncFetcher(proxy="", **options).get(url))
        session = requests.Session(**options)
        session.trust_env = False
        session.get(url)
        httpx.Client(trust_env=False, **options).get(url)
        os.waitpid(child, 0)
    """
    python(script, site.url(), str(tmp_path))
    assert len(site.gaps()) == 5 and min(site.gaps()) >= 0.3
    with pytest.raises(TypeError, match="share_pace"):
        AsyncFetcher(share_pace=3)
