"""An add-on that makes Scrapy polite: `ADDONS = {"polite_fetch.scrapy.Addon": 0}`.

The work is done in the downloader, below all middlewares. So each hop of a redirect passes through
it, and an answer from the HTTP cache waits for nothing.
"""

from __future__ import annotations

import inspect
import logging
import time
from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from scrapy import Request, exceptions, signals
from scrapy import __version__ as scrapy_version
from scrapy.core.downloader import Downloader
from scrapy.core.downloader.handlers import DownloadHandlers
from scrapy.core.engine import ExecutionEngine
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.retry import RetryMiddleware
from scrapy.downloadermiddlewares.robotstxt import RobotsTxtMiddleware
from scrapy.http import Response
from scrapy.pqueues import DownloaderAwarePriorityQueue, DownloaderInterface
from scrapy.settings import BaseSettings
from scrapy.spidermiddlewares.base import BaseSpiderMiddleware
from scrapy.utils.asyncio import call_later, run_in_thread
from scrapy.utils.defer import deferred_from_coro, maybe_deferred_to_future
from scrapy.utils.httpobj import urlparse_cached
from scrapy.utils.misc import load_object
from twisted.internet.defer import Deferred, DeferredSemaphore

from ._gate import USER_AGENT, Gate, fail
from ._native import _Step, _Steps
from ._redirects import KEY, Hop, addresses, is_guarded
from ._steps import TICK, Refusal, take_steps

__all__ = ["Addon", "PoliteDownloader", "Refused"]

logger = logging.getLogger(__name__)

# How many requests of a host may leave the scheduler beyond those in flight. With a few, one that
# waits for its retry does not keep the host idle.
_SPARE = 3
# Scrapy cannot cut a download short, and DOWNLOAD_MAXSIZE is meant for pages.
_ROBOTS_MAXSIZE = 32 * 2**20
# The finish reason of a spider that closes while some hosts will not be asked.
UNSENT = "polite_fetch_unsent"


class Refused(exceptions.IgnoreRequest, Refusal):
    """The request may not be sent. `reason` is "blocked", "unreachable", "deferred" or "failed"."""


class _Closing(Exception):
    """The crawl shuts down while a request waits."""


class _Postponed(Refusal):
    """The request may be sent in some `seconds`, which is too long to count on."""

    seconds: float


class Addon:
    """Replaces Scrapy's handling of robots.txt, delays and retries."""

    def update_settings(self, settings: BaseSettings) -> None:
        _check_hooks()
        downloader = load_object(settings["DOWNLOADER"])
        if downloader is Downloader:
            _replace(settings, "DOWNLOADER", PoliteDownloader)
        elif not issubclass(downloader, PoliteDownloader):
            raise ValueError("with this add-on, DOWNLOADER must extend polite_fetch.scrapy.PoliteDownloader")
        if load_object(settings["SCHEDULER_PRIORITY_QUEUE"]) is DownloaderAwarePriorityQueue:
            _replace(settings, "SCHEDULER_PRIORITY_QUEUE", PoliteQueue)
        for replaced in (RobotsTxtMiddleware, RetryMiddleware):
            settings.set_in_component_priority_dict("DOWNLOADER_MIDDLEWARES", replaced, None)
        settings.setdefault_in_component_priority_dict("SPIDER_MIDDLEWARES", NofollowMiddleware, 950)


def _check_hooks() -> None:
    """Scrapy's own robots.txt is about to be turned off, so ours must be sure to run."""
    hooks = {
        "Downloader._enqueue_request": inspect.iscoroutinefunction(
            getattr(Downloader, "_enqueue_request", None)
        )
        and "_enqueue_request" in inspect.unwrap(Downloader.fetch).__code__.co_names,
        "DownloadHandlers._get_handler": hasattr(DownloadHandlers, "_get_handler"),
        "ExecutionEngine._slot": {"_slot", "_start"} <= set(ExecutionEngine.__init__.__code__.co_names),
    }
    if missing := [name for name, is_there in hooks.items() if not is_there]:
        raise RuntimeError(
            f"polite_fetch does not work with Scrapy {scrapy_version}: it lacks {', '.join(missing)}"
        )


def _replace(settings: BaseSettings, name: str, component: type) -> None:
    # At an add-on's own priority, this would lose to a project that spells out Scrapy's default.
    settings.set(name, f"{__name__}.{component.__name__}", settings.getpriority(name) or 0)


class _Alarm:
    """A sleep that can be ended early, with or without asyncio."""

    def __init__(self) -> None:
        self._ended: Deferred[None] | None = None

    async def sleep(self, seconds: float) -> None:
        self._ended = Deferred()
        self._timer = call_later(seconds, self._ring)
        await maybe_deferred_to_future(self._ended)

    def wake(self) -> None:
        # This is called from within another request's step, which must end first.
        if self._ended is not None:
            self._timer.cancel()
            self._timer = call_later(0, self._ring)

    def _ring(self) -> None:
        ended, self._ended = self._ended, None
        if ended is not None and not ended.called:
            ended.callback(None)


class PoliteDownloader(Downloader):
    """Checks, paces and retries each request. One that waits is not among `CONCURRENT_REQUESTS`."""

    def __init__(self, crawler: Crawler) -> None:
        settings = crawler.settings
        retries = settings.getint("RETRY_TIMES") if settings.getbool("RETRY_ENABLED") else 0
        try:
            self._gate = Gate(
                statuses=[
                    status for status in map(int, settings.getlist("RETRY_HTTP_CODES")) if status >= 400
                ],
                user_agent=settings["ROBOTSTXT_USER_AGENT"] or settings["USER_AGENT"] or USER_AGENT,
                delay=settings.getfloat("DOWNLOAD_DELAY"),
                attempts=retries + 1,
                per_host=min(settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN"), 1000),
                max_wait=settings.getfloat("POLITE_MAX_WAIT", 300.0),
                purpose=settings.getlist("POLITE_PURPOSE"),
                share_pace=settings.getbool("POLITE_SHARE_PACE"),
            )
        except ValueError as error:
            raise ValueError(f"polite_fetch cannot use Scrapy's settings: {error}") from None
        self._max_waiting = settings.getint("POLITE_MAX_WAITING", 1000)
        if self._max_waiting < 1:
            raise ValueError("POLITE_MAX_WAITING must be at least 1")
        super().__init__(crawler)
        self._delay = 0.0  # The gate keeps DOWNLOAD_DELAY, so Scrapy's slots must not add it again.
        self._places = DeferredSemaphore(self.total_concurrency if self.total_concurrency > 0 else 2**31)
        self._waiting = 0
        self._given_back: WeakSet[Request] = WeakSet()
        self._taken: Counter[str] = Counter()
        self._scheduled: WeakSet[Request] = WeakSet()
        self._postponed = 0
        # It has been idle but for postponed requests, and has taken no other since.
        self._was_idle = False
        crawler.signals.connect(self._watch_scheduler, signals.spider_opened)
        crawler.signals.connect(self._close_if_stuck, signals.scheduler_empty)

    def _watch_scheduler(self) -> None:
        """Nothing else tells a request of the scheduler from a pipeline's, which someone waits for."""
        scheduler: Any = self._engine_slot().scheduler
        next_request = scheduler.next_request

        def watched() -> Request | None:
            request: Request | None = next_request()
            if request is not None:
                self._scheduled.add(request)
            return request

        scheduler.next_request = watched

    def _engine_slot(self) -> Any:
        return self.crawler.engine._slot

    def _close_if_stuck(self) -> None:
        """Ends a crawl that has only postponed requests left, once its spider has had its say."""
        engine, spider = self.crawler.engine, self.crawler.spider
        if not (0 < self._postponed == len(self.active) and engine._start is None):
            return
        if engine.scraper.slot is not None and not engine.scraper.slot.is_idle():
            return
        if self._was_idle:
            logger.warning(
                "Closing with requests unsent, since their hosts cannot be asked now; JOBDIR keeps them",
                extra={"spider": spider},
            )
            deferred_from_coro(engine.close_spider_async(reason=UNSENT))
            return
        expected = (exceptions.DontCloseSpider, exceptions.CloseSpider)
        replies = self.crawler.signals.send_catch_log(signals.spider_idle, spider=spider, dont_log=expected)
        if not any(isinstance(getattr(reply, "value", None), expected[0]) for _, reply in replies):
            self._was_idle = True
            self._engine_slot().nextcall.schedule()

    def user_agent(self, request: Request | None) -> str | None:
        """The name whose rules hold for a request, unless that is the settings' own."""
        sent = request and not self.settings["ROBOTSTXT_USER_AGENT"] and request.headers.get("User-Agent")
        return sent.decode("latin-1") if sent else None

    def fetch(self, request: Request, *arguments: Any) -> Deferred[Response | Request]:
        slot = self.get_slot_key(request)
        is_chosen = self.DOWNLOAD_SLOT in request.meta
        self._taken[slot] += 1
        self._was_idle = False

        def leave(result: Any) -> Any:
            self._taken[slot] -= 1
            if not self._taken[slot]:
                del self._taken[slot]
            # A redirect would inherit the slot, and its wait for another host would hold this one up.
            if isinstance(result, Request) and not is_chosen:
                result.meta.pop(self.DOWNLOAD_SLOT, None)
            return result

        fetched: Deferred[Response | Request] = super().fetch(request, *arguments)
        return fetched.addBoth(leave)

    def needs_backout(self) -> bool:
        working = len(self.active) - self._waiting - self._postponed
        return 0 < self.total_concurrency <= working or self._waiting >= self._max_waiting

    async def _enqueue_request(self, request: Request) -> Any:
        if urlparse_cached(request).scheme not in ("http", "https"):
            return await super()._enqueue_request(request)
        # A spider may pass a response's `meta` on to any request, so only a redirect's counts.
        before = Hop(*request.meta[KEY]) if KEY in request.meta else None
        is_redirect = before is not None and request.meta.get("redirect_urls", [])[-1:] == [before.url]
        guarded = is_redirect and await run_in_thread(is_guarded, before)
        try:
            while True:
                try:
                    response = await self._take_turn(request, guarded)
                except _Postponed as postponed:
                    await self._postpone(postponed.seconds)
                else:
                    request.meta[KEY] = (request.url, _peer(response), guarded)
                    return response
        except _Closing:
            return self._give_back(request)

    async def _postpone(self, seconds: float) -> None:
        until, alarm = time.monotonic() + max(seconds, TICK), _Alarm()
        self._postponed += 1
        try:
            self._engine_slot().nextcall.schedule()
            while time.monotonic() < until:
                if self._is_closing():
                    self.crawler.stats.inc_value("polite_fetch/unsent")
                    raise _Closing
                await alarm.sleep(TICK)
        finally:
            self._postponed -= 1

    async def _take_turn(self, request: Request, guarded: bool) -> Response:
        alarm = _Alarm()
        may_repeat = not request.meta.get("dont_retry") and request.meta.get("max_retry_times") != 0
        turn = self._gate.turn(
            request.method, request.url, may_repeat, alarm.wake, guarded, self.user_agent(request)
        )
        has_place = False
        attempts = 0

        # The place comes before the decision, so that nothing delays a cleared request.
        async def take_place() -> None:
            nonlocal has_place
            await maybe_deferred_to_future(self._places.acquire())
            has_place = True

        async def wait(seconds: float) -> None:
            nonlocal has_place
            has_place = False
            self._free_place()
            if self._is_closing() and request not in self._given_back:
                raise _Closing
            await self._wait(alarm, seconds)
            await take_place()

        async def send() -> Response | Exception:
            nonlocal attempts
            if attempts:
                self.crawler.stats.inc_value("retry/count")
                request.meta["retry_times"] = request.meta.get("retry_times", 0) + 1
            attempts += 1
            return await self._attempt(turn, request)

        try:
            await take_place()
            return await take_steps(
                self._gate,
                turn,
                wait=wait,
                resolve=lambda host: run_in_thread(addresses, host),
                fetch_robots=partial(self._fetch_robots, turn, request),
                send=send,
                discard=None,
                refuse=lambda step, _: self._refusal(request, step),
            )
        finally:
            turn.close()
            if has_place:
                self._free_place()

    def _free_place(self) -> None:
        # Without asyncio, the next in line would run within this call, and the next within that.
        if self._places.waiting:
            call_later(0, self._places.release)
        else:
            self._places.release()

    async def _wait(self, alarm: _Alarm, seconds: float) -> None:
        was_full = self.needs_backout()
        self._waiting += 1
        try:
            if was_full and (slot := self._engine_slot()):
                slot.nextcall.schedule()
            await alarm.sleep(seconds)
        finally:
            self._waiting -= 1

    def _is_closing(self) -> bool:
        slot = self._engine_slot()
        return slot is not None and slot.closing is not None

    def _give_back(self, request: Request) -> Request:
        """Returns a waiting request to the scheduler, so that a shutdown is quick and JOBDIR keeps it.

        One that never was in the scheduler, such as a pipeline's, comes straight back, and then waits.
        """
        copy = request.replace(dont_filter=True)
        self._given_back.add(copy)
        return copy

    async def _attempt(self, turn: _Steps, request: Request) -> Response | Exception:
        self._forbid_resending(request)
        try:
            response = await super()._enqueue_request(request)
        except Exception as error:
            fail(turn, error, _kind(error))
            return error
        page = response.body if self._gate.native.reads_tags else None
        turn.answer(
            response.status,
            _headers(response),
            page,
            is_encoded=True,
            latency=request.meta.get("download_latency"),
        )
        return response

    async def _fetch_robots(self, turn: _Steps, page: Request, url: str, timeout: float) -> None:
        self.crawler.stats.inc_value("robotstxt/request_count")
        meta: dict[str, Any] = {key: page.meta[key] for key in ("proxy", "bindaddress") if key in page.meta}
        meta["download_timeout"] = min(page.meta.get("download_timeout") or timeout, timeout)
        meta["download_maxsize"] = _ROBOTS_MAXSIZE
        names = ["User-Agent", "Proxy-Authorization"] if meta.get("proxy") else ["User-Agent"]
        headers = {name: value for name in names if (value := page.headers.get(name))}
        try:
            request = Request(url, headers=headers, meta=meta)
            self._forbid_resending(request)
            response = await self.handlers.download_request_async(request)
        except Exception as error:
            fail(turn, error, _kind(error))
            return
        self.crawler.stats.inc_value(f"robotstxt/response_status_count/{response.status}")
        turn.answer(response.status, _headers(response), response.body, is_encoded=True, peer=_peer(response))

    def _forbid_resending(self, request: Request) -> None:
        """Twisted and aiohttp would resend a GET at once, unpaced, when a kept connection hangs up."""
        handler: Any = self.handlers._get_handler(urlparse_cached(request).scheme)
        if hasattr(getattr(handler, "_pool", None), "retryAutomatically"):
            handler._pool.retryAutomatically = False
        if hasattr(getattr(handler, "_session", None), "_retry_connection"):
            handler._session._retry_connection = False

    def _refusal(self, request: Request, step: _Step) -> Refusal:
        if step.lasts is not None and request in self._scheduled:
            logger.warning("Postponed %s: %s", request, step.text, extra={"spider": self.crawler.spider})
            postponed = _Postponed(step.text)
            postponed.seconds = step.lasts
            return postponed
        self.crawler.stats.inc_value(f"polite_fetch/refused/{step.kind}")
        if step.is_by_robots:
            self.crawler.stats.inc_value("robotstxt/forbidden")
        level = logging.DEBUG if step.kind == "blocked" else logging.WARNING
        logger.log(level, "Refused %s: %s", request, step.text, extra={"spider": self.crawler.spider})
        return Refused(step.text)


class _OpenSlots(DownloaderInterface):
    downloader: PoliteDownloader

    def stats(self, possible_slots: Iterable[str]) -> list[tuple[int, str]]:
        taken, limit = self.downloader._taken, self.downloader.domain_concurrency + _SPARE
        return [(count, slot) for slot in possible_slots if (count := taken.get(slot, 0)) < limit]


class PoliteQueue(DownloaderAwarePriorityQueue):
    """Leaves a host's requests in the scheduler, and so on disk, while a few of them already wait."""

    def __init__(self, crawler: Crawler, *arguments: Any, **options: Any) -> None:
        super().__init__(crawler, *arguments, **options)
        self._downloader_interface = _OpenSlots(crawler)


class NofollowMiddleware(BaseSpiderMiddleware):
    """Drops the links that a callback yields for a page that says `nofollow`."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._verdicts: WeakKeyDictionary[Response, bool] = WeakKeyDictionary()

    def get_processed_request(self, request: Request, response: Response | None) -> Request | None:
        if response is None or request.dont_filter or request.method not in ("GET", "HEAD"):
            return request
        if response not in self._verdicts:
            downloader = self.crawler.engine.downloader
            assert isinstance(downloader, PoliteDownloader)
            verdict = downloader._gate.native.is_nofollow(
                response.url, _headers(response), response.body, downloader.user_agent(response.request)
            )
            self._verdicts[response] = verdict
        if self._verdicts[response]:
            self.crawler.stats.inc_value("polite_fetch/nofollow")
            return None
        return request


def _headers(response: Response) -> list[tuple[bytes, bytes]]:
    return [(name, value) for name, values in response.headers.items() for value in values]


def _peer(response: Response) -> str | None:
    return str(response.ip_address) if response.ip_address else None


def _kind(error: Exception) -> str:
    # The errors depend on the download handler, whose library need not be imported, so names are used.
    names = {kind.__name__ for kind in type(error).__mro__}
    if names & {"DownloadTimeoutError", "TimeoutError"}:
        return "timeout"
    if "CannotResolveHostError" in names:
        return "dns"
    if "TunnelError" in names:
        return "proxy"
    return "connection" if names & _CONNECTION_ERRORS else "other"


_CONNECTION_ERRORS = {
    "ConnectError",
    "ConnectionClosed",
    "DownloadConnectionRefusedError",
    "DownloadFailedError",
    "OSError",
    "RequestNotSent",
    "RequestTransmissionFailed",
    "ResponseDataLossError",
}
