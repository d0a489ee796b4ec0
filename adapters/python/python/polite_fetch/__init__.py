"""Fetch pages within robots.txt, Crawl-delay and Retry-After."""

from ._async import AsyncFetcher
from ._blocking import Fetcher
from ._headers import Headers
from ._native import FetchResult, RetryPolicy, Robots, Throttle, TransportResponse, __version__

__all__ = [
    "AsyncFetcher",
    "FetchResult",
    "Fetcher",
    "Headers",
    "RetryPolicy",
    "Robots",
    "Throttle",
    "TransportResponse",
    "__version__",
]
