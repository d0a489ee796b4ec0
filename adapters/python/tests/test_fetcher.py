"""The blocking fetcher, on injected time and transports, and on loopback."""

import gc
import gzip
import http.client
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from polite_fetch import Fetcher, RetryPolicy, Throttle, TransportResponse

URL = "https://site.test/page"


class World:
    """A site with a fake clock. Its last answer repeats, and an exception is raised."""

    def __init__(self, *answers, robots="", interval=0.0):
        self.answers = list(answers) or [TransportResponse(200, "page")]
        self.robots = robots
        self.requests, self.turns, self.backoffs = [], [], []
        self.throttle = Throttle(interval, clock=self.clock, sleep=self.turns.append)
        self.fetcher = self.another_fetcher()

    def another_fetcher(self):
        policy = RetryPolicy(attempts=3, base=10, cap=15, jitter=0)
        return Fetcher(
            self.send,
            user_agent="mybot/2.1",
            policy=policy,
            throttle=self.throttle,
            sleep=self.backoffs.append,
        )

    def clock(self):
        return sum(self.turns + self.backoffs)

    def send(self, url, headers, timeout):
        self.requests.append((url, headers, timeout, threading.current_thread()))
        if url.endswith("/robots.txt"):
            return TransportResponse(200, self.robots)
        answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        if isinstance(answer, BaseException):
            raise answer
        return answer


def test_two_pages_sleep_exactly_the_crawl_delay():
    world = World(robots="User-agent: *\nCrawl-delay: 3")
    assert [world.fetcher.get(URL).body for _ in range(2)] == ["page", "page"]
    assert (world.turns, world.backoffs) == ([3.0], [])


def test_the_statuses_to_retry_can_be_chosen():
    policy = RetryPolicy(statuses={522})
    for status, attempts in [(522, 4), (502, 1)]:
        send = World(TransportResponse(status, "")).send
        result = Fetcher(send, delay=0, policy=policy, sleep=lambda _: None).get(URL)
        assert (result.attempts, result.transient_failure) == (attempts, True)
    with pytest.raises(ValueError, match="400 to 599"):
        RetryPolicy(statuses=[200])
    with pytest.raises(ValueError, match="70000"):
        RetryPolicy(statuses=[70000])
    assert RetryPolicy(statuses=range(520, 522)).statuses == [520, 521]
    assert RetryPolicy(statuses=None).statuses is None


def test_the_transport_runs_on_the_callers_thread():
    world = World()
    world.fetcher.get(URL)
    headers = {"User-Agent": "mybot/2.1", "Accept": "*/*"}
    assert world.requests[-1] == (URL, headers, 30.0, threading.current_thread())


def test_a_blocked_url_is_not_tried():
    world = World(robots="User-agent: mybot\nDisallow: /page")
    result = world.fetcher.get(URL)
    assert (result.blocked, result.attempts, result.status, result.body) == (True, 0, None, "")
    assert "Disallow: /page" in result.error and len(world.requests) == 1


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (TransportResponse(502), "502"),
        (ConnectionResetError("hung up"), "hung up"),
        (TimeoutError(), "TimeoutError"),
        (http.client.IncompleteRead(b""), "IncompleteRead"),
    ],
)
def test_the_attempts_run_out(answer, cause):
    world = World(answer)
    result = world.fetcher.get(URL)
    assert result.transient_failure and result.attempts == 3 and cause in result.error
    assert world.backoffs == [10.0, 15.0]


def test_a_404_is_a_final_answer():
    result = World(TransportResponse(404)).fetcher.get(URL)
    assert (result.status, result.attempts, result.transient_failure, result.error) == (404, 1, False, None)


def test_retry_after_is_waited_for_unless_it_is_too_long():
    world = World(*(TransportResponse(429, "", {"Retry-After": wait}) for wait in ("7", "9000")))
    result = world.fetcher.get(URL)
    assert world.clock() == 7 and result.status == 429 and result.transient_failure and "9000" in result.error


@pytest.mark.parametrize("error", [KeyError("a bug"), KeyboardInterrupt()])
def test_any_other_exception_is_raised_and_frees_the_host(error, capfd):
    world = World(error, TransportResponse(200))
    with pytest.raises(type(error)):
        world.fetcher.get(URL)
    assert world.fetcher.get(URL).status == 200 and capfd.readouterr().err == ""


@pytest.mark.parametrize("body", ["café", "café".encode("latin-1")])
def test_a_body_is_decoded_once(body):
    headers = {
        "Content-Type": "text/html; charset=latin1",
        "Content-Encoding": "gzip",
        "Content-Length": "99",
    }
    result = World(TransportResponse(200, body, headers)).fetcher.get(URL)
    assert result.body == "café" and result.headers == headers and result.headers["content-length"] == "99"


def test_a_throttle_is_shared_with_its_other_users():
    world = World(interval=2)
    world.fetcher.get(URL)
    world.another_fetcher().get(URL)
    assert world.turns == [2.0]
    world.throttle.wait("site.test", interval=50)
    assert world.fetcher.get(URL).attempts == 1
    assert world.turns == [2.0, 50.0, 50.0]


def test_a_pause_that_begins_during_the_throttles_wait_is_kept():
    sleeps, sent = [], []
    in_flight, may_answer = threading.Event(), threading.Event()

    def send(url, headers, timeout):
        sent.append(sum(sleeps))
        if not url.endswith("/busy"):
            return TransportResponse(200)
        in_flight.set()
        may_answer.wait()
        return TransportResponse(429, "", {"Retry-After": "200"})

    def sleep(seconds):
        may_answer.set()
        assert busy.result().cause == "status"
        sleeps.append(seconds)

    throttle = Throttle(0, clock=lambda: sum(sleeps), sleep=sleep)
    fetcher = Fetcher(send, throttle=throttle, per_host=2, policy=RetryPolicy(attempts=1))
    throttle.wait("site.test", interval=0)
    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(fetcher.get, "https://site.test/busy")
        in_flight.wait()
        sleeps.append(100)
        throttle.wait("site.test", interval=50)
        result = fetcher.get(URL)
    assert (result.status, result.cause, sent[-1]) == (200, None, 300)


def test_a_sleep_without_a_clock_takes_no_real_time():
    sleeps = []
    fetcher = Fetcher(World().send, delay=1000, policy=RetryPolicy(max_wait=2000), sleep=sleeps.append)
    assert [fetcher.get(URL).status for _ in range(2)] == [200, 200]
    assert sleeps == [pytest.approx(1000, abs=30)]


def test_a_cycle_through_the_transport_is_collected():
    world = weakref.ref(World())
    gc.collect()
    assert world() is None


def test_the_ready_transport_follows_redirects_and_decodes(serve):
    site = serve()
    site.route("/old", (301, {"Location": "/new"}, b""))
    site.route("/new", (200, {"Content-Encoding": "gzip"}, gzip.compress("café".encode())))
    result = Fetcher(delay=0, proxy="", headers={"X-Key": "k"}).get(site.url("/old"))
    assert (result.body, result.content, result.final_url) == ("café", "café".encode(), site.url("/new"))
    assert result.headers["Content-Encoding"] == "gzip" and site.visits[-1].headers["X-Key"] == "k"


def test_threads_share_one_pace(serve):
    site = serve("User-agent: *\nCrawl-delay: 0.05")
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(Fetcher(delay=0, proxy="").get, [site.url(f"/{n}") for n in range(8)]))
    assert [result.body for result in results] == [f"/{n}" for n in range(8)]
    assert min(site.gaps()) >= 0.05 and site.paths().count("/robots.txt") == 1


def test_a_host_may_have_a_delay_of_its_own():
    world = World(interval=2.0)
    delays = {"fast.test": 0.5, "*.slow.test": 7}
    fetcher = Fetcher(world.send, throttle=world.throttle, host_delays=delays)
    for host in ["fast.test", "usual.test", "www.slow.test"]:
        fetcher.get(f"https://{host}/a")
        fetcher.get(f"https://{host}/b")
    assert world.turns == [0.5, 2.0, 7.0]


@pytest.mark.parametrize(
    ("delays", "error"),
    [
        ({"https://a.test": 1}, ValueError),
        ({"a.test": -1}, ValueError),
        ({"a.test": "1"}, TypeError),
        (1, TypeError),
    ],
)
def test_a_wrong_delay_for_a_host_is_refused(delays, error):
    with pytest.raises(error, match="host"):
        Fetcher(host_delays=delays)
